// Bounds on the service rate from delayed counters, for when the replica count changes too often to measure it.
// The completions of one refresh were made in that refresh period or the one before it.
import type { FlowInterval } from "./interval.ts";

interface ReplicaRange {
  min: number;
  max: number;
}

export interface CounterPeriods {
  /** The time since the completion counter last moved. */
  seconds: number;
  /** The ready replicas in that time, and in the period before it. */
  current: ReplicaRange;
  previous: ReplicaRange;
  /** Set only by the interval in which the counter moved. */
  completed?: { items: number; seconds: number; replicas: ReplicaRange; wasSaturated: boolean };
}

/** Fewer completions per replica give no bound, because removed replicas may have made them. */
const MIN_ITEMS_PER_REPLICA = 4;

function mergeRanges(a: ReplicaRange, b: ReplicaRange): ReplicaRange {
  return { min: Math.min(a.min, b.min), max: Math.max(a.max, b.max) };
}

/** Undefined unless the source has a delayed completion counter. */
export function advancePeriods(state: CounterPeriods | undefined, interval: FlowInterval): CounterPeriods | undefined {
  const { completed: items, previous, sample } = interval;
  const { refreshIntervalMs, completedTotal } = sample.flow;
  if (!refreshIntervalMs || completedTotal === undefined) return undefined;
  const latest = { min: sample.replicas, max: sample.replicas };
  if (items === undefined) return { seconds: 0, current: latest, previous: latest };
  const initial = { min: previous.replicas, max: previous.replicas };
  const current = mergeRanges(state?.current ?? initial, latest);
  const elapsedSeconds = (state?.seconds ?? 0) + interval.seconds;
  const earlier = state?.previous ?? initial;
  if (items === 0) return { seconds: elapsedSeconds, current, previous: earlier };
  const refreshSeconds = refreshIntervalMs / 1000;
  // The counter moves only at a refresh, whatever the times of the reads.
  const seconds = Math.max(1, Math.round(elapsedSeconds / refreshSeconds)) * refreshSeconds;
  const wasSaturated = sample.saturatedSeconds >= seconds + refreshSeconds;
  const completed = { items, seconds, replicas: mergeRanges(current, earlier), wasSaturated };
  return { seconds: 0, current: latest, previous: current, completed };
}

/** 0 if there is none. Each replica may have done most of the work on one item before the period. */
export function getCounterLowerBound(periods: CounterPeriods | undefined): number {
  if (!periods?.completed) return 0;
  const { items, seconds, replicas } = periods.completed;
  const hasEnough = replicas.max > 0 && items >= MIN_ITEMS_PER_REPLICA * replicas.max;
  return hasEnough ? (items - replicas.max) / (replicas.max * seconds) : 0;
}

/** The throughput of the latest refresh period, and the fewest saturated replicas that may have produced it. */
export function getSaturatedThroughput(
  periods: CounterPeriods | undefined,
): { replicas: number; throughput: number } | undefined {
  if (!periods?.completed?.wasSaturated) return undefined;
  const { items, seconds, replicas } = periods.completed;
  return { replicas: replicas.min, throughput: items / seconds };
}
