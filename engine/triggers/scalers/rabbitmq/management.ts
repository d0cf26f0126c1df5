// Reads one queue, or the queues that match a pattern, through RabbitMQ's management API.
import { acquireHttp } from "../../../net/http.ts";
import { TriggerError } from "../../../util/errors.ts";
import { ChangeSubscription } from "../../clients/change-detector.ts";
import { needsCounters } from "../../clients/flow.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import { getLogin, getManagementAddress, getTls } from "./address.ts";
import { createListingProbe, type ListedQueue } from "./change-probes.ts";
import {
  describeBrokerFailure,
  describeLostQueues,
  LOSS_HOLD_MS,
  type MatchHistory,
  updateMatchHistory,
} from "./data-loss.ts";
import { buildFlow, OptionalStatistics } from "./flow.ts";
import { InFlightReader } from "./in-flight-reader.ts";
import { ManagementApi, type Queue, type QueueFilter } from "./management-api.ts";
import { aggregateStats, EMPTY_STATS, type QueueStats, toMetricSample } from "./modes.ts";
import { getOwnerLastActiveTime } from "./owner-activity.ts";
import type { RabbitValues } from "./parameters.ts";
import { buildQueueSample, isQueueAvailable, type QueueSample } from "./queue-sample.ts";

const MAX_QUEUES_SHOWN = 5;
/** How long a queue without usable totals is read from statistics alone, which saves one request per read. */
const TOTALS_RETRY_INTERVAL_MS = 60_000;

/** A broker that computes no rates omits message_stats, as it does for an idle queue. */
async function assertRatesEnabled(api: ManagementApi, queues: Queue[], signal: AbortSignal): Promise<void> {
  if (queues.some(({ message_stats: rates }) => rates?.publish_details ?? rates?.deliver_get_details)) return;
  const overview = await api.getOverview(signal);
  if (!overview.disable_stats && overview.rates_mode !== "none") return;
  throw new TriggerError("invalid-config", "the broker does not compute message rates", {
    remediation: "enable its metrics collector and set management.rates_mode to basic, or use mode QueueLength",
  });
}

class QueueReader {
  /** The queue's type in the latest read. */
  queueType: string | undefined;
  #totalsRetryAt = 0;
  #statistics: OptionalStatistics | undefined;

  constructor(
    private readonly api: ManagementApi,
    private readonly values: RabbitValues,
    private readonly context: ScalerContext,
  ) {}

  async read(signal: AbortSignal): Promise<MetricSample> {
    const isQueueLength = this.values.mode === "QueueLength";
    const queue = await (isQueueLength ? this.#getCounts(signal) : this.#getRates(signal));
    const { stats, unknown } = buildQueueSample(queue);
    if (unknown) throw unknown;
    this.queueType = queue.type;
    const sample = toMetricSample(stats, this.values);
    return isQueueLength ? { ...sample, flow: buildFlow(stats, [await this.#addCounters(queue)]) } : sample;
  }

  /** Totals have no counters, so a wait target needs the statistics too. */
  async #addCounters(queue: Queue): Promise<Queue> {
    const { api, values, context } = this;
    if (queue.messages_details || !needsCounters(context)) return queue;
    this.#statistics ??= new OptionalStatistics(
      (signal) => api.getQueueStatistics(values.queueName, signal),
      values.timeout || context.timeoutMs,
    );
    return (await this.#statistics.read()) ?? queue;
  }

  async #getRates(signal: AbortSignal): Promise<Queue> {
    const queue = await this.api.getQueueStatistics(this.values.queueName, signal);
    await assertRatesEnabled(this.api, [queue], signal);
    return queue;
  }

  async #getCounts(signal: AbortSignal): Promise<Queue> {
    const { api } = this;
    const name = this.values.queueName;
    let totals: Queue | undefined;
    if (performance.now() >= this.#totalsRetryAt) {
      totals = await api.getQueueTotals(name, signal);
      if (totals?.type === "classic" && buildQueueSample(totals).stats) return totals;
      this.#totalsRetryAt = performance.now() + TOTALS_RETRY_INTERVAL_MS;
    }
    const queue = await api.getQueueStatistics(name, signal);
    if (!buildQueueSample(queue).stats) this.#totalsRetryAt = 0;
    if (!isQueueAvailable(queue)) return queue;
    // Before 3.13 only the listing has totals, so it also serves a classic queue that has no statistics.
    const needsListing =
      queue.type === "classic" ? totals && queue.messages === undefined : await api.needsLeaderTotals([queue], signal);
    if (!needsListing) return queue;
    const listedQueues = await api.listQueueTotals({ name, isRegex: false }, signal);
    return listedQueues.find((listed) => listed.name === name) ?? { name };
  }
}

class PatternReader {
  readonly #filter: QueueFilter;
  #history: MatchHistory | undefined;
  /** Set while the pattern has matched nothing since this reader was created. */
  #ownerLastActiveAt: number | undefined;

  constructor(
    private readonly api: ManagementApi,
    private readonly values: RabbitValues,
    private readonly context: ScalerContext,
  ) {
    this.#filter = { name: values.queueName, isRegex: true };
  }

  async read(signal: AbortSignal): Promise<MetricSample> {
    const { queues, vhostQueueCount } = await this.api.listQueueStatistics(this.#filter, signal);
    if (queues.length === 0) return this.#readEmptyMatch(vhostQueueCount, signal);
    this.#ownerLastActiveAt = undefined;
    const isQueueLength = this.values.mode === "QueueLength";
    if (!isQueueLength) await assertRatesEnabled(this.api, queues, signal);
    const samples = (isQueueLength ? await this.#applyTotals(queues, signal) : queues).map(buildQueueSample);
    const lossReason = this.#recordMatches(samples);
    const unknown = samples.find((sample) => sample.unknown)?.unknown;
    if (unknown && samples.every((sample) => sample.unknown)) throw unknown;
    return this.#buildSample(samples, queues, unknown?.message ?? lossReason);
  }

  /** Replaces statistics with totals where those are more accurate. Only `queues` decides which queues match. */
  async #applyTotals(queues: Queue[], signal: AbortSignal): Promise<Queue[]> {
    const types = (await this.api.needsLeaderTotals(queues, signal)) ? ["classic", "quorum"] : ["classic"];
    const hasTotals = (queue: Queue): boolean => types.includes(queue.type ?? "") && isQueueAvailable(queue);
    if (!queues.some(hasTotals)) return queues;
    const totals = await this.api.listQueueTotals(this.#filter, signal);
    const totalsByName = new Map(
      totals.filter((queue) => hasTotals(queue) && queue.messages !== undefined).map((queue) => [queue.name, queue]),
    );
    return queues.map((queue) => (hasTotals(queue) && totalsByName.get(queue.name)) || queue);
  }

  async #readEmptyMatch(vhostQueueCount: number | undefined, signal: AbortSignal): Promise<MetricSample> {
    if (!this.#history) this.#ownerLastActiveAt = await getOwnerLastActiveTime(this.context, signal);
    const wasRecentlyActive = Date.now() - (this.#ownerLastActiveAt ?? 0) < LOSS_HOLD_MS;
    const incomplete =
      this.#recordMatches([]) ??
      describeBrokerFailure(await this.api.listNodes(signal), vhostQueueCount) ??
      (wasRecentlyActive ? `no queue matches, but the ${this.context.owner.kind} was recently active` : undefined);
    const sample = { ...this.#buildSample([], [], incomplete), empty: true };
    return incomplete ? sample : { ...sample, warning: "no queue matches, treated as 0" };
  }

  /** Returns the reason to hold the replica count, if a queue with work has stopped matching. */
  #recordMatches(samples: QueueSample[]): string | undefined {
    const getWork = ({ total, publishRate, deliveryRate }: QueueStats): number =>
      this.values.mode === "QueueLength" ? total : total + publishRate + deliveryRate;
    const workByQueue = new Map(samples.map(({ name, stats }) => [name, stats && getWork(stats)]));
    const now = performance.now();
    this.#history = updateMatchHistory(this.#history, workByQueue, now);
    return describeLostQueues(this.#history, now);
  }

  #buildSample(samples: QueueSample[], statistics: Queue[], incomplete: string | undefined): MetricSample {
    // An unknown queue stays in the divisor of `avg`, so that the result is a lower bound.
    const stats = samples.map((sample) => sample.stats ?? EMPTY_STATS);
    const { mode, operation } = this.values;
    const aggregated = aggregateStats(stats, operation);
    const sample = toMetricSample(aggregated, this.values);
    if (mode === "QueueLength" && operation === "sum") sample.flow = buildFlow(aggregated, statistics);
    const longestQueues = samples
      .toSorted((a, b) => (b.stats?.total ?? 0) - (a.stats?.total ?? 0))
      .slice(0, MAX_QUEUES_SHOWN);
    sample.details.push(
      { label: "matched queues", value: samples.length },
      ...longestQueues.map((sample) => ({ label: `queue ${sample.name}`, value: sample.stats?.total ?? "unknown" })),
    );
    return incomplete ? { ...sample, incomplete } : sample;
  }
}

/** Undefined where a listing cannot replace a read, and for a token, which other triggers may not be able to get. */
function subscribeToChanges(values: RabbitValues, context: ScalerContext): ChangeSubscription<ListedQueue> | undefined {
  if (values.useRegex || values.mode !== "QueueLength") return undefined;
  if (values.workloadIdentityResource || values.oauthTokenURI) return undefined;
  const settings = [getManagementAddress(values), getLogin(values), getTls(values), context.allowLinkLocal];
  return new ChangeSubscription(["rabbitmq-listing", settings], context, createListingProbe);
}

export function createManagementScaler(values: RabbitValues, context: ScalerContext): Scaler {
  const { value: client, release } = acquireHttp(values.host, getTls(values), context);
  const api = new ManagementApi(client, values, context);
  const reader = values.useRegex ? new PatternReader(api, values, context) : new QueueReader(api, values, context);
  const inFlightReader = new InFlightReader(api, values);
  const changes = subscribeToChanges(values, context);
  const target = { api, name: values.queueName, excludeUnacknowledged: values.excludeUnacknowledged };
  // The listing has no counts for a stream.
  const isListed = (): boolean => reader instanceof QueueReader && reader.queueType !== "stream";
  return {
    endpoint: client.endpoint,
    timeoutMs: values.timeout || undefined,
    read: (signal) => reader.read(signal),
    readInFlight: (signal) => inFlightReader.read(signal),
    watchForChange: (onChange) => (isListed() ? changes?.watch(target, onChange) : undefined),
    close() {
      changes?.close();
      release();
    },
  };
}
