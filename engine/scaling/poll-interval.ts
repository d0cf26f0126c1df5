// How often a trigger is polled, and when a sample is recent enough for a scale-down. Pure.

import type { MetricSpec } from "../triggers/definition.ts";
import type { PollResult } from "./decision.ts";
import type { TriggerConfig } from "./trigger-config.ts";

export interface PollingConfig {
  pollingMs: number;
  hasExplicitPollingInterval: boolean;
  /** The HPA's sync period, while an HPA would be reading too. */
  activeIntervalMs?: number;
}

export interface PollInterval {
  intervalMs: number;
  /** The interval is the trigger type's own, so an extra poll violates no configured interval. */
  isTriggerDefault: boolean;
}

/**
 * Estimates what one read costs its server. Queueing in this process inflates single measurements, so the estimate
 * follows the lowest, and rises quickly only after a much slower read.
 */
export function estimateReadCost(previousMs: number | undefined, latencyMs: number): number {
  return Math.min(latencyMs, Math.max(latencyMs / 4, Math.max(previousMs ?? latencyMs, 0.5) * 1.05));
}

/** The trigger may use the endpoint's `readsPerSecond` and `queryTimeShare`, divided by `budgetDivisor`. */
export function computePollInterval(
  { pollingMs, activeIntervalMs = pollingMs, hasExplicitPollingInterval }: PollingConfig,
  cached: boolean,
  metric: MetricSpec | undefined,
  budgetDivisor: number,
  readCostMs = 0,
): PollInterval {
  const kedaMs = cached ? pollingMs : Math.min(pollingMs, activeIntervalMs);
  if (metric?.resource) return { intervalMs: activeIntervalMs, isTriggerDefault: false };
  if (hasExplicitPollingInterval || cached || metric?.defaultPollIntervalMs === undefined)
    return { intervalMs: kedaMs, isTriggerDefault: false };
  const { readsPerSecond = Number.POSITIVE_INFINITY, queryTimeShare = Number.POSITIVE_INFINITY } = metric;
  const budgetMs = budgetDivisor * Math.max(1000 / readsPerSecond, readCostMs / queryTimeShare);
  return { intervalMs: Math.min(kedaMs, Math.max(metric.defaultPollIntervalMs, budgetMs)), isTriggerDefault: true };
}

// Rejected logins at the full poll rate can lock an account.
const MAX_BACKOFF_MS = 5000;
const MAX_RETRY_AFTER_MS = 900_000;

/** The time from the start of one read to the start of the next. */
export function computeNextPollDelay(result: PollResult, failures: number, interval: PollInterval): number {
  const { intervalMs, isTriggerDefault } = interval;
  if (!result || result.ok) return intervalMs;
  const backoffMs = isTriggerDefault ? Math.min(500 * 2 ** failures, MAX_BACKOFF_MS) : 0;
  return Math.max(intervalMs, backoffMs, Math.min(result.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS));
}

/** Reads that fall within this much of each other share one wake-up. */
export function getTimerResolution(intervalMs: number): number {
  return intervalMs >= 4000 ? 250 : 50;
}

const RECENT_MS = 1000;

/**
 * The triggers to read again before lowering a count that has been due since `dueSince`: a timer that runs out between
 * two reads must not cause a scale-down when work has just arrived.
 */
export function findStaleTriggers(
  triggers: readonly TriggerConfig[],
  pollResults: readonly PollResult[],
  { dueSince, goesIdle, now }: { dueSince: number; goesIdle: boolean; now: number },
): TriggerConfig[] {
  return triggers.filter(({ index, cached, metric }) => {
    const result = pollResults[index];
    if (!result?.ok || (goesIdle ? metric?.resource : cached)) return false;
    return result.changesAt === undefined ? result.at < dueSince - RECENT_MS : result.changesAt <= now;
  });
}
