// What a ScaledObject's status carries from one leader to the next. Pure.
import { findCondition } from "../../api/common.ts";
import type { ScaledObjectStatus } from "../../api/scaled-object.ts";
import type { ScalingConfig } from "../../scaling/config.ts";
import type { ScalingDecision } from "../../scaling/decision.ts";
import type { PersistedState, ScalerState } from "../../scaling/state.ts";

/** The reason of the Active condition while the count is held for stalled consumers. */
export const STALLED_REASON = "ConsumersStalled";

export function getStoredActiveAt(status: { lastActiveTime?: string } | undefined): number | undefined {
  return Date.parse(status?.lastActiveTime ?? "") || undefined;
}

export function restoreStateFromStatus(config: ScalingConfig, status: ScaledObjectStatus | undefined): PersistedState {
  const { status: active, reason } = findCondition({ status }, "Active") ?? {};
  const lastActiveAt = getStoredActiveAt(status);
  return {
    // What was unknown may have been active.
    wasActive: active === "True" || (active === "Unknown" && lastActiveAt !== undefined),
    lastActiveAt,
    isStalled: reason === STALLED_REASON,
    failures: config.triggers.map(({ metricName }) => status?.health?.[metricName]?.numberOfFailures),
  };
}

/** A restart or one missed poll moves a cooldown by less than this, which is not written. */
const MIN_TIMESTAMP_CHANGE_MS = 5000;

/** lastActiveTime: set when activity begins, when it ends, and when a running cooldown has been extended. */
export function computeLastActiveAt(
  lastActiveAt: number | undefined,
  wasActive: boolean,
  { isActive, steps, at }: ScalingDecision,
  { cooldown: { inactiveSince = at } }: ScalerState,
): number | undefined {
  if (isActive) return wasActive ? (lastActiveAt ?? at) : at;
  if (isActive === undefined || lastActiveAt === undefined) return lastActiveAt;
  const isDeferred =
    steps.some(({ kind }) => kind === "cooldown") && inactiveSince - lastActiveAt > MIN_TIMESTAMP_CHANGE_MS;
  return wasActive || isDeferred ? inactiveSince : lastActiveAt;
}
