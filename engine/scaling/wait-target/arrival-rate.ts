// The arrival rate of a backlog: counted by its source, or inferred from its depth. Both are moving averages.
import type { FlowInterval } from "./interval.ts";

/** Each field is a sum that decays. */
export interface ArrivalState {
  countedItems: number;
  countedSeconds: number;
  /** The time since the counter last moved, while it may only be stale. `countedSeconds` excludes it. */
  staleSeconds: number;
  /** The inferred arrivals are `growth` plus what the replicas completed in `busyReplicaSeconds`. */
  growth: number;
  busyReplicaSeconds: number;
  inferredSeconds: number;
}

export const INITIAL_ARRIVALS: ArrivalState = {
  countedItems: 0,
  countedSeconds: 0,
  staleSeconds: 0,
  growth: 0,
  busyReplicaSeconds: 0,
  inferredSeconds: 0,
};

/** A low rate is averaged for longer, until that spans `items` arrivals, and always for two service times. */
const AVERAGING = { minSeconds: 60, maxSeconds: 180, items: 120 };
/** An empty backlog hides its arrivals. They are assumed to be this fraction of the estimate, which therefore decays. */
const HIDDEN_ARRIVAL_FRACTION = 0.7;

export function updateArrivals(
  state: ArrivalState,
  { seconds, isSaturated, arrived, previous, sample }: FlowInterval,
  serviceSeconds: number,
): ArrivalState {
  const itemSeconds = (AVERAGING.items * state.countedSeconds) / state.countedItems || 0;
  const averagingSeconds = Math.min(Math.max(AVERAGING.minSeconds, itemSeconds), AVERAGING.maxSeconds);
  const decay = Math.exp(-seconds / Math.max(averagingSeconds, 2 * serviceSeconds));
  const elapsedSeconds = state.staleSeconds + seconds;
  const isStale = arrived === 0 && elapsedSeconds < (sample.flow.refreshIntervalMs ?? 0) / 800;
  const replicas = (previous.replicas + sample.replicas) / 2;
  const { inferredSeconds } = state;
  const load = inferredSeconds > 0 ? Math.min(replicas, state.busyReplicaSeconds / inferredSeconds) : replicas;
  const waitingFraction = sample.isDepthExact
    ? (Number(previous.waiting > 0) + Number(sample.waiting > 0)) / 2
    : Number(isSaturated);
  const busyReplicas = waitingFraction * replicas + (1 - waitingFraction) * HIDDEN_ARRIVAL_FRACTION * load;
  return {
    countedItems: state.countedItems * decay + (arrived ?? 0),
    countedSeconds: state.countedSeconds * decay + (arrived === undefined || isStale ? 0 : elapsedSeconds),
    staleSeconds: isStale ? elapsedSeconds : 0,
    growth: state.growth * decay + sample.waiting - previous.waiting,
    busyReplicaSeconds: state.busyReplicaSeconds * decay + busyReplicas * seconds,
    inferredSeconds: inferredSeconds * decay + seconds,
  };
}

/** Undefined unless the source had counters for most of the recent time. */
export function getCountedArrivalRate({
  countedItems,
  countedSeconds,
  inferredSeconds,
}: ArrivalState): number | undefined {
  return countedSeconds > inferredSeconds / 4 ? Math.max(0, countedItems / countedSeconds) : undefined;
}

/** An error in `serviceRate` cancels out of the replica count that this rate leads to. */
export function inferArrivalRate(state: ArrivalState, serviceRate: number): number | undefined {
  const { growth, busyReplicaSeconds, inferredSeconds } = state;
  return inferredSeconds > 0 ? Math.max(0, (growth + busyReplicaSeconds * serviceRate) / inferredSeconds) : undefined;
}

/** The arrival rate of about the last day. Each number decays. */
export interface ArrivalHistory {
  isCounted: boolean;
  items: number;
  seconds: number;
  peakRate: number;
}

export const INITIAL_HISTORY: ArrivalHistory = { isCounted: false, items: 0, seconds: 0, peakRate: 0 };
const HISTORY_SECONDS = 86_400;

/** Counted and inferred rates are not mixed, so the history restarts when `isCounted` changes. */
export function updateHistory(
  previous: ArrivalHistory,
  rate: number | undefined,
  isCounted: boolean,
  seconds: number,
): ArrivalHistory {
  if (rate === undefined) return previous;
  const history = previous.isCounted === isCounted ? previous : INITIAL_HISTORY;
  const decay = Math.max(0, 1 - seconds / HISTORY_SECONDS);
  // The first averages span too little time to count as peaks.
  const peakRate = history.seconds < AVERAGING.minSeconds / 2 ? rate : Math.max(history.peakRate * decay, rate);
  return {
    isCounted,
    items: history.items * decay + rate * seconds,
    seconds: history.seconds * decay + seconds,
    peakRate,
  };
}
