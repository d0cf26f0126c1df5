import { afterAll, describe, expect, test } from "bun:test";
import { assertStableFor, sleep, waitUntil } from "../../harness/assertions/wait.ts";
import { getApiPath } from "../../harness/cluster/kube-api.ts";
import {
  buildQuickScaleDown,
  buildScaledObject,
  buildSecretAuthentication,
  buildWorkload,
} from "../../harness/cluster/objects.ts";
import {
  createFixture,
  createQueue,
  deleteScalableObjects,
  env,
  installScalableCrd,
  rabbit,
  waitForEvent,
  waitForReason,
} from "./fixture.ts";

afterAll(deleteScalableObjects);

describe.concurrent("targets", () => {
  test("a StatefulSet", async () => {
    const ns = await env.createNamespace("stateful");
    const queue = await createQueue(ns, 20);
    const scaleTargetRef = { kind: "StatefulSet", name: "app" };
    const spec = { ...buildQuickScaleDown(0), scaleTargetRef, triggers: [queue.trigger()] };
    await ns.apply(buildWorkload("app", { kind: "StatefulSet" }), buildScaledObject("app", spec));
    await ns.waitForReplicas("app", 2, { kind: "StatefulSet" });
    await queue.set(0);
    await ns.waitForReplicas("app", 0, { kind: "StatefulSet" });
  });

  test("a custom resource, whose kind is installed after the ScaledObject", async () => {
    const ns = await env.createNamespace("custom");
    const queue = await createQueue(ns, 20);
    const scaleTargetRef = { apiVersion: "example.com/v1", kind: "Widget", name: "app" };
    await ns.apply(
      buildScaledObject("app", { ...buildQuickScaleDown(0), scaleTargetRef, triggers: [queue.trigger()] }),
    );
    expect((await ns.waitForCondition("app", "Ready", "False")).message).toContain("Widget");

    await installScalableCrd("example.com", "Widget", {
      specReplicasPath: ".spec.size",
      statusReplicasPath: ".status.size",
    });
    await ns.apply({ ...scaleTargetRef, name: undefined, metadata: { name: "app" }, spec: { size: 0 } });
    const kind = "example.com/v1/Widget";
    await ns.waitForReplicas("app", 2, { kind });
    await ns.waitForCondition("app", "Ready");
    const { scaleTargetGVKR } = (await ns.get("ScaledObject", "app")).status;
    expect(scaleTargetGVKR).toEqual({ group: "example.com", version: "v1", kind: "Widget", resource: "widgets" });
    await queue.set(0);
    await ns.waitForReplicas("app", 0, { kind });
  });

  test("a Deployment that comes late, and one that is recreated", async () => {
    const ns = await env.createNamespace("late");
    await ns.apply(buildScaledObject("app", { triggers: [(await createQueue(ns, 20)).trigger()] }));
    for (let round = 0; round < 2; round++) {
      expect((await ns.waitForCondition("app", "Ready", "False")).message).toMatch(/Deployment.*app/i);
      await ns.apply(buildWorkload("app"));
      await ns.waitForReplicas("app", 2);
      await ns.waitForCondition("app", "Ready");
      await ns.delete("Deployment", "app");
    }
  });

  test("a count that is changed by hand is set again", async () => {
    const { ns, scale, expectReplicaHistory } = await createFixture("by-hand", { depth: 20 });
    await scale();
    await expectReplicaHistory(0, 2);
    await ns.scale("app", 0);
    await expectReplicaHistory(0, 2, 0, 2);
  });

  test.each([
    [true, [1, 3, 1]],
    [false, [1, 3]],
  ])("deletion with restoreToOriginalReplicaCount %p leaves the counts %j", async (restore, expected) => {
    const { ns, queue, scale, expectReplicaHistory, expectStableReplicas } = await createFixture("restore", {
      depth: 30,
      replicas: 1,
    });
    await scale({ advanced: { restoreToOriginalReplicaCount: restore } });
    await expectReplicaHistory(1, 3);
    const { finalizers = [] } = (await ns.get("ScaledObject", "app")).metadata;
    expect(finalizers).toHaveLength(Number(restore));
    await ns.delete("ScaledObject", "app");
    await waitUntil(async () => !(await ns.exists("ScaledObject", "app")));
    await queue.set(90);
    await expectStableReplicas(expected.at(-1));
    await expectReplicaHistory(...expected);
  });
});

describe.concurrent("one writer", () => {
  const buildConflicting = (queue, metadata = {}) =>
    buildScaledObject(
      "second",
      { scaleTargetRef: { name: "app" }, triggers: [queue.trigger({ value: "2" })] },
      metadata,
    );

  test("a conflicting ScaledObject reports the owner, and takes over after its deletion", async () => {
    const { ns, queue, scale, expectReplicaHistory, expectStableReplicas } = await createFixture("second", {
      depth: 6,
    });
    await scale();
    await expectReplicaHistory(0, 1);
    await ns.apply(buildConflicting(queue));
    expect(await waitForReason(ns, "Ready", "ScaledObjectCheckFailed", "second")).toMatchObject({
      status: "False",
      message: expect.stringMatching(/ScaledObject "?app/),
    });
    await expectStableReplicas(1);
    await ns.delete("ScaledObject", "app");
    await expectReplicaHistory(0, 1, 3);
    await ns.waitForCondition("second", "Ready");
  });

  test("an older object that is pointed at another's workload does not take it", async () => {
    const { ns, queue, scale, expectStableReplicas } = await createFixture("repointed", { depth: 30 });
    const triggers = [queue.trigger({ value: "5" })];
    await ns.apply(buildWorkload("elder"), buildScaledObject("elder", { triggers }));
    await ns.waitForCondition("elder", "Ready");
    // Creation times are in whole seconds.
    await sleep(1100);
    await scale();
    await ns.waitForCondition("app", "Ready");
    await ns.patch("ScaledObject", "elder", { spec: { scaleTargetRef: { name: "app" } } });
    await waitForReason(ns, "Ready", "ScaledObjectCheckFailed", "elder");
    await expectStableReplicas(3);
  });

  test("a renamed object takes over at once, with no dip", async () => {
    const { ns, queue, scale, expectReplicaHistory, expectStableReplicas } = await createFixture("renamed", {
      depth: 6,
    });
    await scale(buildQuickScaleDown(0));
    await expectReplicaHistory(0, 1);
    await ns.apply(buildConflicting(queue, { annotations: { "keda-ts.dev/replaces": "app" } }));
    expect((await ns.waitForCondition("app", "Ready", "False")).message).toContain("second");
    await expectStableReplicas(3);
    await expectReplicaHistory(0, 1, 3);
  });

  test("it yields to an HPA that is not its own, for as long as that is there", async () => {
    const { ns, scale, expectReplicaHistory, expectStableReplicas } = await createFixture("foreign", { depth: 20 });
    const spec = { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "app" }, maxReplicas: 9 };
    await ns.apply({ apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", metadata: { name: "mine" }, spec });
    await expectStableReplicas(0);
    await scale();
    expect((await ns.waitForCondition("app", "Ready", "False")).message).toContain("mine");
    await expectStableReplicas(0);
    await ns.delete("HorizontalPodAutoscaler", "mine");
    await expectReplicaHistory(0, 2);
  });

  test("it backs off from something that keeps overwriting the count, and names it", async () => {
    const { ns, scale, expectReplicaHistory } = await createFixture("overwritten", { depth: 20 });
    await scale();
    await expectReplicaHistory(0, 2);
    const path = getApiPath("Deployment", ns.name, "app");
    await waitUntil(async () => {
      await env.cluster.api.patch(`${path}?fieldManager=gitops-sync`, { spec: { replicas: 0 } });
      const { status } = await ns.get("ScaledObject", "app");
      expect(JSON.stringify([status, await ns.listEvents("app")])).toContain("gitops-sync");
    });
  });
});

describe.concurrent("what it reports", () => {
  test("KEDA's status fields, events and metrics", async () => {
    const { ns, queue, scale, expectReplicaHistory } = await createFixture("status", { depth: 25, replicas: 0 });
    await ns.apply(buildSecretAuthentication("broker", { host: rabbit.amqpUrl }));
    const trigger = queue.trigger({ host: undefined }, { authenticationRef: { name: "broker" } });
    await scale({ ...buildQuickScaleDown(0), triggers: [trigger] });
    await expectReplicaHistory(0, 3);
    await ns.waitForCondition("app", "Active");

    const metric = `s0-rabbitmq-${queue.name}`;
    const { status } = await ns.get("ScaledObject", "app");
    expect(status).toMatchObject({
      scaleTargetKind: "apps/v1.Deployment",
      scaleTargetGVKR: { group: "apps", version: "v1", kind: "Deployment", resource: "deployments" },
      originalReplicaCount: 0,
      externalMetricNames: [metric],
      triggersActivity: { [metric]: { isActive: true } },
      triggersTypes: "rabbitmq",
      authenticationsTypes: "broker",
      lastActiveTime: expect.any(String),
      conditions: [
        { type: "Ready", status: "True", reason: "ScaledObjectReady" },
        { type: "Active", status: "True", reason: "ScalerActive" },
        { type: "Fallback", status: "False", reason: "NoFallbackFound" },
        { type: "Paused", status: "False" },
      ],
    });
    await waitUntil(async () => (await ns.get("TriggerAuthentication", "broker")).status?.scaledobjects === "app");
    expect((await waitForEvent(ns, "app", "KEDAScaleTargetActivated")).message).toMatch(/0 to 3.*25 messages/);

    const object = { namespace: ns.name, scaledObject: "app" };
    const labels = { ...object, metric, scaler: "rabbitMQScaler", triggerIndex: "0", type: "scaledobject" };
    const series = {
      keda_scaler_active: [labels, 1],
      keda_scaler_metrics_value: [labels, 25],
      keda_scaler_metrics_latency_seconds: [labels, expect.any(Number)],
      keda_scaler_detail_errors_total: [labels, 0],
      keda_scaled_object_errors_total: [object, 0],
      keda_scaled_object_paused: [object, 0],
      keda_scaled_object_current_replicas: [object, 3],
      keda_scaled_object_desired_replicas: [object, 3],
      keda_resource_registered_total: [{ namespace: ns.name, type: "scaled_object" }, 1],
      keda_trigger_registered_total: [{ type: "rabbitmq" }, expect.any(Number)],
      keda_internal_scale_loop_latency_seconds: [{ namespace: ns.name, resource: "app" }, expect.any(Number)],
      keda_build_info: [{}, 1],
    };
    for (const [name, [expected, value]] of Object.entries(series)) {
      expect([name, await env.kedaTs.getMetric(name, expected)]).toEqual([name, value]);
    }

    await queue.set(0);
    await waitForEvent(ns, "app", "KEDAScaleTargetDeactivated");
    await ns.delete("ScaledObject", "app");
    await waitUntil(async () => (await env.kedaTs.getMetric("keda_scaler_active", object)) === undefined);
  });

  test.each([
    ["active", 25, "ScalerActive"],
    ["idle", 0, "ScalerNotActive"],
  ])("nothing is written while an %s object's count stays", async (prefix, depth, reason) => {
    const { ns, queue, scale, expectStableReplicas } = await createFixture(prefix, { depth });
    await scale();
    await waitForReason(ns, "Active", reason);
    await expectStableReplicas(Math.ceil(depth / 10));
    // Events are written last, and this is the last of them.
    await waitForEvent(ns, "app", "KEDAScalersStarted");
    const getResourceVersions = async () => [
      (await ns.get("ScaledObject", "app")).metadata.resourceVersion,
      (await ns.get("Deployment", "app")).metadata.generation,
      (await ns.listEvents("app")).map(({ metadata }) => metadata.resourceVersion),
    ];
    const before = await getResourceVersions();
    if (depth > 0) await queue.set(depth + 2);
    await assertStableFor(async () => expect(await getResourceVersions()).toEqual(before), {
      duration: 4000,
      interval: 1000,
    });
  });
});
