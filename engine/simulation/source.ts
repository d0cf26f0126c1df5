// What a trigger reads from a simulated queue, with the delays of the real source.
import type { PollResult } from "../scaling/decision.ts";
import type { BacklogFlow } from "../triggers/definition.ts";
import type { SimulatedQueue } from "./queue.ts";
import type { Scenario, SourceModel } from "./scenario.ts";

const REFRESH_SECONDS = 5;
const REFRESH_MS = REFRESH_SECONDS * 1000;
/** RabbitMQ collects its statistics 0 to 5 s before it serves them, depending on when the broker started. */
const COLLECTION_LEAD_SECONDS = 2;
/** Temporal's rates span this many refreshes. */
const RATE_REFRESH_COUNT = 6;

/** Busy-pod protection counts a consumer's messages as short if it completes 3 within 12 s. */
const MAX_SHORT_MESSAGE_MS = 4000;

interface Snapshot {
  waiting: number;
  inFlight: number;
  arrived: number;
  completed: number;
}

const EMPTY: Snapshot = { waiting: 0, inFlight: 0, arrived: 0, completed: 0 };

export function getDefaultSource(triggerType: string): SourceModel {
  if (triggerType === "rabbitmq" || triggerType === "temporal") return triggerType;
  if (triggerType.endsWith("kafka")) return "kafka";
  return triggerType.endsWith("streams") || triggerType === "nats-jetstream" ? "counters" : "depth";
}

export class SimulatedSource {
  /** One for each refresh, newest first. */
  #snapshots: Snapshot[] = [];
  /** RabbitMQ's statistics, until the next refresh serves them. */
  #collected = EMPTY;
  /** A RabbitMQ queue reports its unacknowledged messages one interval after the first event since its last report. */
  readonly #report = { inFlight: 0, dueSecond: Number.POSITIVE_INFINITY, eventCount: 0 };

  constructor(
    private readonly queue: SimulatedQueue,
    private readonly model: SourceModel,
    private readonly scenario: Scenario,
  ) {}

  /** Call at each whole second. */
  refresh(second: number): void {
    if (this.model === "rabbitmq") this.#collectStatistics(second);
    if (second % REFRESH_SECONDS > 0) return;
    this.#snapshots.unshift(this.model === "rabbitmq" ? this.#collected : this.#takeSnapshot(this.queue.inFlightCount));
    if (this.#snapshots.length > RATE_REFRESH_COUNT + 1) this.#snapshots.pop();
  }

  #takeSnapshot(inFlight: number): Snapshot {
    const { waitingCount: waiting, arrivedCount: arrived, completedCount: completed } = this.queue;
    return { waiting, inFlight, arrived, completed };
  }

  #collectStatistics(second: number): void {
    const { arrivedCount, completedCount, inFlightCount } = this.queue;
    const report = this.#report;
    if (arrivedCount + completedCount > report.eventCount) {
      report.eventCount = arrivedCount + completedCount;
      report.dueSecond = Math.min(report.dueSecond, second - 1 + REFRESH_SECONDS);
    }
    if (second >= report.dueSecond) {
      report.inFlight = inFlightCount;
      report.dueSecond = Number.POSITIVE_INFINITY;
    }
    if ((second + COLLECTION_LEAD_SECONDS) % REFRESH_SECONDS === 0)
      this.#collected = this.#takeSnapshot(report.inFlight);
  }

  read(at: number): PollResult {
    const { partitionCount, includesInFlight = this.model === "kafka" } = this.scenario;
    const flow = this.#getFlow();
    // Kafka's lag has them already.
    const inFlight = includesInFlight && this.model !== "kafka" ? this.queue.inFlightCount : 0;
    if (this.model === "depth") flow.waiting += inFlight;
    const value = flow.waiting + (this.model === "depth" ? 0 : inFlight);
    const replicaCap = partitionCount
      ? { replicas: partitionCount, reason: `${partitionCount} partitions` }
      : undefined;
    return { ok: true, at, value, flow, includesInFlight, replicaCap, details: [] };
  }

  /** Protection spares the replicas that have a long message, where the source shows which those are. */
  countProtectedReplicas(): number {
    const showsConsumers = this.model !== "depth" && this.model !== "kafka";
    return showsConsumers && this.scenario.serviceTimeMs > MAX_SHORT_MESSAGE_MS ? this.queue.inFlightCount : 0;
  }

  #getFlow(): BacklogFlow {
    const { waitingCount: waiting, inFlightCount: inFlight, arrivedCount, completedCount } = this.queue;
    const latest = this.#snapshots[0] ?? EMPTY;
    switch (this.model) {
      case "depth":
        return { waiting };
      case "counters":
        return { waiting, inFlight, arrivedTotal: arrivedCount, completedTotal: completedCount };
      case "rabbitmq": {
        const { arrived, completed, inFlight } = latest;
        return { waiting, inFlight, arrivedTotal: arrived, completedTotal: completed, refreshIntervalMs: REFRESH_MS };
      }
      case "kafka": {
        const { completed } = latest;
        const lag = arrivedCount - completed;
        return { waiting: lag, arrivedTotal: arrivedCount, completedTotal: completed, refreshIntervalMs: REFRESH_MS };
      }
      case "temporal": {
        const oldest = this.#snapshots.at(-1) ?? EMPTY;
        const seconds = Math.max(1, this.#snapshots.length - 1) * REFRESH_SECONDS;
        const arrivalRate = (latest.arrived - oldest.arrived) / seconds;
        const completionRate = arrivalRate - (latest.waiting - oldest.waiting) / seconds;
        return { waiting: latest.waiting, arrivalRate, completionRate, refreshIntervalMs: REFRESH_MS };
      }
    }
  }
}
