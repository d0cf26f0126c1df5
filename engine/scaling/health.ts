// Counts consecutive failures at the rate at which KEDA would, however often the source is read.
import type { ScalingConfig } from "./config.ts";
import type { ScalingInput } from "./decision.ts";

/** By trigger index; undefined for a healthy trigger. */
export type HealthState = ({ failures: number; countedAt: number } | undefined)[];

/** A read that is slightly less than one interval after the previous one counts as the next poll. */
const POLL_SLACK = 0.9;

export function updateHealth(config: ScalingConfig, state: HealthState, input: ScalingInput): HealthState {
  // KEDA counts a failure at each poll and, while the workload has replicas, at each HPA sync.
  const intervalMs = input.replicas > 0 ? Math.min(config.pollingMs, config.syncPeriodMs) : config.pollingMs;
  return config.triggers.map(({ index }) => {
    const [health, result] = [state[index], input.pollResults[index]];
    if (result?.ok) return undefined;
    if (!result || (health && result.at - health.countedAt < intervalMs * POLL_SLACK)) return health;
    return { failures: (health?.failures ?? 0) + 1, countedAt: result.at };
  });
}
