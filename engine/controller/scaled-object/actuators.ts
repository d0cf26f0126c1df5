// Applies a ScaledObject's decision, with one implementation for each mode.
import type { Hpa } from "../../api/workloads.ts";
import { describeScaleReason } from "../../explain/scale-reason.ts";
import { log } from "../../util/log.ts";
import { buildHpaManifest, isControllerWrite, usesHpa } from "../hpa/manifest.ts";
import type { HpaReconciler } from "../hpa/reconciler.ts";
import { getValidationError } from "../managed-object.ts";
import type { Evaluation, ScaledObjectEvaluator } from "./evaluator.ts";
import type { ReplicaWriter } from "./replica-writer.ts";

/** `ownedHpas` are the object's existing HPAs. Resolves to whether /scale was written. */
export type Actuator = (evaluation: Evaluation, ownedHpas: Hpa[]) => Promise<boolean> | false;

export function createActuator(
  evaluator: ScaledObjectEvaluator,
  replicas: ReplicaWriter,
  hpas: HpaReconciler,
): Actuator {
  const { managed } = evaluator;
  let loggedAt = 0;

  const logDecision: Actuator = ({ config, decision }) => {
    managed.logSkipped(getValidationError(config));
    const { currentReplicas: current, desiredReplicas: desired, at } = decision;
    if (current === desired || at - loggedAt < config.syncPeriodMs) return false;
    loggedAt = at;
    const { namespace, name } = managed.object.metadata;
    log.info({ namespace, name, current, desired, reason: describeScaleReason(config, decision) }, "would scale");
    return false;
  };

  const scaleDirectly: Actuator = async (evaluation, ownedHpas) => {
    if (ownedHpas.length > 0) await hpas.reconcile(ownedHpas, undefined);
    return evaluation.decision.currentReplicas !== evaluation.decision.desiredReplicas && replicas.write(evaluation);
  };

  const scaleWithHpa: Actuator = async (evaluation, ownedHpas) => {
    const { config } = evaluation;
    const { currentReplicas: from, desiredReplicas: to } = evaluation.decision;
    const { api, ref } = evaluator.target;
    const target = api && { apiVersion: api.apiVersion, kind: api.kind, name: ref.name };
    const idleReplicas = to < config.minActiveReplicas ? to : 0;
    const needsHpa = target && usesHpa(config) && !config.validationError;
    await hpas.reconcile(
      ownedHpas,
      needsHpa ? buildHpaManifest(managed.object, config, target, idleReplicas) : undefined,
    );
    return isControllerWrite(config, from, to) && replicas.write(evaluation);
  };

  if (!managed.isActive) return logDecision;
  return managed.context.mode === "hpa" ? scaleWithHpa : scaleDirectly;
}
