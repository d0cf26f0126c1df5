// The other objects that validation can look up: from informers in the webhook, and from files or lists in lint.
import type { CloudEventSource } from "../api/cloud-event-source.ts";
import type { ScalableObject } from "../api/scalable.ts";
import type { ScaledObject, TargetRef } from "../api/scaled-object.ts";
import type { TriggerAuthentication } from "../api/trigger-authentication.ts";
import type { Hpa, LimitRange, Workload } from "../api/workloads.ts";
import type { DataKind } from "../kube/secret-reader.ts";
import type { ActiveController, FieldPath, FindingReporter } from "./finding.ts";
import type { RuleId } from "./rules/registry.ts";

export type KedaResource = ScalableObject | TriggerAuthentication | CloudEventSource;
export type AuthenticationKind = TriggerAuthentication["kind"];

export const KEDA_RESOURCE_KINDS: readonly string[] = [
  "ScaledObject",
  "ScaledJob",
  "TriggerAuthentication",
  "ClusterTriggerAuthentication",
  "CloudEventSource",
  "ClusterCloudEventSource",
] satisfies KedaResource["kind"][];

export function isScalable(object: KedaResource): object is ScalableObject {
  return object.kind === "ScaledObject" || object.kind === "ScaledJob";
}

export function isCloudEventSource(object: { kind?: string }): object is CloudEventSource {
  return object.kind === "CloudEventSource" || object.kind === "ClusterCloudEventSource";
}

export interface ValidationOptions {
  mode: "direct" | "hpa";
  /** The controller that scales the object; "unknown" in lint. */
  activeController: ActiveController;
}

/** If neither `found` nor `notFoundReason` is set, the result is unknown and nothing is reported. */
export interface Lookup<T> {
  found?: T;
  /** Ends a sentence that starts with the object's name: "does not exist yet". */
  notFoundReason?: string;
  /** The view is partial, so a missing object is only a note. */
  mayExistElsewhere?: boolean;
}

export function reportNotFound(
  lookup: Lookup<unknown>,
  name: string,
  rule: RuleId,
  path: FieldPath,
  report: FindingReporter,
): void {
  if (lookup.notFoundReason)
    report(lookup.mayExistElsewhere ? "note" : "warning", rule, path, `${name} ${lookup.notFoundReason}`);
}

export interface ClusterView extends ValidationOptions {
  /** The workloads seen may not be the ones that will run: a dry run, or files without their LimitRanges. */
  provisional: boolean;
  /** Where a ClusterTriggerAuthentication's Secrets are. */
  clusterObjectNamespace: string;
  /** By `getWorkloadKey` or `getHpaNameKey`. */
  getScaledObjects(key: string): readonly ScaledObject[];
  /** By `getWorkloadKey`. */
  getHpas(key: string): readonly Hpa[];
  getLimitRanges(namespace: string): readonly LimitRange[];
  getWorkload(namespace: string, ref: TargetRef): Lookup<Workload>;
  getAuthentication(kind: AuthenticationKind, namespace: string, name: string): Lookup<TriggerAuthentication>;
  /** The keys alone: validation never sees a value. */
  getDataKeys(kind: DataKind, namespace: string, name: string): Lookup<string[]>;
}
