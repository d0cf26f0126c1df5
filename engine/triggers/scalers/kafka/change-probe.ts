// A group without lag gets lag when an end offset moves, so one ListOffsets request to each broker checks all groups.
import { type ChangeProbe, ROUND_INTERVAL_MS } from "../../clients/change-detector.ts";
import type { KafkaCluster, Partition } from "./cluster.ts";

export type PartitionEnd = Partition & { end: number };

const PARTITIONS_PER_ROUND = 5000;

export function createEndOffsetProbe(cluster: KafkaCluster): ChangeProbe<PartitionEnd[]> {
  return {
    batchSize: PARTITIONS_PER_ROUND,
    getLimits: () => ({ budget: PARTITIONS_PER_ROUND, intervalMs: ROUND_INTERVAL_MS }),
    getCost: (partitions) => partitions.length,
    async findChanged(targets) {
      const { offsets } = await cluster.listOffsets(targets.flat(), "end");
      return targets.map((partitions) => partitions.some(({ name, end }) => offsets.get(name) !== end));
    },
  };
}
