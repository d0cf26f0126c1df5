// A decision is data: the write, conditions, events and explain all derive from it.

import type { ReadResult } from "../triggers/session.ts";
import type { ScalingPolicy } from "./config.ts";
import type { PodUsage } from "./pod-usage.ts";
import type { BusyLookup } from "./protection/busy-pods.ts";
import type { ThroughputLimit } from "./wait-target/throughput-limit.ts";

/** A trigger's latest read; undefined before its first. */
export type PollResult = (ReadResult & { pods?: PodUsage }) | undefined;

export interface ScalingInput {
  /** By trigger index. */
  pollResults: readonly PollResult[];
  /** The workload's spec.replicas. */
  replicas: number;
  /** Undefined when the ready pods could not be counted. */
  readyReplicas: number | undefined;
  /** Absent where busy pods cannot be looked up, as in a what-if. `lookup` is the latest one, if any. */
  protection?: { lookup: BusyLookup | undefined };
}

/** How a metric became a count. */
export type ReplicaCalculation =
  /** ceil(value / target) */
  | { kind: "average" }
  /** ceil(pods × value / target) */
  | { kind: "ratio"; pods: number }
  /** `ratio` is within the tolerance, so the current count replaces `calculatedReplicas`. */
  | { kind: "tolerance"; ratio: number; tolerance: number; calculatedReplicas: number }
  /** Unready or unmeasured pods make `calculatedReplicas` unsafe. */
  | { kind: "unreadyPods"; calculatedReplicas: number }
  | { kind: "cap"; calculatedReplicas: number; reason: string }
  /** `calculatedReplicas` is from a substitute value. A stall allows one scale-up step and no scale-down. */
  | { kind: "stalled"; calculatedReplicas: number; reason: string }
  | { kind: "fallback"; behavior: string; failures: number };

export interface ReplicaProposal {
  replicas: number;
  calculation: ReplicaCalculation;
  /** The metric may depend on the replica count, so the HPA's sync period and default policies apply. */
  isRateLimited: boolean;
  /** The unrounded count. Set only for a backlog whose scale-up is debounced. */
  rawReplicas?: number;
}

/** How a backlog's wait target became a count. Rates are in items per second. */
export interface WaitCalculation {
  targetMs: number;
  waiting: number;
  /** The time in which the waiting items are to be started. */
  drainMs: number;
  /** The fraction of the replicas' time that arrivals are to occupy. */
  utilization: number;
  /** Each of these is undefined until it is learned. */
  startupMs: number | undefined;
  arrivalRate: number | undefined;
  /** Of one replica. */
  serviceRate: number | undefined;
  /** The unrounded count. Undefined while the trigger's own target decides. */
  requiredReplicas: number | undefined;
  /** The real service rate may be much higher. */
  isLowerBound: boolean;
  /** For an item that arrives now, with the replicas that are ready. */
  expectedWaitMs: number | undefined;
  limit: ThroughputLimit | undefined;
  /** The most replicas that the source can use. */
  sourceCap: number | undefined;
}

/** The result for one trigger, or for the formula. */
export interface TriggerEvaluation {
  value?: number;
  target?: number;
  /** Undefined if unknown, and for cpu and memory. */
  isActive?: boolean;
  /** Absent if unknown, and for an input of the formula. */
  proposal?: ReplicaProposal;
  /** Set for a backlog of an object with a wait target. */
  wait?: WaitCalculation;
  error?: string;
  /** Why `value` is only a lower bound. */
  incomplete?: string;
}

/** One adjustment between `recommendedReplicas` and `desiredReplicas`. */
export type ScalingStep = { from: number; to: number } & (
  | { kind: "paused"; pinned: boolean }
  | { kind: "fault"; message: string }
  /** No trigger is active, and the cooldown has ended. */
  | { kind: "idle" }
  /** No trigger is active, and the cooldown ends at `until`. */
  | { kind: "cooldown"; until: number; idle: number; initial: boolean }
  /** A trigger is unknown, so the count is not lowered. */
  | { kind: "unknown" }
  | { kind: "forced" }
  /** Activation stops at minActiveReplicas if a scale-up limit applies. */
  | { kind: "wake" }
  /** The scale-up debounce. */
  | { kind: "confirm"; until: number; draining: boolean }
  | { kind: "cadence"; until: number }
  | { kind: "window"; direction: Direction; until: number; windowMs: number }
  /** Without a `policy`, the HPA's default limit on one step. */
  | { kind: "policy"; direction: Direction; until: number; policy?: ScalingPolicy }
  | { kind: "disabled"; direction: Direction; by: "selectPolicy" | "annotation" }
  /** Busy pods limit the scale-down. Protection ends at `until`. */
  | { kind: "busy"; until: number; cause: BusyCause }
  | { kind: "min" }
  | { kind: "max" }
  /** In HPA mode, the HPA sets the count of a running workload. */
  | { kind: "hpa" }
);

export type Direction = "up" | "down";

export interface ReplicaSample {
  at: number;
  replicas: number;
}

/** What holds the replica count. */
export type BusyCause =
  | { type: "pods"; busyCount: number; isBlockedByOrder: boolean }
  | { type: "unmapped"; busyCount: number }
  | { type: "failed"; error: string }
  /** A look-up or a change of deletion costs is in progress, or the source's statistics lag. */
  | { type: "pending" };

/** What the controller must do for protection. Present only while a scale-down is due. */
export interface ProtectionPlan {
  nextLookupAt: number;
  /** The pods that should have our deletion cost; any other that has it should not. Unset: change nothing. */
  podsToMark?: string[];
  /** The busy pods that this decision is expected to remove. */
  interruptions: { pod: string; reason: "timeout" | "maxReplicaCount" | "shortMessages" }[];
}

export interface ScalingDecision {
  kind: "ScaledObject";
  at: number;
  currentReplicas: number;
  desiredReplicas: number;
  /** Undefined when no trigger is active but some could not be read. */
  isActive: boolean | undefined;
  /** By trigger index. */
  triggers: TriggerEvaluation[];
  formula?: TriggerEvaluation;
  /** The source with the highest proposal. */
  winner?: number | "formula";
  /** The winner's proposal, before any step. */
  recommendedReplicas: number;
  steps: ScalingStep[];
  /** The next timer expiry, after which the same input may give another count. */
  nextAt?: number;
  protection?: ProtectionPlan;
}

export function getEarliest(times: Iterable<number | undefined>): number | undefined {
  let first: number | undefined;
  for (const time of times) if (time !== undefined && (first === undefined || time < first)) first = time;
  return first;
}

export function getWinningEvaluation(
  decision: Pick<ScalingDecision, "winner" | "triggers" | "formula">,
): TriggerEvaluation | undefined {
  return decision.winner === "formula" ? decision.formula : decision.triggers[decision.winner ?? -1];
}

/** Defined while the count is held because consumers are stalled. */
export function getStallReason({ triggers, formula }: ScalingDecision): string | undefined {
  const calculations = [formula, ...triggers].map((evaluation) => evaluation?.proposal?.calculation);
  return calculations.find((calculation) => calculation?.kind === "stalled")?.reason;
}
