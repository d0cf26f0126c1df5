// Computes the replica count of a ScaledObject's workload. Pure: returns the decision and the next state.

import { applyBehavior, type DecisionContext, getActivationHoldEnd } from "./behavior.ts";
import type { ScalingConfig } from "./config.ts";
import { advanceCooldown, getCooldownEnd } from "./cooldown.ts";
import { getEarliest, type ScalingDecision, type ScalingInput } from "./decision.ts";
import { updateHealth } from "./health.ts";
import { findHighestSource, getActivity, getMaxProposal, listMetricSources } from "./metric-sources.ts";
import { protectBusyPods } from "./protection/protection.ts";
import { hasScaleUpLimit } from "./rate-limits.ts";
import { advanceStabilization, recordScaleUpSample, type StabilizationState } from "./stabilization.ts";
import { updateStallLimit } from "./stall.ts";
import { createInitialState, type ScalerState } from "./state.ts";
import { StepRecorder } from "./step-recorder.ts";
import { getLastSyncAt } from "./sync.ts";
import { evaluateTriggers, getNextFormulaTime } from "./trigger-evaluation.ts";
import { getLearnedRates, updateEstimates } from "./wait-target/estimates.ts";
import { applyWaitTarget, applyWaitWindow } from "./wait-target/proposal.ts";

function applyActivation({ config, recorder, sources, state, now, input }: DecisionContext): Partial<ScalerState> {
  const { minActiveReplicas, ignoreTimers = false } = config;
  if (config.pause.scaleOut) {
    recorder.set(input.replicas, { kind: "disabled", direction: "up", by: "annotation" });
    recorder.applyMin(config.idleReplicas ?? minActiveReplicas, { kind: "min" });
    return {};
  }
  recorder.applyMax(config.maxReplicas, { kind: "max" });
  const hasLimit = ignoreTimers ? config.up.select === "Disabled" : hasScaleUpLimit(config) || config.up.windowMs > 0;
  const unlimited = getMaxProposal(sources, ({ isRateLimited }) => !isRateLimited || ignoreTimers);
  recorder.applyMax(Math.max(minActiveReplicas, hasLimit || config.mode === "hpa" ? 0 : unlimited), { kind: "wake" });
  recorder.applyMin(minActiveReplicas, { kind: "min" });
  const down = [{ at: now, replicas: recorder.count }];
  return { surge: undefined, stabilization: { ...state.stabilization, down, sampledAt: now, isSteady: true } };
}

/** Chooses between activation, `behavior`, the cooldown and the idle count. */
function applyActivity(context: DecisionContext): Partial<ScalerState> {
  const { config, state, recorder, now } = context;
  const current = context.input.replicas;
  const { idleReplicas } = config;
  const isIdle = current < config.minActiveReplicas;
  if (state.isActive || idleReplicas === undefined) return isIdle ? applyActivation(context) : applyBehavior(context);
  const cooldown = getCooldownEnd(config, state.cooldown);
  const isIdleDue = state.isActive === false && (current <= idleReplicas || now >= cooldown.until);
  if (isIdleDue && (current <= idleReplicas || !config.pause.scaleIn)) {
    recorder.set(idleReplicas, { kind: "idle" });
    return {};
  }
  const changes = isIdle ? {} : applyBehavior(context);
  const count = isIdle ? Math.max(current, idleReplicas) : recorder.count;
  if (isIdleDue) recorder.set(count, { kind: "disabled", direction: "down", by: "annotation" });
  else if (state.isActive === false) recorder.set(count, { kind: "cooldown", idle: idleReplicas, ...cooldown });
  else if (recorder.steps.at(-1)?.kind !== "unknown") recorder.set(count, { kind: "unknown" });
  return changes;
}

/** As under an HPA, a failed read adds no sample, so that intermittent failures cannot block scale-up. */
function updateScaleUpWindow(
  { config, input, now }: DecisionContext,
  state: ScalerState,
  replicas: number,
): StabilizationState {
  const isActivating = input.replicas < config.minActiveReplicas || now < getActivationHoldEnd(config, state);
  if (config.up.windowMs === 0 || isActivating)
    return state.stabilization.up.length === 0 ? state.stabilization : { ...state.stabilization, up: [] };
  const isSampled = state.allTriggersKnown || replicas > input.replicas;
  return isSampled ? recordScaleUpSample(state.stabilization, { at: now, replicas }) : state.stabilization;
}

function applyPause({ config, input, recorder, state, now }: DecisionContext): Partial<ScalerState> {
  const { all, replicas } = config.pause;
  if (all) recorder.set(replicas ?? input.replicas, { kind: "paused", pinned: replicas !== undefined });
  else recorder.set(input.replicas, { kind: "fault", message: config.validationError ?? "" });
  // On resume, the windows and the cooldown restart.
  const stored = { wasActive: true, learned: getLearnedRates(state.estimates) };
  return { ...createInitialState(config, recorder.count, now, stored), isActive: undefined };
}

export function computeScalingDecision(
  configured: ScalingConfig,
  input: ScalingInput,
  previous: ScalerState,
  now: number,
): { decision: ScalingDecision; state: ScalerState } {
  const estimates = configured.skipsEstimates
    ? previous.estimates
    : updateEstimates(configured, previous.estimates, input, now);
  const config = applyWaitWindow(configured, estimates);
  const health = updateHealth(config, previous.health, input);
  const stallLimit = updateStallLimit(previous.stallLimit, input, config.minActiveReplicas);
  const sinceActivationMs = now - (previous.activatedAt ?? Number.NEGATIVE_INFINITY);
  const isActivating = input.replicas < config.minActiveReplicas || sinceActivationMs < config.syncPeriodMs;
  const evaluations = evaluateTriggers({ config, input, health, stallLimit, isActivating, now });
  if (config.targetWaitMs !== undefined) {
    evaluations.triggers = evaluations.triggers.map((item, index) =>
      applyWaitTarget(config, input, estimates, item, index),
    );
  }
  const sources = listMetricSources(config, evaluations);
  const hasActivity = getActivity(sources);
  const isActive = config.forceActive || hasActivity;
  let state: ScalerState = {
    ...previous,
    at: now,
    health,
    stallLimit,
    isActive,
    estimates,
    allTriggersKnown: sources.every(({ proposal, incomplete }) => proposal && !incomplete),
    cooldown: advanceCooldown(previous.cooldown, isActive || previous.isActive, Math.max(0, now - previous.at), now),
    stabilization: advanceStabilization(config, previous.stabilization, previous, now),
  };

  const winner = findHighestSource(sources);
  const recommendedReplicas = winner?.proposal?.replicas ?? 0;
  const recorder = new StepRecorder(recommendedReplicas);
  const context: DecisionContext = { config, input, now, state, sources, recorder, isActivating };
  let protection: ScalingDecision["protection"];
  if (config.pause.all || config.validationError) state = { ...state, ...applyPause(context) };
  else {
    if (config.forceActive && !hasActivity) recorder.set(recommendedReplicas, { kind: "forced" });
    state = { ...state, ...applyActivity(context) };
    state.stabilization = updateScaleUpWindow(context, state, recommendedReplicas);
    ({ state: state.protection, plan: protection } = protectBusyPods(context, recommendedReplicas));
    state.lastSyncAt = getLastSyncAt(state, recorder.steps);
  }

  const { steps, count: desiredReplicas } = recorder;
  const nextAt = getEarliest([
    ...steps.map((step) => ("until" in step ? step.until : undefined)),
    getNextFormulaTime(config, now),
  ]);
  return {
    decision: {
      kind: "ScaledObject",
      at: now,
      currentReplicas: input.replicas,
      recommendedReplicas,
      desiredReplicas,
      triggers: evaluations.triggers,
      formula: evaluations.formula,
      isActive,
      winner: winner?.id,
      steps,
      nextAt,
      protection,
    },
    state,
  };
}

/** The decision for `input` after every timer has expired. It ignores a wait target, which needs rates over time. */
export function computeSteadyState(config: ScalingConfig, input: ScalingInput, now: number): ScalingDecision {
  const steady = { ...config, mode: "direct" as const, ignoreTimers: true, targetWaitMs: undefined };
  return computeScalingDecision(steady, input, createInitialState(steady, input.replicas, now), now).decision;
}
