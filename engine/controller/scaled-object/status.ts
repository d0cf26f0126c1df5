// A ScaledObject's status, built from its decision. Pure.

import { type Condition, findCondition } from "../../api/common.ts";
import type { ApiResource } from "../../api/paths.ts";
import { describePause } from "../../api/pause.ts";
import { isResourceTrigger } from "../../api/scalable.ts";
import { getApiGroup, getHpaName, type ScaledObject, type ScaledObjectStatus } from "../../api/scaled-object.ts";
import type { Hpa } from "../../api/workloads.ts";
import type { ObjectProblem } from "../../explain/response.ts";
import { describeConstraint } from "../../explain/scale-reason.ts";
import { COMPOSITE_METRIC, type ScalingConfig } from "../../scaling/config.ts";
import type { ScalingDecision } from "../../scaling/decision.ts";
import { getStallReason } from "../../scaling/decision.ts";
import type { ScalerState } from "../../scaling/state.ts";
import { formatList } from "../../util/messages.ts";
import { usesHpa } from "../hpa/manifest.ts";
import {
  buildCommonStatus,
  buildCondition,
  buildPausedCondition,
  buildReadyCondition,
  describeActiveTriggers,
  describeTrigger,
  formatTimestamp,
} from "../status/conditions.ts";
import { STALLED_REASON } from "./persisted-state.ts";

export interface StatusInput {
  object: ScaledObject;
  config: ScalingConfig;
  stored: ScaledObjectStatus | undefined;
  api?: ApiResource;
  /** Why the workload is left alone. */
  problem?: ObjectProblem;
  /** Something that keeps overwriting the count. */
  conflict?: ObjectProblem;
  decision?: ScalingDecision;
  /** The workload's spec.replicas, after any write of `decision`. */
  replicas?: number;
  state?: ScalerState;
  /** Persistent errors, one message each. */
  errors: string[];
  hpa?: Hpa;
  originalReplicas?: number;
  lastActiveAt?: number;
}

function formatProblem({ cause, remedy }: ObjectProblem): string {
  return remedy ? `${cause}: ${remedy}` : cause;
}

function describeActiveReason(config: ScalingConfig, { steps, triggers, formula }: ScalingDecision): string {
  if (steps[0]?.kind === "forced") return "Activation is forced by an annotation";
  if (formula)
    return formula.value === undefined ? "The fallback applies" : "The formula is above its activationTarget";
  const subjects = describeActiveTriggers(config.triggers, triggers);
  return subjects.length > 0 ? `Active on ${formatList(subjects)}` : "Always active, with only cpu and memory triggers";
}

function describeInactiveReason({ formula, triggers }: ScalingConfig): string {
  if (formula) return `The formula is not above its activationTarget of ${formula.activation}`;
  const [only, ...others] = triggers.filter((trigger) => !isResourceTrigger(trigger));
  if (!only?.metric || others.length > 0) return "No trigger is active";
  const { activation } = only.metric;
  return `Inactive: ${describeTrigger(only)} ${activation > 0 ? `is not above its activation value of ${activation}` : "asks for nothing"}`;
}

function formatCounts(decision: ScalingDecision, replicas: number | undefined): string {
  const { desiredReplicas, recommendedReplicas, steps } = decision;
  // A metric below its activation value requests nothing.
  const isLimited = recommendedReplicas !== desiredReplicas && steps.at(-1)?.kind !== "idle";
  const requested = isLimited ? `, ${recommendedReplicas} requested by the metrics` : "";
  return ` (replicas: ${replicas ?? "unknown"} current, ${desiredReplicas} desired${requested})`;
}

function buildActiveCondition({ config, decision, replicas, problem, stored, errors }: StatusInput): Condition {
  const buildUnknownCondition = (message: string): Condition =>
    buildCondition("Active", undefined, "UnknownState", message);
  if (config.pause.all) return buildUnknownCondition("Paused, so the triggers are not read");
  if (problem || config.validationError || !decision)
    return buildUnknownCondition("The triggers are not read until the object is Ready");
  if (decision.isActive === undefined) {
    const before = errors.length === 0 ? findCondition({ status: stored }, "Active") : undefined;
    return before ?? buildUnknownCondition("A trigger cannot be read, so the count is not lowered");
  }
  const counts = formatCounts(decision, replicas);
  const stall = getStallReason(decision);
  if (stall && decision.isActive) {
    return buildCondition(
      "Active",
      true,
      STALLED_REASON,
      `Holding the replica count because consumers are stalled: ${stall}${counts}`,
    );
  }
  const holdReason = describeConstraint(config, decision);
  const tail = (holdReason ? `; ${holdReason}` : "") + counts;
  if (decision.isActive)
    return buildCondition("Active", true, "ScalerActive", describeActiveReason(config, decision) + tail);
  const cooldown = decision.steps.find((step) => step.kind === "cooldown");
  if (cooldown) {
    const message = `${describeInactiveReason(config)}; scaling to ${cooldown.idle} when the cooldown ends at ${formatTimestamp(cooldown.until)}`;
    return buildCondition("Active", false, "ScalerCooldown", message + counts);
  }
  return buildCondition("Active", false, "ScalerNotActive", describeInactiveReason(config) + tail);
}

function buildFallbackCondition({ config, decision }: StatusInput): Condition {
  const isFallback = [decision?.formula, ...(decision?.triggers ?? [])].some(
    (evaluation) => evaluation?.proposal?.calculation.kind === "fallback",
  );
  return isFallback
    ? buildCondition(
        "Fallback",
        true,
        "FallbackExists",
        `A trigger has failed over ${config.fallback?.failureThreshold} times`,
      )
    : buildCondition("Fallback", false, "NoFallbackFound", "No fallback applies");
}

function getPauseMessage({ object, config: { pause } }: StatusInput): string | undefined {
  if (pause.all)
    return `Paused${pause.replicas === undefined ? "" : ` at ${pause.replicas} replicas`}${describePause(object)}`;
  const directions = [...(pause.scaleIn ? ["in"] : []), ...(pause.scaleOut ? ["out"] : [])];
  return directions.length > 0 ? `Scaling ${formatList(directions)} is paused` : undefined;
}

function buildHpaCondition(hpa: Hpa | undefined): Condition[] {
  const scaling = hpa?.status?.conditions?.find(({ type }) => type === "ScalingActive");
  if (!scaling) return [];
  if (scaling.status === "True")
    return [buildCondition("HPAActive", true, "HPAActive", "The HPA can read its metrics")];
  const { reason = "HPAMetricsUnavailable", message = "" } = scaling;
  return [buildCondition("HPAActive", reason === "ScalingDisabled", reason, message)];
}

function buildHealth({ config, state, stored }: StatusInput): ScaledObjectStatus["health"] {
  if (!config.fallback) return undefined;
  if (!state) return stored?.health;
  // Counting on past the threshold would cost a write each poll for as long as the source is down.
  const max = config.fallback.failureThreshold + 1;
  const entries = config.triggers
    .filter((trigger) => !isResourceTrigger(trigger))
    .map(({ index, metricName }) => {
      const numberOfFailures = Math.min(state.health[index]?.failures ?? 0, max);
      return [metricName, { numberOfFailures, status: numberOfFailures > 0 ? "Failing" : "Happy" }];
    });
  return Object.fromEntries(entries);
}

export function buildScaledObjectStatus(input: StatusInput): ScaledObjectStatus {
  const { object, config, stored, api, problem, conflict, decision, errors, lastActiveAt } = input;
  const resources = config.triggers.filter(isResourceTrigger).map(({ metricName }) => metricName);
  const ready = buildReadyCondition("ScaledObject", {
    blockedBy: config.validationError ?? (problem && formatProblem(problem)),
    errors,
    isPartial: decision?.isActive === true,
    note: conflict ? formatProblem(conflict) : "Ready to scale",
  });
  const version = api?.apiVersion.split("/").at(-1) ?? "";
  return {
    ...buildCommonStatus(object, config.triggers, decision?.triggers ?? [], stored),
    conditions: [
      ready,
      buildActiveCondition(input),
      buildFallbackCondition(input),
      buildPausedCondition("ScaledObject", getPauseMessage(input)),
      ...buildHpaCondition(input.hpa),
    ],
    scaleTargetKind: api && `${api.apiVersion}.${api.kind}`,
    scaleTargetGVKR: api && { group: getApiGroup(api.apiVersion), version, kind: api.kind, resource: api.plural },
    originalReplicaCount: input.originalReplicas,
    pausedReplicaCount: config.pause.replicas,
    lastActiveTime: lastActiveAt === undefined ? undefined : formatTimestamp(lastActiveAt),
    resourceMetricNames: resources.length > 0 ? resources : undefined,
    compositeScalerName: config.formula && COMPOSITE_METRIC,
    hpaName: usesHpa(config) && !problem ? getHpaName(object) : undefined,
    health: buildHealth(input),
  };
}
