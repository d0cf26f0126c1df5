// Brokers whose management API differs from the default: version 3.12, and statistics turned off.
import { describe, expect, test } from "bun:test";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { startRabbitMq } from "../../servers/rabbitmq.ts";
import {
  createQueues,
  FAST_STATISTICS,
  MESSAGE_COUNT,
  openReader,
  QUEUE_TYPES,
  readInFlightOnce,
  readValueOnce,
} from "./helpers.ts";

const REGEX = { useRegex: "true" };

const [oldBroker, brokerWithoutStatistics] = await Promise.all([
  startRabbitMq({ version: "3.12.13", config: { ...FAST_STATISTICS, "management.rates_mode": "none" } }),
  startRabbitMq({ config: { "management_agent.disable_metrics_collector": true } }),
]);
await Promise.all([createQueues(oldBroker), createQueues(brokerWithoutStatistics)]);

describe("RabbitMQ 3.12", () => {
  test.each(QUEUE_TYPES)("returns the length of a %s queue", async (type) => {
    await waitUntil(
      async () => (await oldBroker.callManagementApi("GET", `/api/queues/%2F/${type}`)).messages === MESSAGE_COUNT,
    );
    expect(await readValueOnce(oldBroker.httpUrl, type)).toBe(MESSAGE_COUNT);
    expect(await readValueOnce(oldBroker.amqpUrl, type)).toBe(MESSAGE_COUNT);
  });

  test("a pattern sums queues of every type", async () => {
    using reader = openReader(oldBroker.httpUrl, ".*", REGEX);
    expect(await reader.read()).toMatchObject({ value: 3 * MESSAGE_COUNT });
  });

  test("rates_mode none is a failed read of a rate", async () => {
    expect(await readValueOnce(oldBroker.httpUrl, "classic", { mode: "MessageRate" })).toBe("failed");
  });
});

describe("a broker with the metrics collector off", () => {
  test.each(["classic", "quorum"])("returns the length of a %s queue", async (type) => {
    using reader = openReader(brokerWithoutStatistics.httpUrl, type);
    await reader.waitForValue(MESSAGE_COUNT);
    expect(await readValueOnce(brokerWithoutStatistics.httpUrl, `^${type}$`, REGEX)).toBe(MESSAGE_COUNT);
  });

  test.each(["classic", "quorum"])("reports only the total in flight of a %s queue", async (type) => {
    const { httpUrl } = brokerWithoutStatistics;
    await brokerWithoutStatistics.hold(type, 2);
    await waitUntil(async () => (await readInFlightOnce(httpUrl, type)).count === 2);
    expect(await readInFlightOnce(httpUrl, type)).toEqual({ count: 2, progress: 0 });
    expect(await readInFlightOnce(httpUrl, `^${type}$`, REGEX)).toEqual({ count: 2, progress: 0 });
  });

  test("a rate is a failed read", async () => {
    expect(await readValueOnce(brokerWithoutStatistics.httpUrl, "classic", { mode: "MessageRate" })).toBe("failed");
  });

  test("a stream, which then has no length, is a failed read", async () => {
    expect(await readValueOnce(brokerWithoutStatistics.httpUrl, "stream")).toBe("failed");
  });
});
