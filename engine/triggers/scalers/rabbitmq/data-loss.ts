// Decides when a low sample may be lost data instead of finished work. Each result is a value for MetricSample.incomplete.
import type { QueueDepth } from "./amqp-connection.ts";
import type { BrokerNode } from "./management-api.ts";

/** How long a suspected loss prevents scale-down, so that the broker can recover and clients can redeclare queues. */
export const LOSS_HOLD_MS = 300_000;
/** The minimum interval between holds for similar losses. Without it, routine queue deletion would prevent every scale-down. */
export const MIN_HOLD_INTERVAL_MS = 4 * LOSS_HOLD_MS;
/** Covers a stream's leader election and the new leader's first 5 s sample. */
export const FAILOVER_HOLD_MS = 15_000;

export interface MatchHistory {
  /** The last known amount of work in each queue of the previous read. */
  workByQueue: ReadonlyMap<string, number>;
  /** The most recent queues that stopped matching while they had work. */
  loss?: { queueNames: string[]; work: number; at: number };
}

/** `matches` has the work in each matched queue, or undefined where it is unknown. */
export function updateMatchHistory(
  history: MatchHistory | undefined,
  matches: ReadonlyMap<string, number | undefined>,
  now: number,
): MatchHistory {
  const previous = history?.workByQueue ?? new Map<string, number>();
  const workByQueue = new Map([...matches].map(([name, work]) => [name, work ?? previous.get(name) ?? 0]));
  const lostQueues = [...previous].filter(([name, work]) => work > 0 && !matches.has(name));
  const work = lostQueues.reduce((sum, [, queueWork]) => sum + queueWork, 0);
  // A loss whose queues have all returned is over, and does not delay the next hold.
  const lastLoss = history?.loss?.queueNames.some((name) => !matches.has(name)) ? history.loss : undefined;
  const minimumWork = lastLoss && now - lastLoss.at < MIN_HOLD_INTERVAL_MS ? 2 * lastLoss.work : 0;
  const loss = work > minimumWork ? { queueNames: lostQueues.map(([name]) => name), work, at: now } : lastLoss;
  return { workByQueue, loss };
}

export function describeLostQueues({ workByQueue, loss }: MatchHistory, now: number): string | undefined {
  if (!loss || now - loss.at >= LOSS_HOLD_MS) return undefined;
  const missingName = loss.queueNames.find((name) => !workByQueue.has(name));
  return `queue ${missingName} disappeared while it had work`;
}

/** For a pattern with no match. Transient queues are deleted with their node, and a broker without storage restarts empty. */
export function describeBrokerFailure(nodes: BrokerNode[], vhostQueueCount: number | undefined): string | undefined {
  const stoppedNode = nodes.find(({ running }) => !running);
  if (stoppedNode) return `no queue matches, and node ${stoppedNode.name} is down`;
  const isNewBroker = nodes.length > 0 && nodes.every(({ uptime }) => uptime !== undefined && uptime < LOSS_HOLD_MS);
  if (!isNewBroker || vhostQueueCount !== 0) return undefined;
  return `the vhost has no queues, and the broker started less than ${LOSS_HOLD_MS / 1000} s ago`;
}

export interface DepthHistory {
  depth: QueueDepth;
  /** Until this time, a depth of 0 messages and 0 consumers is unconfirmed. */
  unconfirmedUntil?: number;
}

/**
 * Over AMQP, a quorum queue or stream without a leader reports 0 messages and 0 consumers instead of an error.
 * Consumers that disappear together with the messages indicate that failure. Without consumers (a stream never
 * reports any) a purge gives the same response, so the hold covers only a failover.
 */
export function updateDepthHistory(history: DepthHistory | undefined, depth: QueueDepth, now: number): DepthHistory {
  if (!history || depth.messageCount > 0 || depth.consumerCount > 0) return { depth };
  const { messageCount, consumerCount } = history.depth;
  if (messageCount === 0) return { depth, unconfirmedUntil: history.unconfirmedUntil };
  return { depth, unconfirmedUntil: now + (consumerCount > 0 ? LOSS_HOLD_MS : FAILOVER_HOLD_MS) };
}

export function describeUnconfirmedDepth({ unconfirmedUntil }: DepthHistory, now: number): string | undefined {
  if (unconfirmedUntil === undefined || now >= unconfirmedUntil) return undefined;
  return "the queue dropped to 0 messages and 0 consumers, which AMQP also reports for a queue without a leader";
}
