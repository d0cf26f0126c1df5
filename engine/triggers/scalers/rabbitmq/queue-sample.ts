// Converts a queue from the management API to its counts and rates, or to the error that explains why they are unknown.
import { TriggerError } from "../../../util/errors.ts";
import type { Queue } from "./management-api.ts";
import type { QueueStats } from "./modes.ts";

/** In these states, counts are absent or are left over from before the failure. */
const UNAVAILABLE_STATES = new Set(["down", "minority", "crashed", "stopped", "terminated"]);

export type QueueSample =
  { name: string; stats: QueueStats; unknown?: undefined } | { name: string; stats?: undefined; unknown: TriggerError };

export function isQueueAvailable({ state = "" }: Queue): boolean {
  return !UNAVAILABLE_STATES.has(state);
}

export function buildQueueSample(queue: Queue): QueueSample {
  const { name, type, state, messages, messages_ready: ready, message_stats: rates } = queue;
  if (!isQueueAvailable(queue)) {
    const remediation = "check the nodes that host the queue";
    return { name, unknown: new TriggerError("unavailable", `queue ${name} is in state ${state}`, { remediation }) };
  }
  if (messages === undefined || ready === undefined) {
    const remediation =
      "a new queue or leader has them within 10 s; otherwise check that the queue's node is up and " +
      "that the broker's metrics collector is enabled";
    return { name, unknown: new TriggerError("unavailable", `queue ${name} has no statistics`, { remediation }) };
  }
  const stats = {
    ready,
    // A stream retains messages after delivery, so its length does not show that any is waiting.
    waiting: type === "stream" ? 0 : ready,
    unacknowledged: Math.max(0, messages - ready),
    total: messages,
    publishRate: Math.max(0, rates?.publish_details?.rate ?? 0),
    deliveryRate: Math.max(0, rates?.deliver_get_details?.rate ?? 0),
  };
  return { name, stats };
}
