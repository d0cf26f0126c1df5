// Computes a sample from partition offsets.
import { formatCount } from "../../../util/messages.ts";
import type { BacklogFlow, MetricDetail, MetricSample } from "../../definition.ts";
import type { KafkaValues } from "./parameters.ts";

export interface PartitionOffsets {
  topic: string;
  partition: number;
  /** Absent where the group has never committed. */
  committed: number | undefined;
  /** The oldest message still retained. Read only where the lag depends on it. */
  start: number;
  end: number;
}

export type LagOptions = Pick<
  KafkaValues,
  | "lagThreshold"
  | "activationLagThreshold"
  | "offsetResetPolicy"
  | "scaleToZeroOnInvalidOffset"
  | "allowIdleConsumers"
  | "limitToPartitionsWithLag"
  | "ensureEvenDistributionOfPartitions"
  | "excludePersistentLag"
>;

/** For each partition with lag: its commit, and since when it has had lag at that commit. */
export type CommitHistory = ReadonlyMap<string, { committed: number | undefined; since: number }>;

type PartitionLag = { name: string; lag: number; committed: number | undefined; isStuck: boolean };

const MAX_PARTITIONS_SHOWN = 12;
/** Two polls are never exactly an interval apart. */
const POLL_INTERVAL_SLACK = 0.9;
/** The default auto.commit.interval.ms of consumers. */
const COMMIT_INTERVAL_MS = 5000;

export function formatPartitionName({ topic, partition }: Pick<PartitionOffsets, "topic" | "partition">): string {
  return `${topic}/${partition}`;
}

export function getLag({ committed, start, end }: PartitionOffsets, options: LagOptions): number {
  if (committed === undefined && options.scaleToZeroOnInvalidOffset) return 0;
  // One consumer must run, or no offset would ever be committed.
  if (committed === undefined && options.offsetResetPolicy === "latest") return 1;
  return Math.max(0, end - Math.max(committed ?? 0, start));
}

function sumLag(partitions: PartitionLag[]): number {
  return partitions.reduce((sum, { lag }) => sum + lag, 0);
}

function computeEvenReplicas(minReplicas: number, partitions: number): number {
  for (let replicas = minReplicas; replicas < partitions; replicas++) if (partitions % replicas === 0) return replicas;
  return partitions;
}

function buildDetails(partitions: PartitionLag[]): MetricDetail[] {
  const lagging = partitions.filter(({ lag }) => lag > 0).sort((a, b) => +b.isStuck - +a.isStuck || b.lag - a.lag);
  const rest = lagging.slice(MAX_PARTITIONS_SHOWN);
  const formatPartitionNote = ({ isStuck, committed }: PartitionLag): string =>
    isStuck ? " (stuck, left out)" : committed === undefined ? " (no commit)" : "";
  return [
    { label: "partitions", value: partitions.length },
    { label: "total lag", value: sumLag(partitions) },
    ...lagging
      .slice(0, MAX_PARTITIONS_SHOWN)
      .map((item) => ({ label: `lag of ${item.name}${formatPartitionNote(item)}`, value: item.lag })),
    ...(rest.length > 0
      ? [{ label: `lag of ${formatCount(rest.length, "more partition")}`, value: sumLag(rest) }]
      : []),
  ];
}

function computeValueAndCap(
  progressing: PartitionLag[],
  partitions: number,
  options: LagOptions,
): Pick<MetricSample, "value" | "replicaCap"> {
  const lag = sumLag(progressing);
  let value = lag;
  const reason = `one consumer per partition, with ${formatCount(partitions, "partition")}`;
  let replicaCap = { replicas: partitions, reason };
  if (options.ensureEvenDistributionOfPartitions && lag > 0) {
    const replicas = computeEvenReplicas(Math.ceil(lag / options.lagThreshold), partitions);
    value = replicas * options.lagThreshold;
    replicaCap = { replicas, reason: `${formatCount(partitions, "partition")} are shared evenly` };
  } else if (options.allowIdleConsumers) return { value };
  if (options.limitToPartitionsWithLag && progressing.length < replicaCap.replicas) {
    replicaCap = {
      replicas: progressing.length,
      reason: `lag is on ${formatCount(progressing.length, "partition")} only`,
    };
  }
  return { value, replicaCap };
}

/** Offsets do not show which messages a consumer has received, so `waiting` includes those in flight. */
function buildFlow(offsets: PartitionOffsets[], totalLag: number, waiting: number): BacklogFlow {
  const arrivedTotal = offsets.reduce((sum, { end }) => sum + end, 0);
  const completedTotal = Math.max(0, arrivedTotal - totalLag);
  return { waiting, arrivedTotal, completedTotal, refreshIntervalMs: COMMIT_INTERVAL_MS };
}

export function measureLag(
  offsets: PartitionOffsets[],
  options: LagOptions,
  previous: CommitHistory,
  { now, pollingIntervalMs }: { now: number; pollingIntervalMs: number },
): { sample: MetricSample; progress: CommitHistory } {
  const progress = new Map<string, { committed: number | undefined; since: number }>();
  const partitions = offsets.map((item): PartitionLag => {
    const { committed } = item;
    const partition = { name: formatPartitionName(item), lag: getLag(item, options), committed, isStuck: false };
    if (!options.excludePersistentLag || partition.lag === 0 || committed === undefined) return partition;
    const last = previous.get(partition.name);
    const since = last && last.committed === committed ? last.since : now;
    progress.set(partition.name, { committed, since });
    return { ...partition, isStuck: now > since && now - since >= pollingIntervalMs * POLL_INTERVAL_SLACK };
  });

  const progressing = partitions.filter(({ lag, isStuck }) => lag > 0 && !isStuck);
  const lag = sumLag(partitions);
  const sample: MetricSample = {
    ...computeValueAndCap(progressing, partitions.length, options),
    flow: buildFlow(offsets, lag, sumLag(progressing)),
    details: buildDetails(partitions),
    includesInFlight: true,
  };
  if (sample.value !== lag) {
    const active = lag > options.activationLagThreshold;
    const reason = `the total lag of ${lag} is ${active ? "" : "not "}above ${options.activationLagThreshold}`;
    sample.activity = { active, reason };
  }
  return { sample, progress };
}

/** With no topic named and no commit to name one, the group is treated as one partition with no commit. */
export function getNewGroupSample(group: string, options: LagOptions): MetricSample {
  const value = options.scaleToZeroOnInvalidOffset ? 0 : 1;
  const warning = `group ${group} has no commits, so its topics are unknown and its lag counts as ${value}`;
  return { value, details: [], includesInFlight: true, ...(value > 0 ? { incomplete: warning } : { warning }) };
}
