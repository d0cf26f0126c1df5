// Whether another ScaledObject or an HPA owns a ScaledObject's workload.
import { ANNOTATIONS } from "../../api/annotations.ts";
import { getHpaNameKey } from "../../api/scalable.ts";
import { getHpaName, type ScaledObject } from "../../api/scaled-object.ts";
import type { Hpa } from "../../api/workloads.ts";
import type { ObjectProblem } from "../../explain/response.ts";
import { canAdoptHpa, getHpaOwnerName, selectOwner } from "../../scaling/ownership.ts";
import type { ControllerContext } from "../context.ts";
import type { ScaleTarget } from "./scale-target.ts";

export interface OwnershipCheck {
  /** Why this object must not scale the workload. */
  problem?: ObjectProblem;
  /** The HPAs that this object may update or delete. */
  hpas: Hpa[];
}

export function checkOwnership(
  { informers, mode }: ControllerContext,
  object: ScaledObject,
  target: ScaleTarget,
): OwnershipCheck {
  const { namespace, name, uid } = object.metadata;
  const hpaName = getHpaName(object);
  const named = informers.hpas.get(namespace, hpaName);
  const onWorkload = informers.hpas.byIndex(target.key);
  // After a change of scaleTargetRef, the object's HPA still references the previous workload.
  const all = named && !onWorkload.includes(named) ? [...onWorkload, named] : onWorkload;
  const owned = all.filter((hpa) => getHpaOwnerName(hpa) === name);
  const hpas = all.filter((hpa) => onWorkload.includes(hpa) || owned.includes(hpa));
  const buildRejection = (kind: ObjectProblem["kind"], cause: string, remedy: string): OwnershipCheck => ({
    problem: { kind, cause, remedy, isBlocking: true },
    hpas: owned,
  });
  const findOtherOwner = (indexKey: string): string | undefined => {
    // The status of a retargeted object describes its previous workload, so it does not count as ownership.
    const candidates = informers.scaledObjects.byIndex(indexKey);
    const owner = selectOwner(
      candidates.map((item) => (informers.retargeted.has(item) ? { ...item, status: {} } : item)),
    );
    return owner?.metadata.uid === uid ? undefined : owner?.metadata.name;
  };

  const owner = findOtherOwner(target.key);
  if (owner) {
    const remedy = `delete one of the two, or take over with the annotation ${ANNOTATIONS.replaces}: ${owner}`;
    return buildRejection("conflictingObject", `ScaledObject ${owner} already scales ${target.label}`, remedy);
  }
  const foreign = onWorkload.find((hpa) => !canAdoptHpa(object, hpa));
  if (foreign) {
    const remedy = `delete it, or transfer it with the annotation ${ANNOTATIONS.transferHpaOwnership}`;
    return buildRejection("foreignHpa", `HPA ${foreign.metadata.name} already scales ${target.label}`, remedy);
  }
  if (mode === "hpa" && (named ? !hpas.includes(named) : findOtherOwner(getHpaNameKey(namespace, hpaName)))) {
    const remedy = "choose another in spec.advanced.horizontalPodAutoscalerConfig.name";
    return buildRejection("foreignHpa", `the HPA name ${hpaName} is taken`, remedy);
  }
  return { hpas };
}
