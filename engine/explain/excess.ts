// Attributes the replicas above demand to the steps of a decision. Pure.
import type { JobDecision } from "../scaling/jobs.ts";
import type { AnyStep, ReplicaExplainInput } from "./input.ts";

export const EXCESS_CAUSES = ["minimum", "window", "cooldown", "busyPods", "other"] as const;
export type ExcessCause = (typeof EXCESS_CAUSES)[number];
/** Replicas or replica-hours by cause. A cause without any is absent. */
export type Excess = Partial<Record<ExcessCause, number>>;

type ReplicaDecision = ReplicaExplainInput["decision"];

const CAUSE_BY_STEP: Partial<Record<AnyStep["kind"], ExcessCause>> = {
  min: "minimum",
  idle: "minimum",
  window: "window",
  hpa: "window",
  hpaWindow: "window",
  cooldown: "cooldown",
  busy: "busyPods",
};

/** Empty while demand is unknown: for a paused or invalid object, and while a trigger cannot be read. */
export function computeExcess(decision: ReplicaDecision): Excess {
  const { steps, recommendedReplicas, desiredReplicas, isActive, triggers } = decision;
  const excess: Excess = {};
  if (steps.some(({ kind }) => kind === "paused" || kind === "fault" || kind === "unknown")) return excess;
  if (triggers.some(({ value }) => value === undefined)) return excess;
  const hasCooldown = steps.some(({ kind }) => kind === "cooldown");
  // An active trigger needs one replica even if its metric is 0.
  let attributed = Math.max(recommendedReplicas, isActive ? 1 : 0);
  for (const { kind, to } of steps) {
    const count = Math.min(to, desiredReplicas);
    if (count <= attributed) continue;
    // During the cooldown the minimum applies only because the workload has not gone idle yet.
    const cause = kind === "min" && hasCooldown ? "cooldown" : (CAUSE_BY_STEP[kind] ?? "other");
    excess[cause] = (excess[cause] ?? 0) + count - attributed;
    attributed = count;
  }
  return excess;
}

/** A Job above the minimum ends with its work, so only minReplicaCount causes an excess. */
export function computeJobExcess({ running, recommendedReplicas, isActive }: JobDecision, minJobs: number): Excess {
  const minimum = isActive === undefined ? 0 : Math.min(minJobs, running - recommendedReplicas);
  return minimum > 0 ? { minimum } : {};
}

export function addExcess(base: Excess, added: Excess, factor = 1): Excess {
  const sum = { ...base };
  for (const cause of EXCESS_CAUSES) {
    if (added[cause]) sum[cause] = Number(((sum[cause] ?? 0) + added[cause] * factor).toFixed(6));
  }
  return sum;
}

export function sumExcess(excess: Excess): number {
  return EXCESS_CAUSES.reduce((sum, cause) => sum + (excess[cause] ?? 0), 0);
}

/** Whether the metrics ask for more than maxReplicaCount allows. */
export function isCapped({ steps, recommendedReplicas }: ReplicaDecision | JobDecision): boolean {
  return steps.some(({ kind, to }) => kind === "max" && recommendedReplicas > to);
}
