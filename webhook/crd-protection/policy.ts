// Which CRDs are protected from deletion, and why a deletion is denied.
import { API, type ApiResource } from "../../engine/api/paths.ts";

/** With the value "true" on a CRD, the API server skips the webhook, so it also works while the webhook is down. */
export const ALLOW_DELETION_ANNOTATION = "keda-ts.dev/allow-deletion";

/** KEDA's six CRDs, by name. */
export const PROTECTED_CRDS: ReadonlyMap<string, ApiResource> = new Map(
  [
    API.ScaledObject,
    API.ScaledJob,
    API.TriggerAuthentication,
    API.ClusterTriggerAuthentication,
    API.CloudEventSource,
    API.ClusterCloudEventSource,
  ].map((api) => [`${api.plural}.${api.apiVersion.split("/")[0]}`, api]),
);

export type CrdUsage = { state: "empty" } | { state: "in-use" } | { state: "unknown"; cause: string };

/** Returns undefined if the CRD may be deleted. */
export function getDenialMessage(crdName: string, usage: CrdUsage): string | undefined {
  if (usage.state === "empty") return undefined;
  const reason =
    usage.state === "in-use"
      ? `CRD ${crdName} still has objects, and deleting it would delete them and the Jobs that they own`
      : `keda-ts cannot verify that CRD ${crdName} has no objects (${usage.cause})`;
  return [
    `${reason}.`,
    "To move from KEDA to keda-ts, keep the CRD: see docs/moving-from-keda.md.",
    `To list the objects: kubectl get ${crdName} --all-namespaces.`,
    "To delete the CRD and its objects, first uninstall keda-ts or run:",
    `kubectl annotate crd ${crdName} ${ALLOW_DELETION_ANNOTATION}=true`,
  ].join(" ");
}
