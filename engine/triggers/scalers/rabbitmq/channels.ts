// Attributes the unacknowledged messages of queues to channels. RabbitMQ counts them by queue and by channel, never by both.
import { z } from "zod";
import type { Consumer, InFlightWork } from "../../in-flight.ts";

// RabbitMQ encodes an empty object as [], and omits the counts of a channel that has no statistics yet.
const peerSchema = z
  .object({ name: z.string().optional(), peer_host: z.string().optional() })
  .optional()
  .catch(undefined);
export const channelSchema = z.object({
  name: z.string(),
  connection_details: peerSchema,
  consumer_count: z.number().optional(),
  messages_unacknowledged: z.number().optional(),
  message_stats: z.object({ ack: z.number().optional(), get: z.number().optional() }).optional().catch(undefined),
});
export const subscriptionSchema = z.object({
  queue: z.object({ name: z.string() }),
  channel_details: peerSchema,
  active: z.boolean().optional(),
  ack_required: z.boolean().optional(),
});

type Channel = z.infer<typeof channelSchema>;
/** What RabbitMQ calls a consumer: one basic.consume on one channel. */
type Subscription = z.infer<typeof subscriptionSchema>;

/** The channels and subscriptions of a vhost that the user may see. They are up to 10 s old. */
export interface ChannelIndex {
  channelsByName: ReadonlyMap<string, Channel>;
  subscriptionsByQueue: ReadonlyMap<string, Subscription[]>;
  /** Channels that use basic.get, or that still hold messages after basic.cancel. Their queue is unknown. */
  unsubscribedChannels: Channel[];
}

export interface QueueTotals {
  queueNames: string[];
  unacknowledged: number;
  ready: number;
  /** False if the counts are periodic samples, as for a quorum queue. */
  isCurrent: boolean;
}

export function indexChannels(channels: Channel[], subscriptions: Subscription[]): ChannelIndex {
  const subscribedNames = new Set(subscriptions.map(({ channel_details }) => channel_details?.name));
  return {
    channelsByName: new Map(channels.map((channel) => [channel.name, channel])),
    subscriptionsByQueue: Map.groupBy(subscriptions, ({ queue }) => queue.name),
    unsubscribedChannels: channels.filter(
      (channel) =>
        !subscribedNames.has(channel.name) && (channel.messages_unacknowledged || channel.message_stats?.get),
    ),
  };
}

function toConsumer({ name, connection_details, messages_unacknowledged = 0, message_stats }: Channel): Consumer {
  const address = connection_details?.peer_host?.toLowerCase().replace(/^::ffff:(?=\d+\.)/, "");
  // With reverse_dns_lookups, peer_host is a DNS name, which may contain the pod's name.
  const peer = address && /^[\d.]+$|:/.test(address) ? { address } : { name: address };
  return { id: name, ...peer, count: messages_unacknowledged, progress: message_stats?.ack ?? 0 };
}

function sumCounts(consumers: Consumer[]): number {
  return consumers.reduce((sum, { count }) => sum + count, 0);
}

/** `consumers` is empty if no visible channel consumes from the queues. */
export function attributeMessages(totals: QueueTotals, index: ChannelIndex): InFlightWork & { consumers: Consumer[] } {
  const subscriptions = totals.queueNames.flatMap((name) => index.subscriptionsByQueue.get(name) ?? []);
  const consumers: Consumer[] = [];
  let idleCount = 0;
  for (const [name, own] of Map.groupBy(subscriptions, ({ channel_details }) => channel_details?.name)) {
    if (!name) continue;
    const channel = index.channelsByName.get(name) ?? { name, connection_details: own[0]?.channel_details };
    const consumer = toConsumer(channel);
    // A channel that also consumes from other queues keeps its whole count, since removing its pod interrupts those too.
    if (totals.isCurrent && channel.consumer_count === own.length) {
      consumer.count = Math.min(consumer.count, totals.unacknowledged);
    }
    if (consumer.count === 0 && own.some(({ active, ack_required }) => active !== false && ack_required)) idleCount++;
    consumers.push(consumer);
  }
  // A message that was ready in a sample has since been delivered, if a consumer was idle.
  const total = totals.unacknowledged + (totals.isCurrent ? 0 : Math.min(totals.ready, idleCount));
  const subscribedCount = sumCounts(consumers);
  if (total <= subscribedCount) return { count: subscribedCount, queueCount: total, consumers };

  const candidates = index.unsubscribedChannels.map(toConsumer);
  const candidateCount = sumCounts(candidates);
  // A candidate may hold another queue's messages, and must not hide a delivery to a consumer that appears idle.
  const count = idleCount > 0 ? total + candidateCount : Math.max(total, subscribedCount + candidateCount);
  return { count, queueCount: total, consumers: [...consumers, ...candidates] };
}
