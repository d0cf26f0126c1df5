// Detects partitions whose lag is unknown, because the group has no usable commit on them. Pure.
import { formatPartitionName, type LagOptions, type PartitionOffsets } from "./lag.ts";

/** By partition name: the end offset of a partition with no usable commit, and when that offset was first read. */
export type EndOffsetHistory = ReadonlyMap<string, { end: number; since: number }>;

type CommitOptions = Pick<LagOptions, "offsetResetPolicy" | "scaleToZeroOnInvalidOffset">;

/**
 * Kafka's default max.poll.interval.ms. A partition that gets no message for this long counts as idle: a consumer
 * that joined at its end may never commit.
 */
export const IDLE_TIMEOUT_MS: number = 5 * 60_000;

function hasUnknownLag({ committed, start, end }: PartitionOffsets, options: CommitOptions): boolean {
  // Commits are read first, so the log was truncated or `end` comes from a former leader.
  if (committed !== undefined) return committed > end;
  return end > start && options.offsetResetPolicy === "latest" && !options.scaleToZeroOnInvalidOffset;
}

/** Returns the value of `MetricSample.incomplete`, and the history to pass as `previous` on the next read. */
export function findUnknownLag(
  offsets: PartitionOffsets[],
  options: CommitOptions,
  previous: EndOffsetHistory,
  now: number,
): { incomplete: string | undefined; history: EndOffsetHistory } {
  const history = new Map<string, { end: number; since: number }>();
  for (const partition of offsets.filter((candidate) => hasUnknownLag(candidate, options))) {
    const name = formatPartitionName(partition);
    const last = previous.get(name);
    history.set(name, last?.end === partition.end ? last : { end: partition.end, since: now });
  }
  const [first, ...others] = [...history].filter(([, { since }]) => now - since < IDLE_TIMEOUT_MS);
  const suffix = others.length > 0 ? ` and ${others.length} more` : "";
  const incomplete =
    first && `the lag is unknown on partition ${first[0]}${suffix}: the group has no valid commit there`;
  return { incomplete, history };
}
