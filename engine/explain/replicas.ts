// Summarizes a ScaledObject's decision for a report.
import type { ReplicaProposal } from "../scaling/decision.ts";
import { getWinningEvaluation } from "../scaling/decision.ts";
import type { AnyStep, ReplicaExplainInput } from "./input.ts";
import type { DecisionSummary, StepRow, TriggerRow } from "./report.ts";
import { getActivityReason } from "./scale-reason.ts";
import { describeAdjustment, describeStep } from "./steps.ts";
import {
  buildFormulaRow,
  buildTriggerRows,
  describeActivation,
  describeFailure,
  describeInactiveReason,
  describeNextPolls,
  describeProposal,
  describeUnknownReason,
  toStepRow,
} from "./triggers.ts";

interface SummaryContext {
  input: ReplicaExplainInput;
  /** The triggers, then the formula. */
  rows: TriggerRow[];
  /** The rows that determine activity. */
  activatingRows: TriggerRow[];
  winner?: TriggerRow;
  proposal?: ReplicaProposal;
}

function findStep<K extends AnyStep["kind"]>(steps: AnyStep[], kind: K): Extract<AnyStep, { kind: K }> | undefined {
  return steps.find((step): step is Extract<AnyStep, { kind: K }> => step.kind === kind);
}

function describeRunningReason({ input, winner, proposal }: SummaryContext): string {
  const { config, decision, at, observed } = input;
  if (!winner || !proposal) return `minReplicaCount is ${config.minActiveReplicas}`;
  const activityReason = getActivityReason(config, decision, observed.pollResults);
  if (activityReason) return activityReason;
  const limit = decision.steps.map((step) => describeStep(step, config, at).limitReason).findLast(Boolean);
  if (limit) return `${winner.subject} needs ${decision.recommendedReplicas || "none"}, but ${limit}`;
  const adjusted = describeAdjustment(proposal);
  if (proposal.calculation.kind === "unreadyPods" && observed.readyReplicas === 0)
    return `${describeProposal(winner, "replica")}, but no pod is ready, so the count holds`;
  return adjusted
    ? `${winner.subject} needs ${adjusted.from}, but ${adjusted.limitReason}`
    : describeProposal(winner, "replica");
}

function getReason(context: SummaryContext): string {
  const { input, rows, activatingRows, proposal } = context;
  const { config, decision, at, source } = input;
  const { steps } = decision;
  const paused = findStep(steps, "paused");
  if (paused) return paused.pinned ? "paused at this count" : "paused";
  const validationError = findStep(steps, "fault");
  if (validationError) return validationError.message;
  const failure = describeFailure(rows);
  if (proposal?.calculation.kind === "fallback") return `on its fallback, as ${failure ?? "a trigger is failing"}`;
  const unknown = findStep(steps, "unknown");
  const incomplete = decision.triggers.find((evaluation) => evaluation.incomplete)?.incomplete;
  const isHeld = unknown && decision.desiredReplicas <= decision.currentReplicas;
  if (isHeld || (!proposal && !findStep(steps, "forced"))) return describeUnknownReason(rows, source, incomplete);
  const suffix = failure ? `; ${failure}` : "";
  if (findStep(steps, "busy")) return describeRunningReason(context) + suffix;
  if (findStep(steps, "idle")) return describeInactiveReason(activatingRows) + suffix;
  const cooldown = findStep(steps, "cooldown");
  if (cooldown) return `no trigger is active, but ${describeStep(cooldown, config, at).limitReason}${suffix}`;
  if (findStep(steps, "forced") && decision.recommendedReplicas <= config.minActiveReplicas)
    return `activation is forced by annotation${suffix}`;
  return describeRunningReason(context) + suffix;
}

function buildStepRows({ input, winner, proposal, activatingRows }: SummaryContext): StepRow[] {
  const { config, decision, at } = input;
  const rows: StepRow[] = [];
  if (winner && proposal) {
    const adjusted = describeAdjustment(proposal);
    const { calculation } = proposal;
    const proposalCount = activatingRows.filter(({ desiredReplicas }) => desiredReplicas !== null).length;
    const text =
      calculation.kind === "fallback"
        ? `the fallback (${calculation.behavior}) replaces ${winner.subject}`
        : `${proposalCount > 1 ? "the highest request: " : ""}${describeProposal({ ...winner, desiredReplicas: adjusted?.from ?? proposal.replicas }, "replica")}`;
    const kind = calculation.kind === "fallback" ? calculation.kind : winner.type === "formula" ? "formula" : "trigger";
    rows.push({ kind, replicas: adjusted?.from ?? proposal.replicas, text });
    if (adjusted) rows.push({ kind: calculation.kind, replicas: proposal.replicas, text: adjusted.text });
  }
  return [...rows, ...decision.steps.map((step) => toStepRow(step, describeStep(step, config, at).text))];
}

function describeNextSteps({ input, rows, activatingRows }: SummaryContext): string[] {
  const { config, decision, at } = input;
  const { steps } = decision;
  const getEndTime = (step: AnyStep): number => ("until" in step ? step.until : Number.MAX_VALUE);
  // The end of the cooldown overrides any later timer.
  const idleAt = findStep(steps, "cooldown")?.until ?? Number.POSITIVE_INFINITY;
  const timers = steps
    .filter((step) => step.kind === "cooldown" || getEndTime(step) < idleAt - 1000)
    .flatMap((step) => describeStep(step, config, at).next ?? []);
  if (findStep(steps, "paused")) return timers;
  const isFailing = input.observed.pollResults.some((result) => result?.ok === false);
  const isFallbackPending = config.fallback && isFailing && !rows.some((row) => row.arithmetic === "fallback");
  return [
    ...timers,
    ...(isFallbackPending
      ? [`the fallback starts once more than ${config.fallback?.failureThreshold} polls in a row fail`]
      : []),
    ...(findStep(steps, "idle") ? describeActivation(activatingRows) : []),
    ...describeNextPolls(input, rows),
  ];
}

export function summarizeReplicaDecision(input: ReplicaExplainInput): DecisionSummary {
  const { config, decision } = input;
  const isIdle = findStep(decision.steps, "idle") !== undefined;
  const triggers = buildTriggerRows(input).map((row) => ({ ...row, isWinner: row.isWinner && !isIdle }));
  const isFormulaWinner = decision.winner === "formula";
  const formula = config.formula && buildFormulaRow(config.formula, decision.formula ?? {}, isFormulaWinner && !isIdle);
  const context: SummaryContext = {
    input,
    rows: formula ? [...triggers, formula] : triggers,
    activatingRows: formula ? [formula] : triggers,
    winner: decision.winner === "formula" ? formula : triggers[decision.winner ?? -1],
    proposal: getWinningEvaluation(decision)?.proposal,
  };
  return {
    currentReplicas: decision.currentReplicas,
    desiredReplicas: decision.desiredReplicas,
    reason: getReason(context),
    isActive: decision.isActive ?? null,
    triggers,
    formula,
    steps: buildStepRows(context),
    next: describeNextSteps(context),
  };
}
