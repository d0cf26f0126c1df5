import { afterAll, describe, expect, test } from "bun:test";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { podAnnotations } from "../../harness/cluster/node.ts";
import { buildQuickScaleDown } from "../../harness/cluster/objects.ts";
import { buildBehavior, createFixture, createQueue, deleteScalableObjects, env, waitForReason } from "./fixture.ts";

afterAll(deleteScalableObjects);

const noWindow = { stabilizationWindowSeconds: 0 };

describe.concurrent("bounds and timers", () => {
  test("activation outranks the target", async () => {
    const { ns, queue, scale, expectStableReplicas, expectReplicaHistory } = await createFixture("activation", {
      depth: 20,
    });
    await scale({ triggers: [queue.trigger({ activationValue: "20" })] });
    const inactive = await waitForReason(ns, "Active", "ScalerNotActive");
    expect(inactive.message).toContain("activation value of 20");
    await expectStableReplicas(0);
    await queue.set(21);
    await expectReplicaHistory(0, 3);
  });

  test("of several triggers the highest counts, between the minimum and the maximum", async () => {
    const { ns, queue, scale, expectReplicaHistory } = await createFixture("several", { depth: 0 });
    const other = await createQueue(ns, 0, "b");
    const triggers = [queue.trigger(), other.trigger({ value: "1" })];
    await scale({ ...buildQuickScaleDown(0), minReplicaCount: 1, maxReplicaCount: 4, triggers });
    await expectReplicaHistory(0, 1);
    await queue.set(20);
    await expectReplicaHistory(0, 1, 2);
    await other.set(9);
    await expectReplicaHistory(0, 1, 2, 4);
    await other.set(0);
    await expectReplicaHistory(0, 1, 2, 4, 2);
  });

  test("an idle count above zero holds steady", async () => {
    const { queue, scale, expectReplicaHistory, expectStableReplicas } = await createFixture("idle", { depth: 0 });
    await scale({ idleReplicaCount: 1, minReplicaCount: 3, cooldownPeriod: 1 });
    await expectReplicaHistory(0, 1);
    await queue.set(1);
    await expectReplicaHistory(0, 1, 3);
    await queue.set(0);
    await expectStableReplicas(1);
    await expectReplicaHistory(0, 1, 3, 1);
  });

  test("the cooldown keeps the last replica, until it is shortened", async () => {
    const { ns, queue, scale, expectReplicaHistory, expectStableReplicas } = await createFixture("cooldown", {
      depth: 30,
    });
    await scale({ ...buildQuickScaleDown(0), cooldownPeriod: 600 });
    await expectReplicaHistory(0, 3);
    await queue.set(0);
    await waitForReason(ns, "Active", "ScalerCooldown");
    await expectStableReplicas(1);
    await scale(buildQuickScaleDown());
    await expectReplicaHistory(0, 3, 1, 0);
    await waitForReason(ns, "Active", "ScalerNotActive");
  });

  test("a new idle object waits for its initial cooldown, or without one for the ordinary one", async () => {
    const { ns, scale, expectReplicaHistory, expectStableReplicas } = await createFixture("initial", {
      depth: 0,
      replicas: 2,
    });
    await scale();
    await waitForReason(ns, "Active", "ScalerCooldown");
    await expectStableReplicas(2);
    await scale({ initialCooldownPeriod: 600, cooldownPeriod: 0 });
    await expectStableReplicas(2);
    await scale({ initialCooldownPeriod: 1, cooldownPeriod: 0 });
    await expectReplicaHistory(2, 0);
  });

  test("useCachedMetrics keeps to pollingInterval while the workload runs", async () => {
    const [cached, live] = await Promise.all([
      createFixture("cached", { depth: 10 }),
      createFixture("live", { depth: 10 }),
    ]);
    await cached.scale({ pollingInterval: 600, triggers: [cached.queue.trigger({}, { useCachedMetrics: true })] });
    await live.scale({ pollingInterval: 600 });
    await Promise.all([cached.expectReplicaHistory(0, 1), live.expectReplicaHistory(0, 1)]);
    await cached.expectStableReplicas(1);
    await Promise.all([cached.queue.set(20), live.queue.set(20)]);
    await live.expectStableReplicas(2);
    expect(cached.replicaHistory).toEqual([0, 1]);
  });

  test("a written pollingInterval is kept at zero", async () => {
    const { ns, queue, scale, expectStableReplicas } = await createFixture("polling", { depth: 0 });
    await scale({ pollingInterval: 600 });
    await waitForReason(ns, "Active", "ScalerNotActive");
    await queue.set(10);
    await expectStableReplicas(0);
  });
});

describe.concurrent("behavior", () => {
  test("the scale-down window holds the peak", async () => {
    const { queue, scale, expectReplicaHistory, expectStableReplicas } = await createFixture("window", { depth: 30 });
    await scale();
    await expectReplicaHistory(0, 3);
    await queue.set(10);
    await expectStableReplicas(3);
    await scale(buildBehavior({ scaleDown: { stabilizationWindowSeconds: 1 } }));
    await expectReplicaHistory(0, 3, 1);
  });

  test("the scale-up window holds a rise", async () => {
    const { scale, expectReplicaHistory, expectStableReplicas } = await createFixture("up-window", {
      depth: 30,
      replicas: 1,
    });
    await scale(buildBehavior({ scaleUp: { stabilizationWindowSeconds: 600 } }));
    await expectStableReplicas(1);
    await scale(buildBehavior({ scaleUp: { stabilizationWindowSeconds: 1 } }));
    await expectReplicaHistory(1, 3);
  });

  test("policies set the steps, and selectPolicy chooses among them", async () => {
    const { queue, scale, expectReplicaHistory } = await createFixture("policies", { depth: 50 });
    const policies = [
      { type: "Pods", value: 2, periodSeconds: 1 },
      { type: "Percent", value: 100, periodSeconds: 1 },
    ];
    const scaleDown = { ...noWindow, policies: [{ type: "Percent", value: 50, periodSeconds: 1 }] };
    await scale(buildBehavior({ scaleUp: { policies, selectPolicy: "Min" }, scaleDown }));
    await expectReplicaHistory(0, 1, 2, 4, 5);
    await queue.set(0);
    await expectReplicaHistory(0, 1, 2, 4, 5, 2, 1);
  });

  test("selectPolicy Disabled stops one direction", async () => {
    const { queue, scale, expectReplicaHistory, expectStableReplicas } = await createFixture("disabled", {
      depth: 10,
      replicas: 2,
    });
    await scale(buildBehavior({ scaleDown: { ...noWindow, selectPolicy: "Disabled" } }));
    await expectStableReplicas(2);
    await queue.set(30);
    await expectReplicaHistory(2, 3);
  });

  test("a change within the tolerance is ignored, and a written tolerance counts", async () => {
    const { scale, expectReplicaHistory, expectStableReplicas } = await createFixture("tolerance", {
      depth: 21,
      replicas: 2,
    });
    await scale({ pollingInterval: 3 });
    await expectStableReplicas(2);
    await scale({ pollingInterval: 3, ...buildBehavior({ scaleUp: { tolerance: "0.01" } }) });
    await expectReplicaHistory(2, 3);
  });
});

describe.concurrent("metrics that depend on the replicas", () => {
  test("a Value multiplies the ready replicas", async () => {
    const { queue, scale, expectReplicaHistory } = await createFixture("value", { depth: 20 });
    await scale({ maxReplicaCount: 6, triggers: [queue.trigger({}, { metricType: "Value" })] });
    await expectReplicaHistory(0, 1, 2, 4, 6);
  });

  test("a Value does not count unready replicas, nor shrink the workload for them", async () => {
    const annotations = { [podAnnotations.unready]: "true" };
    const { ns, queue, scale, expectStableReplicas } = await createFixture("unready", {
      depth: 20,
      replicas: 2,
      annotations,
    });
    await scale({ ...buildQuickScaleDown(0), triggers: [queue.trigger({}, { metricType: "Value" })] });
    await ns.waitForCondition("app", "Active");
    await expectStableReplicas(2);
  });

  const warm = {
    annotations: { [podAnnotations.ageSeconds]: "600" },
    container: { resources: { requests: { cpu: "100m", memory: "100Mi" } } },
  };
  const cpu = { type: "cpu", metricType: "Utilization", metadata: { value: "50" } };

  test("cpu scales up and down, and never to zero by itself", async () => {
    const { ns, scale, expectReplicaHistory, expectStableReplicas } = await createFixture("cpu", {
      replicas: 1,
      ...warm,
    });
    env.node.setUsage(ns.name, { cpu: "150m" });
    await scale({ ...buildQuickScaleDown(0), minReplicaCount: 1, maxReplicaCount: 3, triggers: [cpu] });
    await expectReplicaHistory(1, 3);
    await waitUntil(async () =>
      expect((await ns.get("ScaledObject", "app")).status.resourceMetricNames).toEqual(["cpu"]),
    );
    env.node.setUsage(ns.name, { cpu: "0" });
    await expectStableReplicas(1);
  });

  test("memory scales on an average, of one container", async () => {
    const { ns, scale, expectReplicaHistory } = await createFixture("memory", { replicas: 1, ...warm });
    env.node.setUsage(ns.name, { memory: "90Mi" });
    const triggers = [
      { type: "memory", metricType: "AverageValue", metadata: { value: "32Mi", containerName: "main" } },
    ];
    await scale({ minReplicaCount: 1, maxReplicaCount: 3, triggers });
    await expectReplicaHistory(1, 3);
  });

  test("pods with no sample are taken to be busy", async () => {
    const { ns, scale, expectStableReplicas } = await createFixture("unmeasured", { replicas: 2, ...warm });
    await waitUntil(async () => (await ns.getReadyReplicas("app")) === 2);
    const [measured] = await ns.list("Pod");
    env.node.setUsage(ns.name, (pod) => (pod.metadata.name === measured.metadata.name ? { cpu: "1m" } : undefined));
    await scale({ ...buildQuickScaleDown(0), minReplicaCount: 1, triggers: [cpu] });
    await ns.waitForCondition("app", "Ready");
    await expectStableReplicas(2);
    env.node.setUsage(ns.name, { cpu: "1m" });
    await expectStableReplicas(1);
  });

  test("cpu beside an empty queue goes to zero and stays Ready there", async () => {
    const { ns, queue, scale, expectStableReplicas } = await createFixture("cpu-queue", {
      depth: 0,
      replicas: 1,
      ...warm,
    });
    env.node.setUsage(ns.name, { cpu: "50m" });
    await scale({ cooldownPeriod: 1, triggers: [cpu, queue.trigger()] });
    await expectStableReplicas(0);
    expect(await ns.getCondition("app", "Ready")).toMatchObject({ status: "True" });
  });
});
