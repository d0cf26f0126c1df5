// Bounds the scale-up that a substitute value causes while consumers deliver nothing.
import type { ReplicaProposal, ScalingInput } from "./decision.ts";

const STALL_SCALE_UP_FACTOR = 2;

/** The limit is fixed when a stall starts. A failed read does not end the stall. */
export function updateStallLimit(
  limit: number | undefined,
  input: Omit<ScalingInput, "readyReplicas">,
  min: number,
): number | undefined {
  const { pollResults, replicas } = input;
  if (pollResults.some((result) => result?.ok && result.stalled))
    return limit ?? STALL_SCALE_UP_FACTOR * Math.max(replicas, min);
  return pollResults.length > 0 && pollResults.every((result) => result?.ok) ? undefined : limit;
}

/** `reason` is unset if there is no stall. */
export function applyStallLimit(
  proposal: ReplicaProposal,
  reason: string | undefined,
  current: number,
  limit = 0,
): ReplicaProposal {
  const replicas = Math.max(current, Math.min(proposal.replicas, limit));
  if (!reason || (replicas === proposal.replicas && replicas > current)) return proposal;
  return { ...proposal, replicas, calculation: { kind: "stalled", calculatedReplicas: proposal.replicas, reason } };
}
