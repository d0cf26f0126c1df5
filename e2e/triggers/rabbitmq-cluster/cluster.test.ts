// The tests run in order: node a, which leads every queue, is killed first, and then node b.
import { describe, expect, test } from "bun:test";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { startRabbitMqCluster } from "../../servers/rabbitmq-cluster.ts";
import {
  createQueues,
  FAST_STATISTICS,
  MESSAGE_COUNT,
  openReader,
  QUEUE_TYPES,
  readInFlightOnce,
  readValue,
  readValueOnce,
} from "./helpers.ts";

const REGEX = { useRegex: "true" };
const RATE_MODES = ["MessageRate", "DeliverGetRate", "PublishedToDeliveredRatio", "ExpectedQueueConsumptionTime"];

const { nodes, amqpUrl, httpUrl } = await startRabbitMqCluster({ config: FAST_STATISTICS });
const [nodeA, nodeB, nodeC] = nodes;

/** Waits until the broker's own statistics show MESSAGE_COUNT for each queue, on each running node. */
async function waitForStatistics(queueNames: readonly string[]): Promise<void> {
  for (const node of nodes.filter((candidate) => candidate.process().isRunning())) {
    for (const name of queueNames) {
      await waitUntil(
        async () => (await node.callManagementApi("GET", `/api/queues/%2F/${name}`)).messages === MESSAGE_COUNT,
      );
    }
  }
}

/** Reads over one new connection for each node, so that the proxy reaches every node. */
async function readFromEachNode(host: string, queueName: string, metadata = {}): Promise<(number | string)[]> {
  const values = [];
  for (const _ of nodes) values.push(await readValueOnce(host, queueName, metadata));
  return values;
}

await createQueues(nodeA);
await waitForStatistics(QUEUE_TYPES);

describe("with every node up", () => {
  test.each(QUEUE_TYPES)("every node returns the length of a %s queue", async (type) => {
    const expected = nodes.map(() => MESSAGE_COUNT);
    expect(await readFromEachNode(amqpUrl, type)).toEqual(expected);
    expect(await readFromEachNode(httpUrl, type)).toEqual(expected);
    expect(await readFromEachNode(httpUrl, type, { excludeUnacknowledged: "true" })).toEqual(expected);
  });

  test("a pattern sums queues of every type", async () => {
    expect(await readFromEachNode(httpUrl, ".*", REGEX)).toEqual(nodes.map(() => 3 * MESSAGE_COUNT));
  });

  test("a new quorum queue with messages is never read as 0", async () => {
    await nodeA.declare("new", { "x-queue-type": "quorum" });
    await nodeA.publish("new", 5);
    using reader = openReader(httpUrl, "new");
    // The first statistics can predate the publish, and are then a true sample of 0.
    const value = await readValue(reader);
    const { messages } = await nodeA.callManagementApi("GET", "/api/queues/%2F/new");
    if (messages === undefined) expect(value).toBe("failed");
    await reader.waitForValue(5);
    await nodeA.remove("new");
  });

  test("a pattern is incomplete on a broker that has just started with an empty vhost", async () => {
    await nodeA.createVhost("empty");
    await waitUntil(async () => (await nodeA.callManagementApi("GET", "/api/nodes")).every(({ uptime }) => uptime > 0));
    expect(await readValueOnce(`${nodeA.httpUrl}/empty`, ".*", REGEX)).toBe("incomplete");
  });

  test.each(["classic", "quorum"])("every node reports who holds the messages of a %s queue", async (type) => {
    const queue = `held-${type}`;
    await nodeA.declare(queue, { "x-queue-type": type });
    await nodeA.publish(queue, 2);
    // A declaration reaches the other nodes asynchronously.
    await waitUntil(async () => (await nodeB.getDepth(queue)) === 2);
    const acknowledge = await nodeB.hold(queue, 2);
    for (const node of nodes) {
      await waitUntil(async () => {
        expect(await readInFlightOnce(node.httpUrl, queue)).toMatchObject({ count: 2, consumers: [{ count: 2 }] });
        return true;
      });
    }
    await acknowledge();
    await nodeA.remove(queue);
  });

  test("a pattern that matches nothing is 0", async () => {
    expect(await readFromEachNode(httpUrl, "^absent", REGEX)).toEqual([0, 0, 0]);
  });
});

describe("with the leader's node down", () => {
  test("no read during the failover returns a lower length", async () => {
    const readers = ["quorum", "stream"].flatMap((type) => [
      openReader(amqpUrl, type),
      openReader(nodeC.amqpUrl, type),
      openReader(httpUrl, type),
      openReader(httpUrl, `^${type}$`, REGEX),
    ]);
    const scalingInput = new Set(await Promise.all(readers.map(readValue)));
    await nodeA.process().kill();
    await waitUntil(async () => {
      const values = await Promise.all(readers.map(readValue));
      for (const value of values) scalingInput.add(value);
      return values.every((value) => value === MESSAGE_COUNT) || scalingInput.has(0);
    });
    for (const reader of readers) reader.close();
    expect([...scalingInput].filter(Number.isFinite)).toEqual([MESSAGE_COUNT]);
  });

  test.each(["quorum", "stream"])("every remaining node returns the length of a %s queue", async (type) => {
    await waitForStatistics([type]);
    const expected = nodes.map(() => MESSAGE_COUNT);
    expect(await readFromEachNode(amqpUrl, type)).toEqual(expected);
    expect(await readFromEachNode(httpUrl, type)).toEqual(expected);
  });

  test("a classic queue on that node is a failed read in every mode", async () => {
    for (const mode of ["QueueLength", ...RATE_MODES]) {
      expect(await readValueOnce(httpUrl, "classic", { mode })).toBe("failed");
      expect(await readValueOnce(httpUrl, "^classic$", { mode, ...REGEX })).toBe("failed");
    }
    expect(await readValueOnce(amqpUrl, "classic", { timeout: "1000" })).toBe("failed");
  });

  test("a pattern returns the other queues as a lower bound", async () => {
    using reader = openReader(httpUrl, ".*", REGEX);
    expect(await reader.read()).toMatchObject({
      value: 2 * MESSAGE_COUNT,
      incomplete: expect.stringContaining("queue classic"),
    });
  });

  test("a pattern that matches nothing is incomplete", async () => {
    expect(await readValueOnce(httpUrl, "^absent", REGEX)).toBe("incomplete");
  });
});

describe("with two nodes down", () => {
  test("queues in a minority are unknown", async () => {
    const amqpReaders = ["quorum", "stream"].map((type) => openReader(nodeC.amqpUrl, type));
    expect(await Promise.all(amqpReaders.map(readValue))).toEqual([MESSAGE_COUNT, MESSAGE_COUNT]);
    await nodeB.process().kill();
    await waitUntil(async () => (await nodeC.callManagementApi("GET", "/api/queues/%2F/quorum")).state === "minority");
    expect(await Promise.all(amqpReaders.map(readValue))).not.toContain(0);
    for (const reader of amqpReaders) reader.close();
    expect(await readInFlightOnce(nodeC.httpUrl, "quorum")).toHaveProperty("error");
    for (const type of ["quorum", "stream"]) {
      for (const mode of ["QueueLength", "MessageRate"]) {
        expect(await readValueOnce(httpUrl, type, { mode })).toBe("failed");
        expect(await readValueOnce(httpUrl, `^${type}$`, { mode, ...REGEX })).toBe("failed");
      }
    }
  });
});
