// The settings that the leader publishes on its Lease, so that the plugin knows which objects it scales.
import { z } from "zod";
import type { KubeObject } from "../api/common.ts";

export const SETTINGS_ANNOTATION = "keda-ts.dev/settings";

const names = z.array(z.string());
const settingsSchema = z.object({
  mode: z.string(),
  /** Empty: all namespaces. */
  watchNamespaces: names,
  /** Empty: all namespaces. */
  kedaNamespaces: names,
  selector: z.string().optional(),
  identityAllowList: names,
});

export type ControllerSettings = z.infer<typeof settingsSchema>;

/** Returns undefined for the Lease of KEDA, or of a server that publishes no settings. */
export function parseControllerSettings({ metadata }: KubeObject): ControllerSettings | undefined {
  try {
    return settingsSchema.parse(JSON.parse(metadata.annotations?.[SETTINGS_ANNOTATION] ?? ""));
  } catch {
    return undefined;
  }
}
