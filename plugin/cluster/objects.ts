// Looks up ScaledObjects and ScaledJobs, with suggestions when a name is not found.
import { API, buildApiPath } from "../../engine/api/paths.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { withTargetDefaults } from "../../engine/api/scaled-object.ts";
import { getFailure } from "../../engine/explain/status.ts";
import { hasStatus, type KubeClient } from "../../engine/kube/client.ts";
import { listAll } from "../../engine/kube/watch.ts";
import { formatSuggestion } from "../../engine/util/closest-match.ts";
import type { ClusterConnection } from "../cli/connect.ts";
import { KINDS, type ObjectReference, type ScalableKind } from "./reference.ts";

const NO_CRDS = "this cluster has no ScaledObject CRD: neither keda-ts nor KEDA is installed";

export interface Selection {
  /** Unset: all namespaces. */
  namespace?: string;
  kind?: ScalableKind;
  labelSelector?: string;
}

/** Omits a kind that is forbidden or not installed, and rejects if every kind is. */
export async function listObjects(kube: KubeClient, selection: Selection): Promise<ScalableObject[]> {
  const query = { labelSelector: selection.labelSelector, limit: 1000 };
  const paths = (selection.kind ? [selection.kind] : KINDS).map((kind) => buildApiPath(API[kind], selection.namespace));
  const results = await Promise.allSettled(paths.map((path) => listAll<ScalableObject>(kube, path, { query })));
  const errors = results.flatMap((result) => (result.status === "rejected" ? [result.reason] : []));
  const fatal = errors.length === paths.length ? errors[0] : errors.find((error) => !hasStatus(error, 403, 404));
  if (fatal) throw hasStatus(fatal, 404) ? new Error(NO_CRDS) : fatal;
  return results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
}

export function formatNotFoundMessage(reference: ObjectReference, location: string, others: ScalableObject[]): string {
  const { kind, workloadKind, name } = reference;
  if (workloadKind) return `no ScaledObject in ${location} scales ${workloadKind} "${name}"`;
  const missing = `no ${kind ?? KINDS.join(" or ")} "${name}" in ${location}`;
  const nameConflict = others.find((other) => other.metadata.name === name);
  if (nameConflict) return `${missing}; did you mean "${formatObjectName(nameConflict)}"?`;
  const scaler = others.find((other) => other.kind === "ScaledObject" && other.spec.scaleTargetRef.name === name);
  if (scaler) return `${missing}; the workload of that name is scaled by "${scaler.metadata.name}"`;
  const names = others.map((other) => other.metadata.name);
  const listed = names.length > 0 && names.length <= 5 ? `, which has ${names.join(", ")}` : "";
  return missing + (formatSuggestion(name, names) || listed);
}

/** Whether `reference` can name the scale target of `object`. */
export function isTargetOf(object: ScalableObject, { kind, workloadKind, name }: ObjectReference): boolean {
  if (kind || object.kind !== "ScaledObject" || object.spec?.scaleTargetRef?.name !== name) return false;
  return (
    !workloadKind || withTargetDefaults(object.spec.scaleTargetRef).kind.toLowerCase() === workloadKind.toLowerCase()
  );
}

/** A bare name is a ScaledObject's, or else a ScaledJob's, or else a scale target's. */
export async function findObject(connection: ClusterConnection, reference: ObjectReference): Promise<ScalableObject> {
  const { kube, namespace } = connection;
  let rejection: unknown;
  const kinds = reference.kind ? [reference.kind] : KINDS;
  for (const kind of reference.workloadKind ? [] : kinds) {
    try {
      return await kube.get<ScalableObject>(buildApiPath(API[kind], namespace, reference.name));
    } catch (error) {
      if (!hasStatus(error, 403, 404)) throw error;
      if (hasStatus(error, 403) && (reference.kind || kind === "ScaledObject")) rejection = error;
    }
  }
  if (rejection) throw rejection;
  const others = await listObjects(kube, { namespace }).catch((error) => {
    if (hasStatus(error, 403) && !reference.workloadKind) return [];
    throw error;
  });
  const scalers = others.filter((object) => isTargetOf(object, reference));
  // Of two objects that target one workload, the one that is not rejected scales it.
  const scaler = scalers.find((object) => !getFailure(object)) ?? scalers[0];
  if (scaler) return scaler;
  throw new Error(formatNotFoundMessage(reference, `namespace ${namespace}`, others));
}

/** Formats as kubectl's KIND/NAME. */
export function formatObjectName(object: Pick<ScalableObject, "kind" | "metadata">): string {
  return `${object.kind.toLowerCase()}/${object.metadata.name}`;
}

/** The shortest name that finds the object: a ScaledObject needs no kind. */
export function formatShortName({ kind, name }: { kind: string; name: string }): string {
  return kind === "ScaledJob" ? `scaledjob/${name}` : name;
}
