// One writer per workload.
import { ANNOTATIONS, getAnnotationFlag, parseBoolean } from "../api/annotations.ts";
import { findCondition } from "../api/common.ts";
import { getHpaName, type ScaledObject } from "../api/scaled-object.ts";
import type { Hpa } from "../api/workloads.ts";

export function isReplacementFor(object: ScaledObject, other: ScaledObject): boolean {
  return object.metadata.annotations?.[ANNOTATIONS.replaces] === other.metadata.name;
}

/** Only an object that scales a workload names it in its status, here and under KEDA. */
function isCurrentOwner(object: ScaledObject): boolean {
  const wasRejected = findCondition(object, "Ready")?.reason === "ScaledObjectCheckFailed";
  return object.status?.originalReplicaCount !== undefined && !wasRejected;
}

/** Selects the object that scales a workload. Deterministic, so that every replica and shard agrees. */
export function selectOwner(candidates: readonly ScaledObject[]): ScaledObject | undefined {
  if (candidates.length <= 1) return candidates[0];
  const getSortKey = (object: ScaledObject): string =>
    [
      Number(object.metadata.deletionTimestamp !== undefined),
      Number(
        candidates.some(
          (other) => other !== object && isReplacementFor(other, object) && !other.metadata.deletionTimestamp,
        ),
      ),
      Number(!isCurrentOwner(object)),
      object.metadata.creationTimestamp,
      object.metadata.uid,
    ].join(" ");
  return candidates.reduce((best, item) => (getSortKey(item) < getSortKey(best) ? item : best));
}

export function getHpaOwnerName(hpa: Hpa): string | undefined {
  return hpa.metadata.ownerReferences?.find(({ kind }) => kind === "ScaledObject")?.name;
}

/** Whether `object` may delete or overwrite `hpa`: its own, its predecessor's, or one transferred to it. */
export function canAdoptHpa(object: ScaledObject, hpa: Hpa): boolean {
  const owner = getHpaOwnerName(hpa);
  if (owner !== undefined)
    return owner === object.metadata.name || owner === object.metadata.annotations?.[ANNOTATIONS.replaces];
  const isWaived = parseBoolean(hpa.metadata.annotations?.[ANNOTATIONS.hpaOwnership] ?? "") === false;
  return (
    hpa.metadata.name === getHpaName(object) &&
    (isWaived || getAnnotationFlag(object, ANNOTATIONS.transferHpaOwnership))
  );
}
