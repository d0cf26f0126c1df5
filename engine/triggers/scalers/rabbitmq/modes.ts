// Computes a sample from the statistics of one or more queues.
import type { MetricDetail, MetricSample } from "../../definition.ts";
import { getTarget, type RabbitValues } from "./parameters.ts";

export interface QueueStats {
  ready: number;
  /** Ready messages that no consumer has processed. */
  waiting: number;
  unacknowledged: number;
  /** Ready and unacknowledged together. */
  total: number;
  publishRate: number;
  deliveryRate: number;
}

export const EMPTY_STATS: QueueStats = {
  ready: 0,
  waiting: 0,
  unacknowledged: 0,
  total: 0,
  publishRate: 0,
  deliveryRate: 0,
};

type ModeSettings = Pick<RabbitValues, "mode" | "activationValue" | "excludeUnacknowledged"> & Partial<RabbitValues>;
type ModeSample = Omit<MetricSample, "details">;

/** One delivery in RabbitMQ's sample of 5 s: the lowest non-zero rate that it reports. */
const MIN_RATE = 0.2;

export function aggregateStats(queues: QueueStats[], operation: RabbitValues["operation"]): QueueStats {
  const aggregateField = (field: keyof QueueStats): number => {
    if (operation === "max") return queues.reduce((max, queue) => Math.max(max, queue[field]), 0);
    const sum = queues.reduce((total, queue) => total + queue[field], 0);
    return operation === "avg" ? sum / Math.max(queues.length, 1) : sum;
  };
  const aggregated = { ...EMPTY_STATS };
  for (const field of Object.keys(aggregated) as (keyof QueueStats)[]) aggregated[field] = aggregateField(field);
  return aggregated;
}

/** With a delivery rate of 0 the quotient is undefined. The substitute is the larger of `valueAtMinRate` and twice the target. */
function buildStalledSample(valueAtMinRate: number, { waiting }: QueueStats, settings: ModeSettings): ModeSample {
  const stalled = `messages ${waiting > 0 ? "are waiting" : "are being published"} and none is being delivered`;
  return {
    value: Math.max(valueAtMinRate, 2 * getTarget(settings)),
    stalled,
    activity: { active: true, reason: stalled },
    warning: "the delivery rate is 0, so the value is a substitute above the target, not a measurement",
  };
}

function computeMetric(stats: QueueStats, settings: ModeSettings): ModeSample {
  const { ready, waiting, unacknowledged, publishRate, deliveryRate } = stats;
  const { activationValue } = settings;
  const messages = settings.excludeUnacknowledged ? ready : stats.total;
  const isStalled = deliveryRate === 0 && (waiting > 0 || publishRate > 0);
  const rate = deliveryRate || MIN_RATE;
  switch (settings.mode) {
    case "QueueLength":
      return { value: messages, includesInFlight: !settings.excludeUnacknowledged };
    case "MessageRate":
      if (publishRate > activationValue || messages <= activationValue) return { value: publishRate };
      return { value: publishRate, activity: { active: true, reason: "messages are still in the queue" } };
    case "DeliverGetRate":
      return { value: deliveryRate };
    case "PublishedToDeliveredRatio":
      return isStalled ? buildStalledSample(publishRate / rate, stats, settings) : { value: publishRate / rate };
    case "ExpectedQueueConsumptionTime": {
      const seconds = Math.max(0, (messages + publishRate - deliveryRate) / rate);
      if (isStalled) return buildStalledSample(seconds, stats, settings);
      if (deliveryRate > 0) return { value: seconds };
      if (unacknowledged === 0 || settings.excludeUnacknowledged) return { value: 0 };
      // No message is waiting, so more replicas cannot shorten the time.
      return {
        value: 0,
        incomplete: "every message is unacknowledged and the delivery rate is 0, so the time to drain is unknown",
        activity: { active: true, reason: "consumers still hold unacknowledged messages" },
      };
    }
  }
}

export function toMetricSample(stats: QueueStats, settings: ModeSettings): MetricSample {
  const details: MetricDetail[] = [
    { label: "ready", value: stats.ready },
    { label: "unacknowledged", value: stats.unacknowledged },
  ];
  if (settings.mode !== "QueueLength") {
    details.push(
      { label: "published per second", value: stats.publishRate },
      { label: "delivered per second", value: stats.deliveryRate },
    );
  }
  const result = computeMetric(stats, settings);
  if (result.stalled) details.push({ label: "measured value", value: "none, because the delivery rate is 0" });
  return { ...result, details };
}
