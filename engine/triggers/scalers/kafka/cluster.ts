// The four requests that measure lag, in versions that every broker from Kafka 1.0 to 4 supports.
import { findCoordinatorV1, metadataV4, offsetFetchV3 } from "@platformatic/kafka/apis";
import { LRUCache } from "lru-cache";
import { MultiMap } from "../../../kube/multi-map.ts";
import { type Address, formatAddress } from "../../../net/address.ts";
import { TriggerError } from "../../../util/errors.ts";
import { type BrokerOptions, BrokerPool, type BrokerRequest } from "./brokers.ts";
import { expectSuccess, toProtocolError, UNKNOWN_TOPIC } from "./errors.ts";
import { formatPartitionName } from "./lag.ts";
import { type LogEdge, listOffsets, type OffsetResults } from "./list-offsets.ts";
import { type GroupMember, readMembers } from "./members.ts";
import { RequestBatcher } from "./request-batcher.ts";

export interface Partition {
  topic: string;
  partition: number;
  /** From `formatPartitionName`. */
  name: string;
  leader: Address | undefined;
}

/** Offsets by `formatPartitionName`. */
export type Offsets = Map<string, number>;

/** How long an added partition can be missed. A changed leader or coordinator is detected immediately. */
const METADATA_TTL_MS = 10_000;
const COORDINATOR_TTL_MS = 5 * 60_000;
const GROUP_KEY = 0;

type OffsetBatcher = RequestBatcher<Partition, OffsetResults>;

/** Kafka rejects a partition that a request names twice. */
function groupByTopic(partitions: Partition[]): MultiMap<string, number> {
  const topics = new MultiMap<string, number>();
  for (const { topic, partition } of partitions) topics.add(topic, partition);
  return topics;
}

function getOrLoad<T extends object>(cache: LRUCache<string, T>, key: string, load: () => T): T {
  const value = cache.get(key) ?? load();
  if (!cache.has(key)) cache.set(key, value);
  return value;
}

export class KafkaCluster {
  readonly #brokers: BrokerPool;
  readonly #topics = new LRUCache<string, Promise<Partition[]>>({ max: 4096, ttl: METADATA_TTL_MS });
  readonly #coordinators = new LRUCache<string, Promise<Address>>({ max: 4096, ttl: COORDINATOR_TTL_MS });
  readonly #offsetBatchers = new LRUCache<string, OffsetBatcher>({ max: 2048 });
  readonly #metadataBatcher = new RequestBatcher(async (names: string[]) => {
    const { brokers, topics } = await this.#requestAnyBroker((broker) =>
      metadataV4.api.async(broker, [...new Set(names)], false, false),
    );
    return {
      addresses: new Map(brokers.map(({ nodeId, host, port }) => [nodeId, { host, port }])),
      topics: new Map(topics.map((topic) => [topic.name, topic])),
    };
  });
  #lastBootstrap: Address | undefined;

  constructor(
    private readonly bootstrap: Address[],
    options: BrokerOptions,
  ) {
    this.#brokers = new BrokerPool(options);
  }

  /** Empty for a topic that does not exist. Never creates it. */
  getPartitions(topic: string): Promise<Partition[]> {
    return getOrLoad(this.#topics, topic, async () => {
      const { addresses, topics } = await this.#metadataBatcher.request([topic]);
      const found = topics.get(topic);
      if (!found || found.errorCode === UNKNOWN_TOPIC) return [];
      expectSuccess(found.errorCode, `topic ${topic}`);
      return found.partitions
        .map(({ partitionIndex: partition, leaderId }) => ({
          topic,
          partition,
          name: formatPartitionName({ topic, partition }),
          leader: addresses.get(leaderId),
        }))
        .sort((a, b) => a.partition - b.partition);
    });
  }

  /** The commits on `partitions`, or on all topics. A partition with no commit is omitted. */
  async getCommits(group: string, partitions?: Partition[]): Promise<{ topics: string[]; commits: Offsets }> {
    const topics =
      partitions && [...groupByTopic(partitions)].map(([name, indexes]) => ({ name, partitionIndexes: [...indexes] }));
    const response = await this.#brokers.request(await this.#getCoordinator(group), (broker) =>
      offsetFetchV3.api.async(broker, [{ groupId: group, topics: topics ?? null }], false),
    );
    expectSuccess(response.errorCode, `group ${group}`);
    const commits: Offsets = new Map();
    for (const { name: topic, partitions: results } of response.topics) {
      for (const { partitionIndex: partition, committedOffset, errorCode } of results) {
        expectSuccess(errorCode, `the commits of group ${group} on topic ${topic}`);
        if (committedOffset >= 0n) commits.set(formatPartitionName({ topic, partition }), Number(committedOffset));
      }
    }
    return { topics: response.topics.map(({ name }) => name), commits };
  }

  async getMembers(group: string): Promise<GroupMember[]> {
    const coordinator = await this.#getCoordinator(group);
    return readMembers(group, (request) => this.#brokers.request(coordinator, request));
  }

  /** Throws unless every partition has an offset. */
  async getLogOffsets(partitions: Partition[], edge: LogEdge): Promise<Offsets> {
    const { offsets, errors } = await this.listOffsets(partitions, edge);
    if (errors.length > 0) throw errors[0];
    return offsets;
  }

  /** Concurrent calls share one request to each leader. A partition that fails is omitted from `offsets`. */
  async listOffsets(partitions: Partition[], edge: LogEdge): Promise<{ offsets: Offsets; errors: unknown[] }> {
    const offsets: Offsets = new Map();
    const errors: unknown[] = [];
    const requestLeader = async (leaderPartitions: Partition[]): Promise<void> => {
      const { leader, name: firstName } = leaderPartitions[0] as Partition;
      if (!leader) throw new TriggerError("unavailable", `partition ${firstName} has no leader`);
      const results = await this.#getOffsetBatcher(leader, edge).request(leaderPartitions);
      for (const { name } of leaderPartitions) {
        const { errorCode = 0, offset = -1 } = results.get(name) ?? {};
        if (errorCode !== 0) errors.push(toProtocolError(errorCode, `partition ${name}`));
        else if (offset >= 0) offsets.set(name, offset);
        else errors.push(new TriggerError("unavailable", `Kafka returned no offset for partition ${name}`));
      }
    };
    const byLeader = Map.groupBy(partitions, ({ leader }) => leader && formatAddress(leader));
    await Promise.all([...byLeader.values()].map((group) => requestLeader(group).catch((error) => errors.push(error))));
    return { offsets, errors };
  }

  /** After a failure, so that the next read fetches the current leaders and coordinator. */
  invalidate(group: string, topics: Iterable<string>): void {
    this.#coordinators.delete(group);
    for (const topic of topics) this.#topics.delete(topic);
  }

  close(): void {
    this.#brokers.close();
  }

  #getOffsetBatcher(leader: Address, edge: LogEdge): OffsetBatcher {
    const sendBatch = (partitions: Partition[]): Promise<OffsetResults> =>
      this.#brokers.request(leader, (broker) => listOffsets.async(broker, groupByTopic(partitions), edge));
    return getOrLoad(this.#offsetBatchers, `${edge} ${formatAddress(leader)}`, () => new RequestBatcher(sendBatch));
  }

  #getCoordinator(group: string): Promise<Address> {
    return getOrLoad(this.#coordinators, group, async () => {
      const response = await this.#requestAnyBroker((broker) =>
        findCoordinatorV1.api.async(broker, GROUP_KEY, [group]),
      );
      const [found] = response.coordinators;
      if (!found) throw new TriggerError("invalid-response", `Kafka returned no coordinator for group ${group}`);
      expectSuccess(found.errorCode, `group ${group}`);
      return { host: found.host, port: found.port };
    });
  }

  /** Uses the bootstrap server that last responded, or else all concurrently, so that one that is down adds no delay. */
  async #requestAnyBroker<T>(send: BrokerRequest<T>): Promise<T> {
    const attempts = (this.#lastBootstrap ? [this.#lastBootstrap] : this.bootstrap).map(async (address) => ({
      address,
      response: await this.#brokers.request(address, send),
    }));
    try {
      const { address, response } = await Promise.any(attempts);
      this.#lastBootstrap ??= address;
      return response;
    } catch (error) {
      this.#lastBootstrap = undefined;
      throw (error as AggregateError).errors[0];
    }
  }
}
