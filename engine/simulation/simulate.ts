// Replays a load through the decision code. Pure and deterministic.
import type { ScalingConfig } from "../scaling/config.ts";
import type { PollResult, ScalingDecision } from "../scaling/decision.ts";
import type { TriggerConfig } from "../scaling/trigger-config.ts";
import { DirectAutoscaler, KedaAutoscaler, type SimulatedWorkload, STEP_MS } from "./autoscalers.ts";
import { SimulatedQueue } from "./queue.ts";
import { type Scenario, SimulationError, validateScenario } from "./scenario.ts";
import { getDefaultSource, SimulatedSource } from "./source.ts";

export type Policy =
  /** keda-ts with the manifest as it is, which may have a wait target. */
  | { kind: "manifest" }
  /** KEDA and its HPA, which ignore a wait target. Default `syncOffsetMs`: half a sync period. */
  | { kind: "keda"; syncOffsetMs?: number }
  | { kind: "targetWait"; targetWaitMs: number };

/** Each array has one element for each second of the load. */
export interface TimeSeries {
  replicas: Uint32Array;
  waiting: Uint32Array;
  /** The longest wait among the messages that were started in that second. */
  waitSeconds: Float32Array;
}

export interface SimulationResult {
  policy: Policy;
  /** From a message's arrival until a replica receives it. */
  p50WaitSeconds: number;
  p99WaitSeconds: number;
  /** The integral of spec.replicas, so it includes pods that are starting. */
  replicaSeconds: number;
  /** The lowest and highest `replicaSeconds`, if several of the HPA's sync offsets were simulated. */
  replicaSecondsRange?: [number, number];
  /** The service time of the messages that were started: the least replica-seconds that could have done them. */
  workSeconds: number;
  scaleChangeCount: number;
  maxReplicas: number;
  messageCount: number;
  /** The messages that still waited when the simulation ended. The percentiles count their wait until then. */
  unstartedCount: number;
  series: TimeSeries;
  /** The last decision during the load. */
  decision: ScalingDecision | undefined;
}

/** After the load, the simulation continues for up to this long while messages wait. */
const MAX_DRAIN_SECONDS = 3600;
/** A larger load is simulated at one sync offset only. It has more bursts, over which the offset averages out. */
const SHORT_LOAD = { maxSeconds: 4 * 3600, maxMessages: 500_000 };
const DEFAULT_START_TIME = Date.UTC(2027, 0, 4);

/** The trigger that reads the load. Throws a SimulationError if there is none. */
export function findLoadTrigger(config: ScalingConfig, triggerIndex?: number): TriggerConfig {
  const invalid = config.validationError ?? config.triggers.find((item) => item.validationError)?.validationError;
  if (invalid) throw new SimulationError(`the ScaledObject is invalid: ${invalid}`);
  const trigger = config.triggers.find(
    ({ index, metric }) => metric?.isBacklog && !metric.isReplicaCount && index === (triggerIndex ?? index),
  );
  if (trigger) return trigger;
  const subject = triggerIndex === undefined ? "no trigger measures" : `trigger ${triggerIndex} does not measure`;
  throw new SimulationError(`${subject} a backlog, such as a queue length or a consumer lag`);
}

/** Pods become ready in the order of their creation, and the newest are removed first. */
class Workload implements SimulatedWorkload {
  readyReplicas: number;
  /** When each starting pod is ready, in seconds. */
  readonly readyTimes: number[] = [];

  constructor(
    public replicas: number,
    readonly readTriggers: (now: number) => PollResult[],
    readonly countProtectedReplicas: () => number,
  ) {
    this.readyReplicas = replicas;
  }

  scale(replicas: number, readyAt: number): void {
    for (let count = this.replicas; count < replicas; count++) this.readyTimes.push(readyAt);
    this.readyReplicas = Math.min(this.readyReplicas, replicas);
    this.readyTimes.length = replicas - this.readyReplicas;
    this.replicas = replicas;
  }
}

function advanceQueue(queue: SimulatedQueue, workload: Workload, second: number, maxConsumers: number): void {
  queue.setConsumerCount(Math.min(workload.readyReplicas, maxConsumers));
  while ((workload.readyTimes[0] ?? Number.POSITIVE_INFINITY) <= second) {
    queue.advanceTo(workload.readyTimes.shift() as number);
    queue.setConsumerCount(Math.min(++workload.readyReplicas, maxConsumers));
  }
  queue.advanceTo(second);
}

/** Throws a SimulationError for a scenario or config that cannot be simulated. */
export function simulateLoad(manifest: ScalingConfig, scenario: Scenario, policy: Policy): SimulationResult {
  validateScenario(scenario);
  const trigger = findLoadTrigger(manifest, scenario.triggerIndex);
  const { arrivals, startupMs, startTime = DEFAULT_START_TIME, warmUpSeconds = 0, readOtherTrigger } = scenario;
  const duration = arrivals.length;
  const configuredMs = policy.kind === "keda" ? undefined : manifest.targetWaitMs;
  const targetWaitMs = policy.kind === "targetWait" ? policy.targetWaitMs : configuredMs;
  const config: ScalingConfig = {
    ...manifest,
    mode: "direct",
    targetWaitMs,
    skipsEstimates: targetWaitMs === undefined,
  };
  const queue = new SimulatedQueue(scenario, duration + MAX_DRAIN_SECONDS);
  const source = new SimulatedSource(queue, scenario.source ?? getDefaultSource(trigger.type), scenario);
  const minReplicas = config.idleReplicas ?? config.minActiveReplicas;
  const readTriggers = (at: number): PollResult[] =>
    config.triggers.map(({ index }) => {
      if (index === trigger.index) return source.read(at);
      return readOtherTrigger?.(index, at) ?? { ok: true, at, value: 0, details: [] };
    });
  const workload = new Workload(scenario.initialReplicas ?? minReplicas, readTriggers, () =>
    source.countProtectedReplicas(),
  );
  const autoscaler =
    policy.kind === "keda"
      ? new KedaAutoscaler(config, workload, startTime, policy.syncOffsetMs)
      : new DirectAutoscaler(config, workload, startTime, trigger);

  const series = {
    replicas: new Uint32Array(duration),
    waiting: new Uint32Array(duration),
    waitSeconds: new Float32Array(duration),
  };
  const totals = { replicaSeconds: 0, scaleChangeCount: 0, maxReplicas: 0 };
  let decision: ScalingDecision | undefined;
  for (let second = 0; second < duration + MAX_DRAIN_SECONDS; second++) {
    advanceQueue(queue, workload, second, scenario.partitionCount ?? Number.POSITIVE_INFINITY);
    if (second >= duration && queue.waitingCount === 0) break;
    source.refresh(second);
    const replicas = autoscaler.reconcile(startTime + second * STEP_MS);
    const isChanged = replicas !== workload.replicas;
    if (isChanged) workload.scale(replicas, second + startupMs / 1000);
    if (second >= duration) continue;
    decision = autoscaler.decision;
    series.replicas[second] = replicas;
    series.waiting[second] = queue.waitingCount;
    series.waitSeconds[second] = queue.maxWaitSeconds;
    queue.maxWaitSeconds = 0;
    if (second < warmUpSeconds) continue;
    totals.replicaSeconds += replicas;
    totals.scaleChangeCount += Number(isChanged);
    totals.maxReplicas = Math.max(totals.maxReplicas, replicas);
  }

  const { arrivedCount: messageCount, waitingCount: unstartedCount, waits } = queue;
  const { workSeconds } = queue.serviceTimes;
  queue.recordUnstarted();
  const [p50WaitSeconds, p99WaitSeconds] = [waits.getPercentile(50), waits.getPercentile(99)];
  return {
    policy,
    p50WaitSeconds,
    p99WaitSeconds,
    ...totals,
    workSeconds,
    messageCount,
    unstartedCount,
    series,
    decision,
  };
}

/** When the HPA samples a burst decides how high it scales, so this returns the most typical of several sync offsets. */
export function simulateKeda(config: ScalingConfig, scenario: Scenario): SimulationResult {
  const simulateOffset = (fraction: number): SimulationResult =>
    simulateLoad(config, scenario, { kind: "keda", syncOffsetMs: fraction * config.syncPeriodMs });
  const first = simulateOffset(0.5);
  if (scenario.arrivals.length > SHORT_LOAD.maxSeconds || first.messageCount > SHORT_LOAD.maxMessages) return first;
  const results = [first, ...[0.1, 0.3, 0.7, 0.9].map(simulateOffset)];
  const costs = results.map(({ replicaSeconds }) => replicaSeconds);
  const mean = costs.reduce((sum, cost) => sum + cost) / costs.length;
  const typical = results.reduce((best, result) =>
    Math.abs(result.replicaSeconds - mean) < Math.abs(best.replicaSeconds - mean) ? result : best,
  );
  return { ...typical, replicaSecondsRange: [Math.min(...costs), Math.max(...costs)] };
}

/** The results for the manifest as it is, for KEDA and, if `targetWaitMs` is set, for that wait target. */
export function comparePolicies(config: ScalingConfig, scenario: Scenario, targetWaitMs?: number): SimulationResult[] {
  const results = [simulateLoad(config, scenario, { kind: "manifest" }), simulateKeda(config, scenario)];
  if (targetWaitMs !== undefined) results.push(simulateLoad(config, scenario, { kind: "targetWait", targetWaitMs }));
  return results;
}
