// One-line descriptions of a decision, for events, conditions and the history.
import type { ScalingConfig } from "../scaling/config.ts";
import { getWinningEvaluation, type PollResult, type ScalingDecision } from "../scaling/decision.ts";
import { describeStep } from "./steps.ts";
import { describeWaitDemand } from "./wait.ts";

/** The last setting that limited the count. Contains no live value, so a condition that quotes it is stable. */
export function describeConstraint(config: ScalingConfig, { steps, at }: ScalingDecision): string | undefined {
  return steps.map((step) => describeStep(step, config, at).constraint).findLast(Boolean);
}

/** The source's own reason for being active, such as a running workflow, if that alone keeps one replica. */
export function getActivityReason(
  config: ScalingConfig,
  { recommendedReplicas, desiredReplicas }: Pick<ScalingDecision, "recommendedReplicas" | "desiredReplicas">,
  pollResults: readonly PollResult[],
): string | undefined {
  if (recommendedReplicas > 0 || desiredReplicas !== 1 || config.idleReplicas !== 0 || config.formula) return undefined;
  const [reason] = pollResults.flatMap((result) =>
    result?.ok && result.activity?.active ? result.activity.reason : [],
  );
  return reason && `${reason}, which needs 1 replica`;
}

export function describeScaleReason(
  config: ScalingConfig,
  decision: ScalingDecision,
  pollResults: readonly PollResult[] = [],
): string {
  const { steps, winner, recommendedReplicas } = decision;
  if (steps.at(-1)?.kind === "paused") return "paused at this count";
  if (steps.at(-1)?.kind === "idle") return "no trigger is active, and the cooldown is over";
  if (steps[0]?.kind === "forced") return "activation is forced";
  const activityReason = getActivityReason(config, decision, pollResults);
  if (activityReason) return activityReason;
  const { value, proposal, wait } = getWinningEvaluation(decision) ?? {};
  const trigger = winner === "formula" ? { name: "the formula", metric: undefined } : config.triggers[winner ?? -1];
  const subject = trigger?.metric?.description ?? trigger?.name;
  const measured =
    value === undefined
      ? ""
      : ` (${describeWaitDemand(wait) ?? `${Number(value.toFixed(3))} ${trigger?.metric?.unit ?? ""}`.trim()})`;
  const isFallback = proposal?.calculation.kind === "fallback";
  const source = isFallback ? `${subject} is failing, and its fallback` : `${subject}${measured}`;
  const demand = trigger ? `${source} asks for ${recommendedReplicas}` : "no trigger asks for a count";
  const constraint = describeConstraint(config, decision) ?? (wait?.limit && "more replicas bring no more throughput");
  return `${demand}${constraint ? `; ${constraint}` : ""}`;
}
