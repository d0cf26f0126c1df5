import { afterAll, expect, test } from "bun:test";
import { connect } from "amqplib";
import { openTrigger, readResult } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { startProxy } from "../../harness/proxy.ts";
import { buildQueueTrigger, createFilledQueue, rabbit, stripCredentials } from "./servers.ts";

const withWaitTarget = (managementUrl = stripCredentials(rabbit.httpUrl)) => ({
  getOwnerAnnotations: () => ({
    "keda-ts.dev/target-wait": "30s",
    "keda-ts.dev/rabbitmq-management-url": managementUrl,
  }),
});

const connection = await connect(rabbit.amqpUrl, { noDelay: true });
afterAll(() => connection.close());

/**
 * Of 10 messages, 2 are consumed without acknowledgement, 3 are acknowledged, and 1 is held. The channel stays open,
 * because the broker may garbage-collect a closed channel's counters before it adds them to the queue's.
 */
async function createUsedQueue(name, type = "classic") {
  await rabbit.declare(name, { "x-queue-type": type });
  const channel = await connection.createConfirmChannel();
  for (let index = 0; index < 10; index++) channel.sendToQueue(name, Buffer.from("work"));
  await channel.waitForConfirms();
  for (let index = 0; index < 2; index++) await channel.get(name, { noAck: true });
  for (let index = 0; index < 3; index++) channel.ack(await channel.get(name));
  await channel.get(name);
  return name;
}
const expectedFlow = { waiting: 4, inFlight: 1, arrivedTotal: 10, completedTotal: 5, refreshIntervalMs: 5000 };

async function waitForFlow(trigger, context) {
  using reader = openTrigger(trigger, context);
  await waitUntil(async () => expect((await reader.read()).flow).toEqual(expectedFlow));
}

test.concurrent("a classic queue has counters only with a wait target, over both protocols", async () => {
  const queue = await createUsedQueue("flow-classic");
  const [http, amqp] = [rabbit.httpUrl, rabbit.amqpUrl].map((host) => buildQueueTrigger(host, queue));
  await Promise.all([http, amqp].map((trigger) => waitForFlow(trigger, withWaitTarget())));
  expect((await readResult(http)).flow).toEqual({ waiting: 4, inFlight: 1 });
  expect((await readResult(amqp)).flow).toEqual({ waiting: 4 });
});

test.concurrent("a pattern has counters without a wait target, but only for a sum", async () => {
  await createUsedQueue("flow-pattern");
  await waitForFlow(buildQueueTrigger(rabbit.httpUrl, "^flow-pattern", { useRegex: "true" }));
  const sample = await readResult(
    buildQueueTrigger(rabbit.httpUrl, "^flow-pattern", { useRegex: "true", operation: "max" }),
  );
  expect([sample.value, sample.flow]).toEqual([5, undefined]);
});

test.concurrent("a quorum queue has counters without a wait target", async () => {
  await waitForFlow(buildQueueTrigger(rabbit.httpUrl, await createUsedQueue("flow-quorum", "quorum")));
});

test.concurrent.each(["hang", "dropConnections"])(
  "an AMQP read succeeds when the management API fails: %s",
  async (fault) => {
    const proxy = await startProxy(rabbit.httpPort);
    proxy[fault]();
    const trigger = buildQueueTrigger(rabbit.amqpUrl, await createFilledQueue(`flow-${fault}`, 3));
    const { value, flow } = await readResult(trigger, withWaitTarget(`http://127.0.0.1:${proxy.port}`));
    expect({ value, flow }).toEqual({ value: 3, flow: { waiting: 3 } });
  },
);
