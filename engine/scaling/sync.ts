// The HPA's sync period, which paces the metrics that may depend on the replica count.
import { isRateLimitedTrigger, type ScalingConfig } from "./config.ts";
import type { ScalingInput, ScalingStep } from "./decision.ts";
import type { ScalerState } from "./state.ts";
import type { StepReason } from "./step-recorder.ts";

interface SyncContext {
  readonly config: ScalingConfig;
  readonly input: ScalingInput;
  readonly state: Readonly<ScalerState>;
  readonly now: number;
}

/** Rate-limited metrics move the count once per sync period, on a fresh sample, which aligns polls with syncs. */
export function isSyncDue({ config, input, state, now }: SyncContext): boolean {
  const periods = (now - state.lastSyncAt) / config.syncPeriodMs;
  if (config.ignoreTimers || periods >= 2) return true;
  const isFresh = (index: number): boolean => now - (input.pollResults[index]?.at ?? 0) <= config.syncPeriodMs * 0.4;
  const rateLimited = config.triggers.filter((trigger) => isRateLimitedTrigger(config, trigger));
  return periods >= 0.97 && rateLimited.some(({ cached, index }) => cached || isFresh(index));
}

export function buildSyncStep({ config, state, now }: SyncContext): StepReason {
  const dueAt = state.lastSyncAt + config.syncPeriodMs;
  return { kind: "cadence", until: dueAt > now ? dueAt : dueAt + config.syncPeriodMs };
}

/** A sync that protection has held stays due. Otherwise each sync would only start a look-up and then discard it. */
export function getLastSyncAt({ lastSyncAt }: ScalerState, steps: readonly ScalingStep[]): number {
  return steps.some(({ kind }) => kind === "busy") ? 0 : lastSyncAt;
}
