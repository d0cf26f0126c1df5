// Replaces a backlog's `value` with the capacity that keeps its wait within keda-ts.dev/target-wait:
// (arrival rate ÷ utilization + backlog ÷ drain time) ÷ service rate.

import type { MetricSample } from "../../triggers/definition.ts";
import type { ScalingConfig } from "../config.ts";
import type { ReplicaProposal, ScalingInput, TriggerEvaluation, WaitCalculation } from "../decision.ts";
import { computeForAverageValue, roundUp } from "../proposal.ts";
import type { TriggerConfig } from "../trigger-config.ts";
import { getCountedArrivalRate, inferArrivalRate } from "./arrival-rate.ts";
import { type BacklogEstimate, type Estimates, estimateThroughput } from "./estimates.ts";
import { createBacklogSample } from "./interval.ts";
import { getServiceSeconds } from "./service-rate.ts";
import { getTrialReplicas } from "./throughput-limit.ts";

type ReplicaCap = NonNullable<MetricSample["replicaCap"]>;

const UTILIZATION = 0.95;
/** The part of the time between a pod's start-up and the target in which a backlog is drained. */
const DRAIN_FRACTION = 0.8;
const MAX_DRAIN_MS = 240_000;
/** The scale-down window, as a fraction of the target. It spans a start-up and most of the drain that follows. */
const WINDOW_FRACTION = 0.7;
const MAX_WINDOW_MS = 300_000;
/** Without saturation a higher service rate cannot be seen, so after this time the utilization is raised until it is. */
const PROBE = { delaySeconds: 600, doublingSeconds: 600 };
/** Where a change of count rebalances the consumers: the least scale-down window, and the least fraction to add. */
const REBALANCE = { windowMs: 120_000, minStep: 0.3 };
/** Soon after a change of count, a small scale-down is more often noise. */
const RECENT_SCALE = { durationMs: 60_000, tolerance: 0.2 };
/** Poisson arrivals skip this many expected items once in 22,000 gaps. */
const MAX_MISSING_ARRIVALS = 10;
/** Pods that take a larger part of the target to start are kept between bursts, because new ones would be too late. */
const MAX_STARTUP_FRACTION = 0.65;
/** Before the service rate is learned: how long a backlog persists before it adds replicas, and up to how many. */
const UNLEARNED = { slackFraction: 0.4, maxReplicas: 100 };
/** Spans two refreshes of a source's counters. */
const RECENT_ARRIVAL_MS = 10_000;

/** The scale-down window that applies under a wait target, unless `behavior` sets one. */
export function getDefaultWindowMs(config: ScalingConfig, targetMs: number, startupMs = 0, serviceMs = 0): number {
  const rebalances = config.triggers.some(({ metric }) => metric?.rebalancesOnScale);
  return Math.min(
    Math.max(rebalances ? REBALANCE.windowMs : 0, WINDOW_FRACTION * Math.max(targetMs, 2 * startupMs), serviceMs),
    MAX_WINDOW_MS,
  );
}

/** `config`, with the scale-down window of its wait target. */
export function applyWaitWindow(config: ScalingConfig, { startup, backlogs }: Estimates): ScalingConfig {
  const { targetWaitMs, down } = config;
  if (targetWaitMs === undefined || down.hasExplicitWindow) return config;
  const serviceMs = Math.max(
    0,
    ...backlogs.map((backlog) => (backlog ? getServiceSeconds(backlog.service) * 1000 : 0)),
  );
  const windowMs = getDefaultWindowMs(config, targetWaitMs, startup.durationMs, serviceMs);
  return { ...config, down: { ...down, windowMs } };
}

/** The part of the target that is left once new replicas consume. It counts as at least half. */
function computeSlackMs(config: ScalingConfig, targetMs: number, startupMs = targetMs / 2): number {
  const delayMs = startupMs + (config.mode === "hpa" ? config.syncPeriodMs : 0);
  return Math.max(targetMs - delayMs, targetMs / 2);
}

/** Whether the arrivals have stopped for too long to be chance, as they do between bursts. */
function haveArrivalsStopped({ arrivals, arrivedAt, sample }: BacklogEstimate): boolean {
  if (sample?.waiting !== 0 || arrivedAt === Number.NEGATIVE_INFINITY) return false;
  // A refresh can be late.
  const silentSeconds = (sample.at - arrivedAt - 1.5 * (sample.flow.refreshIntervalMs ?? 0)) / 1000;
  return (getCountedArrivalRate(arrivals) ?? 0) * silentSeconds > MAX_MISSING_ARRIVALS;
}

/** A counted rate needs a measured service rate: with a lower bound it would request too many replicas. */
function getDemand(
  estimate: BacklogEstimate,
  serviceRate: number,
  canStartInTime: boolean,
): Pick<WaitCalculation, "arrivalRate" | "utilization"> {
  const { arrivals, service, unsaturatedSeconds } = estimate;
  // Over less than one service time, a single arrival would request several replicas.
  if (arrivals.inferredSeconds < 1 / serviceRate) return { arrivalRate: undefined, utilization: 1 };
  if (canStartInTime && haveArrivalsStopped(estimate)) return { arrivalRate: 0, utilization: 1 };
  const counted = service.estimate?.method === "lowerBound" ? undefined : getCountedArrivalRate(arrivals);
  if (counted === undefined) return { arrivalRate: inferArrivalRate(arrivals, serviceRate), utilization: 1 };
  const probe = Math.max(0, unsaturatedSeconds - PROBE.delaySeconds) / PROBE.doublingSeconds;
  return { arrivalRate: counted, utilization: UTILIZATION * (1 + Math.min(probe, 9)) };
}

/**
 * With no service rate yet, a short backlog that persists may consist of long items, for which `value` is too high.
 * Each then gets a replica. Undefined if that does not apply, or adds nothing to `proposedReplicas`.
 */
function computeUnlearnedReplicas(
  { sample, hasShortItems, consumingReplicas }: BacklogEstimate,
  slackMs: number,
  proposedReplicas: number,
): number | undefined {
  if (!sample || hasShortItems || sample.saturatedSeconds * 1000 < UNLEARNED.slackFraction * slackMs) return undefined;
  const replicas = Math.min(consumingReplicas + sample.waiting, UNLEARNED.maxReplicas);
  return sample.waiting <= UNLEARNED.maxReplicas && replicas > proposedReplicas ? replicas : undefined;
}

function computeRequiredReplicas(wait: WaitCalculation, serviceRate: number, input: ScalingInput): number {
  const { arrivalRate, utilization, waiting, drainMs } = wait;
  const steadyReplicas = arrivalRate === undefined ? input.replicas : arrivalRate / utilization / serviceRate;
  const replicas = steadyReplicas + waiting / (drainMs / 1000) / serviceRate;
  // A new replica takes an item at once, so one for each waiting item is enough however long an item takes.
  return Math.min(replicas, Math.max(steadyReplicas, (input.readyReplicas ?? input.replicas) + waiting));
}

function getReplicaCap(
  { throughput, service }: BacklogEstimate,
  sourceCap: ReplicaCap | undefined,
  current: number,
): ReplicaCap | undefined {
  const trialReplicas = getTrialReplicas(throughput, service.estimate?.rate ?? 0);
  let cap: ReplicaCap | undefined;
  if (throughput.limit)
    cap = { replicas: throughput.limit.replicas, reason: "more replicas brought no more throughput" };
  else if (trialReplicas)
    cap = {
      replicas: Math.max(current, trialReplicas),
      reason: "replicas have slowed, so the effect of the last scale-up is measured first",
    };
  return cap && cap.replicas < (sourceCap?.replicas ?? Number.POSITIVE_INFINITY) ? cap : sourceCap;
}

function proposeReplicas(
  config: ScalingConfig,
  trigger: TriggerConfig,
  input: ScalingInput,
  required: number,
  cap: ReplicaCap | undefined,
  sinceScaleMs: number,
): ReplicaProposal {
  const { replicas: current, readyReplicas } = input;
  const tolerances = {
    up: config.up.tolerance,
    down: Math.max(config.down.tolerance, sinceScaleMs < RECENT_SCALE.durationMs ? RECENT_SCALE.tolerance : 0),
  };
  let { replicas, calculation } = computeForAverageValue({
    replicas: current,
    readyReplicas,
    value: required,
    target: 1,
    tolerances,
  });
  if (trigger.metric?.rebalancesOnScale && replicas > current) {
    replicas = Math.max(replicas, roundUp(current * (1 + REBALANCE.minStep)));
  }
  if (cap && replicas > cap.replicas) {
    calculation = { kind: "cap", calculatedReplicas: replicas, reason: cap.reason };
    replicas = cap.replicas;
  }
  return { replicas, calculation, isRateLimited: false };
}

/** Adds the wait calculation to a backlog's evaluation. Without a service rate, its proposal can only rise. */
export function applyWaitTarget(
  config: ScalingConfig,
  input: ScalingInput,
  { backlogs, startup, scaledAt = 0 }: Estimates,
  evaluation: TriggerEvaluation,
  index: number,
): TriggerEvaluation {
  const { targetWaitMs: targetMs } = config;
  const [trigger, estimate, result] = [config.triggers[index], backlogs[index], input.pollResults[index]];
  const { value, target, incomplete } = evaluation;
  if (targetMs === undefined || !trigger || !estimate || !result?.ok || value === undefined) return evaluation;
  const serviceRate = estimate.service.estimate?.rate;
  const countedRate = getCountedArrivalRate(estimate.arrivals);
  const ready = input.readyReplicas ?? input.replicas;
  const { waiting, replicas } = createBacklogSample(result, ready, estimateThroughput(estimate, ready));
  const { limit } = estimate.throughput;
  const throughput = limit?.throughput ?? replicas * (serviceRate ?? 0);
  const slackMs = computeSlackMs(config, targetMs, startup.durationMs);
  const wait: WaitCalculation = {
    targetMs,
    waiting,
    drainMs: Math.min(DRAIN_FRACTION * slackMs, MAX_DRAIN_MS),
    startupMs: startup.durationMs,
    serviceRate,
    arrivalRate: countedRate,
    utilization: 1,
    requiredReplicas: undefined,
    isLowerBound: estimate.service.estimate?.method === "lowerBound",
    expectedWaitMs: throughput ? (waiting / throughput) * 1000 : undefined,
    limit,
    sourceCap: result.replicaCap?.replicas,
  };
  // The backlog is kept empty on purpose, so arrivals count as activity too.
  const hasArrivals = result.at - estimate.arrivedAt < RECENT_ARRIVAL_MS;
  const isActive = (hasArrivals && trigger.metric?.activation === 0) || evaluation.isActive;
  if (serviceRate === undefined) {
    wait.requiredReplicas = computeUnlearnedReplicas(estimate, slackMs, evaluation.proposal?.replicas ?? 0);
  } else {
    Object.assign(wait, getDemand(estimate, serviceRate, (startup.durationMs ?? 0) < MAX_STARTUP_FRACTION * targetMs));
    wait.requiredReplicas = computeRequiredReplicas(wait, serviceRate, input);
  }
  if (wait.requiredReplicas === undefined)
    return { value, target, incomplete, isActive, proposal: evaluation.proposal, wait };
  const cap = getReplicaCap(estimate, result.replicaCap, input.replicas);
  const proposal = proposeReplicas(config, trigger, input, wait.requiredReplicas, cap, result.at - scaledAt);
  return { value, target, incomplete, isActive, proposal, wait };
}
