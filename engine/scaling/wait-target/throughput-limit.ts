// Detects that more replicas bring no more throughput, as behind a saturated database, and limits their number.
import { getSaturatedThroughput } from "./counter-bounds.ts";
import { addCompletionCounts, type CompletionCount, type FlowInterval } from "./interval.ts";
import { getConfirmedRate, type ServiceRateState } from "./service-rate.ts";

interface Measurement {
  replicas: number;
  /** Items per second, of all replicas. */
  throughput: number;
}

export interface ThroughputLimit {
  /** The highest replica count to request. */
  replicas: number;
  throughput: number;
  /** The replica count that gave no more than `throughput`. */
  testedReplicas: number;
}

export interface ThroughputState {
  /** The measurement in progress. */
  window?: CompletionCount;
  /** The last measurement of this saturated period at which the replicas were productive. */
  baseline?: Measurement;
  /** The previous measurement showed no gain over `baseline`. */
  isSuspected?: boolean;
  /** The service rate without contention: the highest of recent times. */
  peakRate?: number;
  /** `peakRate` is only a lower bound, so fewer replicas than `limit` allows may give the same throughput. */
  isPeakLowerBound?: boolean;
  limit?: ThroughputLimit;
}

export const INITIAL_THROUGHPUT: ThroughputState = {};

/** Replicas that are slower than this fraction of `peakRate` may be competing for a bottleneck. */
const CONTENTION_RATIO = 0.7;
/** Then no more than this many times the baseline's replicas are tried at once. */
const TRIAL_RATIO = 1.4;
/** Longer items are measured too slowly and too roughly to delay a scale-up for. */
const MAX_TRIAL_SERVICE_SECONDS = 5;
/** A saturated period ends after a gap that is longer than both of these. */
const MAX_GAP = { seconds: 10, itemDurations: 5 };
/** A measurement that exceeds a lower bound by less than this factor may have been made under contention. */
const MIN_PEAK_RATIO = 1.15;
const PEAK_MEMORY_SECONDS = 120;
const MIN_WINDOW = { seconds: 8, items: 40 };
/** Below this many items per second, one refresh period is too noisy to be a baseline. */
const MIN_UNSETTLED_THROUGHPUT = 8;
/** A comparison needs this many times the baseline's replicas. */
const MIN_REPLICA_RATIO = 1.3;
/** The added replicas are useless if each adds less than this fraction of a baseline replica's throughput. */
const MIN_GAIN = 0.25;
/** The limit leaves spare replicas, so that throughput rises by itself once the bottleneck is gone. */
const LIMIT_HEADROOM = 1.35;
/** A change of throughput by this factor, in either direction, disproves the limit. */
const RELEASE_RATIO = 1.25;
/** The change must hold on average for this long, because a source's counters can pause and then catch up. */
const MIN_RELEASE_SECONDS = 40;
/** While `peakRate` is a lower bound: the fraction of the replicas to try next, and the throughput that they must keep. */
const SEARCH = { replicaRatio: 0.7, throughputRatio: 0.9 };

function computeLimitReplicas(usefulReplicas: number): number {
  return Math.max(1, Math.ceil(usefulReplicas * LIMIT_HEADROOM));
}

/** Lowers the limit until the throughput falls, which shows the service rate without contention. */
function searchForPeakRate(limit: ThroughputLimit, current: Measurement, lowerBound: number): ThroughputState {
  const peakRate = Math.max(lowerBound, current.throughput / current.replicas);
  const lowerReplicas = Math.floor(limit.replicas * SEARCH.replicaRatio);
  if (current.throughput >= limit.throughput * SEARCH.throughputRatio && lowerReplicas >= 1)
    return { peakRate, isPeakLowerBound: true, limit: { ...limit, replicas: lowerReplicas } };
  const replicas = Math.min(computeLimitReplicas(limit.throughput / peakRate), limit.testedReplicas);
  return { peakRate, limit: { ...limit, replicas } };
}

function compareWithLimit(state: ThroughputState, limit: ThroughputLimit, current: Measurement): ThroughputState {
  const { peakRate = 0, isPeakLowerBound } = state;
  const isHigher = current.throughput > limit.throughput * RELEASE_RATIO;
  const isAtLimit = Math.abs(current.replicas - limit.replicas) < 0.5;
  if (isPeakLowerBound && isAtLimit && !isHigher && current.throughput > 0)
    return searchForPeakRate(limit, current, peakRate);
  const isLower = current.throughput < limit.throughput / RELEASE_RATIO && current.replicas >= limit.replicas - 0.5;
  if (!isHigher && !isLower) return { peakRate, isPeakLowerBound, limit };
  if ((state.window?.seconds ?? 0) < MIN_RELEASE_SECONDS) return state;
  return { baseline: current, peakRate: isLower ? current.throughput / current.replicas || peakRate : peakRate };
}

function compareWithBaseline(state: ThroughputState, current: Measurement, maxReplicas: number): ThroughputState {
  const { peakRate = 0 } = state;
  // At the maximum no higher count can be tried. The comparison is with the count that `peakRate` would need.
  const isSlowAtMax =
    current.replicas * MIN_REPLICA_RATIO > maxReplicas &&
    current.throughput > 0 &&
    current.throughput / current.replicas < peakRate * MIN_GAIN;
  const baseline = isSlowAtMax
    ? { replicas: current.throughput / peakRate, throughput: current.throughput }
    : state.baseline;
  if (!baseline || current.replicas <= baseline.replicas * 1.02) return { baseline: current, peakRate };
  if (current.replicas < baseline.replicas * MIN_REPLICA_RATIO) return { baseline, peakRate };
  const expectedGain = (baseline.throughput / baseline.replicas) * (current.replicas - baseline.replicas);
  if (current.throughput - baseline.throughput > expectedGain * MIN_GAIN) {
    const isLinear = current.throughput - baseline.throughput > expectedGain * CONTENTION_RATIO;
    return { baseline: current, peakRate: isLinear ? current.throughput / current.replicas : peakRate };
  }
  // A pod may be ready before it consumes, so one measurement is not enough.
  if (!state.isSuspected) return { baseline, peakRate, isSuspected: true };
  const { throughput } = current;
  const replicas = computeLimitReplicas(throughput > 0 ? throughput / peakRate : baseline.replicas);
  return { peakRate, limit: { replicas, throughput, testedReplicas: Math.round(current.replicas) } };
}

function isContended({ replicas, throughput }: Measurement, peakRate: number): boolean {
  const expectedThroughput = replicas * peakRate;
  return expectedThroughput >= MIN_UNSETTLED_THROUGHPUT && throughput < expectedThroughput * CONTENTION_RATIO;
}

function toMeasurement({ items, seconds, replicaSeconds }: CompletionCount): Measurement {
  return { replicas: replicaSeconds / seconds, throughput: items / seconds };
}

/** A rough measurement that does not wait for a complete window. */
function getLatestMeasurement({ window }: ThroughputState, { periods }: ServiceRateState): Measurement | undefined {
  if (periods) return getSaturatedThroughput(periods);
  return window && window.items >= MIN_WINDOW.items ? toMeasurement(window) : undefined;
}

/** The highest replica count to request while it is unknown whether more replicas help. */
export function getTrialReplicas(state: ThroughputState, serviceRate: number): number | undefined {
  const { window, peakRate = 0, isSuspected } = state;
  const baseline =
    state.baseline ?? (window && window.items >= MIN_WINDOW.items / 2 ? toMeasurement(window) : undefined);
  if (!baseline || peakRate < 1 / MAX_TRIAL_SERVICE_SECONDS) return undefined;
  const rate = state.baseline ? Math.min(serviceRate, baseline.throughput / baseline.replicas) : serviceRate;
  return isSuspected || rate < peakRate * CONTENTION_RATIO ? Math.ceil(baseline.replicas * TRIAL_RATIO) : undefined;
}

interface Peak {
  peakRate: number;
  isPeakLowerBound: boolean | undefined;
}

function updatePeak({ peakRate = 0, isPeakLowerBound, limit }: ThroughputState, service: ServiceRateState): Peak {
  const rate = getConfirmedRate(service);
  if (rate <= peakRate || limit) return { peakRate, isPeakLowerBound };
  const isBound = service.estimate?.method === "lowerBound" || rate !== service.estimate?.rate;
  return { peakRate: rate, isPeakLowerBound: isBound || (isPeakLowerBound && rate < peakRate * MIN_PEAK_RATIO) };
}

export function updateThroughput(
  previous: ThroughputState,
  { completions, seconds }: FlowInterval,
  service: ServiceRateState,
  unsaturatedSeconds: number,
  maxReplicas: number,
): ThroughputState {
  if (!service.estimate) return previous;
  const { rate } = service.estimate;
  const { peakRate, isPeakLowerBound } = updatePeak(previous, service);
  if (unsaturatedSeconds > Math.max(MAX_GAP.seconds, MAX_GAP.itemDurations / rate)) {
    const decay = Math.max(0, peakRate - rate) * Math.min(1, seconds / PEAK_MEMORY_SECONDS);
    return { peakRate: peakRate - decay, isPeakLowerBound };
  }
  const window = completions ? addCompletionCounts(previous.window, completions) : previous.window;
  const state = { ...previous, peakRate, isPeakLowerBound, window };
  // A count that keeps rising is never measured, so the first sign of contention starts the comparison.
  const latest = state.baseline || state.limit ? undefined : getLatestMeasurement(state, service);
  if (latest && isContended(latest, peakRate)) return { peakRate, isPeakLowerBound, baseline: latest };
  if (!completions || !window) return state;
  const expectedItems = (window.seconds * ((state.limit ?? state.baseline)?.throughput ?? peakRate)) / 2;
  if (window.seconds < MIN_WINDOW.seconds || Math.max(window.items, expectedItems) < MIN_WINDOW.items) return state;
  const current = toMeasurement(window);
  if (state.limit) return compareWithLimit(state, state.limit, current);
  const compared = compareWithBaseline(state, current, maxReplicas);
  return { ...compared, isPeakLowerBound: isPeakLowerBound && compared.peakRate === peakRate };
}
