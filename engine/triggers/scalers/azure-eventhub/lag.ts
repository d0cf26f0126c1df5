// Computes the unprocessed events from the partitions' properties and checkpoints.
import { sumValues } from "../../clients/paging.ts";
import type { MetricSample } from "../../definition.ts";

export interface PartitionState {
  beginSequenceNumber: number;
  /** -1 if the partition never had an event. */
  lastSequenceNumber: number;
  isEmpty: boolean;
  checkpoint: number | undefined;
}

function countRetainedEvents({ beginSequenceNumber, lastSequenceNumber, isEmpty }: PartitionState): number {
  // Equal numbers mean either one event, or that every event has expired.
  if (isEmpty && beginSequenceNumber >= lastSequenceNumber) return 0;
  return Math.max(lastSequenceNumber - Math.max(beginSequenceNumber, 0) + 1, 0);
}

/** A checkpoint slightly ahead is newer than the partition's properties. One far ahead belongs to a deleted hub. */
function hasValidCheckpoint({ checkpoint, lastSequenceNumber }: PartitionState, staleThreshold: number): boolean {
  return checkpoint !== undefined && checkpoint - lastSequenceNumber < Math.max(staleThreshold, 1);
}

function computeLag(partition: PartitionState, staleThreshold: number): number {
  const retainedCount = countRetainedEvents(partition);
  if (!hasValidCheckpoint(partition, staleThreshold)) return retainedCount;
  return Math.min(Math.max(partition.lastSequenceNumber - (partition.checkpoint ?? 0), 0), retainedCount);
}

export function buildSample(partitions: PartitionState[], staleThreshold: number): MetricSample {
  const lag = sumValues(partitions.map((partition) => computeLag(partition, staleThreshold)));
  const arrivedTotal = sumValues(partitions.map(({ lastSequenceNumber }) => lastSequenceNumber + 1));
  const checkpointCount = partitions.filter((partition) => hasValidCheckpoint(partition, staleThreshold)).length;
  const warning = "no checkpoint was found, so every retained event counts: check checkpointStrategy and blobContainer";
  return {
    value: lag,
    flow: { waiting: lag, arrivedTotal, completedTotal: arrivedTotal - lag },
    includesInFlight: true,
    replicaCap: { replicas: partitions.length, reason: "one consumer per partition" },
    details: [
      { label: "partitions", value: partitions.length },
      { label: "partitions with a checkpoint", value: checkpointCount },
    ],
    ...(lag > 0 && checkpointCount === 0 && { warning }),
  };
}
