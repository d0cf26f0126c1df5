// Reads a topic's statistics from Pulsar's admin API.
import { z } from "zod";
import { TriggerError } from "../../../util/errors.ts";
import type { ServiceReader } from "../../clients/http-service.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import { getPeerHost } from "../../clients/node-results.ts";
import { sumBy } from "../../clients/reducers.ts";
import type { Consumer } from "../../in-flight.ts";
import type { PulsarValues } from "./parameters.ts";

/** The subscription types for which the broker counts unacknowledged messages. */
const SHARED_TYPES = ["Shared", "Key_Shared"];

const consumerSchema = z.object({
  address: z.string().optional(),
  consumerName: z.string().optional(),
  unackedMessages: z.number().default(0),
  lastAckedTimestamp: z.number().optional(),
});
const subscriptionSchema = z.object({
  msgBacklog: z.number(),
  msgDelayed: z.number().default(0),
  unackedMessages: z.number().default(0),
  type: z.string().nullish(),
  consumers: z.array(consumerSchema).default([]),
});
const topicSchema = z.object({ subscriptions: z.record(z.string(), subscriptionSchema) });
const statsSchema = topicSchema
  .extend({
    metadata: z.object({ partitions: z.number() }).optional(),
    partitions: z.record(z.string(), topicSchema).optional(),
  })
  .describe("Pulsar topic statistics");

type Subscription = z.infer<typeof subscriptionSchema>;

interface SubscriptionStats {
  total: Subscription;
  /** The subscription on each partition. The total merges consumers by index, and loses their addresses. */
  partitions: Subscription[];
  incomplete?: string;
}

function getStatsPath({ topic, isPartitionedTopic }: PulsarValues): string[] {
  const segments = topic.replace("persistent://", "").split("/");
  const namespace = segments.length === 1 ? ["public", "default"] : [];
  return ["admin", "v2", "persistent", ...namespace, ...segments, isPartitionedTopic ? "partitioned-stats" : "stats"];
}

async function readSubscription(http: HttpSession, values: PulsarValues): Promise<SubscriptionStats> {
  const { subscription } = values;
  const response = await http.send({ path: getStatsPath(values), trustsRedirects: true });
  const stats = http.parseJson(response, statsSchema, {
    403: "use a role that may read the topic's statistics",
    404: "check topic, and that isPartitionedTopic is true only for a partitioned topic",
  });
  const selectSubscription = ({ subscriptions }: z.infer<typeof topicSchema>): Subscription[] =>
    Object.entries(subscriptions).flatMap(([name, item]) => (name === subscription ? [item] : []));
  const [total] = selectSubscription(stats);
  if (!total) {
    const remediation = "create the subscription: without one, Pulsar retains no backlog for it";
    throw new TriggerError("not-found", `the topic has no subscription ${subscription}`, { remediation });
  }
  if (!stats.partitions) return { total, partitions: [total] };
  const partitions = Object.values(stats.partitions);
  const expectedCount = stats.metadata?.partitions ?? 0;
  // The broker omits a partition whose owner did not respond, and still returns 200.
  const incomplete =
    partitions.length < expectedCount
      ? `Pulsar returned statistics for ${partitions.length} of ${expectedCount} partitions`
      : undefined;
  return { total, partitions: partitions.flatMap(selectSubscription), incomplete };
}

/** A client has one consumer for each partition, all with one name. */
function listConsumers(partitions: Subscription[]): Consumer[] {
  const groups = Map.groupBy(
    partitions.flatMap(({ consumers }) => consumers),
    ({ address, consumerName }) => `${getPeerHost(address)} ${consumerName}`,
  );
  return [...groups].map(([id, members]) => ({
    id,
    address: getPeerHost(members[0]?.address),
    name: members[0]?.consumerName,
    count: sumBy(members, ({ unackedMessages }) => unackedMessages),
    progress: members.map(({ lastAckedTimestamp }) => lastAckedTimestamp).join(),
  }));
}

export function createPulsarReader(values: PulsarValues): ServiceReader {
  return {
    async read(http) {
      const { total, partitions, incomplete } = await readSubscription(http, values);
      const { msgBacklog, msgDelayed, unackedMessages } = total;
      const inFlight = Math.min(unackedMessages, msgBacklog);
      return {
        value: msgBacklog,
        includesInFlight: true,
        // Pulsar's counters are in messages and its backlog is in batches, so they are not reported together.
        flow: { waiting: Math.max(0, msgBacklog - inFlight - msgDelayed), inFlight },
        incomplete,
        details: [
          { label: "backlog", value: msgBacklog },
          { label: "unacknowledged", value: unackedMessages },
          { label: "delayed", value: msgDelayed },
          { label: "consumers", value: listConsumers(partitions).length },
        ],
      };
    },

    async readInFlight(http) {
      const { partitions, incomplete } = await readSubscription(http, values);
      if (incomplete) throw new TriggerError("unavailable", incomplete);
      if (partitions.some(({ type, consumers }) => consumers.length > 0 && !SHARED_TYPES.includes(type ?? "")))
        return { unavailable: "Pulsar counts unacknowledged messages only for Shared and Key_Shared subscriptions" };
      const consumers = listConsumers(partitions);
      return { count: sumBy(consumers, ({ count }) => count), consumers };
    },
  };
}
