// Moves a running workload between minActiveReplicas and maxReplicas: the part that KEDA leaves to an HPA.
import type { ScalingConfig } from "./config.ts";
import type { Direction, ScalingInput } from "./decision.ts";
import { findHighestSource, getMaxProposal, type MetricSource } from "./metric-sources.ts";
import { computeRateLimit } from "./rate-limits.ts";
import { type DebounceState, getDebounceEnd, updateDebounce } from "./scale-up-debounce.ts";
import { getWindowLimit, recordScaleDownSample } from "./stabilization.ts";
import type { ScalerState } from "./state.ts";
import { type StepReason, StepRecorder } from "./step-recorder.ts";
import { detectSurge, getCancelledSurgeReplicas, getWarmUpLimit } from "./surge.ts";
import { buildSyncStep, isSyncDue } from "./sync.ts";

/** The input of each stage. A stage records its steps, and returns the parts of the state that it changes. */
export interface DecisionContext {
  readonly config: ScalingConfig;
  readonly input: ScalingInput;
  readonly now: number;
  readonly state: Readonly<ScalerState>;
  readonly sources: MetricSource[];
  readonly recorder: StepRecorder;
  readonly isActivating: boolean;
}

function buildWindowStep(config: ScalingConfig, direction: Direction, until: number): StepReason {
  return { kind: "window", direction, until, windowMs: config[direction].windowMs };
}

export function getDisabledStep(config: ScalingConfig, direction: Direction): StepReason | undefined {
  const isPaused = direction === "up" ? config.pause.scaleOut : config.pause.scaleIn;
  if (!isPaused && config[direction].select !== "Disabled") return undefined;
  return { kind: "disabled", direction, by: isPaused ? "annotation" : "selectPolicy" };
}

/** An HPA takes no samples at zero replicas, so after activation the scale-up window holds only until its first sync. */
export function getActivationHoldEnd(config: ScalingConfig, state: ScalerState): number {
  return (state.activatedAt ?? Number.NEGATIVE_INFINITY) + Math.min(config.up.windowMs, config.syncPeriodMs);
}

function getNextDebounce({
  config,
  input,
  state,
  sources,
  now,
  isActivating,
}: DecisionContext): DebounceState | undefined {
  if (isActivating || config.ignoreTimers) return undefined;
  const source = findHighestSource(
    sources,
    ({ rawReplicas, replicas }) => rawReplicas !== undefined && replicas > input.replicas,
  );
  const rawReplicas = source?.proposal?.rawReplicas;
  if (rawReplicas === undefined || typeof source?.id !== "number") return undefined;
  return updateDebounce(state.debounce, rawReplicas, input.pollResults[source.id]?.at ?? now, input.replicas);
}

function applyScaleUpRules(context: DecisionContext, surgeReplicas = 0): DebounceState | undefined {
  const { config, state, sources, recorder, now } = context;
  const current = context.input.replicas;
  const disabled = getDisabledStep(config, "up");
  if (disabled) return void recorder.applyMax(current, disabled);

  const debounce = getNextDebounce(context);
  const debounceEnd = debounce && getDebounceEnd(debounce, current);
  if (debounce && debounceEnd !== undefined) {
    const confirmed = Math.max(
      current,
      getMaxProposal(sources, ({ rawReplicas }) => rawReplicas === undefined),
    );
    recorder.applyMax(confirmed, { kind: "confirm", until: debounceEnd, draining: debounce.draining });
  }
  // A confirmed backlog is bound by neither the sync period nor the HPA's default policies.
  const backlog = getMaxProposal(
    sources,
    ({ isRateLimited, rawReplicas }) => !isRateLimited && (debounceEnd === undefined || rawReplicas === undefined),
  );
  const unlimited = Math.max(current, backlog, surgeReplicas);
  if (!isSyncDue(context)) recorder.applyMax(unlimited, buildSyncStep(context));
  const until = getActivationHoldEnd(config, state);
  const window =
    now < until ? { replicas: current, until } : getWindowLimit(config, state.stabilization, "up", current);
  if (window) recorder.applyMax(window.replicas, buildWindowStep(config, "up", window.until));
  for (const isRateLimited of [true, false]) {
    const limit = computeRateLimit(context, "up", isRateLimited);
    if (limit) recorder.applyMax(Math.max(limit.replicas, isRateLimited ? unlimited : 0), limit.step);
  }
  const warmUp = getWarmUpLimit(context);
  if (warmUp)
    recorder.applyMax(Math.max(warmUp.replicas, unlimited), { kind: "policy", direction: "up", until: warmUp.until });
  return debounce;
}

function limitScaleUp(context: DecisionContext): Pick<ScalerState, "debounce" | "surge" | "lastSurge"> {
  const surge = detectSurge(context);
  if (!surge) return { debounce: applyScaleUpRules(context) };
  if ("confirmedReplicas" in surge)
    return { debounce: applyScaleUpRules(context, surge.confirmedReplicas), lastSurge: surge.state };
  // Until the surge is confirmed the HPA's steps apply, under the one reason that ends first.
  const stepped = new StepRecorder(context.recorder.count);
  const debounce = applyScaleUpRules({ ...context, recorder: stepped });
  if (stepped.count === context.recorder.count) return { debounce };
  context.recorder.set(stepped.count, { kind: "confirm", until: surge.confirmAt, draining: false });
  return { debounce, surge: surge.state };
}

function limitScaleDown(context: DecisionContext, waitsForSync: boolean): void {
  const { config, state, recorder } = context;
  const current = context.input.replicas;
  const blocked = getDisabledStep(config, "down") ?? (state.allTriggersKnown ? undefined : { kind: "unknown" });
  if (blocked) return void recorder.applyMin(current, blocked);
  const window = getWindowLimit(config, state.stabilization, "down", current);
  const surgeReplicas = getCancelledSurgeReplicas(context, recorder.count);
  if (window)
    recorder.applyMin(
      Math.min(window.replicas, surgeReplicas ?? current),
      buildWindowStep(config, "down", window.until),
    );
  const limit = computeRateLimit(context, "down", false);
  if (limit) recorder.applyMin(limit.replicas, limit.step);
  if (waitsForSync && surgeReplicas === undefined) recorder.applyMin(current, buildSyncStep(context));
}

export function applyBehavior(context: DecisionContext): Partial<ScalerState> {
  const { config, state, recorder, now, sources } = context;
  const current = context.input.replicas;
  recorder.applyMax(config.maxReplicas, { kind: "max" });
  recorder.applyMin(config.minActiveReplicas, { kind: "min" });
  const recommended = recorder.count;
  if (config.mode === "hpa") {
    if (recommended !== current) recorder.set(current, { kind: "hpa" });
    return {};
  }
  const isDue = sources.some(({ proposal }) => proposal?.isRateLimited) ? isSyncDue(context) : undefined;
  const { debounce, surge, lastSurge = state.lastSurge } = recommended > current ? limitScaleUp(context) : {};
  if (recommended < current) limitScaleDown(context, isDue === false);
  recorder.applyMax(config.maxReplicas, { kind: "max" });

  const isScaleUp = recorder.count > current;
  const { allTriggersKnown } = state;
  const sample = {
    at: now,
    replicas: Math.min(recommended, recorder.count),
    recommended,
    isScaleUp,
    allTriggersKnown,
    isSyncDue: isDue,
  };
  return {
    stabilization: recordScaleDownSample(config, state.stabilization, sample),
    lastSyncAt: isDue ? now : state.lastSyncAt,
    debounce: isScaleUp ? undefined : debounce,
    surge,
    lastSurge,
  };
}
