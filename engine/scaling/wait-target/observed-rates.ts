// A summary of the estimates, for explain and for recommending a target. Rates are in items per second.
import { z } from "zod";
import { getCountedArrivalRate } from "./arrival-rate.ts";
import { type Estimates, getArrivalRate } from "./estimates.ts";
import { getOccupancyBound, isOccupancyExact } from "./occupancy.ts";
import type { ServiceRate, ServiceRateState } from "./service-rate.ts";

/** A field is absent until it is learned. */
export const observedRatesSchema = z.object({
  /** From a scale-up until its pods were ready. */
  startupSeconds: z.number().optional(),
  backlogs: z.array(
    z.object({
      triggerIndex: z.number(),
      /** Over the last one to three minutes. */
      arrivalRate: z.number().optional(),
      /** The mean and the highest `arrivalRate` of about the last day. */
      meanArrivalRate: z.number().optional(),
      peakArrivalRate: z.number().optional(),
      /** The time that those two span. */
      arrivalSeconds: z.number(),
      /** False if arrivals are inferred from the depth, which hides them while the backlog is empty. */
      isArrivalRateCounted: z.boolean(),
      /** Of one replica. */
      serviceRate: z.number().optional(),
      /** One of SERVICE_RATE_METHODS. With "lowerBound" the real rate may be much higher. */
      serviceRateMethod: z.string().optional(),
      /** How long this leader has read the backlog, and for how much of that time the replicas were saturated. */
      observedSeconds: z.number(),
      saturatedSeconds: z.number(),
    }),
  ),
});

export type ObservedRates = z.infer<typeof observedRatesSchema>;

/** Unlike a scaling decision, a summary may assume that a replica with one item in flight is fully busy. */
function getBestServiceRate({ estimate, occupancy }: ServiceRateState): ServiceRate | undefined {
  const rate = estimate?.method !== "counters" && isOccupancyExact(occupancy) ? getOccupancyBound(occupancy) : 0;
  const isContradicted = estimate?.method === "lowerBound" && estimate.rate > rate;
  return rate > 0 && !isContradicted ? { rate, method: "inFlight" } : estimate;
}

export function summarizeEstimates({ startup: { durationMs }, backlogs }: Estimates): ObservedRates {
  return {
    startupSeconds: durationMs === undefined ? undefined : durationMs / 1000,
    backlogs: backlogs.flatMap((estimate, triggerIndex) => {
      if (!estimate) return [];
      const { arrivals, service, history, observedSeconds, saturatedSeconds } = estimate;
      const serviceRate = getBestServiceRate(service);
      return {
        triggerIndex,
        arrivalRate: getArrivalRate(estimate),
        meanArrivalRate: history.seconds > 0 ? history.items / history.seconds : undefined,
        peakArrivalRate: history.seconds > 0 ? history.peakRate : undefined,
        arrivalSeconds: history.seconds,
        isArrivalRateCounted: getCountedArrivalRate(arrivals) !== undefined,
        serviceRate: serviceRate?.rate,
        serviceRateMethod: serviceRate?.method,
        observedSeconds,
        saturatedSeconds,
      };
    }),
  };
}
