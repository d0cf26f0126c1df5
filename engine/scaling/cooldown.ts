// The cooldown: the time from the last activity until the workload may go to its idle count.
import type { ScalingConfig } from "./config.ts";

export interface CooldownState {
  /** Unset if nothing has started a cooldown. */
  inactiveSince?: number;
}

/** An object that was never active has a cooldown too, unless it configures initialCooldownPeriod. */
export function createCooldown(config: ScalingConfig, lastActiveAt: number | undefined, now: number): CooldownState {
  return { inactiveSince: lastActiveAt ?? (config.initialCooldownUntil === undefined ? now : undefined) };
}

/** `isActive` held for the last `elapsedMs`. Time during which it was unknown does not count toward the cooldown. */
export function advanceCooldown(
  state: CooldownState,
  isActive: boolean | undefined,
  elapsedMs: number,
  now: number,
): CooldownState {
  if (isActive) return { inactiveSince: now };
  if (isActive === false || state.inactiveSince === undefined) return state;
  return { inactiveSince: state.inactiveSince + elapsedMs };
}

export function getCooldownEnd(config: ScalingConfig, state: CooldownState): { until: number; initial: boolean } {
  const regularEnd = state.inactiveSince === undefined ? 0 : state.inactiveSince + config.cooldownMs;
  const initialEnd = config.initialCooldownUntil ?? 0;
  return { until: config.ignoreTimers ? 0 : Math.max(regularEnd, initialEnd), initial: initialEnd > regularEnd };
}
