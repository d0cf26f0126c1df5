// What ScaledObjects and ScaledJobs have in common: KEDA's defaults, and the keys that index them.
import type { Trigger } from "./common.ts";
import type { ScaledJob } from "./scaled-job.ts";
import type { ScaledObject } from "./scaled-object.ts";

export type ScalableObject = ScaledObject | ScaledJob;

export const DEFAULT_MAX_REPLICAS = 100;
export const DEFAULT_COOLDOWN_SECONDS = 300;
export const DEFAULT_POLLING_SECONDS = 30;

export function isResourceTrigger({ type }: { type: string }): boolean {
  return type === "cpu" || type === "memory";
}

export function getHpaNameKey(namespace: string | undefined, name: string): string {
  return `hpa:${namespace}/${name}`;
}

export function getAuthenticationKey(kind: string | undefined, namespace: string | undefined, name: string): string {
  return kind === "ClusterTriggerAuthentication" ? `${kind}//${name}` : `TriggerAuthentication/${namespace}/${name}`;
}

export function getAuthenticationKeys(object: ScalableObject): string[] {
  const refs = (object.spec?.triggers ?? []).flatMap((trigger: Trigger) => trigger.authenticationRef ?? []);
  return [...new Set(refs.map(({ kind, name }) => getAuthenticationKey(kind, object.metadata.namespace, name)))];
}
