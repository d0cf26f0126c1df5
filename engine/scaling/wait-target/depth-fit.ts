// Estimates the service rate from depth alone. While replicas are saturated, the backlog grows at
// (arrival rate − replicas × service rate), so a least-squares line of growth against replicas has both rates.
import type { FlowInterval } from "./interval.ts";

/** Sums over saturated intervals, weighted by their duration, which decay. x is replicas, and y growth per second. */
export interface DepthFit {
  count: number;
  seconds: number;
  x: number;
  y: number;
  xx: number;
  xy: number;
  yy: number;
}

export const INITIAL_FIT: DepthFit = { count: 0, seconds: 0, x: 0, y: 0, xx: 0, xy: 0, yy: 0 };

/** The sums span at least this much time and this much movement of the backlog. */
const MEMORY = { seconds: 60, items: 200 };
const MIN_INTERVAL_COUNT = 8;
const MAX_RELATIVE_ERROR = 0.2;
/** Residuals this many times the variance of Poisson arrivals mean that the arrival rate has changed. */
const MAX_DISPERSION = 4;

export function addToFit(fit: DepthFit, { seconds, previous, sample }: FlowInterval): DepthFit {
  const growth = sample.waiting - previous.waiting;
  const decay = Math.exp(-Math.min(seconds / MEMORY.seconds, Math.abs(growth) / MEMORY.items));
  const x = (previous.replicas + sample.replicas) / 2;
  const y = growth / seconds;
  return {
    count: fit.count * decay + 1,
    seconds: fit.seconds * decay + seconds,
    x: fit.x * decay + x * seconds,
    y: fit.y * decay + growth,
    xx: fit.xx * decay + x * x * seconds,
    xy: fit.xy * decay + x * growth,
    yy: fit.yy * decay + y * growth,
  };
}

/** Undefined unless the replica count has varied enough, under a steady arrival rate. */
export function solveFit({ count, seconds, x, y, xx, xy, yy }: DepthFit): number | undefined {
  const spread = xx - (x * x) / seconds;
  if (count < MIN_INTERVAL_COUNT || !(spread > 1)) return undefined;
  const serviceRate = ((x * y) / seconds - xy) / spread;
  const arrivalRate = (y + serviceRate * x) / seconds;
  const variance = (yy - (y * y) / seconds - serviceRate ** 2 * spread) / (count - 2);
  const isPrecise = Math.sqrt(Math.max(variance, arrivalRate / 2, 0) / spread) < MAX_RELATIVE_ERROR * serviceRate;
  return isPrecise && variance <= MAX_DISPERSION * arrivalRate ? serviceRate : undefined;
}
