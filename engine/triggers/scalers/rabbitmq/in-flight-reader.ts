// Reads which channels hold unacknowledged messages. For one classic queue that takes one request, and two per second
// that all triggers on the vhost share.
import { TriggerError } from "../../../util/errors.ts";
import type { InFlightWork } from "../../in-flight.ts";
import { attributeMessages, type QueueTotals } from "./channels.ts";
import type { ManagementApi, Queue } from "./management-api.ts";
import type { RabbitValues } from "./parameters.ts";
import { buildQueueSample, isQueueAvailable } from "./queue-sample.ts";

/** The counts of one queue from each source that has them. */
interface QueueCounts {
  name: string;
  totals?: Queue;
  statistics?: Queue;
}

function hasCurrentTotals({ totals }: QueueCounts): boolean {
  return totals?.type === "classic" && buildQueueSample(totals).stats !== undefined;
}

/** `currentReady` is the number of ready messages that AMQP reports, which is current for a quorum queue too. */
export function sumQueueCounts(queues: QueueCounts[], currentReady?: number): QueueTotals {
  const sum = { unacknowledged: 0, ready: 0 };
  for (const queue of queues) {
    const { name, totals, statistics = { name } } = queue;
    const sample = buildQueueSample(totals && hasCurrentTotals(queue) ? totals : statistics);
    if (sample.unknown) throw sample.unknown;
    // The listing omits a queue that is slow to respond, and on 3.12 every queue until the node has booted.
    if (!totals && statistics.type === "classic")
      throw new TriggerError("unavailable", `queue ${name} did not report its current counts`);
    // On a quorum queue's leader the totals are one interval newer than the statistics. On a follower they are 0.
    const samples = [sample.stats, (totals && buildQueueSample(totals).stats) ?? sample.stats];
    const ready = currentReady ?? sample.stats.waiting;
    // A sampled message that is no longer ready is unacknowledged, unless it has been finished since.
    const delivered = samples.map(({ waiting, unacknowledged }) =>
      currentReady === undefined || hasCurrentTotals(queue)
        ? unacknowledged
        : unacknowledged + Math.max(0, waiting - ready),
    );
    sum.unacknowledged += Math.max(...delivered);
    sum.ready += statistics.type === "stream" ? 0 : ready;
  }
  return { ...sum, queueNames: queues.map(({ name }) => name), isCurrent: queues.every(hasCurrentTotals) };
}

/** A queue's statistics can count a new consumer this long before its channel is listed. */
const CHANNEL_LISTING_LAG_MS = 10_000;
/** A longer gap between look-ups separates two scale-downs. */
const MAX_LOOKUP_GAP_MS = 15_000;

/** What one trigger's look-ups pass to the next. */
export interface LookupHistory {
  /** The first and last of the consecutive look-ups in which the queue had consumers and none was listed. */
  unlisted?: { since: number; at: number };
}

export class InFlightReader {
  constructor(
    private readonly api: ManagementApi,
    private readonly values: Pick<RabbitValues, "queueName" | "useRegex">,
    private readonly history: LookupHistory = {},
  ) {}

  async read(signal: AbortSignal, getReadyCount?: () => Promise<number>): Promise<InFlightWork> {
    // The totals are read last, so that they include deliveries made while the channels were read.
    const index = await this.api.getChannelIndex(signal);
    const queues = await (this.values.useRegex ? this.#listCounts(signal) : this.#getCounts(signal));
    const totals = sumQueueCounts(queues, queues.every(hasCurrentTotals) ? undefined : await getReadyCount?.());
    const work = index && attributeMessages(totals, index);
    const [previous, now] = [this.history.unlisted, Date.now()];
    this.history.unlisted = undefined;
    if (work?.consumers.length) return work;

    const statistics = await Promise.all(
      queues.map((queue) => queue.statistics ?? this.api.getQueueStatistics(queue.name, signal)),
    );
    const hasHiddenConsumers = statistics.some(({ consumers, message_stats }) => consumers || message_stats?.get);
    const since = previous && now - previous.at < MAX_LOOKUP_GAP_MS ? previous.since : now;
    if (hasHiddenConsumers) this.history.unlisted = { since, at: now };
    // The channels may be too new to be listed. A total alone would let a scale-down remove their pods.
    if (work && (!hasHiddenConsumers || now - since < CHANNEL_LISTING_LAG_MS)) return work;
    const progress = statistics.reduce((sum, { message_stats }) => sum + (message_stats?.ack ?? 0), 0);
    return { count: totals.unacknowledged, progress };
  }

  async #getCounts(signal: AbortSignal): Promise<QueueCounts[]> {
    const { api } = this;
    const name = this.values.queueName;
    let totals = await api.getQueueTotals(name, signal);
    if (!totals) throw new TriggerError("unavailable", `queue ${name} is unavailable`);
    const findListedTotals = async () => (await api.getVhostTotals(signal)).get(name);
    // Before 3.13 only the listing has totals.
    if (totals.messages === undefined && totals.type !== "stream") totals = await findListedTotals();
    if (hasCurrentTotals({ name, totals })) return [{ name, totals }];
    const statistics = await api.getQueueStatistics(name, signal);
    const needsListing = isQueueAvailable(statistics) && (await api.needsLeaderTotals([statistics], signal));
    return [{ name, totals, statistics: needsListing ? await findListedTotals() : statistics }];
  }

  async #listCounts(signal: AbortSignal): Promise<QueueCounts[]> {
    const { api } = this;
    const filter = { name: this.values.queueName, isRegex: true };
    const [{ queues }, listedTotals] = await Promise.all([
      api.listQueueStatistics(filter, signal),
      api.listQueueTotals(filter, signal),
    ]);
    const totalsByName = new Map(listedTotals.map((queue) => [queue.name, queue]));
    const needsListing = await api.needsLeaderTotals(queues, signal);
    return queues.map((queue) => {
      const totals = totalsByName.get(queue.name);
      return { name: queue.name, totals, statistics: (needsListing && isQueueAvailable(queue) && totals) || queue };
    });
  }
}
