// The time from a scale-up until its pods are ready, which includes scheduling and pulling the image.

export interface StartupState {
  /** Undefined until a scale-up has completed. */
  durationMs?: number;
  /** The workload's replica count at the last decision. */
  replicas: number;
  /** The oldest scale-up whose pods are not all ready. */
  pending?: { at: number; replicas: number };
}

const SAMPLE_WEIGHT = 0.3;
/** Limits the effect of one scale-up that waited for a node or a quota. */
const MAX_SAMPLE_RATIO = 3;

function addSample(durationMs: number | undefined, sampleMs: number): number {
  if (!durationMs) return sampleMs;
  return durationMs + (Math.min(sampleMs, durationMs * MAX_SAMPLE_RATIO) - durationMs) * SAMPLE_WEIGHT;
}

export function updateStartup(
  state: StartupState,
  replicas: number,
  readyReplicas: number | undefined,
  now: number,
): StartupState {
  const { durationMs, pending } = state;
  if (readyReplicas === undefined || (pending && replicas < pending.replicas)) return { durationMs, replicas };
  if (pending && readyReplicas >= pending.replicas) {
    return { durationMs: addSample(durationMs, now - pending.at), replicas };
  }
  if (replicas === state.replicas) return state;
  const isStarting = replicas > state.replicas && readyReplicas < replicas;
  return { durationMs, replicas, pending: pending ?? (isStarting ? { at: now, replicas } : undefined) };
}
