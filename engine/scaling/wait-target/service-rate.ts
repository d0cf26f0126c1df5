// The items per second that one replica completes, learned only while the replicas are saturated.
import { advancePeriods, type CounterPeriods, getCounterLowerBound } from "./counter-bounds.ts";
import { addToFit, type DepthFit, INITIAL_FIT, solveFit } from "./depth-fit.ts";
import { addDrops, advanceDrain, type DrainPeriod, type DropCount, getDrainBound, getDropBound } from "./drain.ts";
import type { CompletionCount, FlowInterval } from "./interval.ts";
import {
  getOccupancyBound,
  INITIAL_OCCUPANCY,
  isOccupancyExact,
  type Occupancy,
  updateOccupancy,
} from "./occupancy.ts";

/** From the most reliable to the least. */
export const SERVICE_RATE_METHODS = ["counters", "inFlight", "depth", "lowerBound"] as const;

export interface ServiceRate {
  rate: number;
  method: (typeof SERVICE_RATE_METHODS)[number];
}

export interface ServiceRateState {
  /** Undefined until it is learned. */
  estimate: ServiceRate | undefined;
  /** The completions and the replica time of saturated intervals. Both decay. */
  sums: { items: number; replicaSeconds: number };
  fit: DepthFit;
  occupancy: Occupancy;
  drain: DrainPeriod | undefined;
  drops?: DropCount;
  periods?: CounterPeriods;
}

/** The sums span at least this many completions and this much saturated time. */
const MEMORY = { items: 60, seconds: 15 };
const MIN_ITEMS = 6;
/** A lower bound replaces a measurement that it exceeds by this factor. */
const CONTRADICTION_RATIO = 1.15;

export function createServiceRate(estimate?: ServiceRate): ServiceRateState {
  const items = estimate?.method === "counters" ? MEMORY.items : 0;
  const sums = { items, replicaSeconds: estimate ? items / estimate.rate : 0 };
  return { estimate, sums, fit: INITIAL_FIT, occupancy: INITIAL_OCCUPANCY, drain: undefined };
}

/** The expected duration of an item, or 0 if it is unknown. */
export function getServiceSeconds({ estimate }: ServiceRateState): number {
  return estimate ? 1 / estimate.rate : 0;
}

/** The estimate, less its standard error while it is from few completions. */
export function getConfirmedRate({ estimate, sums }: ServiceRateState): number {
  const isRough = estimate?.method === "counters" && sums.items < MEMORY.items / 2;
  return (estimate?.rate ?? 0) * (isRough ? 1 - 1 / Math.sqrt(Math.max(sums.items, MIN_ITEMS)) : 1);
}

function addCompletions({ sums, estimate }: ServiceRateState, count: CompletionCount): ServiceRateState["sums"] {
  const itemCount = Math.max(count.items, (estimate?.rate ?? 0) * count.replicaSeconds);
  const decay = Math.exp(-Math.min(count.seconds / MEMORY.seconds, itemCount / MEMORY.items));
  return {
    items: sums.items * decay + count.items,
    replicaSeconds: sums.replicaSeconds * decay + count.replicaSeconds,
  };
}

/** A depth that is cached is not current, and a new replica takes its first items at once. */
function isDepthUsable({ previous, sample }: FlowInterval): boolean {
  return sample.flow.completionRate === undefined && sample.replicas <= previous.replicas;
}

/** Returns what a saturated interval changes. */
function learnFromSaturation(state: ServiceRateState, interval: FlowInterval): Partial<ServiceRateState> {
  const wasCounted = state.estimate?.method === "counters";
  if (interval.completions) {
    const sums = addCompletions(state, interval.completions);
    if (!wasCounted && sums.items < MIN_ITEMS) return { sums };
    const estimate: ServiceRate = { rate: Math.max(1, sums.items) / sums.replicaSeconds, method: "counters" };
    return { sums, estimate, occupancy: { ...INITIAL_OCCUPANCY, replicas: state.occupancy.replicas } };
  }
  // The fit takes the end of a burst for the effect of new replicas, so a source with counters does not use it.
  if (interval.completed !== undefined || !isDepthUsable(interval)) return {};
  const fit = addToFit(state.fit, interval);
  const rate = solveFit(fit);
  return rate ? { fit, estimate: { rate, method: "depth" } } : { fit };
}

function isMeasuredRate(estimate: ServiceRate | undefined): boolean {
  return estimate !== undefined && estimate.method !== "lowerBound";
}

/** Raises the estimate to a lower bound that contradicts it. */
function applyBound(state: ServiceRateState, rate: number, method: ServiceRate["method"]): ServiceRateState {
  const { estimate } = state;
  const isMeasured = isMeasuredRate(estimate);
  if (rate <= (estimate?.rate ?? 0) * (isMeasured ? CONTRADICTION_RATIO : 1)) return state;
  const sums = { items: MIN_ITEMS, replicaSeconds: MIN_ITEMS / rate };
  return { ...state, estimate: { rate, method }, ...(isMeasured && { sums, fit: INITIAL_FIT }) };
}

export function updateServiceRate(previous: ServiceRateState, interval: FlowInterval): ServiceRateState {
  const { estimate, sums, fit } = previous;
  const drain = advanceDrain(previous.drain, interval);
  const state = {
    estimate,
    sums,
    fit,
    drain,
    drops: addDrops(previous.drops, interval),
    periods: advancePeriods(previous.periods, interval),
    occupancy: updateOccupancy(previous.occupancy, interval, getServiceSeconds(previous)),
  };
  if (interval.isSaturated) Object.assign(state, learnFromSaturation(state, interval));
  // The limit applies once for each drop, and not again while the same drain continues.
  const isNewDrop = drain?.largestDrop !== previous.drain?.largestDrop;
  const previousBound = estimate?.method === "lowerBound" && isNewDrop ? estimate.rate : 0;
  const isMeasured = isMeasuredRate(state.estimate);
  // Idle replicas would make these two far too low.
  const firstBound =
    isMeasured || !interval.isSaturated ? 0 : Math.max(getCounterLowerBound(state.periods), getDropBound(state.drops));
  const bound = Math.max(firstBound, getDrainBound(drain, interval.sample, previousBound));
  const bounded = applyBound(state, bound, "lowerBound");
  const rate = getOccupancyBound(state.occupancy);
  if (rate && bounded.estimate?.method === "inFlight" && isOccupancyExact(state.occupancy)) {
    return { ...bounded, estimate: { rate, method: "inFlight" } };
  }
  // As a first estimate it would be far too low for replicas that process many items at once.
  if (!bounded.estimate) return bounded;
  return applyBound(bounded, rate, interval.sample.flow.inFlight === undefined ? bounded.estimate.method : "inFlight");
}
