// Classifies what is wrong with an object, and groups objects by cause. Pure.
import type { ScalableObject } from "../../engine/api/scalable.ts";
import type { Hpa, Pod } from "../../engine/api/workloads.ts";
import { formatTimestamp } from "../../engine/explain/format.ts";
import { getUnschedulableMessage } from "../../engine/explain/pending-pods.ts";
import { getFailure, isManagedByKeda, summarizeStatus } from "../../engine/explain/status.ts";
import type { ObjectSummary } from "../../engine/explain/summary.ts";
import type { ScalingOwner } from "../cluster/scaled-by.ts";

/** Most severe first. */
const PROBLEM_TYPES = ["unscaled", "failing", "fallback", "overwritten", "pending", "capped"] as const;

export interface Problem {
  type: (typeof PROBLEM_TYPES)[number];
  /** Equal for the objects that share the cause. */
  cause: string;
  /** What is specific to this object. */
  detail?: string;
  since: string | null;
}

export interface ProblemInput {
  object: ScalableObject;
  now: number;
  owner?: ScalingOwner;
  /** Set if no controller runs: when one last renewed its Lease. */
  outage?: { since: number | undefined };
  summary?: ObjectSummary;
  hpa?: Hpa;
  /** Why the scale target was not found. */
  missing?: string;
  stuckPods?: Pod[];
}

export interface ProblemGroup<T> extends Omit<Problem, "detail"> {
  members: { item: T; detail?: string }[];
}

export const OUTAGE_CAUSE = "the controller is not running";

function createProblem(type: Problem["type"], cause: string, since: number | undefined, detail?: string): Problem {
  return { type, cause, detail, since: since ? formatTimestamp(since) : null };
}

function findFailure({ object, now, summary, hpa, missing }: ProblemInput): Problem | undefined {
  if (missing) return createProblem("failing", missing, undefined);
  const { state, reason } = summarizeStatus(object, now, hpa);
  // Without the trigger's name, so that one outage is one cause.
  const error = getFailure(object)?.reason?.endsWith("TriggerError") ? summary?.error : undefined;
  if (state === "Failing") return createProblem("failing", error ?? reason, summary?.since?.failing);
  if (state !== "Fallback") return undefined;
  return createProblem("fallback", error ? `on its fallback: ${error}` : reason, summary?.since?.fallback);
}

function findCap({ object, summary, hpa }: ProblemInput): Problem | undefined {
  const cause = "the metrics ask for more than maxReplicaCount";
  if (summary) {
    const detail = `needs ${summary.recommendedReplicas}, has ${summary.currentReplicas}`;
    return summary.isCapped ? createProblem("capped", cause, summary.since?.capped, detail) : undefined;
  }
  const limit = isManagedByKeda(object) && hpa?.status?.conditions?.find(({ reason }) => reason === "TooManyReplicas");
  if (!limit) return undefined;
  return createProblem("capped", cause, Date.parse(limit.lastTransitionTime ?? ""), `has ${hpa?.spec.maxReplicas}`);
}

function findPendingPods({ stuckPods = [] }: ProblemInput): Problem | undefined {
  if (stuckPods.length === 0) return undefined;
  const message = stuckPods.map(getUnschedulableMessage).find(Boolean);
  const since = Math.min(...stuckPods.map(({ metadata }) => Date.parse(metadata.creationTimestamp ?? "")));
  return createProblem(
    "pending",
    `pods are Pending${message ? `: ${message}` : ""}`,
    since,
    `${stuckPods.length} Pending`,
  );
}

export function findProblems(input: ProblemInput): Problem[] {
  const { owner, outage, summary } = input;
  if (owner?.problem)
    return [createProblem(owner.scaledBy === "none" ? "unscaled" : "overwritten", owner.problem.cause, undefined)];
  // The status is stale while no controller runs.
  if (outage) return [createProblem("unscaled", OUTAGE_CAUSE, outage.since)];
  const overwrite = summary?.overwrite && createProblem("overwritten", summary.overwrite, summary.since?.overwritten);
  return [findFailure(input), overwrite, findPendingPods(input), findCap(input)].flatMap((problem) => problem || []);
}

/** The most severe type first, then the largest group. `since` is the earliest of the members'. */
export function groupProblems<T>(items: T[], getProblems: (item: T) => Problem[]): ProblemGroup<T>[] {
  const groups = new Map<string, ProblemGroup<T>>();
  for (const item of items) {
    for (const { type, cause, detail, since } of getProblems(item)) {
      const group = groups.getOrInsert(`${type} ${cause}`, { type, cause, since, members: [] });
      if (since && (!group.since || since < group.since)) group.since = since;
      group.members.push({ item, detail });
    }
  }
  return [...groups.values()].sort(
    (a, b) => PROBLEM_TYPES.indexOf(a.type) - PROBLEM_TYPES.indexOf(b.type) || b.members.length - a.members.length,
  );
}
