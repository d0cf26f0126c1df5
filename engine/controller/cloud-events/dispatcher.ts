// Queues each event for the sources that subscribe to it, and delivers it with retries.
import { Counter, Gauge } from "prom-client";
import type { CloudEventSource } from "../../api/cloud-event-source.ts";
import { toFailure } from "../../triggers/session.ts";
import { sleep } from "../../util/clock.ts";
import { TriggerError } from "../../util/errors.ts";
import { computeBackoff } from "../../util/timing.ts";
import type { ControllerContext } from "../context.ts";
import { type CloudEvent, sendCloudEvent } from "./destination.ts";
import { FairQueue } from "./fair-queue.ts";
import { Subscriber } from "./subscriber.ts";

const QUEUE_CAPACITY = 4096;
const MAX_ATTEMPTS = 6;
const RETRY_BACKOFF = { baseMs: 500, maxMs: 15_000 };
/** Each source has one delivery in progress, which keeps its events in order. */
const MAX_DELIVERIES_PER_NAMESPACE = 4;
const EMITTED_METRIC = "keda_cloudeventsource_events_emitted_total";
const QUEUED_METRIC = "keda_cloudeventsource_events_queued";

interface Delivery {
  subscriber: Subscriber;
  event: CloudEvent;
}

export class CloudEventDispatcher {
  readonly #subscribers = new Map<string, Subscriber>();
  /** By the namespace of the event, so that a cluster-scoped source is shared fairly too. */
  readonly #queue = new FairQueue<Delivery>(QUEUE_CAPACITY);
  /** The deliveries in progress, by the namespace of the source. */
  readonly #deliveryCounts = new Map<string, number>();
  #isDrainScheduled = false;

  constructor(
    private readonly context: ControllerContext,
    private readonly signal: AbortSignal,
  ) {
    this.#registerMetrics();
  }

  /** `source` is undefined after its deletion. */
  setSource(key: string, source: CloudEventSource | undefined): void {
    const existing = this.#subscribers.get(key);
    if (existing && source && existing.source.metadata.uid === source.metadata.uid) existing.update(source);
    else {
      if (existing) existing.isDeleted = true;
      if (source) this.#subscribers.set(key, new Subscriber(this.context, source));
      else this.#subscribers.delete(key);
    }
    void this.#subscribers.get(key)?.reconcile();
  }

  resync(): void {
    for (const subscriber of this.#subscribers.values()) void subscriber.reconcile();
  }

  emit(event: CloudEvent): void {
    for (const subscriber of this.#subscribers.values()) {
      const dropped = subscriber.acceptsEvent(event) && this.#queue.push(event.namespace, { subscriber, event });
      if (dropped) dropped.subscriber.counts.failed++;
    }
    if (this.#isDrainScheduled) return;
    this.#isDrainScheduled = true;
    setImmediate(() => {
      this.#isDrainScheduled = false;
      this.#startDeliveries();
    });
  }

  #startDeliveries(): void {
    const isReady = ({ subscriber: { isBusy, namespace } }: Delivery): boolean =>
      !isBusy && (this.#deliveryCounts.get(namespace) ?? 0) < MAX_DELIVERIES_PER_NAMESPACE;
    while (!this.signal.aborted) {
      const delivery = this.#queue.take(isReady);
      if (!delivery) return;
      if (delivery.subscriber.canSend) void this.#deliver(delivery);
    }
  }

  async #deliver({ subscriber, event }: Delivery): Promise<void> {
    const addToCount = (change: number) =>
      this.#deliveryCounts.set(subscriber.namespace, (this.#deliveryCounts.get(subscriber.namespace) ?? 0) + change);
    subscriber.isBusy = true;
    addToCount(1);
    for (let attempt = 1; subscriber.canSend && !this.signal.aborted; attempt++) {
      try {
        await sendCloudEvent(this.context, subscriber.source, event);
        subscriber.counts.emitted++;
        subscriber.recordAttempt(undefined);
        break;
      } catch (error) {
        const { error: message, retryAfterMs = 0 } = toFailure(error, []);
        subscriber.recordAttempt(message);
        if (attempt === MAX_ATTEMPTS || !(error instanceof TriggerError && error.retryable)) {
          subscriber.counts.failed++;
          break;
        }
        await sleep(this.context.clock, Math.max(retryAfterMs, computeBackoff(attempt, RETRY_BACKOFF)));
      }
    }
    subscriber.isBusy = false;
    addToCount(-1);
    this.#startDeliveries();
  }

  #registerMetrics(): void {
    const { registry } = this.context;
    const emitted: Counter = new Counter({
      name: EMITTED_METRIC,
      help: "CloudEvents that were delivered, or dropped",
      labelNames: ["namespace", "cloudeventsource", "eventsink", "state"],
      registers: [registry],
      collect: () => {
        emitted.reset();
        for (const { namespace, source, counts } of this.#subscribers.values()) {
          const eventsink = source.spec?.destination?.http ? "http" : "azureEventGridTopic";
          const labels = { namespace, cloudeventsource: source.metadata.name, eventsink };
          for (const [state, count] of Object.entries(counts)) emitted.inc({ ...labels, state }, count);
        }
      },
    });
    const queued: Gauge = new Gauge({
      name: QUEUED_METRIC,
      help: "CloudEvents that wait for delivery",
      labelNames: ["namespace"],
      registers: [registry],
      collect: () => {
        queued.reset();
        for (const { namespace } of this.#subscribers.values()) queued.set({ namespace }, 0);
        for (const { subscriber } of this.#queue.values()) queued.inc({ namespace: subscriber.namespace });
      },
    });
    this.signal.addEventListener("abort", () => {
      for (const name of [EMITTED_METRIC, QUEUED_METRIC]) registry.removeSingleMetric(name);
    });
  }
}
