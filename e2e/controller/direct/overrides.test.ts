// What takes the triggers' place: fallback, formulas and annotations.
import { afterAll, describe, expect, test } from "bun:test";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { buildQuickScaleDown } from "../../harness/cluster/objects.ts";
import { startProxy } from "../../harness/proxy.ts";
import {
  buildBehavior,
  createFixture,
  createQueue,
  deleteScalableObjects,
  env,
  rabbit,
  waitForEvent,
  waitForReason,
} from "./fixture.ts";

afterAll(deleteScalableObjects);

const noWindow = { scaleDown: { stabilizationWindowSeconds: 0 } };

describe.concurrent("a failing trigger", () => {
  test("holds the count, and reports why", async () => {
    const { ns, queue, scale, expectReplicaHistory, expectStableReplicas } = await createFixture("failing", {
      depth: 20,
    });
    await scale({ ...buildQuickScaleDown(0), pollingInterval: 1 });
    await expectReplicaHistory(0, 2);
    await queue.remove();
    expect(await waitForReason(ns, "Ready", "TriggerError")).toMatchObject({
      status: "False",
      message: expect.stringContaining(queue.name),
    });
    await waitForEvent(ns, "app", "KEDAScalerFailed");
    await expectStableReplicas(2);
    expect(await env.kedaTs.getMetric("keda_scaler_detail_errors_total", { namespace: ns.name })).toBeGreaterThan(0);
    await queue.set(0);
    await expectReplicaHistory(0, 2, 0);
    await ns.waitForCondition("app", "Ready");
  });

  test("does not stop its sibling, nor does one that is not valid", async () => {
    const { ns, queue, scale, expectReplicaHistory, expectStableReplicas } = await createFixture("sibling", {});
    const healthy = await createQueue(ns, 20, "b");
    const triggers = [queue.trigger(), queue.trigger({ value: "many" }), healthy.trigger()];
    await scale({ ...buildQuickScaleDown(0), pollingInterval: 1, triggers });
    await expectReplicaHistory(0, 2);
    expect(await waitForReason(ns, "Ready", "PartialTriggerError")).toMatchObject({ status: "Unknown" });
    await healthy.set(0);
    await expectStableReplicas(2);
  });

  test("falls back from zero on a broker that never responded, and recovers", async () => {
    const { ns, queue, scale, expectReplicaHistory } = await createFixture("fallback", { depth: 10 });
    const proxy = await startProxy(Number(new URL(rabbit.amqpUrl).port));
    proxy.dropConnections();
    const triggers = [queue.trigger({ host: proxy.route(rabbit.amqpUrl) })];
    await scale({
      ...buildQuickScaleDown(0),
      pollingInterval: 1,
      fallback: { failureThreshold: 2, replicas: 3 },
      triggers,
    });
    await expectReplicaHistory(0, 3);
    expect(await waitForReason(ns, "Fallback", "FallbackExists")).toMatchObject({ status: "True" });
    const getHealth = async () => (await ns.get("ScaledObject", "app")).status.health[`s0-rabbitmq-${queue.name}`];
    expect(await getHealth()).toEqual({ status: "Failing", numberOfFailures: 3 });
    await waitForEvent(ns, "app", "ScaledObjectFallbackActivated");

    proxy.restore();
    await expectReplicaHistory(0, 3, 1);
    await waitForReason(ns, "Fallback", "NoFallbackFound");
    expect(await getHealth()).toEqual({ status: "Happy", numberOfFailures: 0 });
    await waitForEvent(ns, "app", "ScaledObjectFallbackDeactivated");
  });

  test.each([
    ["currentReplicas", 3, 2],
    ["currentReplicasIfHigher", 1, 2],
    ["currentReplicasIfHigher", 3, 3],
    ["currentReplicasIfLower", 1, 1],
    ["currentReplicasIfLower", 3, 2],
  ])("with fallback %s of %d takes 2 replicas to %d", async (chosen, replicas, count) => {
    const { ns, scale, expectStableReplicas } = await createFixture("behavior", { replicas: 2 });
    await scale({
      ...buildQuickScaleDown(0),
      pollingInterval: 1,
      fallback: { failureThreshold: 1, replicas, behavior: chosen },
    });
    await ns.waitForCondition("app", "Fallback");
    await expectStableReplicas(count);
  });
});

describe.concurrent("a formula", () => {
  async function createTwoQueues(prefix, replicas, [a, b], scalingModifiers, spec = {}) {
    const fixture = await createFixture(prefix, { depth: a, replicas });
    const other = await createQueue(fixture.ns, b, "b");
    const triggers = [fixture.queue.trigger({}, { name: "a" }), other.trigger({}, { name: "b" })];
    await fixture.scale({
      ...buildBehavior(noWindow, { scalingModifiers }),
      cooldownPeriod: 0,
      pollingInterval: 1,
      triggers,
      ...spec,
    });
    return { ...fixture, other };
  }

  test("sets the activity and the count", async () => {
    const modifiers = { formula: "max(a, 2 * b)", target: "2", activationTarget: "4" };
    const { ns, other, expectReplicaHistory, expectStableReplicas } = await createTwoQueues(
      "formula",
      0,
      [4, 2],
      modifiers,
    );
    await waitForReason(ns, "Active", "ScalerNotActive");
    await expectStableReplicas(0);
    await other.set(3);
    await expectReplicaHistory(0, 1, 3);
    expect((await ns.get("ScaledObject", "app")).status.compositeScalerName).toBe("composite-metric");
  });

  test("that divides by zero holds the count, and reports it", async () => {
    const { ns, expectStableReplicas } = await createTwoQueues("division", 2, [40, 0], {
      formula: "a / b",
      target: "2",
    });
    expect((await ns.waitForCondition("app", "Ready", "False")).message).toContain("division by zero");
    await expectStableReplicas(2);
  });

  test("with a fractional target falls back to a steady count", async () => {
    const fallback = { failureThreshold: 1, replicas: 3 };
    const { expectStableReplicas, replicaHistory } = await createTwoQueues(
      "steady",
      1,
      [1],
      { formula: "a + b", target: "1.5" },
      { fallback },
    );
    await expectStableReplicas(3);
    expect(replicaHistory).toEqual([1, 3]);
  });

  test("gets nil for a failed trigger under fallback behavior scalingModifiers", async () => {
    const fallback = { failureThreshold: 1, replicas: 5, behavior: "scalingModifiers" };
    const { expectReplicaHistory } = await createTwoQueues(
      "nil",
      1,
      [4],
      { formula: "b ?? a", target: "2" },
      { fallback },
    );
    await expectReplicaHistory(1, 2);
  });
});

describe.concurrent("annotations", () => {
  test("paused keeps the count, paused-replicas sets it, and scaling resumes without them", async () => {
    const { ns, queue, scale, expectReplicaHistory, expectStableReplicas, annotate } = await createFixture("pause", {
      depth: 10,
    });
    await scale(buildQuickScaleDown(0));
    await expectReplicaHistory(0, 1);
    await annotate({ paused: "true" });
    expect(await waitForReason(ns, "Paused", "ScaledObjectPaused")).toMatchObject({ status: "True" });
    await queue.set(30);
    await expectStableReplicas(1);
    expect(await env.kedaTs.getMetric("keda_scaled_object_paused", { namespace: ns.name })).toBe(1);
    await annotate({ "paused-replicas": "0" });
    await expectReplicaHistory(0, 1, 0);
    await waitUntil(async () => (await ns.get("ScaledObject", "app")).status.pausedReplicaCount === 0);

    await annotate({ paused: null, "paused-replicas": null });
    await expectReplicaHistory(0, 1, 0, 3);
    await ns.waitForCondition("app", "Paused", "False");
    expect((await ns.get("ScaledObject", "app")).status.pausedReplicaCount).toBeUndefined();
    await Promise.all(["ScaledObjectPaused", "ScaledObjectUnpaused"].map((reason) => waitForEvent(ns, "app", reason)));
  });

  test("after quick changes, the state follows the last", async () => {
    const { ns, scale, expectReplicaHistory, expectStableReplicas, annotate } = await createFixture("flicker", {
      depth: 30,
    });
    await scale();
    await expectReplicaHistory(0, 3);
    for (const value of ["0", null, "0", null, "2"]) await annotate({ "paused-replicas": value });
    await expectStableReplicas(2);
    expect(await ns.getCondition("app", "Paused")).toMatchObject({ status: "True" });
  });

  test("paused-scale-in and paused-scale-out each stop one direction", async () => {
    const { ns, queue, scale, expectReplicaHistory, expectStableReplicas, annotate } = await createFixture("one-way", {
      depth: 0,
      replicas: 1,
    });
    await scale(buildQuickScaleDown(0), { annotations: { "autoscaling.keda.sh/paused-scale-in": "true" } });
    await ns.waitForCondition("app", "Paused");
    await expectStableReplicas(1);
    await annotate({ "paused-scale-in": null, "paused-scale-out": "true" });
    await expectReplicaHistory(1, 0);
    await queue.set(30);
    await expectStableReplicas(0);
  });

  test("force-activation activates an idle workload while the annotation is set", async () => {
    const { scale, expectReplicaHistory, expectStableReplicas, annotate } = await createFixture("forced", { depth: 0 });
    await scale(buildQuickScaleDown(0));
    await annotate({ "force-activation": "true" });
    await expectStableReplicas(1);
    await annotate({ "force-activation": null });
    await expectReplicaHistory(0, 1, 0);
  });
});
