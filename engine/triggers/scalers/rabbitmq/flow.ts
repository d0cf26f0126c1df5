// Derives `MetricSample.flow` from queue statistics, and reads those statistics where the metric does not need them.
import { runWithTimeout } from "../../../util/timing.ts";
import type { BacklogFlow } from "../../definition.ts";
import type { Queue } from "./management-api.ts";
import type { QueueStats } from "./modes.ts";

/** The default collect_statistics_interval. */
const STATISTICS_INTERVAL_MS = 5000;
/** How long a read waits for statistics before it uses the previous ones. */
const MAX_WAIT_MS = 250;

type FlowCounters = Pick<BacklogFlow, "arrivedTotal" | "completedTotal" | "refreshIntervalMs">;

/**
 * RabbitMQ omits a counter until its first event, and also when it counts none: with rates_mode none, and for messages
 * that arrive by dead-lettering. So without a publish count, the arrivals are unknown.
 */
export function sumCounters(queues: readonly Queue[]): FlowCounters {
  const counters = queues.flatMap(({ message_stats }) => message_stats ?? []);
  const sumField = (field: "publish" | "ack" | "deliver_no_ack" | "get_no_ack"): number =>
    counters.reduce((sum, stats) => sum + (stats[field] ?? 0), 0);
  const arrivedTotal = sumField("publish");
  const completedTotal = sumField("ack") + sumField("deliver_no_ack") + sumField("get_no_ack");
  if (arrivedTotal + completedTotal === 0) return {};
  return { ...(arrivedTotal > 0 && { arrivedTotal }), completedTotal, refreshIntervalMs: STATISTICS_INTERVAL_MS };
}

/** Undefined if `queues` has a stream, whose length is not a backlog. */
export function buildFlow({ ready, unacknowledged }: QueueStats, queues: readonly Queue[]): BacklogFlow | undefined {
  if (queues.some(({ type }) => type === "stream")) return undefined;
  return { waiting: ready, inFlight: unacknowledged, ...sumCounters(queues) };
}

/** Reads a queue's statistics in the background, so that a slow or failed request never fails the trigger's read. */
export class OptionalStatistics {
  #latest: { queue: Queue; at: number } | undefined;
  #pending: Promise<void> | undefined;
  #retryAt = 0;

  constructor(
    private readonly load: (signal: AbortSignal) => Promise<Queue | undefined>,
    private readonly timeoutMs: number,
  ) {}

  /** Never rejects. Undefined if no response is younger than two statistics intervals. */
  async read(): Promise<Queue | undefined> {
    if (!this.#pending && performance.now() >= this.#retryAt) {
      const pending = this.#refresh();
      this.#pending = pending;
      await runWithTimeout(
        MAX_WAIT_MS,
        () => pending,
        () => {},
      );
    }
    const latest = this.#latest;
    return latest && performance.now() - latest.at < 2 * STATISTICS_INTERVAL_MS ? latest.queue : undefined;
  }

  async #refresh(): Promise<void> {
    const queue = await runWithTimeout(this.timeoutMs, this.load, () => undefined).catch(() => undefined);
    this.#latest = queue && { queue, at: performance.now() };
    if (!queue) this.#retryAt = performance.now() + STATISTICS_INTERVAL_MS;
    this.#pending = undefined;
  }
}
