import { createInvalidResponseError, type HttpRequest, type HttpResponse } from "../../../net/http.ts";
import { buildStorageConnection, checkStorageResponse } from "../../clients/azure-storage.ts";
import { createHttpScaler } from "../../clients/http-scaler.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import { getStorageConnection, type StorageValues } from "../../parameters/azure-storage.ts";
import { parseInteger } from "../../parameters/types.ts";

const MAX_PEEK = 32;

type QueueValues = StorageValues & { queueName: string; queueLengthStrategy: "all" | "visibleonly" };

async function sendRequest(http: HttpSession, request: Partial<HttpRequest>): Promise<HttpResponse> {
  const resource = `queue ${request.path?.[0]}`;
  return checkStorageResponse(http.endpoint, await http.send(request), { service: "Queue", resource });
}

async function countAllMessages(http: HttpSession, queueName: string): Promise<number> {
  const { headers } = await sendRequest(http, { path: [queueName], query: { comp: "metadata" } });
  const total = parseInteger(String(headers["x-ms-approximate-messages-count"]));
  if (total === undefined || total < 0) throw createInvalidResponseError(http.endpoint, "the queue's message count");
  return total;
}

/** Returns at most `MAX_PEEK`. */
async function countVisibleMessages(http: HttpSession, queueName: string): Promise<number> {
  const query = { peekonly: "true", numofmessages: MAX_PEEK };
  const { body } = await sendRequest(http, { path: [queueName, "messages"], query });
  if (!/<(\/QueueMessagesList|QueueMessagesList\s*\/)>\s*$/.test(body))
    throw createInvalidResponseError(http.endpoint, "a list of messages");
  // Message text is XML-escaped, so it cannot contain this tag.
  return body.split("<QueueMessage>").length - 1;
}

/** Below the peek limit, `visibleonly` needs no permission to read the queue's metadata. */
async function readSample(http: HttpSession, { queueName, queueLengthStrategy }: QueueValues): Promise<MetricSample> {
  const visible = queueLengthStrategy === "visibleonly" ? await countVisibleMessages(http, queueName) : undefined;
  if (visible !== undefined && visible < MAX_PEEK)
    return { value: visible, details: [{ label: "visible", value: visible }], includesInFlight: false };
  const total = await countAllMessages(http, queueName);
  const details: MetricSample["details"] = [{ label: "all messages", value: total }];
  if (visible) details.push({ label: "visible", value: `${MAX_PEEK} or more` });
  return { value: Math.max(total, visible ?? 0), details, includesInFlight: true };
}

export function createAzureQueueScaler(values: QueueValues, context: ScalerContext): Scaler {
  const connection = buildStorageConnection(getStorageConnection("queue", values, context));
  return createHttpScaler(connection, context, (http) => readSample(http, values));
}
