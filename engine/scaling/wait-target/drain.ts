// Lower bounds on the service rate that depth alone can give: arrivals only slow a drain, and only hide a decrease.
import type { BacklogSample, FlowInterval } from "./interval.ts";

/** The period since the backlog was at its highest. */
export interface DrainPeriod {
  peakWaiting: number;
  seconds: number;
  replicaSeconds: number;
  /** The two largest decreases between samples. */
  largestDrop: number;
  secondDrop: number;
}

/** A period restarts once it is this long, so that it reflects the latest replica count. */
const MAX_PERIOD = { seconds: 10, items: 60 };
const MIN_ITEMS = 6;
/** One drop raises a bound by at most `maxRatio`, and not at all if it implies `purgeRatio` times the rate. */
const ONE_DROP = { maxRatio: 1.5, purgeRatio: 20 };

export function advanceDrain(drain: DrainPeriod | undefined, interval: FlowInterval): DrainPeriod | undefined {
  const { seconds, previous, sample } = interval;
  const isLong =
    drain?.secondDrop &&
    drain.seconds >= MAX_PERIOD.seconds &&
    drain.peakWaiting - previous.waiting >= MAX_PERIOD.items;
  const start =
    drain && !isLong
      ? drain
      : { peakWaiting: previous.waiting, seconds: 0, replicaSeconds: 0, largestDrop: 0, secondDrop: 0 };
  if (sample.waiting >= start.peakWaiting || previous.waiting === 0) return undefined;
  const drop = previous.waiting - sample.waiting;
  return {
    peakWaiting: start.peakWaiting,
    seconds: start.seconds + seconds,
    replicaSeconds: start.replicaSeconds + Math.max(previous.replicas, sample.replicas) * seconds,
    largestDrop: Math.max(start.largestDrop, drop),
    secondDrop: Math.max(start.secondDrop, Math.min(start.largestDrop, drop)),
  };
}

function computeBound(drained: number, { replicaSeconds }: DrainPeriod, { replicas, flow }: BacklogSample): number {
  // Every replica may have received an item at the last moment.
  const items = drained - replicas - Math.sqrt(Math.max(0, drained));
  // Without a count of the items in flight, the depth is as stale as the counters.
  const staleSeconds = flow.inFlight === undefined ? (flow.refreshIntervalMs ?? 0) / 1000 : 0;
  return items < MIN_ITEMS ? 0 : items / (replicaSeconds + staleSeconds * replicas);
}

/**
 * 0 if the drain may be noise. One large drop may be a purge or the prefetch of new replicas, so it raises
 * `previousBound` only by a limited factor.
 */
export function getDrainBound(drain: DrainPeriod | undefined, sample: BacklogSample, previousBound: number): number {
  if (!drain?.replicaSeconds) return 0;
  const drained = drain.peakWaiting - sample.waiting;
  const unfiltered = computeBound(drained, drain, sample);
  return Math.max(
    computeBound(drained - (drain.largestDrop - drain.secondDrop), drain, sample),
    unfiltered > previousBound * ONE_DROP.purgeRatio ? 0 : Math.min(unfiltered, previousBound * ONE_DROP.maxRatio),
  );
}

/** The completions, or else the decreases of the depth, while a constant count is saturated. The fields are sums that decay. */
export interface DropCount {
  items: number;
  /** The squares of all changes of the depth: about the arrivals plus the completions. */
  squares: number;
  replicaSeconds: number;
}

/** With fewer than `minVisibleFraction` of `squares`, arrivals hide too many completions for a useful bound. */
const DROPS = { minItems: 3, memoryItems: 60, minVisibleFraction: 0.15 };

export function addDrops(
  count: DropCount | undefined,
  { seconds, completed, isSaturated, previous, sample }: FlowInterval,
): DropCount | undefined {
  const change = sample.waiting - previous.waiting;
  const items = completed ?? Math.max(0, -change);
  const isCurrent = sample.isDepthExact && sample.flow.completionRate === undefined;
  const isUsable = isSaturated && isCurrent && sample.replicas === previous.replicas;
  // More than one item for each replica is left to the drain bound, which allows for a purge.
  if (!isUsable || items > sample.replicas) return count;
  const decay = Math.exp(-items / DROPS.memoryItems);
  return {
    items: (count?.items ?? 0) * decay + items,
    squares: (count?.squares ?? 0) * decay + change ** 2,
    replicaSeconds: (count?.replicaSeconds ?? 0) * decay + sample.replicas * seconds,
  };
}

/** Each decrease is at least that many completions. With long items few arrivals hide one, so this bound is close. */
export function getDropBound(count: DropCount | undefined): number {
  if (!count || count.items < Math.max(DROPS.minItems, count.squares * DROPS.minVisibleFraction)) return 0;
  return (count.items - Math.sqrt(count.items)) / count.replicaSeconds;
}
