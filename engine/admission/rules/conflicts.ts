// Enforces one writer per workload: reports conflicting ScaledObjects and HPAs.
import { ANNOTATIONS, getAnnotationFlag, parseBoolean } from "../../api/annotations.ts";
import { getHpaNameKey } from "../../api/scalable.ts";
import { getHpaName, getWorkloadKey, type ScaledObject, withTargetDefaults } from "../../api/scaled-object.ts";
import { canAdoptHpa, getHpaOwnerName, isReplacementFor, selectOwner } from "../../scaling/ownership.ts";
import type { ClusterView } from "../cluster-view.ts";
import { type FindingReporter, sanitizeForMessage } from "../finding.ts";
import { HPA_CONFIG } from "./scaled-object.ts";

const TARGET = ["spec", "scaleTargetRef"];

/** What no two ScaledObjects may share: the workload, and the HPA's name. */
export function getExclusiveKeys(object: ScaledObject): [workload: string, hpa: string] {
  const { namespace } = object.metadata;
  return [getWorkloadKey(namespace, object.spec.scaleTargetRef), getHpaNameKey(namespace, getHpaName(object))];
}

export function describeTarget({ spec }: ScaledObject): string {
  const { kind, name } = withTargetDefaults(spec.scaleTargetRef);
  return `${sanitizeForMessage(kind)} ${sanitizeForMessage(name)}`;
}

/** Whether two objects that share an exclusive key cannot both be admitted. */
export function areConflicting(object: ScaledObject, other: ScaledObject): boolean {
  if (other.metadata.name === object.metadata.name || other.metadata.deletionTimestamp) return false;
  return !isReplacementFor(object, other) && !isReplacementFor(other, object);
}

/** The current owner of a key may be updated even if a conflicting object was admitted. */
function findConflictingObject(candidates: readonly ScaledObject[], object: ScaledObject): ScaledObject | undefined {
  if (selectOwner(candidates)?.metadata.name === object.metadata.name) return undefined;
  return selectOwner(candidates.filter((other) => areConflicting(object, other)));
}

function checkHpas(object: ScaledObject, view: ClusterView, report: FindingReporter): void {
  for (const hpa of view.getHpas(getExclusiveKeys(object)[0])) {
    // An HPA that a ScaledObject owns is deleted with it, and that ScaledObject is reported instead.
    if (hpa.metadata.deletionTimestamp || getHpaOwnerName(hpa) !== undefined || canAdoptHpa(object, hpa)) continue;
    const { name, annotations } = hpa.metadata;
    const conflict = `HorizontalPodAutoscaler ${name} already scales ${describeTarget(object)}`;
    if (parseBoolean(annotations?.[ANNOTATIONS.hpaOwnership] ?? "") === false) {
      report("warning", "other-hpa", TARGET, `${conflict}: delete it, as two cannot scale one workload`, hpa);
    } else if (getAnnotationFlag(object, ANNOTATIONS.transferHpaOwnership)) {
      report("error", "hpa-transfer", [...HPA_CONFIG, "name"], `${conflict}: to take it over, write ${name} here`, hpa);
    } else {
      const transfer = `the annotation ${ANNOTATIONS.transferHpaOwnership}: "true" and horizontalPodAutoscalerConfig.name: ${name}`;
      report("error", "other-hpa", TARGET, `${conflict}: delete it, or take it over with ${transfer}`, hpa);
    }
  }
}

export function checkConflicts(object: ScaledObject, view: ClusterView, report: FindingReporter): void {
  const [workload, hpa] = getExclusiveKeys(object);
  const candidates = view.getScaledObjects(workload);
  const conflicting = findConflictingObject(candidates, object);
  if (conflicting) {
    const { name } = conflicting.metadata;
    const message = `ScaledObject ${name} already scales ${describeTarget(object)}: add these triggers to it, or take over with the annotation ${ANNOTATIONS.replaces}: ${name}`;
    report("error", "other-scaled-object", TARGET, message, conflicting);
  }
  const successor = candidates.find(
    (other) => isReplacementFor(other, object) && other.metadata.name !== object.metadata.name,
  );
  if (successor) {
    const message = `ScaledObject ${successor.metadata.name} replaces this one, which no longer scales anything: delete it`;
    report("warning", "other-scaled-object", TARGET, message, successor);
  }
  const nameConflict = findConflictingObject(view.getScaledObjects(hpa), object);
  if (nameConflict && nameConflict !== conflicting) {
    const message = `ScaledObject ${nameConflict.metadata.name} has the HPA name ${sanitizeForMessage(getHpaName(object))} too: choose another`;
    report("error", "shared-hpa-name", [...HPA_CONFIG, "name"], message, nameConflict);
  }
  checkHpas(object, view, report);
}
