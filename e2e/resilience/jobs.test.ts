import { expect, test } from "bun:test";
import { assertStableFor, waitUntil } from "../harness/assertions/wait.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { buildJobSpec, buildKedaObject, buildQueueTrigger } from "../harness/cluster/objects.ts";
import { getRepoPath } from "../harness/paths.ts";
import { startApiGateway } from "./api-gateway.ts";
import { cluster, rabbit, startController } from "./fixture.ts";

async function createFixture(prefix: string, messageCount: number, spec = {}) {
  const ns = await cluster.createNamespace(prefix);
  await rabbit.declare(ns.name);
  await rabbit.publish(ns.name, messageCount);
  const triggers = [buildQueueTrigger(rabbit.amqpUrl, ns.name, { value: "1" })];
  await ns.apply(
    buildKedaObject("ScaledJob", "job", { pollingInterval: 1, jobTargetRef: buildJobSpec("job"), triggers, ...spec }),
  );
  const expectJobCount = async (expected: number) => expect(await ns.list("Job")).toHaveLength(expected);
  return { ns, expectJobCount, waitForJobCount: (expected: number) => waitUntil(() => expectJobCount(expected)) };
}

test.concurrent("a former leader's delayed request creates no Job, even after that Job has finished", async () => {
  const { ns, expectJobCount, waitForJobCount } = await createFixture("late", 5, { failedJobsHistoryLimit: 0 });
  const gateway = await startApiGateway(cluster);
  const delayed = gateway.delayNextRequest(`POST ${getApiPath("Job", ns.name)}`);
  const formerLeader = await startController(ns, gateway);
  const sendRequest = await delayed;
  await waitForJobCount(4);
  await formerLeader.kill();
  await ns.delete("Lease", "keda-ts");
  const leader = await startController(ns);
  try {
    await waitForJobCount(5);
    expect(await sendRequest()).toBe(409);

    await rabbit.purge(ns.name);
    const conditions = ["FailureTarget", "Failed"].map((type) => ({ type, status: "True" }));
    for (const { metadata } of await ns.list("Job")) {
      const status = { startTime: metadata.creationTimestamp, conditions };
      await cluster.api.patch(`${getApiPath("Job", ns.name, metadata.name)}/status`, { status });
    }
    await assertStableFor(() => expectJobCount(5));
    expect(await sendRequest()).toBe(409);
  } finally {
    await leader.kill();
  }
});

test.concurrent("a create request that times out and then arrives does not add a Job", async () => {
  const { ns, waitForJobCount } = await createFixture("timeout", 1);
  const gateway = await startApiGateway(cluster);
  const delayed = gateway.delayNextRequest(`POST ${getApiPath("Job", ns.name)}`);
  const controller = await startController(ns, gateway);
  try {
    const sendRequest = await delayed;
    await waitForJobCount(1);
    expect(await sendRequest()).toBe(409);
  } finally {
    await controller.kill();
  }
});

test.concurrent("a create request that loses to a delayed one is not an error, and is not repeated", async () => {
  const { ns, expectJobCount } = await createFixture("conflict", 1);
  const gateway = await startApiGateway(cluster);
  const request = `POST ${getApiPath("Job", ns.name)}`;
  const delayed = gateway.delayNextRequest(request);
  const controller = await startController(ns, gateway);
  try {
    const sendRequest = await delayed;
    gateway.stallWatches();
    expect([await sendRequest({ respond: false }), await sendRequest({ respond: true })]).toEqual([201, 409]);
    await ns.waitForCondition("job", "Ready", "True", "ScaledJob");
    await assertStableFor(() => expectJobCount(1));
    expect(controller.getLogs().filter(({ msg }) => msg === "created Jobs")).toEqual([]);
    expect(gateway.writes.filter((write) => write === request)).toHaveLength(1);
  } finally {
    await controller.kill();
  }
});

test.concurrent("a backward clock step does not suspend a ScaledJob", async () => {
  const { ns, waitForJobCount } = await createFixture("clock", 1);
  const controller = await startController(ns, {
    env: { BUN_OPTIONS: `--preload ${getRepoPath("e2e/resilience/clock-step.ts")}` },
  });
  try {
    await waitForJobCount(1);
    await waitUntil(() => controller.getLogs().some(({ msg }) => msg === "stepped the clock"));
    await rabbit.publish(ns.name, 2);
    await waitForJobCount(3);
  } finally {
    await controller.kill();
  }
});
