import { afterAll, describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setCaDirectories } from "../../../engine/net/trust-store.ts";
import { getSharedAccessToken } from "../../../engine/triggers/clients/azure-messaging.ts";
import { readResult } from "../../harness/assertions/trigger-reader.ts";
import { createCa } from "../../harness/pki.ts";
import { createScratchDir } from "../../harness/process/cleanup.ts";
import { LOOPBACK } from "../../harness/process/ports.ts";
import { buildMessagingConnection, MESSAGING_KEY } from "../../servers/fakes/azure-tokens.ts";
import { startEventHubs } from "../../servers/fakes/event-hubs.ts";
import { startServiceBus } from "../../servers/fakes/service-bus.ts";
import * as servers from "../fixtures/cloud-servers.ts";

const [bus, eventHubs, storage] = await Promise.all([
  servers.getServiceBus(),
  servers.getEventHubs(),
  servers.getBlobStorage(),
  servers.getEntra(),
]);
const ca = await createCa("messaging CA");
const certificate = await ca.issueServer([LOOPBACK]);
const caDirectory = createScratchDir("ca");
writeFileSync(join(caDirectory, "ca.pem"), ca.cert);
setCaDirectories([caDirectory]);
afterAll(() => setCaDirectories([]));

const identity = { provider: "azure-workload" };
/** With the namespace `127`, the host name is the loopback address. */
const buildPrivateCloud = (port) => ({ cloud: "Private", endpointSuffix: `0.0.1:${port}` });

describe.concurrent("azure-servicebus", () => {
  const address = `${LOOPBACK}:${bus.port}`;
  const readCount = (metadata, connection = buildMessagingConnection(address)) =>
    readResult({ type: "azure-servicebus", metadata, auth: { connection } });
  bus.queues.set("shop/orders", 4);
  for (let index = 0; index < 250; index++) bus.queues.set(`tenant-${index}`, index);
  bus.topics.set("events", { audit: 2, "mail-eu": 3, "mail-us": 8 });
  bus.queues.set("partitioned", 0);
  bus.topics.set("invoices", { archive: 1, billing: 2 });
  bus.limitedEntities.add("partitioned").add("billing");

  test.each([
    [{ queueName: "shop/orders" }, 4],
    [{ topicName: "events", subscriptionName: "audit" }, 2],
    [{ useRegex: "true", queueName: "tenant-(1|101|249)" }, 351],
    [{ useRegex: "true", queueName: "tenant-\\d+", operation: "max" }, 249],
    [{ useRegex: "true", topicName: "events", subscriptionName: "mail-.*", operation: "avg" }, 5],
  ])("%j has %d active messages", async (metadata, value) => {
    expect(await readCount(metadata)).toMatchObject({ value, includesInFlight: true, incomplete: undefined });
  });

  test.each([
    [{ queueName: "partitioned" }, 0],
    [{ topicName: "invoices", subscriptionName: "billing" }, 2],
    [{ useRegex: "true", topicName: "invoices", subscriptionName: ".*" }, 3],
  ])("with an unavailable partition, %j has the lower bound %d", async (metadata, value) => {
    expect(await readCount(metadata)).toMatchObject({ value, incomplete: expect.stringContaining("partition") });
  });

  test("a pattern must match a whole name, and warns if none does", async () => {
    const result = await readCount({ useRegex: "true", queueName: "tenant" });
    expect(result).toMatchObject({ value: 0, warning: "no queue matches the pattern" });
  });

  test.each([
    [{ queueName: "absent" }, "not-found"],
    [{ topicName: "events", subscriptionName: "absent" }, "not-found"],
    [{ topicName: "absent", subscriptionName: ".*", useRegex: "true" }, "not-found"],
    [{ queueName: "events" }, "invalid-response"],
    [{ queueName: "(", useRegex: "true" }, "invalid-config"],
  ])("%j is the error %s", async (metadata, code) => {
    expect(await readCount(metadata)).toMatchObject({ ok: false, code });
  });

  test("uses a signature from the connection string, and reports a wrong key", async () => {
    const signature = getSharedAccessToken({ keyName: "scaler", key: MESSAGING_KEY }, bus.url);
    const connection = `Endpoint=sb://${address}/;SharedAccessSignature=${signature};UseDevelopmentEmulator=true`;
    expect(await readCount({ queueName: "shop/orders" }, connection)).toMatchObject({ value: 4 });
    const result = await readCount({ queueName: "shop/orders" }, buildMessagingConnection(address, { key: "wrong" }));
    expect(result).toMatchObject({ code: "unauthenticated", remediation: expect.stringContaining("Manage") });
  });

  test("reads over TLS as the controller", async () => {
    const server = await startServiceBus(certificate);
    server.queues.set("own", 6);
    const metadata = { queueName: "own", namespace: "127", ...buildPrivateCloud(server.port) };
    expect(await readResult({ type: "azure-servicebus", metadata }, { identity })).toMatchObject({ value: 6 });
  });
});

describe.concurrent("azure-eventhub", () => {
  const host = `${LOOPBACK}:${eventHubs.port}`;
  const readLag = (metadata, connection = buildMessagingConnection(host)) => {
    const auth = { connection, storageConnection: storage.connection };
    return readResult({ type: "azure-eventhub", metadata, auth }, { timeoutMs: 120_000 });
  };
  // Partition 1 never has a checkpoint, so its 5 events always count.
  const partitions = [
    { begin: 0, last: 19 },
    { begin: 10, last: 14 },
  ];
  const goLease = '{"partitionID":"0","checkpoint":{"offset":"512","sequenceNumber":17}}';
  const blobMetadata = { checkpointStrategy: "blobMetadata" };

  test.each([
    [
      "functions",
      { blobContainer: "" },
      `${host}/functions/$Default/0`,
      '\uFEFF{"Offset":"512","SequenceNumber":17}',
      {},
      7,
    ],
    ["dotnet", {}, "$Default/0", '{"Offset":"512","SequenceNumber":17}', {}, 7],
    ["java", { consumerGroup: "Mail" }, "Mail/0", '{"offset":"512","sequenceNumber":17}', {}, 7],
    ["python", {}, "$Default/0", '{"offset":"512","sequence_number":17}', {}, 7],
    ["golang", { checkpointStrategy: "goSdk" }, "0", goLease, {}, 7],
    ["dapr", { checkpointStrategy: "dapr" }, "dapr-dapr-$Default-0", goLease, {}, 7],
    ["metadata", blobMetadata, `${host}/metadata/$default/checkpoint/0`, "", { sequencenumber: "17" }, 7],
    ["MixedCase", blobMetadata, `${host}/mixedcase/$default/checkpoint/0`, "", { sequenceNumber: "17" }, 7],
    ["lease", {}, "$Default/0", '{"Offset":null,"SequenceNumber":0}', {}, 25],
    ["golease", { checkpointStrategy: "goSdk" }, "0", '{"checkpoint":null}', {}, 25],
  ])("reads the checkpoint of hub %s", async (eventHubName, overrides, blobName, content, metadata, value) => {
    eventHubs.hubs.set(eventHubName, partitions);
    const settings = { eventHubName, blobContainer: eventHubName.toLowerCase(), ...overrides };
    await storage.putBlob(settings.blobContainer || "azure-webjobs-eventhub", blobName, content, metadata);
    expect(await readLag(settings)).toMatchObject({ value, replicaCap: { replicas: 2 } });
  });

  test("counts every retained event of many partitions, with a warning, if the container is missing", async () => {
    eventHubs.hubs.set("wide", Array(20).fill({ begin: 5, last: 6 }));
    const result = await readLag({ blobContainer: "absent" }, `${buildMessagingConnection(host)};EntityPath=wide`);
    expect(result).toMatchObject({ value: 40, warning: expect.stringContaining("no checkpoint") });
  });

  test("a blob of another layout, a missing hub and a wrong key are errors", async () => {
    eventHubs.hubs.set("foreign", partitions);
    await storage.putBlob("foreign", "0", '{"SequenceNumber":17,"owner":"CANARY"}');
    const metadata = { eventHubName: "foreign", blobContainer: "foreign", checkpointStrategy: "goSdk" };
    expect(await readLag(metadata)).toMatchObject({ error: "a checkpoint blob has no sequence number" });
    expect(await readLag({ ...metadata, eventHubName: "absent" })).toMatchObject({ code: "not-found" });
    expect(await readLag(metadata, buildMessagingConnection(host, { key: "wrong" }))).toMatchObject({
      code: "unauthenticated",
    });
  });

  test("a checkpoint store that rejects the key is an error", async () => {
    eventHubs.hubs.set("denied", partitions);
    const storageConnection = storage.connection.replace(storage.key, btoa("another key"));
    const auth = { connection: buildMessagingConnection(host), storageConnection };
    const result = await readResult(
      { type: "azure-eventhub", metadata: { eventHubName: "denied" }, auth },
      { timeoutMs: 120_000 },
    );
    expect(result).toMatchObject({ ok: false, code: "forbidden" });
  });

  test("reads over TLS as the controller", async () => {
    const server = await startEventHubs(certificate);
    server.hubs.set("own", partitions);
    const metadata = { eventHubName: "own", eventHubNamespace: "127", ...buildPrivateCloud(server.port) };
    const trigger = { type: "azure-eventhub", metadata, auth: { storageConnection: storage.connection } };
    expect(await readResult(trigger, { identity, timeoutMs: 120_000 })).toMatchObject({ value: 25 });
  });
});
