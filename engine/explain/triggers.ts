// Builds the rows of a report, and the clauses that describe them.
import type { FormulaConfig } from "../scaling/config.ts";
import type { PollResult, TriggerEvaluation } from "../scaling/decision.ts";
import type { TriggerConfig } from "../scaling/trigger-config.ts";
import { formatDuration, formatTimeLeft, formatTimestamp, formatValue, formatWithUnit } from "./format.ts";
import { type ExplainInput, getPollResults, isHypothetical } from "./input.ts";
import type { DataSource, StepRow, TriggerRow } from "./report.ts";
import { addWaitDetails } from "./wait.ts";

/** The calculation behind a proposal, before a tolerance or a cap. */
export function formatArithmetic(
  { value, target, proposal }: TriggerEvaluation,
  unit: string,
  metricType: string,
): string | undefined {
  if (proposal?.calculation.kind === "fallback") return "fallback";
  if (!proposal || value === undefined || target === undefined) return undefined;
  const division = `${formatValue(value, unit)} ÷ ${formatValue(target, unit)}`;
  const { calculation } = proposal;
  if (calculation.kind === "ratio") return `${calculation.pods} × ${division}`;
  if (calculation.kind === "tolerance") return "in tolerance";
  if (calculation.kind === "cap") return "capped";
  if (calculation.kind === "stalled") return "stalled";
  return calculation.kind === "average" && metricType !== "Value" ? division : "pods unready";
}

function formatComparison({ value, isActive }: TriggerEvaluation, threshold: number, unit: string): string | undefined {
  if (value === undefined || isActive === undefined) return undefined;
  const [left, right] = [formatValue(value, unit), formatValue(threshold, unit)];
  // Rounding must not make a true comparison read "50 > 50".
  const needsPrecision = isActive && left === right;
  return `${needsPrecision ? value : left} ${isActive ? ">" : "≤"} ${needsPrecision ? threshold : right}`;
}

function getRowValues(
  evaluation: TriggerEvaluation,
): Pick<TriggerRow, "isActive" | "metric" | "target" | "desiredReplicas" | "error"> {
  return {
    isActive: evaluation.isActive ?? null,
    metric: evaluation.value ?? null,
    target: evaluation.target ?? null,
    desiredReplicas: evaluation.proposal?.replicas ?? null,
    error: evaluation.error ?? null,
  };
}

export function buildTriggerRow(
  trigger: TriggerConfig,
  evaluation: TriggerEvaluation,
  result?: PollResult,
): TriggerRow {
  const { name, type, metric, metricType } = trigger;
  const unit = metric?.unit ?? "";
  const sample = result?.ok ? result : undefined;
  return {
    name,
    type,
    ...getRowValues(evaluation),
    remedy: result && !result.ok ? result.remediation : undefined,
    isWinner: false,
    subject: metric?.description ?? name,
    unit,
    metricType,
    activationThreshold: sample?.activity || metric?.resource ? undefined : metric?.activation,
    comparison: sample?.activity ? undefined : formatComparison(evaluation, metric?.activation ?? 0, unit),
    activity: sample?.activity?.reason,
    arithmetic: formatArithmetic(evaluation, unit, metricType),
    readAt: result && formatTimestamp(result.at),
    evidence: sample?.details ?? [],
    caveat: [sample?.warning, sample?.incomplete].filter(Boolean).join("; ") || undefined,
  };
}

export function buildTriggerRows(input: ExplainInput): TriggerRow[] {
  const { config, decision } = input;
  const pollResults = getPollResults(input);
  return config.triggers.map((trigger) => ({
    ...addWaitDetails(
      buildTriggerRow(trigger, decision.triggers[trigger.index] ?? {}, pollResults[trigger.index]),
      decision.triggers[trigger.index] ?? {},
    ),
    isWinner: decision.winner === trigger.index && decision.recommendedReplicas > 0,
  }));
}

export function buildFormulaRow(formula: FormulaConfig, evaluation: TriggerEvaluation, isWinner: boolean): TriggerRow {
  return {
    name: "formula",
    type: "formula",
    ...getRowValues(evaluation),
    isWinner,
    subject: "the formula",
    unit: "",
    metricType: formula.metricType,
    activationThreshold: formula.activation,
    comparison: formatComparison(evaluation, formula.activation, ""),
    arithmetic: formatArithmetic(evaluation, "", formula.metricType),
    evidence: [{ label: "is", value: formula.source }],
  };
}

/** "queue orders has 40 messages", "cpu reads 85%" */
export function describeMetric({ subject, metric, unit }: TriggerRow): string {
  const isCounted = /^[a-z ]+s$/i.test(unit) && !/bytes|cores|seconds/.test(unit);
  return `${subject} ${isCounted ? "has" : "reads"} ${formatWithUnit(metric ?? 0, unit)}`;
}

/** The reason for a count that no step has limited. */
export function describeProposal(row: TriggerRow, unitLabel: string): string {
  if (row.unit === "replicas") return `${row.subject} asks for ${row.desiredReplicas}`;
  if (row.wait?.demand)
    return `${row.subject} has ${row.wait.demand}, for a ${formatDuration(row.wait.targetSeconds * 1000)} wait target`;
  const target = formatValue(row.target ?? 0, row.unit);
  return `${describeMetric(row)}, ${row.metricType === "AverageValue" ? `at ${target} per ${unitLabel}` : `for a target of ${target}`}`;
}

export function describeFailure(rows: TriggerRow[]): string | undefined {
  const failed = rows.find(({ error }) => error);
  if (!failed?.error) return undefined;
  return rows.length === 1 || failed.type === "formula" ? failed.error : `${failed.name}: ${failed.error}`;
}

/** Names the trigger whose missing value holds the count. */
export function describeUnknownReason(rows: TriggerRow[], source: DataSource, incomplete?: string): string {
  const failed = describeFailure(rows);
  if (failed) return failed;
  if (incomplete) return `the metric is incomplete: ${incomplete}`;
  const index = rows.findIndex(({ metric }) => metric === null);
  const name = rows[index]?.name ?? "a trigger";
  if (!isHypothetical(source)) return `${name} has not been read yet`;
  const isUnique = rows.filter((row) => row.name === name).length === 1;
  return `${name} has no value: give it one with --set ${isUnique ? name : index}=N`;
}

/** Undefined unless the trigger is inactive because of its threshold. */
function getThreshold({ isActive, metric, activationThreshold, unit }: TriggerRow): string | undefined {
  const isBelow = isActive === false && metric !== null && activationThreshold !== undefined;
  return isBelow ? formatValue(activationThreshold, unit) : undefined;
}

/** The reason for inactivity. A non-zero metric below its activation threshold takes precedence. */
export function describeInactiveReason(rows: TriggerRow[]): string {
  const belowThreshold = rows.find((row) => (row.metric ?? 0) > 0 && getThreshold(row));
  if (belowThreshold)
    return `${describeMetric(belowThreshold)}, and activates only above ${getThreshold(belowThreshold)}`;
  const [only, ...others] = rows.filter(({ isActive }) => isActive === false);
  if (!only || others.length > 0) return "no trigger is active";
  return only.activity ?? describeMetric(only);
}

export function describeActivation(rows: TriggerRow[]): string[] {
  const conditions = rows.filter(getThreshold).map((row) => `${row.subject} goes above ${getThreshold(row)}`);
  return conditions.length > 0 ? [`it starts when ${conditions.join(", or ")}`] : [];
}

const SLOW_READ_MS = 10_000;

/** When each metric is next expected to change, or to be polled. */
export function describeNextPolls(input: ExplainInput, rows: TriggerRow[]): string[] {
  const { at, nextReadAt } = input;
  return getPollResults(input).flatMap((result, index) => {
    const { subject, isActive, name } = rows[index] as TriggerRow;
    if (result?.ok && result.changesAt !== undefined && Number.isFinite(result.changesAt)) {
      return [`in ${formatTimeLeft(result.changesAt, at)}, ${subject} ${isActive ? "ends" : "begins"}`];
    }
    const due = nextReadAt[index] ?? 0;
    return due - at > SLOW_READ_MS ? [`in ${formatTimeLeft(due, at)}, ${name} is polled again`] : [];
  });
}

export function toStepRow({ kind, to, until }: { kind: string; to: number; until?: number }, text: string): StepRow {
  return { kind, replicas: to, text, until: until === undefined ? undefined : formatTimestamp(until) };
}
