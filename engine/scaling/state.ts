// The state that one scaling decision passes to the next. Immutable; each stage's module owns its part.

import type { ScalingConfig } from "./config.ts";
import { type CooldownState, createCooldown } from "./cooldown.ts";
import type { ReplicaSample } from "./decision.ts";
import type { HealthState } from "./health.ts";
import { INITIAL_PROTECTION, type ProtectionState } from "./protection/state.ts";
import type { DebounceState } from "./scale-up-debounce.ts";
import { createStabilization, type StabilizationState } from "./stabilization.ts";
import { createEstimates, type Estimates, type LearnedRates } from "./wait-target/estimates.ts";

/** An increase that waits for a second sample. */
export interface SurgeState {
  /** The time of the first sample that showed it. */
  since: number;
  /** The replica count at that time. */
  from: number;
  /** The replica count that the sample requested. */
  requested: number;
}

export interface ScalerState {
  /** The time of the last decision, which `isActive` and `allTriggersKnown` describe. */
  at: number;
  isActive?: boolean;
  allTriggersKnown: boolean;
  health: HealthState;
  cooldown: CooldownState;
  stabilization: StabilizationState;
  debounce?: DebounceState;
  surge?: SurgeState;
  /** The latest confirmed surge. */
  lastSurge?: SurgeState;
  protection: ProtectionState;
  estimates: Estimates;
  /** The highest replica count that a stalled sample may request. Unset while consumers make progress. */
  stallLimit?: number;
  /** Our writes, as replica differences, for the policies of `behavior`. */
  changes: ReplicaSample[];
  lastSyncAt: number;
  activatedAt?: number;
}

export interface PersistedState {
  wasActive?: boolean;
  lastActiveAt?: number;
  failures?: (number | undefined)[];
  /** The scale-up step for stalled consumers was already taken. */
  isStalled?: boolean;
  learned?: LearnedRates;
}

/**
 * Excludes the time without a leader from a stored cooldown. Without `releasedAt`, the previous leader may have read
 * activity that it could not store, so the cooldown restarts.
 */
export function resumeCooldown(stored: PersistedState, releasedAt: number | undefined, now: number): PersistedState {
  if (stored.lastActiveAt === undefined) return stored;
  const gapMs = Math.max(0, now - (releasedAt ?? Number.NEGATIVE_INFINITY));
  return { ...stored, lastActiveAt: Math.min(now, stored.lastActiveAt + gapMs) };
}

/** For a new object or a new leader. Every timer that is not stored starts from `now`. */
export function createInitialState(
  config: ScalingConfig,
  replicas: number,
  now: number,
  stored: PersistedState = {},
): ScalerState {
  return {
    at: now,
    isActive: undefined,
    allTriggersKnown: false,
    health: (stored.failures ?? []).map((failures) => (failures ? { failures, countedAt: now } : undefined)),
    cooldown: createCooldown(config, stored.wasActive ? now : stored.lastActiveAt, now),
    stabilization: createStabilization(replicas, now),
    stallLimit: stored.isStalled ? replicas : undefined,
    protection: INITIAL_PROTECTION,
    debounce: undefined,
    surge: undefined,
    lastSurge: undefined,
    estimates: createEstimates(config, replicas, stored.learned),
    changes: [],
    lastSyncAt: 0,
  };
}

const MAX_POLICY_PERIOD_MS = 1_800_000;

/** Call after a successful write. As under an HPA, the policies exclude pausing, activation and deactivation. */
export function recordWrite(
  config: ScalingConfig,
  state: ScalerState,
  from: number,
  to: number,
  now: number,
): ScalerState {
  if (config.pause.all) return state;
  if (from < config.minActiveReplicas) return { ...state, activatedAt: now };
  if (to < config.minActiveReplicas) return state;
  const recent = state.changes.filter(({ at }) => now - at < MAX_POLICY_PERIOD_MS);
  return { ...state, changes: [...recent, { at: now, replicas: to - from }] };
}
