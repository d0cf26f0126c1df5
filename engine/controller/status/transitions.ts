// The changes of health and of pausing between two statuses, for the log and the history. Pure.
import { findCondition } from "../../api/common.ts";
import type { HistoryEntry } from "../../api/scaling-history.ts";
import { getFailure } from "../../explain/status.ts";
import type { CommonStatus } from "./conditions.ts";

export type Transition = Pick<HistoryEntry, "type" | "reason">;

/** The message of a condition that is True. */
export function getMessageIfTrue(status: CommonStatus | undefined, type: string): string | undefined {
  const condition = findCondition({ status }, type);
  return condition?.status === "True" ? (condition.message ?? "") : undefined;
}

export function getTransitions(before: CommonStatus | undefined, after: CommonStatus): Transition[] {
  const transitions: Transition[] = [];
  const [previousPause, pause] = [getMessageIfTrue(before, "Paused"), getMessageIfTrue(after, "Paused")];
  if (pause !== previousPause) transitions.push({ type: pause ? "pause" : "resume", reason: pause ?? "Resumed" });

  const [previousFailure, failure] = [getFailure({ status: before }), getFailure({ status: after })];
  if (failure && failure.message !== previousFailure?.message)
    transitions.push({ type: "failure", reason: failure.message ?? "" });
  // A pause stops the reads, which ends their errors without a recovery.
  const isStopped = pause !== undefined && findCondition({ status: after }, "Active")?.status === "Unknown";
  if (previousFailure && !failure && !isStopped) transitions.push({ type: "recovery", reason: "Ready to scale" });

  const fallback = getMessageIfTrue(after, "Fallback");
  if ((fallback === undefined) !== (getMessageIfTrue(before, "Fallback") === undefined))
    transitions.push({ type: fallback ? "fallback" : "fallbackEnd", reason: fallback ?? "No fallback applies" });
  return transitions;
}
