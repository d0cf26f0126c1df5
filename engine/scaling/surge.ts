// With an AverageValue target the count is ceil(metric / target) whatever the current count. So a large increase skips
// the HPA's steps once a second sample confirms it, unless starting pods may have caused it.

import type { ScalingConfig } from "./config.ts";
import type { ScalingInput } from "./decision.ts";
import type { MetricSource } from "./metric-sources.ts";
import { hasScaleUpLimit } from "./rate-limits.ts";
import { DRAIN_HORIZON_MS } from "./scale-up-debounce.ts";
import type { ScalerState, SurgeState } from "./state.ts";

const CONFIRMATION_MS = 2000;
/** Starting pods can raise a metric, such as total CPU. For this long after a scale-up, the HPA's steps apply. */
const WARM_UP_MS = 60_000;
/** A smaller increase is more often noise, and takes only one of the HPA's steps. */
const MIN_INCREASE = { ratio: 1.5, replicas: 3 };

interface SurgeContext {
  config: ScalingConfig;
  input: ScalingInput;
  state: Readonly<ScalerState>;
  sources: MetricSource[];
  now: number;
}

export type Surge = { state: SurgeState; confirmAt: number } | { state: SurgeState; confirmedReplicas: number };

/** A formula's sample is as old as its oldest input. A schedule's value is always current. */
function getSampleTime({ config, input, now }: SurgeContext, id: number | "formula"): number {
  const triggers = config.triggers.filter(({ index, metric }) => (id === "formula" ? !metric?.resource : index === id));
  const results = triggers.map(({ index }) => input.pollResults[index]);
  return Math.min(now, ...results.map((result) => (result?.ok && result.changesAt === undefined ? result.at : now)));
}

function isLatencySource({ triggers }: ScalingConfig, id: number | "formula"): boolean {
  return triggers.some(({ index, metric }) => metric?.isLatency && (id === "formula" || index === id));
}

export function detectSurge(context: SurgeContext): Surge | undefined {
  const { config, state, sources, input, now } = context;
  if (config.ignoreTimers || config.pause.scaleOut || config.up.windowMs > 0 || hasScaleUpLimit(config))
    return undefined;
  const isWarmingUp = state.changes.some(({ at, replicas }) => replicas > 0 && now - at < WARM_UP_MS);
  if (isWarmingUp && !state.surge) return undefined;

  const from = state.surge?.from ?? input.replicas;
  const threshold = Math.max(from * MIN_INCREASE.ratio, from + MIN_INCREASE.replicas);
  const [highest] = sources
    .flatMap(({ id, proposal }) => {
      const isAverage = proposal?.calculation.kind === "average" || proposal?.calculation.kind === "cap";
      const isEligible = isAverage && proposal.isRateLimited && !isLatencySource(config, id);
      return isEligible && proposal.replicas >= threshold ? [{ id, replicas: proposal.replicas }] : [];
    })
    .sort((a, b) => b.replicas - a.replicas);
  if (!highest) return undefined;

  const sampledAt = getSampleTime(context, highest.id);
  const surge = state.surge ?? { since: sampledAt, from, requested: highest.replicas };
  const { since, requested } = surge;
  if (sampledAt - since >= CONFIRMATION_MS * 0.95) {
    const projected = highest.replicas + ((highest.replicas - requested) / (sampledAt - since)) * DRAIN_HORIZON_MS;
    return projected >= threshold ? { state: surge, confirmedReplicas: highest.replicas } : undefined;
  }
  const confirmAt = since + CONFIRMATION_MS;
  // A configured pollingInterval may delay the second sample, and an expired timer must not be set again.
  return { state: surge, confirmAt: confirmAt > now ? confirmAt : now + CONFIRMATION_MS };
}

/** While a surge's pods warm up, later steps reach only what the HPA's steps would have reached without the surge. */
export function getWarmUpLimit({ config, state, now }: SurgeContext): { replicas: number; until: number } | undefined {
  if (!state.lastSurge || config.ignoreTimers || now - state.lastSurge.since >= WARM_UP_MS) return undefined;
  const { since, from } = state.lastSurge;
  const syncCount = Math.floor((now - since) / config.syncPeriodMs);
  return {
    replicas: Math.max(2 * from, from + 4) * 2 ** syncCount,
    until: since + (syncCount + 1) * config.syncPeriodMs,
  };
}

/**
 * An HPA may miss a surge that ends within one sync period, so the default window does not hold its pods that are still
 * starting. Returns the count to keep: the ready pods, which may have work, and at least the HPA's first step.
 */
export function getCancelledSurgeReplicas(context: SurgeContext, recommended: number): number | undefined {
  const { config, state, input, now } = context;
  const isRecent = state.lastSurge && now - state.lastSurge.since < config.syncPeriodMs;
  const firstStep = isRecent ? getWarmUpLimit(context)?.replicas : undefined;
  if (firstStep === undefined || recommended > firstStep || config.hasBehavior) return undefined;
  return Math.min(input.replicas, Math.max(firstStep, input.readyReplicas ?? input.replicas));
}
