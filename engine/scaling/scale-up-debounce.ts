// Polling every second sees peaks that an HPA would miss, and each would be held for the whole scale-down window.
// So with running replicas, a backlog scales up only if it stays above its target and is not projected to drain.

const SPIKE_MS = 1000;
/** For a backlog that requests less than twice the current replicas, which is more often noise. */
const NOISE_MS = 4000;
const SECOND_READ_MS = 250;
/** A backlog that drains within this time would be gone before new replicas had started. */
export const DRAIN_HORIZON_MS = 15_000;
/** After this time a backlog scales up even if it is projected to drain. */
const MAX_DEBOUNCE_MS = 15_000;

export interface DebounceState {
  since: number;
  /** The time of the latest sample. */
  at: number;
  /** That sample's value divided by its target. */
  rawReplicas: number;
  isSustained: boolean;
  draining: boolean;
}

function getDebounceMs(rawReplicas: number, current: number): number {
  return rawReplicas >= 2 * current ? SPIKE_MS : NOISE_MS;
}

export function updateDebounce(
  state: DebounceState | undefined,
  rawReplicas: number,
  at: number,
  current: number,
): DebounceState {
  if (!state) return { since: at, at, rawReplicas, isSustained: false, draining: false };
  if (at <= state.at) return state;
  const { since } = state;
  const projected = rawReplicas + ((rawReplicas - state.rawReplicas) / (at - state.at)) * DRAIN_HORIZON_MS;
  // Uses the previous sample's time, so that the slope between the two samples is measured after any spike.
  const isSustained = state.at - since >= getDebounceMs(rawReplicas, current) * 0.95;
  return { since, at, rawReplicas, isSustained, draining: projected <= current && at - since < MAX_DEBOUNCE_MS };
}

/** When to poll next, or undefined once the scale-up is confirmed. */
export function getDebounceEnd(state: DebounceState, current: number): number | undefined {
  if (state.isSustained && !state.draining) return undefined;
  const nextReadAt = state.at + (state.isSustained ? SPIKE_MS : SECOND_READ_MS);
  return Math.max(state.since + getDebounceMs(state.rawReplicas, current), nextReadAt);
}
