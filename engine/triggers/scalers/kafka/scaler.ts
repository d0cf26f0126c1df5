import { formatAddress } from "../../../net/address.ts";
import { buildTlsOptions, pickTlsValues } from "../../../net/tls.ts";
import { ClientCache } from "../../../util/client-cache.ts";
import { TriggerError } from "../../../util/errors.ts";
import { runWithTimeout } from "../../../util/timing.ts";
import { ChangeSubscription } from "../../clients/change-detector.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import type { InFlightWork } from "../../in-flight.ts";
import { createEndOffsetProbe, type PartitionEnd } from "./change-probe.ts";
import { KafkaCluster, type Partition } from "./cluster.ts";
import {
  type CommitHistory,
  formatPartitionName,
  getLag,
  getNewGroupSample,
  measureLag,
  type PartitionOffsets,
} from "./lag.ts";
import type { KafkaValues } from "./parameters.ts";
import { buildSaslOptions, getSaslSettings } from "./sasl.ts";
import { type EndOffsetHistory, findUnknownLag } from "./uncommitted.ts";

const clusters = new ClientCache<KafkaCluster>();

/** A read is several requests, each with the default timeout, and the first must also connect and authenticate. */
const TIMEOUTS_PER_READ = 3;
/** Partition lags this recent are reused by a look-up of work in flight, which only orders pods. */
const MAX_LAG_AGE_MS = 2000;

class LagReader {
  /** The end offsets of the latest read, if it found no lag. */
  idleEnds: PartitionEnd[] | undefined;
  #lags = { byPartition: new Map<string, number>(), at: Number.NEGATIVE_INFINITY };
  #progress: CommitHistory = new Map();
  #endOffsets: EndOffsetHistory = new Map();
  #topics: string[];

  constructor(
    private readonly cluster: KafkaCluster,
    private readonly values: KafkaValues,
    private readonly pollingIntervalMs: number,
  ) {
    this.#topics = [...new Set(values.topic)];
  }

  async read(mayRetry = true): Promise<MetricSample> {
    try {
      return await this.#measure();
    } catch (error) {
      this.cluster.invalidate(this.values.consumerGroup, this.#topics);
      // Fresh metadata or a new connection may succeed immediately. A timeout or a rate limit would only repeat.
      const isTransient =
        error instanceof TriggerError && error.retryable && !["timeout", "rate-limited"].includes(error.code);
      if (mayRetry && isTransient) return this.read(false);
      throw error;
    }
  }

  /** By `formatPartitionName`. */
  async getPartitionLags(): Promise<ReadonlyMap<string, number>> {
    if (Date.now() - this.#lags.at > MAX_LAG_AGE_MS) await this.read();
    return this.#lags.byPartition;
  }

  async #measure(): Promise<MetricSample> {
    const { cluster, values, pollingIntervalMs } = this;
    const group = values.consumerGroup;
    this.idleEnds = undefined;
    const groupCommits = values.topic ? undefined : await cluster.getCommits(group);
    this.#topics = groupCommits?.topics ?? this.#topics;
    if (this.#topics.length === 0) return getNewGroupSample(group, values);

    const { partitions, incomplete } = await this.#getPartitions();
    // Commits come first: read after the ends, they could be ahead of them and hide lag.
    const { commits } = groupCommits ?? (await cluster.getCommits(group, partitions));
    const ends = await cluster.getLogOffsets(partitions, "end");
    const behind = partitions.filter(({ name }) => (ends.get(name) ?? 0) > (commits.get(name) ?? 0));
    const starts = await cluster.getLogOffsets(behind, "start");

    const offsets = partitions.map(({ topic, partition, name }): PartitionOffsets => {
      return { topic, partition, committed: commits.get(name), start: starts.get(name) ?? 0, end: ends.get(name) ?? 0 };
    });
    const now = Date.now();
    const { sample, progress } = measureLag(offsets, values, this.#progress, { now, pollingIntervalMs });
    const unknownLag = findUnknownLag(offsets, values, this.#endOffsets, now);
    this.#endOffsets = unknownLag.history;
    this.#progress = progress;
    const byPartition = new Map(offsets.map((item) => [formatPartitionName(item), getLag(item, values)]));
    this.#lags = { byPartition, at: now };
    if (byPartition.values().every((lag) => lag === 0)) {
      this.idleEnds = partitions.map((partition) => ({ ...partition, end: ends.get(partition.name) ?? 0 }));
    }
    return { ...sample, incomplete: incomplete ?? unknownLag.incomplete };
  }

  async #getPartitions(): Promise<{ partitions: Partition[]; incomplete?: string }> {
    const topics = this.#topics;
    const found = await Promise.all(topics.map((topic) => this.cluster.getPartitions(topic)));
    const absent = topics.filter((_, index) => found[index]?.length === 0);
    const incomplete = absent.length > 0 ? `Kafka has no topic ${absent.join(", ")}` : undefined;
    if (incomplete && absent.length === topics.length)
      throw new TriggerError("not-found", incomplete, { remediation: "check topic, or create it" });

    const ranges = this.values.topic && this.values.partitionLimitation;
    const isCounted = ({ partition }: Partition): boolean =>
      ranges?.some(([first, last]) => partition >= first && partition <= last) ?? true;
    const partitions = found.flat().filter(isCounted);
    if (partitions.length > 0) return { partitions, incomplete };
    throw new TriggerError("invalid-config", `partitionLimitation matches no partition of ${topics.join(", ")}`, {
      remediation: "partitions are numbered from 0",
    });
  }
}

function createEmptyWork(): InFlightWork {
  return { count: 0, consumers: [], isAdvisory: true };
}

async function readMemberLags(cluster: KafkaCluster, reader: LagReader, group: string): Promise<InFlightWork> {
  const [members, lags] = await Promise.all([cluster.getMembers(group), reader.getPartitionLags()]);
  const consumers = members.map(({ id, address, clientId, partitions }) => {
    const count = partitions.reduce((sum, partition) => sum + (lags.get(partition) ?? 0), 0);
    return { id, address, name: clientId, count };
  });
  return { count: consumers.reduce((sum, { count }) => sum + count, 0), consumers, isAdvisory: true };
}

export function createKafkaScaler(values: KafkaValues, context: ScalerContext): Scaler {
  const { bootstrapServers } = values;
  const { timeoutMs, allowLinkLocal } = context;
  const servers = bootstrapServers.map(formatAddress).sort();
  const tls = values.tls === "enable" ? pickTlsValues(values) : undefined;
  const settings = [servers, tls, getSaslSettings(values, context), timeoutMs, allowLinkLocal];
  const cluster = clusters.acquire(settings, () => {
    const security = { tls: tls && buildTlsOptions(tls), ...buildSaslOptions(values, context) };
    return new KafkaCluster(bootstrapServers, { ...security, timeoutMs, allowLinkLocal });
  });
  const reader = new LagReader(cluster.value, values, context.pollingIntervalMs);
  const changes = new ChangeSubscription(["kafka", settings], context, () => createEndOffsetProbe(cluster.value));
  return {
    endpoint: `Kafka at ${servers.join(",")}`,
    timeoutMs: timeoutMs * TIMEOUTS_PER_READ,
    read: () => reader.read(),
    // An error would hold the replica count, which an advisory source must not do.
    readInFlight: () =>
      runWithTimeout(
        timeoutMs,
        () => readMemberLags(cluster.value, reader, values.consumerGroup),
        createEmptyWork,
      ).catch(createEmptyWork),
    watchForChange: (onChange) => reader.idleEnds && changes.watch(reader.idleEnds, onChange),
    close() {
      changes.close();
      cluster.release();
    },
  };
}
