// The wait target with real consumers. `value` is so high that it alone would keep one replica.
import { expect, test } from "bun:test";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { buildQueueTrigger, buildScaledObject, buildWorkload } from "../../harness/cluster/objects.ts";
import { env, rabbit } from "./fixture.ts";

const LEARNED_RATES = "keda-ts.dev/learned-rates";
const TIMEOUT = { timeout: 150_000, interval: 1000 };

async function createFixture(prefix, messageCount) {
  const ns = await env.createNamespace(prefix);
  await rabbit.declare(ns.name);
  await rabbit.publish(ns.name, messageCount);
  const triggers = [buildQueueTrigger(rabbit.amqpUrl, ns.name, { value: "100000" })];
  const waitTarget = {
    "keda-ts.dev/target-wait": "20s",
    "keda-ts.dev/rabbitmq-management-url": new URL(rabbit.httpUrl).origin,
  };
  const deploy = (annotations, worker?) =>
    ns.apply(
      buildWorkload("app", { replicas: 1, worker }),
      buildScaledObject(
        "app",
        { minReplicaCount: 1, maxReplicaCount: 6, triggers },
        { annotations: { ...waitTarget, ...annotations } },
      ),
    );
  const explain = async () => JSON.parse((await ns.kubectl(["keda", "explain", "app", "-o", "json"])).stdout);
  const getLearnedRates = async () => (await ns.get("ScaledObject", "app")).metadata.annotations[LEARNED_RATES];
  return { ns, deploy, explain, getLearnedRates };
}

test.concurrent("it learns the service rate from its consumers, scales by it, explains it and stores it", async () => {
  const { ns, deploy, explain, getLearnedRates } = await createFixture("wait", 3000);
  await deploy({}, { AMQP_URL: rabbit.amqpUrl, QUEUE: ns.name, WORK_MS: 200 });
  await ns.waitForReplicas("app", 6, TIMEOUT);
  await waitUntil(async () => expect(await getLearnedRates()).toContain('"method":"counters"'), TIMEOUT);

  const [{ wait }] = (await explain()).triggers;
  expect(wait).toMatchObject({ targetSeconds: 20, serviceRate: expect.any(Number) });
  expect(wait.demand).toMatch(/\/s arriving, [\d.]+\/s per replica, \d+ waiting/);

  await rabbit.purge(ns.name);
  await ns.patch("ScaledObject", "app", { metadata: { annotations: { "keda-ts.dev/target-wait": null } } });
  await waitUntil(async () => expect(await getLearnedRates()).toBeUndefined(), TIMEOUT);
}, 450_000);

test.concurrent("a stored rate applies with no consumer to learn from, and explain names the maximum that is too low", async () => {
  const { ns, deploy, explain } = await createFixture("wait-stored", 1000);
  const serviceRates = { [`s0-rabbitmq-${ns.name}`]: { rate: 2, method: "counters" } };
  await deploy({ [LEARNED_RATES]: JSON.stringify({ serviceRates }) });
  await ns.waitForReplicas("app", 6);
  const cause = expect.stringMatching(/wait target cannot be met: it needs \d+ replicas, and maxReplicaCount is 6/);
  expect((await explain()).problems).toContainEqual({ cause, remedy: "raise maxReplicaCount" });
});
