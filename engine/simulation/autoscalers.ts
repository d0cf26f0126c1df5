// Runs the decision code on a simulated clock, on keda-ts's schedule or on that of KEDA and its HPA.

import { getDisabledStep } from "../scaling/behavior.ts";
import type { ScalingConfig } from "../scaling/config.ts";
import { computeScalingDecision } from "../scaling/decide.ts";
import type { PollResult, ReplicaSample, ScalingDecision, ScalingInput } from "../scaling/decision.ts";
import { computePollInterval } from "../scaling/poll-interval.ts";
import { computeRateLimit } from "../scaling/rate-limits.ts";
import { createInitialState, recordWrite, type ScalerState } from "../scaling/state.ts";
import type { TriggerConfig } from "../scaling/trigger-config.ts";

export interface SimulatedWorkload {
  readonly replicas: number;
  readonly readyReplicas: number;
  /** The replicas that busy-pod protection would not remove now. */
  countProtectedReplicas(): number;
  readTriggers(now: number): PollResult[];
}

/** The reads of a source are at least this far apart, which is also the simulation's time step. */
export const STEP_MS = 1000;

/** Repeated reads are skipped for at most this long, so that the scale-down window is still sampled. */
const MAX_DECISION_GAP_MS = 5000;

abstract class SimulatedAutoscaler {
  state: ScalerState;
  decision: ScalingDecision | undefined;

  constructor(
    protected readonly config: ScalingConfig,
    protected readonly workload: SimulatedWorkload,
    protected readonly startTime: number,
  ) {
    this.state = createInitialState(config, workload.replicas, startTime);
  }

  /** Call at each step. Returns the replica count to set. */
  abstract reconcile(now: number): number;

  protected decide(pollResults: PollResult[], now: number): ScalingDecision {
    const { replicas, readyReplicas } = this.workload;
    const input: ScalingInput = { pollResults, replicas, readyReplicas };
    const { decision, state } = computeScalingDecision(this.config, input, this.state, now);
    this.state = state;
    this.decision = decision;
    return decision;
  }

  protected recordReplicas(replicas: number, now: number): number {
    const from = this.workload.replicas;
    if (replicas !== from) this.state = recordWrite(this.config, this.state, from, replicas, now);
    return replicas;
  }
}

/** keda-ts in direct mode. As the controller does, it decides after each read, timer and change of the workload. */
export class DirectAutoscaler extends SimulatedAutoscaler {
  #pollResults: PollResult[] = [];
  #polledAt = Number.NEGATIVE_INFINITY;
  #readyReplicas = 0;

  constructor(
    config: ScalingConfig,
    workload: SimulatedWorkload,
    startTime: number,
    private readonly trigger: TriggerConfig,
  ) {
    super(config, workload, startTime);
  }

  reconcile(now: number): number {
    const { replicas, readyReplicas } = this.workload;
    const isTimerDue = now >= (this.decision?.nextAt ?? Number.POSITIVE_INFINITY);
    const isPollDue = now - this.#polledAt >= this.#getPollIntervalMs();
    const previousResults = this.#pollResults;
    if (isPollDue) {
      this.#pollResults = this.workload.readTriggers(now);
      this.#polledAt = now;
    }
    const isChanged = readyReplicas !== this.#readyReplicas || replicas !== this.decision?.currentReplicas;
    if (!isTimerDue && !isChanged && (!isPollDue || this.#isRepeatedRead(previousResults, now))) return replicas;
    this.#readyReplicas = readyReplicas;
    const { desiredReplicas } = this.decide(this.#pollResults, now);
    const isProtected = desiredReplicas < replicas && this.config.busyTimeoutMs > 0;
    const protectedCount = isProtected ? Math.min(this.workload.countProtectedReplicas(), replicas) : 0;
    return this.recordReplicas(Math.max(desiredReplicas, protectedCount), now);
  }

  /** Whether the decision on this read can be skipped, because the same values lead to the same count. */
  #isRepeatedRead(previousResults: PollResult[], now: number): boolean {
    const { config, decision } = this;
    if (!decision || now - decision.at >= MAX_DECISION_GAP_MS) return false;
    if (!config.skipsEstimates && !this.#isCountedAndEmpty(decision, previousResults)) return false;
    const getValue = (result: PollResult): number | undefined => (result?.ok ? result.value : undefined);
    return this.#pollResults.every((result, index) => getValue(result) === getValue(previousResults[index]));
  }

  /** Between two refreshes of its counters, a read of an empty queue adds nothing to the rates. */
  #isCountedAndEmpty({ triggers }: ScalingDecision, previousResults: PollResult[]): boolean {
    const { index } = this.trigger;
    const wait = triggers[index]?.wait;
    const [flow, previous] = [this.#pollResults[index], previousResults[index]].map((result) =>
      result?.ok ? result.flow : undefined,
    );
    const isUnchanged =
      flow?.arrivedTotal !== undefined &&
      flow.arrivedTotal === previous?.arrivedTotal &&
      flow.completedTotal === previous.completedTotal;
    return isUnchanged && wait?.waiting === 0 && wait.serviceRate !== undefined && !wait.isLowerBound;
  }

  #getPollIntervalMs(): number {
    const { pollingMs, hasExplicitPollingInterval, syncPeriodMs } = this.config;
    const activeIntervalMs = this.workload.replicas > 0 ? syncPeriodMs : undefined;
    const { cached, metric } = this.trigger;
    return computePollInterval({ pollingMs, hasExplicitPollingInterval, activeIntervalMs }, cached, metric, 1)
      .intervalMs;
  }
}

/** KEDA activates and deactivates at each pollingInterval, and its HPA sets every other count at each sync. */
export class KedaAutoscaler extends SimulatedAutoscaler {
  /** The HPA's raw recommendations. Unlike direct mode, it keeps those that a rate limit cut short. */
  #recommendations: ReplicaSample[];

  /** `syncOffsetMs` is the time from the start until the HPA's first sync. */
  constructor(
    config: ScalingConfig,
    workload: SimulatedWorkload,
    startTime: number,
    private readonly syncOffsetMs = config.syncPeriodMs / 2,
  ) {
    super({ ...config, mode: "hpa" }, workload, startTime);
    this.#recommendations = [{ at: startTime, replicas: workload.replicas }];
  }

  reconcile(now: number): number {
    const { config, workload } = this;
    const isPollDue = (now - this.startTime) % config.pollingMs < STEP_MS;
    const isSyncDue = (now - this.startTime + config.syncPeriodMs - this.syncOffsetMs) % config.syncPeriodMs < STEP_MS;
    if (!isPollDue && !isSyncDue) return workload.replicas;
    const { state } = this;
    const decision = this.decide(workload.readTriggers(now), now);
    // Only KEDA's own polls count toward the cooldown.
    if (!isPollDue) this.state = state;
    const { currentReplicas: current, desiredReplicas: desired } = decision;
    const isTransition = Math.min(current, desired) < config.minActiveReplicas;
    if (config.pause.all || (isPollDue && isTransition)) return this.recordReplicas(desired, now);
    const isRunning = current >= config.minActiveReplicas;
    return isSyncDue && isRunning ? this.recordReplicas(this.#syncHpa(decision), now) : current;
  }

  #syncHpa({ currentReplicas: current, recommendedReplicas, at: now }: ScalingDecision): number {
    const { config, state } = this;
    const maxAgeMs = Math.max(config.up.windowMs, config.down.windowMs);
    const recent = this.#recommendations.filter(({ at }) => now - at < maxAgeMs);
    this.#recommendations = [...recent, { at: now, replicas: recommendedReplicas }];
    const listWindow = (windowMs: number): number[] =>
      recent.filter(({ at }) => now - at < windowMs).map(({ replicas }) => replicas);
    const highest = Math.max(recommendedReplicas, ...listWindow(config.down.windowMs));
    const lowest = Math.min(recommendedReplicas, ...listWindow(config.up.windowMs));
    // Without `behavior`, a past peak can still raise the count.
    const stabilized = config.hasBehavior ? Math.min(Math.max(current, lowest), highest) : highest;
    const direction = stabilized > current ? "up" : "down";
    const input = { pollResults: [], replicas: current, readyReplicas: current };
    const limit = getDisabledStep(config, direction)
      ? current
      : (computeRateLimit({ config, input, state, now }, direction, true)?.replicas ?? stabilized);
    const limited = (direction === "up" ? Math.min : Math.max)(stabilized, limit);
    return Math.min(Math.max(limited, config.minActiveReplicas), config.maxReplicas);
  }
}
