// A decision with the context that a report needs, whichever controller made it.
import type { ScalingConfig } from "../scaling/config.ts";
import type { Direction, PollResult, ScalingDecision, ScalingInput, ScalingStep } from "../scaling/decision.ts";
import type { JobConfig, JobDecision } from "../scaling/jobs.ts";
import type { DataSource, Report } from "./report.ts";
import type { ExplainResponse } from "./response.ts";

/** An HPA's conditions name the limit that applies, but not when it ends. */
export type HpaStep = { from: number; to: number; direction: Direction } & (
  | { kind: "hpaWindow"; windowMs: number }
  | { kind: "hpaPolicy" }
);

export type AnyStep = ScalingStep | HpaStep;

interface ExplainInputBase extends Pick<ExplainResponse, "at" | "problems" | "chart" | "nextReadAt"> {
  source: DataSource;
  sourceNotes: string[];
  history: Report["history"];
}

export interface ReplicaExplainInput extends ExplainInputBase {
  kind: "ScaledObject";
  config: ScalingConfig;
  observed: ScalingInput;
  decision: Omit<ScalingDecision, "steps"> & { steps: AnyStep[] };
}

export interface JobExplainInput extends ExplainInputBase {
  kind: "ScaledJob";
  config: JobConfig;
  pollResults: readonly PollResult[];
  decision: JobDecision;
}

export type ExplainInput = ReplicaExplainInput | JobExplainInput;

export function getPollResults(input: ExplainInput): readonly PollResult[] {
  return input.kind === "ScaledObject" ? input.observed.pollResults : input.pollResults;
}

export function isHypothetical(source: DataSource): boolean {
  return source === "what-if" || source === "probe";
}
