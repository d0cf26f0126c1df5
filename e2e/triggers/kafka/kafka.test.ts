import { expect, test } from "bun:test";
import { once } from "node:events";
import { createServer } from "node:net";
import { apacheKafka, kafka } from "../../../engine/triggers/scalers/kafka/trigger.ts";
import { openTrigger } from "../../harness/assertions/trigger-reader.ts";
import { sleep, waitUntil } from "../../harness/assertions/wait.ts";
import { createCa } from "../../harness/pki.ts";
import { reservePort } from "../../harness/process/ports.ts";
import { getSharedKafka, KAFKA_SCOPE, KAFKA_USER } from "../../servers/kafka.ts";

const createReader = ({ type }, metadata, auth, context) =>
  openTrigger({ type, metadata, auth }, { timeoutMs: 10_000, ...context });

const broker = await getSharedKafka();
const second = broker.addBroker();

/** A topic with messages, and a group of the same name with commits. */
async function createLaggingTopic(name, produced, committed = [], leaders = produced.length) {
  const topic = await broker.createTopic(name, leaders);
  await broker.produce(topic, produced);
  if (committed.length > 0) await broker.commit(topic, topic, committed);
  return { topic, consumerGroup: topic, bootstrapServers: broker.address.plain };
}

const seven = await createLaggingTopic("seven", [10], [3]);
const openReaderOn = (listener, auth, overrides) =>
  createReader(kafka, { ...seven, bootstrapServers: broker.address[listener], tls: "enable", ...overrides }, auth);
const ca = broker.ca.cert;

test.concurrent("lag is summed over partitions, with details and a cap, and follows commits", async () => {
  const metadata = await createLaggingTopic("sum", [30, 20, 5, 4], [0, 1, 5, 4]);
  const { topic } = metadata;
  const lag = createReader(kafka, metadata);
  const sample = await lag.waitForValue({ value: 49 });
  expect(sample.replicaCap.replicas).toBe(4);
  expect(sample.flow).toEqual({ waiting: 49, arrivedTotal: 59, completedTotal: 10, refreshIntervalMs: 5000 });
  expect(sample.details).toEqual([
    { label: "partitions", value: 4 },
    { label: "total lag", value: 49 },
    { label: `lag of ${topic}/0`, value: 30 },
    { label: `lag of ${topic}/1`, value: 19 },
  ]);
  await createReader(kafka, { ...metadata, partitionLimitation: "1, 2-2000000000" }).waitForValue({ value: 19 });
  await createReader(kafka, { ...metadata, partitionLimitation: "9" }).waitForError(/matches no partition/);
  await broker.commit(topic, topic, [30, 20]);
  await lag.waitForValue({ value: 0 });
});

test.concurrent("a group with no commits follows its reset policy", async () => {
  const metadata = await createLaggingTopic("new", [50, 50]);
  await createReader(kafka, metadata).waitForValue({ value: 2 });
  await createReader(kafka, { ...metadata, offsetResetPolicy: "earliest" }).waitForValue({ value: 100 });
  const flagged = { ...metadata, offsetResetPolicy: "earliest", scaleToZeroOnInvalidOffset: "true" };
  await createReader(kafka, flagged).waitForValue({ value: 0 });
});

test.concurrent("messages that retention deleted are not lag", async () => {
  const metadata = await createLaggingTopic("expired", [83, 50], [undefined, 10]);
  await broker.expire(metadata.topic, [80, 45]);
  await createReader(kafka, { ...metadata, offsetResetPolicy: "earliest" }).waitForValue({ value: 3 + 5 });
});

test.concurrent("a stuck partition is left out after a polling interval, however often it is read", async () => {
  const metadata = { ...(await createLaggingTopic("stuck", [90], [10])), excludePersistentLag: "true" };
  const longIntervalReader = createReader(kafka, metadata, {}, { pollingIntervalMs: 3_600_000 });
  await longIntervalReader.waitForValue({ value: 80 });
  const fastReader = createReader(kafka, metadata, {}, { pollingIntervalMs: 500 });
  await fastReader.waitForValue({ value: 80 });
  const stuck = await fastReader.waitForValue({ value: 0 });
  expect(stuck.activity.active).toBe(true);
  expect(stuck.details).toContainEqual({ label: `lag of ${metadata.topic}/0 (stuck, left out)`, value: 80 });
  expect(await longIntervalReader.read()).toMatchObject({ value: 80 });
  await broker.commit(metadata.topic, metadata.topic, [11]);
  await fastReader.waitForValue({ value: 79 });
});

test.concurrent("with no topic the group's own topics count, and apache-kafka takes a list", async () => {
  const [a, b] = await Promise.all([createLaggingTopic("a", [10], [4]), createLaggingTopic("b", [20])]);
  const { topic, ...group } = a;
  await broker.commit(group.consumerGroup, b.topic, [5]);
  await createReader(kafka, group).waitForValue({ value: 21 });
  await createReader(apacheKafka, group).waitForValue({ value: 21 });
  await createReader(apacheKafka, { ...group, topic: `${topic}, ${b.topic},${topic}` }).waitForValue({ value: 21 });
  expect(await createReader(apacheKafka, { ...group, topic: `${topic},absent` }).read()).toMatchObject({
    value: 6,
    incomplete: "Kafka has no topic absent",
  });
});

test.concurrent("a group with no commits and no configured topic is incomplete", async () => {
  const metadata = { bootstrapServers: broker.address.plain, consumerGroup: "never-seen" };
  expect(await createReader(kafka, metadata).read()).toMatchObject({ value: 1, incomplete: expect.any(String) });
  const idle = await createReader(kafka, { ...metadata, scaleToZeroOnInvalidOffset: "true" }).waitForValue({
    value: 0,
  });
  expect(idle.incomplete).toBeUndefined();
});

test.concurrent("a partition with messages and no valid commit is incomplete until the group commits", async () => {
  const metadata = await createLaggingTopic("uncommitted", [50, 50], [50]);
  const lag = createReader(kafka, metadata);
  const incomplete = expect.stringContaining(`${metadata.topic}/1`);
  expect(await lag.read()).toMatchObject({ value: 1, incomplete, includesInFlight: true });
  await broker.commit(metadata.topic, metadata.topic, [50, 70]);
  expect(await lag.read()).toMatchObject({ value: 0, incomplete });
  await broker.commit(metadata.topic, metadata.topic, [50, 50]);
  expect((await lag.waitForValue({ value: 0 })).incomplete).toBeUndefined();
});

test.concurrent("an unknown topic is an error, is not created, and affects no other trigger", async () => {
  await Promise.all([
    createReader(kafka, { ...seven, topic: "misspelt" }).waitForError(/has no topic misspelt/),
    createReader(kafka, seven).waitForValue({ value: 7 }),
  ]);
  await sleep(500);
  expect(await broker.admin.listTopics()).not.toContain("misspelt");
});

test.concurrent("each leader is queried, and a partition whose broker is gone is unknown, not zero", async () => {
  const server = await second;
  const metadata = await waitUntil(() => createLaggingTopic("spread", [10, 20], [1, 2], [1, 2]));
  const deadProxy = `127.0.0.1:${await reservePort()}`;
  const lag = createReader(kafka, { ...metadata, bootstrapServers: `${deadProxy},${metadata.bootstrapServers}` });
  await lag.waitForValue({ value: 27 });
  await server.kill();
  expect(await lag.read()).toMatchObject({ ok: false });
  await createReader(kafka, { ...metadata, partitionLimitation: "0" }).waitForValue({ value: 9 });
});

test.concurrent("TLS trusts a private CA, and no other", async () => {
  const wrong = (await createCa("another")).cert;
  await openReaderOn("tls", { ca }).waitForValue({ value: 7 });
  await openReaderOn(
    "tls",
    { ca },
    { bootstrapServers: broker.address.tls.replace("127.0.0.1", "localhost") },
  ).waitForValue({
    value: 7,
  });
  await openReaderOn("tls", { ca: wrong }).waitForError(/unknown authority/);
  await openReaderOn("tls", {}).waitForError(/unknown authority/);
  await openReaderOn("tls", { ca: wrong }, { unsafeSsl: "true" }).waitForValue({ value: 7 });
  await openReaderOn("tls", {}, { tls: "disable" }).waitForError(/expects TLS/);
  expect(
    (await openReaderOn("plain", { ca }).waitForError(/closed the connection|does not speak TLS/)).remediation,
  ).toMatch(/tls/i);
});

test.concurrent("mutual TLS needs a client certificate", async () => {
  const { cert, key } = await broker.ca.issueClient("scaler");
  await openReaderOn("mtls", { ca, cert, key }).waitForValue({ value: 7 });
  const rejected = await openReaderOn("mtls", { ca }).waitForError(
    /client certificate|TLS handshake|closed the connection/,
  );
  expect(rejected.remediation).toContain("cert");
});

test.concurrent.each(["plaintext", "scram_sha256", "scram_sha512"])("SASL %s authenticates", async (sasl) => {
  await openReaderOn("sasl", { ca, sasl, ...KAFKA_USER }).waitForValue({ value: 7 });
  await openReaderOn("sasl", { ca, sasl, ...KAFKA_USER, password: "CANARY-wrong" }).waitForError(
    /rejected the credentials/,
  );
});

test.concurrent("a listener that requires another SASL mechanism is reported", async () => {
  expect((await openReaderOn("sasl", { ca }).waitForError(/closed the connection/)).remediation).toContain("sasl");
  await openReaderOn("tls", { ca, sasl: "plaintext", ...KAFKA_USER }).waitForError(
    /does not offer this SASL mechanism/,
  );
  await openReaderOn("sasl", { ca, sasl: "gssapi" }).waitForError(/does not support Kafka SASL mechanism gssapi/);
});

test.concurrent("OAUTHBEARER gets a token, and renews its session without a failed read", async () => {
  const encodeJwtPart = (json) => Buffer.from(JSON.stringify(json)).toString("base64url");
  using tokens = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      if (request.headers.get("authorization") !== `Basic ${btoa("client:CANARY-secret")}`) {
        return Response.json({ error: "invalid_client" }, { status: 401 });
      }
      const now = Math.floor(Date.now() / 1000);
      const claims = { sub: "client", iat: now - 5, exp: now + 600, scope: (await request.formData()).get("scope") };
      return Response.json({
        access_token: `${encodeJwtPart({ alg: "none" })}.${encodeJwtPart(claims)}.`,
        expires_in: 600,
      });
    },
  });
  const auth = {
    ...{ ca, sasl: "oauthbearer", username: "client", password: "CANARY-secret" },
    ...{ oauthTokenEndpointUri: tokens.url.href, scopes: KAFKA_SCOPE, oauthExtensions: "logicalCluster=one" },
  };
  await openReaderOn("sasl", { ...auth, scopes: "other" }).waitForError(/rejected the credentials/);
  await openReaderOn("sasl", { ...auth, password: "CANARY-wrong" }).waitForError(/token server.*invalid_client/);
  const lag = openReaderOn("sasl", auth);
  await lag.waitForValue({ value: 7 });
  for (const until = Date.now() + 6000; Date.now() < until; await sleep(200)) {
    expect(await lag.read()).toMatchObject({ ok: true, value: 7 });
  }
});

test.concurrent("200 triggers share one connection, which recovers from a cut and a hang and is then closed", async () => {
  const { proxy } = broker;
  const metadata = { ...seven, bootstrapServers: broker.address.proxied };
  const many = Array.from({ length: 200 }, () => createReader(kafka, metadata));
  await Promise.all(many.map((lag) => lag.waitForValue({ value: 7 })));
  expect(proxy.countOpenConnections()).toBe(1);
  for (const lag of many) lag.close();

  const lag = createReader(kafka, metadata, {}, { timeoutMs: 1500 });
  for (const [injectFault, error] of [
    [proxy.dropConnections, /closed the connection/],
    [proxy.hang, /timed out/],
  ]) {
    await lag.waitForValue({ value: 7 });
    injectFault();
    await lag.waitForError(error);
    proxy.restore();
  }
  await lag.waitForValue({ value: 7 });
  lag.close();
  await waitUntil(() => proxy.countOpenConnections() === 0);
});

test.concurrent("a closed port is reported", async () => {
  await createReader(kafka, { ...seven, bootstrapServers: `127.0.0.1:${await reservePort()}` }).waitForError(
    /refused the connection/,
  );
});

test.concurrent.each([
  ["text", Buffer.from("HTTP/1.1 400 CANARY\r\n\r\n"), /timed out/],
  ["a truncated frame", Buffer.from([0, 0, 0, 1, 0]), /invalid response/],
  ["an empty response", Buffer.from([0, 0, 0, 4, 0, 0, 0, 1]), /invalid response/],
  ["a response to another request", Buffer.from([0, 0, 0, 4, 0, 0, 0, 99]), /invalid response/],
  ["an oversized response", Buffer.alloc(40 << 20, 0x7f), /more than 32 MiB/],
])("a server that sends %s is an error, and is disconnected", async (_, bytes, error) => {
  let open = 0;
  const server = createServer((socket) => {
    open++;
    socket.on("error", () => {}).on("close", () => open--);
    socket.once("data", () => socket.write(bytes));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const bootstrapServers = `127.0.0.1:${server.address().port}`;
  await createReader(kafka, { ...seven, bootstrapServers }, {}, { timeoutMs: 2000 }).waitForError(error);
  await waitUntil(() => open === 0);
  server.close();
});

test.concurrent("a missing or deleted topic does not fail the reads that share its requests", async () => {
  const deleted = await createLaggingTopic("deleted", [1], [0]);
  const readers = [seven, deleted, { ...seven, topic: "never-created" }, seven].map((metadata) =>
    createReader(kafka, metadata),
  );
  await Promise.all([readers[0].waitForValue(7), readers[1].waitForValue(1), readers[2].waitForError(/no topic/)]);
  await broker.admin.deleteTopics({ topics: [deleted.topic] });
  const values = new Set();
  await waitUntil(async () => {
    const [first, failing, absent, last] = await Promise.all(readers.map((reader) => reader.read()));
    values.add(first.value ?? first.error).add(last.value ?? last.error);
    return !failing.ok && !absent.ok;
  });
  expect([...values]).toEqual([7]);
});
