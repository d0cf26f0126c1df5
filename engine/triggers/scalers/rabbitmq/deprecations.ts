import type { Trigger } from "../../../api/common.ts";
import type { Deprecation } from "../../definition.ts";
import { parseNumber } from "../../parameters/types.ts";

/** Keys that KEDA ignores. They have no automatic rewrite, because it would change what is read. */
const IGNORED: Record<string, string> = {
  vHostName: "vHostName is ignored, so the vhost in host is read: write vhostName:",
  publishRate: "publishRate is ignored: to scale on the rate, write mode: MessageRate and value:",
  apiHost: "apiHost is ignored: write the management API's URL as host or hostFromEnv",
  includeUnacked: "includeUnacked is ignored: unacknowledged messages count when host is the management API",
};

const KEYS_WITH_REPLACEMENT = ["vHostName", "publishRate"];

function getQueueLengthDeprecations(metadata: Trigger["metadata"]): Deprecation[] {
  const { queueLength, mode, value, timeout, protocol, host } = metadata;
  const length = parseNumber(queueLength?.trim() ?? "");
  if (length === undefined || length < 0) return [];
  const key = "queueLength";
  if (length === 0) return [{ key, message: "a queueLength of 0 is ignored: remove it", rewrite: { remove: [key] } }];
  if (mode?.trim() || value?.trim()) return [];
  const message = `queueLength is deprecated: write mode: QueueLength and value: "${length}"`;
  // KEDA accepts a timeout over AMQP only beside queueLength.
  if (timeout && protocol !== "http" && !host?.startsWith("http")) return [{ key, message }];
  return [{ key, message, rewrite: { remove: [key], set: { mode: "QueueLength", value: String(queueLength) } } }];
}

export function getDeprecations({ metadata }: Trigger): Deprecation[] {
  const ignored = Object.entries(IGNORED)
    .filter(([key]) => key in metadata)
    .map(([key, message]) => ({
      key,
      message,
      value: KEYS_WITH_REPLACEMENT.includes(key) ? metadata[key] : undefined,
    }));
  return [...getQueueLengthDeprecations(metadata), ...ignored];
}
