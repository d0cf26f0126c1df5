// A lower bound on the service rate that needs no backlog: a replica with nothing in flight is idle, so at most
// min(in flight, replicas) are busy. It is exact for replicas that receive one item at a time.
// Where the source does not count the items in flight, every replica counts as busy.
import type { FlowInterval } from "./interval.ts";

interface OccupancyTimes {
  busyReplicaSeconds: number;
  inFlightSeconds: number;
  seconds: number;
}

/** `items` and the inherited fields are sums that decay. */
export interface Occupancy extends OccupancyTimes {
  items: number;
  /** The replicas that may hold work. */
  replicas: number;
  /** The times since the source last refreshed its counters. */
  pending: OccupancyTimes;
  /** The completions of the two refreshes before that. */
  recentItems: [number, number];
}

const NO_TIMES: OccupancyTimes = { busyReplicaSeconds: 0, inFlightSeconds: 0, seconds: 0 };
export const INITIAL_OCCUPANCY: Occupancy = {
  ...NO_TIMES,
  items: 0,
  replicas: 0,
  pending: NO_TIMES,
  recentItems: [0, 0],
};

/** The sums span at least this many completions and this much time, and half of each is needed for a result. */
const MEMORY = { items: 100, seconds: 120 };
/** Completions per refresh are steady if they differ by at most this many items, or this fraction of the highest. */
const STEADY_RANGE = { items: 5, fraction: 0.4 };

function isSteady(itemCounts: number[]): boolean {
  const highest = Math.max(...itemCounts);
  return highest - Math.min(...itemCounts) <= Math.max(STEADY_RANGE.items, STEADY_RANGE.fraction * highest);
}

/** `serviceSeconds` is the expected duration of an item, or 0. */
export function updateOccupancy(state: Occupancy, interval: FlowInterval, serviceSeconds: number): Occupancy {
  const { seconds, completed, sample } = interval;
  if (completed === undefined) return state;
  const { refreshIntervalMs = 0 } = sample.flow;
  // A removed replica finishes its item, and a delayed count still shows it.
  const removalSeconds = 3 * (serviceSeconds + refreshIntervalMs / 1000);
  const replicas = Math.max(sample.replicas, state.replicas * Math.exp(-seconds / removalSeconds));
  const { inFlight = 2 * replicas } = sample.flow;
  const pending = {
    busyReplicaSeconds: state.pending.busyReplicaSeconds + Math.min(inFlight, replicas) * seconds,
    inFlightSeconds: state.pending.inFlightSeconds + inFlight * seconds,
    seconds: state.pending.seconds + seconds,
  };
  if (sample.staleSeconds > 0) return { ...state, replicas, pending };
  const recentItems: Occupancy["recentItems"] = [completed, state.recentItems[0]];
  // RabbitMQ first samples its items in flight 5 s into a burst, so around a burst they do not match the completions.
  const isDelayed = refreshIntervalMs > 0 && sample.flow.inFlight !== undefined;
  if (isDelayed && !isSteady([completed, ...state.recentItems]))
    return { ...state, replicas, pending: NO_TIMES, recentItems };
  const decay = state.items < MEMORY.items ? 1 : Math.exp(-pending.seconds / MEMORY.seconds);
  return {
    busyReplicaSeconds: state.busyReplicaSeconds * decay + pending.busyReplicaSeconds,
    inFlightSeconds: state.inFlightSeconds * decay + pending.inFlightSeconds,
    seconds: state.seconds * decay + pending.seconds,
    items: state.items * decay + completed,
    replicas,
    pending: NO_TIMES,
    recentItems,
  };
}

/** 0 without enough data, as when items are so short that no read sees one in flight. */
export function getOccupancyBound({ items, busyReplicaSeconds, seconds }: Occupancy): number {
  const hasEnough = items >= MEMORY.items / 2 && Math.min(seconds, busyReplicaSeconds) >= MEMORY.seconds / 2;
  return hasEnough ? items / busyReplicaSeconds : 0;
}

/** Whether the replicas seldom had more than one item each. */
export function isOccupancyExact({ busyReplicaSeconds, inFlightSeconds }: Occupancy): boolean {
  return inFlightSeconds <= busyReplicaSeconds * 1.25;
}
