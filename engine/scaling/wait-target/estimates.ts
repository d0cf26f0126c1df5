// What is learned about a workload and its backlogs from each decision's input, with or without a wait target.
import type { MetricSample } from "../../triggers/definition.ts";
import { isRateLimitedTrigger, type ScalingConfig } from "../config.ts";
import type { ScalingInput } from "../decision.ts";
import type { TriggerConfig } from "../trigger-config.ts";
import {
  type ArrivalHistory,
  type ArrivalState,
  getCountedArrivalRate,
  INITIAL_ARRIVALS,
  INITIAL_HISTORY,
  inferArrivalRate,
  updateArrivals,
  updateHistory,
} from "./arrival-rate.ts";
import { type BacklogSample, createBacklogSample, type FlowInterval, measureInterval } from "./interval.ts";
import {
  createServiceRate,
  getServiceSeconds,
  type ServiceRate,
  type ServiceRateState,
  updateServiceRate,
} from "./service-rate.ts";
import { type StartupState, updateStartup } from "./startup-time.ts";
import { INITIAL_THROUGHPUT, type ThroughputState, updateThroughput } from "./throughput-limit.ts";

export interface BacklogEstimate {
  /** The trigger's metric name. An estimate is discarded when it changes. */
  metricName: string;
  /** Unset before the first read, and after a failed one. */
  sample?: BacklogSample;
  arrivals: ArrivalState;
  service: ServiceRateState;
  throughput: ThroughputState;
  /** The time that consecutive complete reads have spanned. */
  observedSeconds: number;
  /** The part of it in which the replicas were saturated. */
  saturatedSeconds: number;
  /** The observed time since the replicas were last saturated. */
  unsaturatedSeconds: number;
  /** When the source's counters last showed an arrival. */
  arrivedAt: number;
  /** Items have been seen to take less than about a second. */
  hasShortItems: boolean;
  /** The ready replicas, without those that became ready since the backlog last fell, which may not consume. */
  consumingReplicas: number;
  history: ArrivalHistory;
}

export interface Estimates {
  startup: StartupState;
  /** When the workload's replica count last changed. */
  scaledAt?: number;
  /** By trigger index; undefined for a trigger that is not a backlog. */
  backlogs: (BacklogEstimate | undefined)[];
}

/** The estimates that survive a restart. */
export interface LearnedRates {
  startupMs?: number;
  /** By metric name. */
  serviceRates: Record<string, ServiceRate>;
}

/** Extra reads, such as those of a debounce, would add noise. */
const MIN_INTERVAL_MS = 800;

/** Whether a wait target applies to the trigger: its metric is a number of items that wait for the replicas. */
export function isBacklogTrigger(config: ScalingConfig, trigger: TriggerConfig): boolean {
  return !isRateLimitedTrigger(config, trigger) && !trigger.metric?.isReplicaCount;
}

function createEstimate(metricName: string, service: ServiceRateState): BacklogEstimate {
  return {
    metricName,
    sample: undefined,
    arrivals: INITIAL_ARRIVALS,
    service,
    throughput: INITIAL_THROUGHPUT,
    observedSeconds: 0,
    saturatedSeconds: 0,
    unsaturatedSeconds: 0,
    arrivedAt: Number.NEGATIVE_INFINITY,
    hasShortItems: false,
    consumingReplicas: Number.POSITIVE_INFINITY,
    history: INITIAL_HISTORY,
  };
}

export function createEstimates(config: ScalingConfig, replicas: number, learned?: LearnedRates): Estimates {
  const backlogs = config.triggers.map(({ metricName }) => {
    const stored = learned?.serviceRates[metricName];
    return stored && createEstimate(metricName, createServiceRate(stored));
  });
  return { startup: { durationMs: learned?.startupMs, replicas }, backlogs };
}

export function getLearnedRates({ startup, backlogs }: Estimates): LearnedRates {
  const serviceRates: LearnedRates["serviceRates"] = {};
  for (const backlog of backlogs) {
    if (backlog?.service.estimate) serviceRates[backlog.metricName] = backlog.service.estimate;
  }
  return { startupMs: startup.durationMs, serviceRates };
}

/** Counted where the source has counters, and otherwise inferred. */
export function getArrivalRate({ arrivals, service: { estimate } }: BacklogEstimate): number | undefined {
  return getCountedArrivalRate(arrivals) ?? (estimate && inferArrivalRate(arrivals, estimate.rate));
}

/** The items per second that `readyReplicas` are expected to complete, or 0 if that is unknown. */
export function estimateThroughput({ service, arrivals }: BacklogEstimate, readyReplicas: number): number {
  const arrivalRate = getCountedArrivalRate(arrivals);
  const capacity = service.estimate && service.estimate.rate * readyReplicas;
  return Math.min(arrivalRate ?? capacity ?? 0, capacity ?? Number.POSITIVE_INFINITY);
}

/** Whether the backlog fell by more than one item per replica and second. */
function showsShortItems({ seconds, previous, sample }: FlowInterval): boolean {
  return previous.waiting - sample.waiting > Math.max(previous.replicas, sample.replicas) * Math.max(1, seconds);
}

function addSample(
  estimate: BacklogEstimate,
  result: MetricSample & { at: number },
  ready: number,
  maxReplicas: number,
): BacklogEstimate {
  const previous = estimate.sample;
  if (previous && Math.abs(result.at - previous.at) < MIN_INTERVAL_MS) return estimate;
  const expectedThroughput = estimateThroughput(estimate, ready);
  const sample = createBacklogSample(result, ready, expectedThroughput);
  if (!previous || sample.at < previous.at) return { ...estimate, sample };

  const interval = measureInterval(previous, sample, expectedThroughput, getServiceSeconds(estimate.service));
  const { seconds, isSaturated } = interval;
  const unsaturatedSeconds = isSaturated ? 0 : estimate.unsaturatedSeconds + seconds;
  let { service, throughput } = estimate;
  // Under a limit, the replicas wait for the bottleneck, so their throughput is not their service rate.
  if (!throughput.limit) service = updateServiceRate(service, interval);
  throughput = updateThroughput(throughput, interval, service, unsaturatedSeconds, maxReplicas);
  if (throughput.limit && throughput.limit !== estimate.throughput.limit && throughput.peakRate) {
    service = createServiceRate({ rate: throughput.peakRate, method: "counters" });
  }
  const hasProgress = sample.waiting < previous.waiting || previous.waiting === 0;
  const isCounted = getCountedArrivalRate(estimate.arrivals) !== undefined;
  return {
    metricName: estimate.metricName,
    sample: interval.sample,
    arrivals: updateArrivals(estimate.arrivals, interval, getServiceSeconds(service)),
    service,
    throughput,
    observedSeconds: estimate.observedSeconds + seconds,
    saturatedSeconds: estimate.saturatedSeconds + (isSaturated ? seconds : 0),
    unsaturatedSeconds,
    arrivedAt: (interval.arrived ?? 0) > 0 ? sample.at : estimate.arrivedAt,
    hasShortItems: estimate.hasShortItems || showsShortItems(interval),
    consumingReplicas: Math.min(sample.replicas, hasProgress ? sample.replicas : estimate.consumingReplicas),
    history: updateHistory(estimate.history, getArrivalRate(estimate), isCounted, seconds),
  };
}

export function updateEstimates(config: ScalingConfig, state: Estimates, input: ScalingInput, now: number): Estimates {
  const { pollResults, replicas, readyReplicas } = input;
  const backlogs = config.triggers.map((trigger) => {
    if (!isBacklogTrigger(config, trigger)) return undefined;
    const { index, metricName } = trigger;
    const [stored, result] = [state.backlogs[index], pollResults[index]];
    const estimate = stored?.metricName === metricName ? stored : createEstimate(metricName, createServiceRate());
    if (result?.ok && !result.incomplete && readyReplicas !== undefined)
      return addSample(estimate, result, readyReplicas, config.maxReplicas);
    return estimate.sample ? { ...estimate, sample: undefined } : estimate;
  });
  const scaledAt = replicas === state.startup.replicas ? state.scaledAt : now;
  return { startup: updateStartup(state.startup, replicas, readyReplicas, now), scaledAt, backlogs };
}
