// Backoff when another writer keeps overwriting spec.replicas, since each reversal restarts pods. Pure.
import type { ObjectProblem } from "../../explain/response.ts";
import { computeBackoff } from "../../util/timing.ts";

export interface ReplicaConflict {
  /** Consecutive overwrites, each within CONFLICT_WINDOW_MS of the previous one. */
  overwrites: number;
  at: number;
  manager: string | undefined;
}

const CONFLICT_WINDOW_MS = 360_000;
/** Number of external writes to spec.replicas allowed before backoff starts. */
const MAX_TOLERATED_OVERWRITES = 2;
const BACKOFF = { baseMs: 15_000, maxMs: 300_000 };

export function recordOverwrite(
  conflict: ReplicaConflict | undefined,
  manager: string | undefined,
  now: number,
): ReplicaConflict {
  const earlier = conflict && now - conflict.at < CONFLICT_WINDOW_MS ? conflict.overwrites : 0;
  return { overwrites: earlier + 1, at: now, manager };
}

export function isPersistentConflict(conflict: ReplicaConflict | undefined, now: number): boolean {
  return (
    conflict !== undefined && conflict.overwrites > MAX_TOLERATED_OVERWRITES && now - conflict.at < CONFLICT_WINDOW_MS
  );
}

/** No count is written before this time. */
export function getBackoffEnd(conflict: ReplicaConflict | undefined): number {
  if (!conflict || conflict.overwrites <= MAX_TOLERATED_OVERWRITES) return 0;
  return conflict.at + computeBackoff(conflict.overwrites - MAX_TOLERATED_OVERWRITES, BACKOFF);
}

export function getConflictProblems(conflict: ReplicaConflict | undefined, now: number): ObjectProblem[] {
  if (!conflict || now - conflict.at >= CONFLICT_WINDOW_MS) return [];
  const actor = conflict.manager ? `field manager ${conflict.manager}` : "something else";
  return [
    {
      kind: "replicaConflict",
      cause: `${actor} ${conflict.overwrites > 1 ? "keeps overwriting" : "overwrote"} spec.replicas`,
      remedy: "remove replicas from the workload's manifest, or have that tool ignore the field",
      isBlocking: now < getBackoffEnd(conflict),
    },
  ];
}
