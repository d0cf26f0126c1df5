import { expect, test } from "bun:test";
import { waitUntil } from "../harness/assertions/wait.ts";
import { buildQueueTrigger, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { getSharedRabbitMq, getTestEnvironment } from "../harness/environment.ts";
import { createRedisTaskSource } from "../harness/tasks/sources.ts";
import { startRedis } from "../servers/redis.ts";

const [env, redis, rabbit] = await Promise.all([getTestEnvironment(), startRedis(), getSharedRabbitMq()]);

test.concurrent("recommend gives no figure at first, and then a patch that applies", async () => {
  const ns = await env.createNamespace("recommend");
  const { trigger, worker, publish } = await createRedisTaskSource(redis.address)(ns.name);
  // One replica for each 2,000 messages is far too few.
  const triggers = [{ ...trigger, metadata: { ...trigger.metadata, lagCount: "2000" } }];
  await ns.apply(buildWorkload("app", { worker }), buildScaledObject("app", { maxReplicaCount: 20, triggers }));
  await ns.waitForCondition("app", "Ready");
  const runRecommend = (...flags: string[]) =>
    ns.kubectl(["keda", "recommend", "app", "--target-wait", "1m", "--startup", "5s", ...flags]);
  expect(await runRecommend()).toMatchObject({ code: 1, stdout: expect.stringContaining("too little data") });

  using _publisher = setInterval(() => void publish({ id: crypto.randomUUID(), durationMs: 250 }), 125);
  const { verdict, observation, recommended } = await waitUntil(
    async () => {
      const { code, stdout } = await runRecommend("-o", "json");
      expect(code, stdout).toBe(0);
      return JSON.parse(stdout);
    },
    { timeout: 200_000, interval: 10_000 },
  );
  expect(verdict).toBe("tooSlow");
  // Load can only slow the worker.
  expect(observation.serviceRate).toBeWithin(1, 5);

  const { type, body } = recommended.patch;
  expect(await ns.kubectl(["patch", "scaledobject", "app", "--type", type, "-p", JSON.stringify(body)])).toMatchObject({
    code: 0,
  });
  // The load needs two replicas, whatever is left of the backlog.
  await waitUntil(async () => (await ns.getReplicas("app")) > 1);
}, 300_000);

test.concurrent("recommend has the controller count the messages of a RabbitMQ queue that is always empty", async () => {
  const ns = await env.createNamespace("recommend-amqp");
  await rabbit.declare(ns.name);
  const worker = { AMQP_URL: rabbit.amqpUrl, QUEUE: ns.name, WORK_MS: 500 };
  const annotations = { "keda-ts.dev/rabbitmq-management-url": new URL(rabbit.httpUrl).origin };
  const spec = { minReplicaCount: 6, maxReplicaCount: 6, triggers: [buildQueueTrigger(rabbit.amqpUrl, ns.name)] };
  await ns.apply(buildWorkload("app", { replicas: 6, worker }), buildScaledObject("app", spec, { annotations }));
  await waitUntil(async () => (await rabbit.countConsumers(ns.name)) === 6, { timeout: 120_000 });
  await ns.waitForCondition("app", "Ready");

  using _publisher = setInterval(() => void rabbit.publish(ns.name, 1), 170);
  const { observation } = await waitUntil(
    async () => {
      const flags = ["--target-wait", "1m", "--startup", "5s", "-o", "json"];
      const { code, stdout } = await ns.kubectl(["keda", "recommend", "app", ...flags]);
      expect(code, stdout).toBe(0);
      return JSON.parse(stdout);
    },
    { timeout: 400_000, interval: 10_000 },
  );
  // The rates are about 6 and 2 a second on an idle machine.
  expect(observation.meanArrivalRate).toBeWithin(0.5, 12);
  expect(observation.serviceRate).toBeWithin(0.2, 6);
}, 600_000);
