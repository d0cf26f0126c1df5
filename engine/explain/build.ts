// Assembles a report.
import { describePause, isPaused } from "../api/pause.ts";
import type { ScalableObject } from "../api/scalable.ts";
import { formatTimestamp, formatWithUnit } from "./format.ts";
import { getIdentity } from "./identity.ts";
import { type ExplainInput, isHypothetical } from "./input.ts";
import { summarizeJobDecision } from "./jobs.ts";
import { summarizeReplicaDecision } from "./replicas.ts";
import type { Report } from "./report.ts";
import type { ExplainResponse } from "./response.ts";

export function toExplainInput(response: ExplainResponse): ExplainInput {
  const { identity, version, observing } = response.controller;
  const note = `From keda-ts ${version} (${identity})${observing ? ", which only observes: it changes nothing" : ""}.`;
  const history = response.history.map((change) => ({ ...change, at: formatTimestamp(change.at) }));
  return { ...response, source: "controller", sourceNotes: [note], history };
}

export function buildReport(object: ScalableObject, input: ExplainInput): Report {
  const summary = input.kind === "ScaledObject" ? summarizeReplicaDecision(input) : summarizeJobDecision(input);
  const { problems, source, sourceNotes, history } = input;
  const pauseDetails = isPaused(object) ? describePause(object) : "";
  const blocker = problems.find(({ isBlocking }) => isBlocking);
  // A missing workload has no replica count.
  const current = blocker?.kind === "target" ? null : summary.currentReplicas;
  return {
    ...getIdentity(object),
    ...summary,
    ...(blocker
      ? { currentReplicas: current, desiredReplicas: current, reason: blocker.cause, steps: [], next: [] }
      : { reason: [summary.reason + pauseDetails, ...problems.slice(0, 1).map(({ cause }) => cause)].join("; ") }),
    readyReplicas: input.kind === "ScaledObject" && !isHypothetical(source) ? input.observed.readyReplicas : undefined,
    problems: problems.map(({ cause, remedy }) => ({ cause, remedy })),
    findings: [],
    history,
    chart: input.chart.map(([at, metric, replicas]) => ({ at: formatTimestamp(at), metric, replicas })),
    at: formatTimestamp(input.at),
    source,
    sourceNotes,
  };
}

/** The first line of a report: the count and its reason. */
export function formatHeadline({ kind, currentReplicas, desiredReplicas, reason, source }: Report): string {
  const unit = kind === "ScaledJob" ? "Jobs" : "replicas";
  const count = desiredReplicas ?? currentReplicas;
  if (count === null) return `Unknown count: ${reason}`;
  const isMoving = currentReplicas !== null && currentReplicas !== count && !isHypothetical(source);
  return `${isMoving ? `${currentReplicas} → ` : ""}${formatWithUnit(count, unit)}: ${reason}`;
}
