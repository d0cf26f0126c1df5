// Evaluates each trigger and the formula: activity, replica proposal and fallback.
import { LRUCache } from "lru-cache";
import { isResourceTrigger } from "../api/scalable.ts";
import { compileFormula, type Formula } from "../formula/formula.ts";
import type { MetricSample } from "../triggers/definition.ts";
import { getErrorMessage } from "../util/messages.ts";
import { type FormulaConfig, isRateLimitedTrigger, type ScalingConfig } from "./config.ts";
import type { PollResult, ReplicaProposal, ScalingDecision, ScalingInput, TriggerEvaluation } from "./decision.ts";
import type { HealthState } from "./health.ts";
import {
  computeForAverageValue,
  computeForResource,
  computeForValue,
  type ProposalInput,
  roundUp,
} from "./proposal.ts";
import { applyStallLimit } from "./stall.ts";
import type { TriggerConfig } from "./trigger-config.ts";

interface EvaluationContext {
  config: ScalingConfig;
  input: ScalingInput;
  health: HealthState;
  stallLimit: number | undefined;
  isActivating: boolean;
  now: number;
}

/** A lower bound can show that a trigger is active, but not that it is inactive. */
function markIncomplete(evaluation: TriggerEvaluation, incomplete: string | undefined): TriggerEvaluation {
  return incomplete ? { ...evaluation, incomplete, isActive: evaluation.isActive || undefined } : evaluation;
}

function evaluatePollResult({ metric, validationError }: TriggerConfig, result: PollResult): TriggerEvaluation {
  if (validationError || !metric) return { target: metric?.target, error: validationError ?? "the trigger is invalid" };
  if (!result?.ok) return { target: metric.target, error: result?.error };
  const isActive = metric.resource ? undefined : (result.activity?.active ?? result.value > metric.activation);
  return markIncomplete({ value: result.value, target: result.target ?? metric.target, isActive }, result.incomplete);
}

/** The value, target and activity, without a proposal. A source may supply its own target, so that is validated. */
export function evaluateTrigger(trigger: TriggerConfig, result: PollResult): TriggerEvaluation {
  const evaluation = evaluatePollResult(trigger, result);
  const { value, target = 0 } = evaluation;
  return value === undefined || target > 0 ? evaluation : { error: `the target is ${target}, and must be above 0` };
}

/** The value that a formula or an HPA receives. */
export function getCappedValue({ value, replicaCap }: MetricSample, target: number): number {
  return replicaCap && target > 0 ? Math.min(value, replicaCap.replicas * target) : value;
}

/** Only polls that are more frequent than an HPA's syncs see spikes that it would miss. */
function needsDebounce(config: ScalingConfig, { metric, cached }: TriggerConfig): boolean {
  if (metric?.isReplicaCount) return false;
  if (config.hasExplicitPollingInterval) return config.pollingMs <= 2000;
  return !cached && metric?.defaultPollIntervalMs !== undefined;
}

function buildProposalInput({ config, input }: EvaluationContext, value: number, target: number): ProposalInput {
  const { replicas, readyReplicas } = input;
  return {
    replicas,
    readyReplicas,
    value,
    target,
    tolerances: { up: config.up.tolerance, down: config.down.tolerance },
  };
}

function proposeReplicas(
  context: EvaluationContext,
  trigger: TriggerConfig,
  result: PollResult & { ok: true },
  target: number,
): ReplicaProposal {
  const { value, replicaCap: cap } = result;
  const input = buildProposalInput(context, value, target);
  if (trigger.metric?.isReplicaCount) input.tolerances = { up: -1, down: -1 };
  if (isResourceTrigger(trigger)) {
    return { ...computeForResource(input, trigger.metricType === "Utilization", result.pods), isRateLimited: true };
  }
  if (trigger.metricType === "Value") {
    return { ...computeForValue({ ...input, value: getCappedValue(result, target) }), isRateLimited: true };
  }
  const isRateLimited = isRateLimitedTrigger(context.config, trigger);
  // The first sample of a burst may contain only part of it, and the tolerance must not hide the rest.
  if (context.isActivating && !isRateLimited) input.tolerances.up = -1;
  const rawReplicas = !isRateLimited && needsDebounce(context.config, trigger) ? value / target : undefined;
  const { replicas, calculation } = computeForAverageValue(input);
  const proposal = { replicas, calculation, isRateLimited, rawReplicas };
  const calculatedReplicas = roundUp(value / target);
  if (!cap || (calculatedReplicas < cap.replicas && proposal.replicas <= cap.replicas)) return proposal;
  return calculatedReplicas <= cap.replicas
    ? { ...proposal, replicas: calculatedReplicas, calculation: { kind: "average" } }
    : { ...proposal, replicas: cap.replicas, calculation: { kind: "cap", calculatedReplicas, reason: cap.reason } };
}

/** The trigger's consecutive failures if they exceed fallback.failureThreshold, and otherwise 0. */
function getFallbackFailures({ config, health }: EvaluationContext, trigger: TriggerConfig): number {
  const failures = health[trigger.index]?.failures ?? 0;
  if (!config.fallback || isResourceTrigger(trigger)) return 0;
  return config.ignoreTimers || failures > config.fallback.failureThreshold ? failures : 0;
}

function applyFallback(
  { config, input }: EvaluationContext,
  evaluation: TriggerEvaluation,
  failures: number,
): TriggerEvaluation {
  if (!config.fallback || failures === 0) return evaluation;
  const { behavior = "static", replicas: configured } = config.fallback;
  const replicasByBehavior: Record<string, number> = {
    currentReplicas: input.replicas,
    currentReplicasIfHigher: Math.max(input.replicas, configured),
    currentReplicasIfLower: Math.min(input.replicas, configured),
  };
  const replicas = replicasByBehavior[behavior] ?? configured;
  const proposal = { replicas, calculation: { kind: "fallback" as const, behavior, failures }, isRateLimited: false };
  return { ...evaluation, proposal, isActive: replicas > (config.idleReplicas ?? 0) };
}

const formulaCache = new LRUCache<string, Formula>({
  max: 2000,
  memoMethod: (key) => compileFormula(...(JSON.parse(key) as [string, string[]])),
});

function listNamedTriggers({ triggers }: ScalingConfig): TriggerConfig[] {
  return triggers.filter((trigger) => trigger.variable && !isResourceTrigger(trigger));
}

function getCompiledFormula(config: ScalingConfig, { source }: FormulaConfig): Formula {
  return formulaCache.memo(JSON.stringify([source, listNamedTriggers(config).map(({ name }) => name)]));
}

/** It divides a minute, so a condition on the minute or the hour takes effect at once. */
const CLOCK_FORMULA_PERIOD_MS = 5000;

/** When to evaluate a formula that uses the clock again, even if no trigger changes. */
export function getNextFormulaTime(config: ScalingConfig, now: number): number | undefined {
  try {
    if (!config.formula || !getCompiledFormula(config, config.formula).usesClock) return undefined;
  } catch {
    return undefined;
  }
  return (Math.floor(now / CLOCK_FORMULA_PERIOD_MS) + 1) * CLOCK_FORMULA_PERIOD_MS;
}

function evaluateOrZero({ evaluate }: Formula, values: Record<string, number | null>, now: number): number {
  try {
    return evaluate(values, now) ?? 0;
  } catch {
    return 0;
  }
}

function evaluateFormula(
  context: EvaluationContext,
  formula: FormulaConfig,
  evaluations: TriggerEvaluation[],
): TriggerEvaluation {
  const { config, input } = context;
  const { target, activation, metricType } = formula;
  if (!(target > 0) || Number.isNaN(activation)) {
    return { error: "scalingModifiers needs a target above 0, and an activationTarget that is a number" };
  }
  const compute = metricType === "Value" ? computeForValue : computeForAverageValue;
  let failures = 0;
  try {
    const compiled = getCompiledFormula(config, formula);
    const used = listNamedTriggers(config).filter(({ name }) => compiled.names.includes(name));
    failures = Math.max(0, ...used.map((trigger) => getFallbackFailures(context, trigger)));
    if (failures > 0 && config.fallback?.behavior !== "scalingModifiers")
      return applyFallback(context, { target }, failures);
    const values: Record<string, number | null> = Object.create(null);
    const stalls = new Map<string, string>();
    for (const trigger of used) {
      const [result, evaluation] = [input.pollResults[trigger.index], evaluations[trigger.index]];
      if (result?.ok && result.stalled) stalls.set(trigger.name, result.stalled);
      if (result?.ok && evaluation?.target !== undefined && !evaluation.error) {
        values[trigger.name] = getCappedValue(result, evaluation.target);
      } else if (getFallbackFailures(context, trigger) > 0) values[trigger.name] = null;
      else return { target };
    }
    const value = compiled.evaluate(values, context.now);
    if (value === null)
      return applyFallback(context, failures ? { target } : { target, error: "the formula gave nil" }, failures);
    let proposal: ReplicaProposal = { ...compute(buildProposalInput(context, value, target)), isRateLimited: true };
    const [stall] = stalls.values();
    if (stall) {
      // The replicas that the measured inputs alone request are not limited.
      for (const name of stalls.keys()) values[name] = 0;
      const measured = compute(
        buildProposalInput(context, evaluateOrZero(compiled, values, context.now), target),
      ).replicas;
      proposal = applyStallLimit(proposal, stall, input.replicas, Math.max(context.stallLimit ?? 0, measured));
    }
    const incomplete = used.map(({ index }) => evaluations[index]?.incomplete).find(Boolean);
    return markIncomplete({ value, target, isActive: value > activation, proposal }, incomplete);
  } catch (error) {
    // fallback.replicas applies if the formula cannot be evaluated without the failed trigger.
    return applyFallback(context, { target, error: `the formula failed: ${getErrorMessage(error)}` }, failures);
  }
}

export function evaluateTriggers(context: EvaluationContext): Pick<ScalingDecision, "triggers" | "formula"> {
  const { config, input, stallLimit } = context;
  const triggers = config.triggers.map((trigger): TriggerEvaluation => {
    const result = input.pollResults[trigger.index];
    if (config.formula && !isResourceTrigger(trigger)) return evaluatePollResult(trigger, result);
    const evaluation = evaluateTrigger(trigger, result);
    if (!result?.ok || evaluation.value === undefined || evaluation.target === undefined) {
      return applyFallback(context, evaluation, getFallbackFailures(context, trigger));
    }
    const proposal = proposeReplicas(context, trigger, result, evaluation.target);
    evaluation.proposal = applyStallLimit(proposal, result.stalled, input.replicas, stallLimit);
    return evaluation;
  });
  return { triggers, formula: config.formula && evaluateFormula(context, config.formula, triggers) };
}
