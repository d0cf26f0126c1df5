import { afterAll, describe, expect, test } from "bun:test";
import amqp from "amqplib";
import { openSession } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { reservePort } from "../../harness/process/ports.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { startRabbitMq } from "../../servers/rabbitmq.ts";
import { buildQueueTrigger, login, rabbit, stripCredentials } from "./servers.ts";

const ANNOTATION = "keda-ts.dev/rabbitmq-management-url";
const oldRabbit = await startRabbitMq({ version: "3.12.13", config: { collect_statistics_interval: 1000 } });
const resources = [];
afterAll(() => Promise.all(resources.map((resource) => resource.close())));

function openLookup(trigger, managementUrl) {
  const session = openSession(trigger);
  resources.push(session);
  return () => session.readInFlight(managementUrl ? { [ANNOTATION]: managementUrl } : {});
}

/** A vhost of its own, because channels without a consumer are attributed within a vhost. */
async function createFixture(broker, scheme, vhost, type = "classic") {
  const queues = await broker.createVhost(vhost);
  await queues.declare("jobs", { "x-queue-type": type });
  const host = `${scheme === "amqp" ? broker.amqpUrl : broker.httpUrl}/${vhost}`;
  const openQueueLookup = (queueName, metadata) =>
    openLookup(buildQueueTrigger(host, queueName, metadata), stripCredentials(broker.httpUrl));
  async function openChannel(localAddress) {
    const connection = await amqp.connect(`${broker.amqpUrl}/${vhost}`, { localAddress, noDelay: true });
    resources.push(connection);
    return connection.createChannel();
  }
  async function startConsumer(localAddress, prefetch, queueNames = ["jobs"]) {
    const channel = await openChannel(localAddress);
    const messages = [];
    await channel.prefetch(prefetch);
    for (const name of queueNames)
      await channel.consume(name, (message) => messages.push(message), { consumerTag: name });
    return { channel, messages };
  }
  return { queues, open: openQueueLookup, lookUp: openQueueLookup("jobs"), openChannel, startConsumer };
}

/** `expected` has `[count, progress]` by address. */
function waitForWork(lookUp, count, expected, queueCount = count) {
  return waitUntil(async () => {
    const work = await lookUp();
    const consumers = work.consumers?.map(({ address, count, progress }) => [address, [count, progress]]);
    expect({ ...work, consumers: consumers && Object.fromEntries(consumers) }).toEqual({
      count,
      queueCount,
      consumers: expected,
    });
    return true;
  });
}

describe.each([
  ["the current version", "http", rabbit],
  ["the current version", "amqp", rabbit],
  ["3.12", "http", oldRabbit],
  ["3.12", "amqp", oldRabbit],
])("on %s over %s", (_, scheme, broker) => {
  test.concurrent.each(["classic", "quorum", "stream"])("a %s queue lists busy and idle channels", async (type) => {
    const { queues, lookUp, startConsumer } = await createFixture(broker, scheme, `${scheme}-${type}`, type);
    const busy = await startConsumer("127.0.0.2", 3);
    await queues.publish("jobs", 3);
    await waitUntil(() => busy.messages.length === 3);
    // A stream has no total of unacknowledged messages.
    await waitForWork(lookUp, 3, { "127.0.0.2": [3, 0] }, type === "stream" ? 0 : 3);
    if (type === "stream") return;
    await startConsumer("127.0.0.3", 1);
    busy.channel.ack(busy.messages[0]);
    await waitForWork(lookUp, 2, { "127.0.0.2": [2, 1], "127.0.0.3": [0, 0] });
  });

  test.concurrent("the first look-up counts a delivery to a new channel", async () => {
    const { queues, lookUp, startConsumer } = await createFixture(broker, scheme, `${scheme}-new`);
    await queues.publish("jobs", 5);
    const { messages } = await startConsumer("127.0.0.2", 2);
    await waitUntil(() => messages.length === 2);
    expect(await lookUp()).toMatchObject({ count: 2, consumers: expect.any(Array) });
  });

  test.concurrent("channels that cancelled or use basic.get are listed", async () => {
    const { queues, lookUp, startConsumer, openChannel } = await createFixture(broker, scheme, `${scheme}-get`);
    await queues.publish("jobs", 3);
    await (await openChannel("127.0.0.2")).get("jobs");
    const { channel, messages } = await startConsumer("127.0.0.3", 2);
    await waitUntil(() => messages.length === 2);
    await channel.cancel("jobs");
    await waitForWork(lookUp, 3, { "127.0.0.2": [1, 0], "127.0.0.3": [2, 0] });
  });
});

test.concurrent("over AMQP, a delivery from a quorum queue is counted before its next sample", async () => {
  const { queues, lookUp, startConsumer } = await createFixture(rabbit, "amqp", "quorum-race", "quorum");
  await queues.publish("jobs", 5);
  await waitUntil(async () => (await rabbit.callManagementApi("GET", "/api/queues/quorum-race/jobs")).messages === 5);
  const { messages } = await startConsumer("127.0.0.2", 2);
  await waitUntil(() => messages.length === 2);
  expect((await lookUp()).count).toBeGreaterThanOrEqual(2);
});

test.concurrent("a pattern lists a channel once, and omits the consumers of other queues", async () => {
  const { queues, open, lookUp, startConsumer } = await createFixture(rabbit, "http", "pattern");
  for (const name of ["jobs", "jobs-2", "other"]) {
    await queues.declare(name, { "x-queue-type": "classic" });
    await queues.publish(name, 1);
  }
  await startConsumer("127.0.0.2", 1, ["jobs", "jobs-2"]);
  await startConsumer("127.0.0.3", 1, ["other"]);
  await waitForWork(open("^jobs", { useRegex: "true" }), 2, { "127.0.0.2": [2, 0] });
  await waitForWork(lookUp, 2, { "127.0.0.2": [2, 0] }, 1);
});

test.concurrent("a user with only the management tag gets the total for another user's channels", async () => {
  const { queues, startConsumer } = await createFixture(rabbit, "http", "hidden");
  const permissions = { configure: "", write: "", read: ".*" };
  await rabbit.callManagementApi("PUT", `/api/permissions/hidden/${encodeURIComponent(login.username)}`, permissions);
  await queues.publish("jobs", 3);
  const { channel, messages } = await startConsumer("127.0.0.2", 3);
  await waitUntil(() => messages.length === 3);
  channel.ack(messages[0]);
  const lookUp = openLookup(buildQueueTrigger(`${stripCredentials(rabbit.httpUrl)}/hidden`, "jobs", {}, login));
  const amqpLookUp = openLookup(
    buildQueueTrigger(`${stripCredentials(rabbit.amqpUrl)}/hidden`, "jobs", {}, login),
    stripCredentials(rabbit.httpUrl),
  );
  await Promise.all(
    [lookUp, amqpLookUp].map((read) => waitUntil(async () => Bun.deepEquals(await read(), { count: 2, progress: 1 }))),
  );
});

test.concurrent("a missing queue is an error", async () => {
  expect(await openLookup(buildQueueTrigger(rabbit.httpUrl, "absent"))()).toEqual({
    error: expect.stringContaining("no such queue"),
  });
});

describe("over AMQP, the look-up is unavailable", () => {
  const trigger = buildQueueTrigger(rabbit.amqpUrl, "jobs");
  const expectUnavailable = async (lookUp, text) =>
    expect(await lookUp()).toEqual({ unavailable: expect.stringContaining(text) });

  test.concurrent("on a non-standard port without the annotation", () =>
    expectUnavailable(openLookup(trigger), ANNOTATION));

  test.concurrent("if the connection is refused", async () => {
    await expectUnavailable(
      openLookup(trigger, `http://127.0.0.1:${await reservePort()}`),
      "enable the management plugin",
    );
  });

  test.concurrent("for a user without a tag", async () => {
    await rabbit.callManagementApi("PUT", "/api/users/untagged", { password: "secret", tags: "" });
    const untagged = buildQueueTrigger(rabbit.amqpUrl, "jobs", {}, { username: "untagged", password: "secret" });
    await expectUnavailable(openLookup(untagged, stripCredentials(rabbit.httpUrl)), "monitoring tag");
  });

  test.concurrent("if the port does not respond, and other triggers do not repeat the request", async () => {
    let requestCount = 0;
    const server = await startFakeServer(() => {
      requestCount++;
      return new Promise(() => {});
    });
    const shortTimeout = buildQueueTrigger(rabbit.amqpUrl, "jobs", { timeout: "9000" });
    await expectUnavailable(openLookup(shortTimeout, server.url), "did not respond");
    await expectUnavailable(openLookup(shortTimeout, server.url), "did not respond");
    expect(requestCount).toBe(1);
  });
});
