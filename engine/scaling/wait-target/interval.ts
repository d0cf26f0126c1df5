// Converts two samples of a backlog to what happened between them.
import type { BacklogFlow, MetricSample } from "../../triggers/definition.ts";

/** What saturated replicas completed, according to the source's counters. */
export interface CompletionCount {
  items: number;
  seconds: number;
  replicaSeconds: number;
}

export interface BacklogSample {
  at: number;
  flow: BacklogFlow;
  /** `flow.waiting`, less the items in flight where the source cannot separate them. */
  waiting: number;
  /** False if `waiting` excludes an estimate of the items in flight. */
  isDepthExact: boolean;
  /** The ready replicas that can receive work. */
  replicas: number;
  /** The count from which `replicas` has not drifted since `stableSince`. */
  stableReplicas: number;
  stableSince: number;
  /** How long the replicas have been saturated. */
  saturatedSeconds: number;
  /** The time since the source last refreshed its counters. */
  staleSeconds: number;
  /** The totals since that refresh. Unset unless the replicas were saturated throughout. */
  pending: CompletionCount | undefined;
}

export interface FlowInterval {
  seconds: number;
  previous: BacklogSample;
  sample: BacklogSample;
  /** No replica was idle. */
  isSaturated: boolean;
  /** Undefined without counters, and after they are reset. */
  arrived: number | undefined;
  completed: number | undefined;
  /** Set only when the counters are refreshed. It spans the time since their last refresh. */
  completions: CompletionCount | undefined;
}

/** A source that reports rates averages them over about this time. */
const RATE_WINDOW_SECONDS = 30;
/** Counters are compared with the replica count only while it changes by less than this fraction. */
const MAX_REPLICA_DRIFT = 0.15;
const NO_COMPLETIONS: CompletionCount = { items: 0, seconds: 0, replicaSeconds: 0 };

export function addCompletionCounts(sum: CompletionCount | undefined, count: CompletionCount): CompletionCount {
  const { items, seconds, replicaSeconds } = sum ?? NO_COMPLETIONS;
  return {
    items: items + count.items,
    seconds: seconds + count.seconds,
    replicaSeconds: replicaSeconds + count.replicaSeconds,
  };
}

function getRefreshSeconds(flow: BacklogFlow): number {
  return (flow.refreshIntervalMs ?? 0) / 1000;
}

/** `throughput` is the expected number of items that the replicas complete per second, or 0. */
export function createBacklogSample(
  sample: MetricSample & { at: number },
  readyReplicas: number,
  throughput: number,
): BacklogSample {
  const { at, value, replicaCap, includesInFlight, flow = { waiting: value } } = sample;
  const replicas = Math.min(readyReplicas, replicaCap?.replicas ?? readyReplicas);
  // Such a backlog has one item for each replica, and those completed since the last commit: half a period's on average.
  const isCombined = includesInFlight && flow.inFlight === undefined;
  const received = isCombined ? replicas + (throughput * getRefreshSeconds(flow)) / 2 : 0;
  const waiting = Math.max(0, flow.waiting - received);
  return {
    at,
    flow,
    waiting,
    isDepthExact: !isCombined,
    replicas,
    stableReplicas: replicas,
    stableSince: at,
    saturatedSeconds: 0,
    staleSeconds: 0,
    pending: undefined,
  };
}

/** Undefined if the source has neither figure, or its counter was reset. */
function countItems(
  from: number | undefined,
  to: number | undefined,
  rate: number | undefined,
  seconds: number,
): number | undefined {
  if (rate !== undefined) return rate * seconds;
  return from !== undefined && to !== undefined && to >= from ? to - from : undefined;
}

/** A short backlog may have emptied between the two samples, or may consist of completed items that await a commit. */
function wasSaturated(previous: BacklogSample, current: BacklogSample, throughput: number): boolean {
  const commitSeconds = current.isDepthExact ? 0 : getRefreshSeconds(current.flow);
  const minWaiting = (throughput * Math.max((current.at - previous.at) / 1000, commitSeconds)) / 2;
  // With few completions, a condition on the second sample would exclude the intervals that have one.
  const waiting = minWaiting < 1 ? previous.waiting : Math.min(previous.waiting, current.waiting);
  return waiting >= Math.max(1, minWaiting) && current.replicas > 0;
}

/** `serviceSeconds` is the expected duration of an item, or 0. */
export function measureInterval(
  previous: BacklogSample,
  current: BacklogSample,
  throughput: number,
  serviceSeconds: number,
): FlowInterval {
  const { at, flow, waiting, replicas } = current;
  const from = previous.flow;
  const seconds = (at - previous.at) / 1000;
  const completed = countItems(from.completedTotal, flow.completedTotal, flow.completionRate, seconds);
  const growth = flow.waiting + (flow.inFlight ?? 0) - from.waiting - (from.inFlight ?? 0);
  const counted = countItems(from.arrivedTotal, flow.arrivedTotal, flow.arrivalRate, seconds);
  const arrived = counted ?? (completed === undefined ? undefined : completed + growth);
  const isSaturated = wasSaturated(previous, current, throughput);
  const saturatedSeconds = isSaturated ? previous.saturatedSeconds + seconds : 0;

  const hasDrifted = Math.abs(replicas - previous.stableReplicas) > MAX_REPLICA_DRIFT * previous.stableReplicas;
  const { stableReplicas, stableSince } = hasDrifted ? current : previous;

  // The counters describe an earlier time, and a new replica completes nothing until its first item ends.
  const delaySeconds = flow.completionRate === undefined ? getRefreshSeconds(flow) : RATE_WINDOW_SECONDS;
  const isSettled = (previous.at - stableSince) / 1000 >= delaySeconds + Math.floor(serviceSeconds);
  const start = previous.staleSeconds === 0 ? NO_COMPLETIONS : previous.pending;
  const isMeasurable =
    start && completed !== undefined && isSettled && isSaturated && previous.saturatedSeconds >= delaySeconds;
  const replicaSeconds = ((previous.replicas + replicas) / 2) * seconds;
  const totals = isMeasurable ? addCompletionCounts(start, { items: completed, seconds, replicaSeconds }) : undefined;

  // Unchanged counters mean no items only once a refresh is overdue.
  const elapsedSeconds = previous.staleSeconds + seconds;
  const isRefreshed = completed !== 0 || elapsedSeconds >= 1.5 * getRefreshSeconds(flow);
  const staleSeconds = isRefreshed ? 0 : elapsedSeconds;
  return {
    seconds,
    previous,
    sample: {
      at,
      flow,
      waiting,
      isDepthExact: current.isDepthExact,
      replicas,
      stableReplicas,
      stableSince,
      saturatedSeconds,
      staleSeconds,
      pending: totals,
    },
    isSaturated,
    arrived,
    completed,
    completions: isRefreshed ? totals : undefined,
  };
}
