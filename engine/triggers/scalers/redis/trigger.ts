import { needsCounters } from "../../clients/flow.ts";
import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { nonNegativeInteger } from "../../parameters/types.ts";
import { readLag, readLength, readPending, readStreamLength } from "./commands.ts";
import { checkConnection, connectionParameters, type Topology } from "./parameters.ts";
import { getAbandonedAfterMs, readPendingByConsumer } from "./pending-entries.ts";

const POLL_LIMITS = { defaultPollIntervalMs: 1000, readsPerSecond: 200 };
const TOPOLOGY_DESCRIPTIONS = {
  single: "on a Redis server",
  cluster: "in a Redis Cluster",
  sentinel: "on a master that sentinels monitor",
};
const EXAMPLE_SERVERS: Record<Topology, Record<string, string>> = {
  single: { address: "redis.shop.svc:6379" },
  cluster: { addresses: "redis-0.redis.shop.svc:6379,redis-1.redis.shop.svc:6379" },
  sentinel: { addresses: "sentinel.shop.svc:26379", sentinelMaster: "mymaster" },
};

function defineListTrigger(type: string, topology: Topology): TriggerDefinition {
  return defineTrigger({
    type,
    doc: `Scales on the length of a list, set, sorted set or hash ${TOPOLOGY_DESCRIPTIONS[topology]}. A missing key is empty.`,
    scalerName: "redisScaler",
    example: { metadata: { ...EXAMPLE_SERVERS[topology], listName: "jobs" } },
    parameters: {
      listName: param.string("The key.", { required: true }),
      ...defineTargetParameters("listLength", "activationListLength", { type: nonNegativeInteger, default: "5" }),
      ...connectionParameters,
    },

    validate: (values, validation) => checkConnection(topology, values, validation),

    getMetricSpec: ({ listName }) => ({
      name: `redis-${listName}`,
      description: `list ${listName}`,
      unit: "items",
      isBacklog: true,
      ...POLL_LIMITS,
    }),

    async createScaler(values, context) {
      const { RedisScaler } = await import("./scaler.ts");
      return new RedisScaler(topology, values, context, {
        measure: (send) => readLength(send, values.listName),
        inFlight: { unavailable: "a list does not record who holds an item: use a stream with a consumer group" },
      });
    },
  });
}

function defineStreamTrigger(type: string, topology: Topology): TriggerDefinition {
  return defineTrigger({
    type,
    doc: `Scales on a stream ${TOPOLOGY_DESCRIPTIONS[topology]}: its length, or a consumer group's lag or pending entries.`,
    scalerName: "redisStreamsScaler",
    example: { metadata: { ...EXAMPLE_SERVERS[topology], stream: "jobs", consumerGroup: "workers", lagCount: "10" } },
    parameters: {
      stream: param.string("The stream's key.", { required: true }),
      consumerGroup: param.string("The consumer group. Without one, the stream's length is read."),
      lagCount: param.nonNegativeInteger("Above 0: the target undelivered entries per replica.", { default: "0" }),
      pendingEntriesCount: param.nonNegativeInteger("With a group and no `lagCount`: pending entries per replica.", {
        default: "5",
      }),
      streamLength: param.nonNegativeInteger("With no group: the target entries per replica.", { default: "5" }),
      activationLagCount: param.integer("Active above this many entries, in every mode.", { default: "0" }),
      ...connectionParameters,
    },

    validate(values, validation) {
      checkConnection(topology, values, validation);
      const { consumerGroup, lagCount } = values;
      const { isSet, report, markUnused, owner } = validation;
      const used = consumerGroup ? (lagCount ? "lagCount" : "pendingEntriesCount") : "streamLength";
      if (values[used] === 0 && !owner.hasFormula) report("error", used, `${used} must be above 0`);
      for (const name of ["lagCount", "pendingEntriesCount", "streamLength"] as const) {
        if (name === used) continue;
        const reason = `${consumerGroup ? "with" : "without"} consumerGroup, ${used} is the target`;
        // With a group, lagCount selects the mode, so an invalid one stays an error.
        if (name !== "lagCount" || !consumerGroup) markUnused([name], reason);
        if (isSet(name) && values[name]) report("warning", name, `${name} is ignored: ${reason}`);
      }
      if (used === "pendingEntriesCount" && owner.scalesToZero)
        report(
          "warning",
          used,
          "pending entries require a running consumer, so this never scales from zero: set lagCount",
        );
    },

    getMetricSpec({ stream, consumerGroup, lagCount, pendingEntriesCount, streamLength, activationLagCount }) {
      const base = { name: `redis-streams-${stream}`, activation: activationLagCount, ...POLL_LIMITS };
      if (!consumerGroup)
        return { ...base, target: streamLength, description: `stream ${stream}`, unit: "entries", isBacklog: true };
      const description = `group ${consumerGroup} of stream ${stream}`;
      if (lagCount) return { ...base, target: lagCount, description, unit: "undelivered entries", isBacklog: true };
      // Each new consumer takes entries, so this number feeds back on the replicas.
      return { ...base, target: pendingEntriesCount, description, unit: "pending entries", isBacklog: false };
    },

    async createScaler(values, context) {
      const { RedisScaler } = await import("./scaler.ts");
      const { stream, consumerGroup, lagCount } = values;
      return new RedisScaler(topology, values, context, {
        measure: (send) =>
          consumerGroup
            ? (lagCount ? readLag : readPending)(send, stream, consumerGroup)
            : readStreamLength(send, stream, needsCounters(context)),
        inFlight: consumerGroup
          ? (send, annotations) => readPendingByConsumer(send, stream, consumerGroup, getAbandonedAfterMs(annotations))
          : { unavailable: "only a consumer group records who holds an entry: set consumerGroup" },
      });
    },
  });
}

export const redis: TriggerDefinition = defineListTrigger("redis", "single");
export const redisCluster: TriggerDefinition = defineListTrigger("redis-cluster", "cluster");
export const redisSentinel: TriggerDefinition = defineListTrigger("redis-sentinel", "sentinel");
export const redisStreams: TriggerDefinition = defineStreamTrigger("redis-streams", "single");
export const redisClusterStreams: TriggerDefinition = defineStreamTrigger("redis-cluster-streams", "cluster");
export const redisSentinelStreams: TriggerDefinition = defineStreamTrigger("redis-sentinel-streams", "sentinel");
