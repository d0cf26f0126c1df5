import type { InFlightResult } from "../../../engine/triggers/in-flight.ts";
import {
  openTrigger,
  readInFlight,
  type TriggerReader,
  type TriggerSpec,
} from "../../harness/assertions/trigger-reader.ts";
import type { QueueClient } from "../../servers/rabbitmq-client.ts";

export const QUEUE_TYPES = ["classic", "quorum", "stream"] as const;
export const MESSAGE_COUNT = 30;
/** Shortens the wait for the first statistics of a queue. */
export const FAST_STATISTICS = { collect_statistics_interval: 1000 };

type Metadata = Record<string, string>;

export function buildTrigger(host: string, queueName: string, metadata: Metadata = {}): TriggerSpec {
  return { type: "rabbitmq", metadata: { host, queueName, mode: "QueueLength", value: "10", ...metadata } };
}

export function openReader(host: string, queueName: string, metadata: Metadata = {}): TriggerReader {
  return openTrigger(buildTrigger(host, queueName, metadata), { timeoutMs: 8000 });
}

export function readInFlightOnce(
  host: string,
  queueName: string,
  metadata: Metadata = {},
): Promise<InFlightResult | undefined> {
  return readInFlight(buildTrigger(host, queueName, metadata));
}

/** Declares one queue of each type, named after the type, and publishes MESSAGE_COUNT messages to each. */
export async function createQueues(broker: QueueClient): Promise<void> {
  for (const type of QUEUE_TYPES) {
    await broker.declare(type, { "x-queue-type": type });
    await broker.publish(type, MESSAGE_COUNT);
  }
}

/** Reads once. Returns the value only if it may lower the replica count. */
export async function readValue(reader: TriggerReader): Promise<number | "incomplete" | "failed"> {
  const outcome = await reader.read();
  if (!outcome.ok) return "failed";
  return outcome.incomplete ? "incomplete" : outcome.value;
}

/** Reads once, over a new connection unless another reader of `host` is open. */
export async function readValueOnce(
  host: string,
  queueName: string,
  metadata: Metadata = {},
): Promise<number | string> {
  using reader = openTrigger(buildTrigger(host, queueName, metadata));
  return await readValue(reader);
}
