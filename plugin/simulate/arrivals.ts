// Turns counts over intervals into the whole number of arrivals in each second.
import { MAX_DURATION_SECONDS } from "../../engine/simulation/scenario.ts";

export interface Load {
  arrivals: ArrayLike<number>;
  description: string;
  /** The clock time of second 0, where the source has one. */
  startTime?: number;
  notes: string[];
}

export interface CountedInterval {
  /** From the start of the load. */
  second: number;
  count: number;
}

/** Spreads each count evenly over `intervalSeconds`, and carries fractions forward so that the total is kept. */
export function spreadArrivals(intervals: CountedInterval[], intervalSeconds: number): number[] {
  const duration = intervals.reduce((last, { second }) => Math.max(last, Math.floor(second)), 0) + intervalSeconds;
  if (duration > MAX_DURATION_SECONDS)
    throw new Error(`the load spans more than the limit of ${MAX_DURATION_SECONDS / 86_400} days`);
  const rates = new Array<number>(duration).fill(0);
  for (const { second, count } of intervals) {
    for (let index = Math.floor(second); index < Math.floor(second) + intervalSeconds; index++)
      rates[index] = (rates[index] ?? 0) + count / intervalSeconds;
  }
  let total = 0;
  return rates.map((rate) => {
    const before = Math.round(total);
    total += rate;
    return Math.round(total) - before;
  });
}
