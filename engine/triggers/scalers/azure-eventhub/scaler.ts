import pLimit from "p-limit";
import { z } from "zod";
import { createInvalidResponseError, createStatusError } from "../../../net/http.ts";
import { ReconnectingConnection } from "../../../net/reconnecting-connection.ts";
import { ClientCache } from "../../../util/client-cache.ts";
import { TriggerError } from "../../../util/errors.ts";
import { runWithTimeout } from "../../../util/timing.ts";
import { getSharedAccessToken } from "../../clients/azure-messaging.ts";
import { buildStorageConnection, checkStorageResponse, isStorageNotFound } from "../../clients/azure-storage.ts";
import { openHttpConnection } from "../../clients/http-scaler.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import { getPagingTimeouts } from "../../clients/paging.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import { getMessagingConnection } from "../../parameters/azure-messaging.ts";
import { getStorageConnection, type StorageConnection } from "../../parameters/azure-storage.ts";
import { type CheckpointLayout, getCheckpointLayout } from "./checkpoints.ts";
import { buildSample, type PartitionState } from "./lag.ts";
import { getAmqpAddress, ManagementConnection, type NodeRequest } from "./management.ts";
import type { EventHubValues } from "./parameters.ts";

const RESOURCE = "https://eventhubs.azure.net";
const MAX_CONCURRENT_PARTITIONS = 8;
const REMEDIATIONS: Record<number, string> = {
  401: "check the key, or assign the Azure Event Hubs Data Receiver role",
  404: "check eventHubName, or EntityPath in connection",
};

const hubSchema = z.object({ partition_ids: z.array(z.string()).min(1) }).describe("the event hub's partitions");
const partitionSchema = z
  .object({ begin_sequence_number: z.int(), last_enqueued_sequence_number: z.int(), is_partition_empty: z.boolean() })
  .describe("a partition's sequence numbers");

const connections = new ClientCache<ReconnectingConnection<ManagementConnection>>();

function getCheckpointStorage(values: EventHubValues, context: ScalerContext): StorageConnection {
  const { cloud, storageConnection: connection, storageAccountName: accountName, storageEndpointSuffix } = values;
  const endpointSuffix = `blob.${storageEndpointSuffix}`;
  return getStorageConnection("blob", { cloud, connection, accountName, endpointSuffix }, context);
}

async function readCheckpoint(http: HttpSession, layout: CheckpointLayout, id: string): Promise<number | undefined> {
  for (const name of layout.getBlobNames(id)) {
    const response = await http.send({ path: `${layout.container}/${name}`.split("/") });
    if (isStorageNotFound(response)) continue;
    return layout.parse(checkStorageResponse(http.endpoint, response, { service: "Blob", resource: "checkpoint" }));
  }
  return undefined;
}

export function createEventHubScaler(values: EventHubValues, context: ScalerContext): Scaler {
  const { url, login, entityPath } = getMessagingConnection(values.eventHubNamespace, values, context);
  const hubName = entityPath ?? values.eventHubName ?? "";
  const layout = getCheckpointLayout({ ...values, host: url.host, hubName });
  const timeouts = getPagingTimeouts(context);
  const storageConnection = buildStorageConnection(getCheckpointStorage(values, context));
  const storage = openHttpConnection({ ...storageConnection, ...timeouts }, context);
  const { allowLinkLocal, owner, timeoutMs } = context;
  const address = getAmqpAddress(url);
  const { endpoint } = address;
  const { value: management, release } = connections.acquire(
    [endpoint, hubName, login ?? context.credentials, owner.namespace, allowLinkLocal],
    () => new ReconnectingConnection(async () => new ManagementConnection(address, allowLinkLocal)),
  );

  const throwTimeout = (): never => {
    throw new TriggerError("timeout", `${endpoint} did not respond within ${timeoutMs / 1000}s`);
  };

  async function sendRequest(request: NodeRequest): Promise<unknown> {
    const { application_properties: properties = {}, body } = await runWithTimeout(
      timeoutMs,
      (signal) => management.use(signal, (connection) => connection.request(request, signal)),
      throwTimeout,
    );
    const status = Number(properties["status-code"] ?? properties.statusCode);
    if (status >= 300) throw createStatusError(endpoint, { status, headers: {}, body: "" }, REMEDIATIONS[status]);
    return body;
  }

  /** Authorizes the management link, or renews that authorization, and returns the token. */
  async function putToken(signal: AbortSignal): Promise<string> {
    const hubUri = `sb://${url.host}/${hubName}`;
    const token = login
      ? getSharedAccessToken(login, hubUri)
      : await context.credentials.getAzureAccessToken(RESOURCE, signal);
    const type = login ? "servicebus.windows.net:sastoken" : "jwt";
    await sendRequest({
      node: "$cbs",
      properties: { operation: "put-token", type, name: `${hubUri}/$management` },
      body: token,
    });
    return token;
  }

  async function readProperties<T>(selector: Record<string, string>, schema: z.ZodType<T>): Promise<T> {
    const properties = { operation: "READ", name: hubName, ...selector };
    const result = schema.safeParse(await sendRequest({ node: "$management", properties }));
    if (!result.success) throw createInvalidResponseError(endpoint, schema.description);
    return result.data;
  }

  async function readSample(signal: AbortSignal): Promise<MetricSample> {
    const security_token = await putToken(signal);
    const hub = await readProperties({ type: "com.microsoft:eventhub", security_token }, hubSchema);
    const http = storage.createSession(signal);
    const limit = pLimit(MAX_CONCURRENT_PARTITIONS);
    const readPartition = async (partition: string): Promise<PartitionState> => {
      // The checkpoint is read first, so that it is not newer than the partition's properties.
      const checkpoint = await readCheckpoint(http, layout, partition);
      const state = await readProperties(
        { type: "com.microsoft:partition", partition, security_token },
        partitionSchema,
      );
      return {
        beginSequenceNumber: state.begin_sequence_number,
        lastSequenceNumber: state.last_enqueued_sequence_number,
        isEmpty: state.is_partition_empty,
        checkpoint,
      };
    };
    const partitions = await limit.map(hub.partition_ids, readPartition).finally(() => limit.clearQueue());
    return buildSample(partitions, values.stalePartitionInfoThreshold);
  }

  function close(): void {
    release();
    storage.close();
  }
  return { endpoint, timeoutMs: timeouts.timeoutMs, read: readSample, close };
}
