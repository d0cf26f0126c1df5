// The controller, on each runtime, against the real servers.
import { describe, test } from "bun:test";
import { getScalingFixture, RUNTIMES } from "../../harness/assertions/scaling.ts";
import { SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { assertStableFor, waitUntil } from "../../harness/assertions/wait.ts";
import { startProxy } from "../../harness/proxy.ts";
import {
  buildQueueTrigger,
  ca,
  client,
  createFilledQueue,
  login,
  otherCa,
  rabbit,
  stripCredentials,
} from "./servers.ts";

const { deploy } = await getScalingFixture();
const byCertificate = { tls: "enable", ca: ca.cert, cert: client.cert, key: client.key };

describe.each(RUNTIMES)("on %s", (runtime) => {
  test.concurrent.each([
    ["amqp", rabbit.amqpUrl, login],
    ["amqps", rabbit.amqpsUrl, byCertificate],
    ["http", rabbit.httpUrl, login],
    ["https", rabbit.httpsUrl, { ...login, ...byCertificate }],
  ])("a queue over %s scales a workload out and back to zero", async (scheme, url, auth) => {
    const queue = await createFilledQueue(`${runtime}-${scheme}`, 15);
    const app = await deploy(runtime, buildQueueTrigger(stripCredentials(url), queue, {}, auth));
    await app.waitForReplicas(3);
    await rabbit.purge(queue);
    await app.waitForReplicas(0);
  });

  test.concurrent.each([
    ["amqp", rabbit.amqpPort],
    ["http", rabbit.httpPort],
  ])(
    "a broker that hangs over %s keeps the replica count, recovers, and is left with no connection",
    async (scheme, port) => {
      const proxy = await startProxy(port);
      const queue = await createFilledQueue(`${runtime}-hangs-${scheme}`, 10);
      const app = await deploy(
        runtime,
        buildQueueTrigger(`${scheme}://127.0.0.1:${proxy.port}`, queue, { timeout: "1s" }, login),
      );
      await app.waitForReplicas(2);
      proxy.hang();
      await app.waitForStatusText(/did not respond within 1s/);
      await assertStableFor(async () => (await app.ns.getReplicas("app")) === 2, { duration: 2000 });
      await rabbit.publish(queue, 10);
      proxy.restore();
      await app.waitForReplicas(4);
      await app.ns.delete("ScaledObject", "app");
      await waitUntil(() => proxy.countOpenConnections() === 0);
    },
  );

  test.concurrent.each([
    ["is rejected", rabbit.amqpUrl.replace(":guest@", `:${SECRET_CANARY}@`), /rejected the login/],
    [
      "is in a URL that does not parse",
      rabbit.amqpUrl.replace(":guest@", `:${SECRET_CANARY}%zz#/${SECRET_CANARY}@`),
      /percent-encoded/,
    ],
  ])("a password that %s appears in no output", async (_, host, error) => {
    const app = await deploy(runtime, { type: "rabbitmq", metadata: { queueName: "any" }, auth: { host } });
    await app.waitForStatusText(error);
    await app.expectNoSecretLeak();
  });

  test.concurrent("an untrusted CA is reported in the status", async () => {
    const trigger = buildQueueTrigger(rabbit.amqpsUrl, "any", {}, { tls: "enable", ca: otherCa.cert });
    await (await deploy(runtime, trigger)).waitForStatusText(/certificate from an unknown authority/);
  });
});
