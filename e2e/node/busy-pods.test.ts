// Scale-down protection with worker containers. RabbitMQ is on its standard ports, so no manifest names its management API.
import { describe, expect, test } from "bun:test";
import { assertStableFor, waitUntil } from "../harness/assertions/wait.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { getContainerEnvironment } from "../harness/containers/environment.ts";
import { RELEASE_NAME } from "../harness/containers/release.ts";
import { getSharedRabbitMq, getSharedTemporal } from "../harness/environment.ts";
import { startNodeRedis } from "../harness/real-node/brokers.ts";
import { NODE_ADDRESS } from "../harness/real-node/namespaces.ts";
import { createRabbitMqTaskSource, createRedisTaskSource, createTemporalTaskSource } from "../harness/tasks/sources.ts";
import { APP, createTaskWorkload } from "../harness/tasks/workload.ts";

const [{ cluster, release }, rabbit, redis, temporal] = await Promise.all([
  getContainerEnvironment(),
  getSharedRabbitMq(),
  startNodeRedis().then(createRedisTaskSource),
  getSharedTemporal().then(createTemporalTaskSource),
]);
const [amqp, http] = await Promise.all([
  createRabbitMqTaskSource(rabbit, "amqp"),
  createRabbitMqTaskSource(rabbit, "http"),
  release.install(),
]);

const COST_ANNOTATION = "controller.kubernetes.io/pod-deletion-cost";
const MARK_LABEL = "keda-ts.dev/deletion-cost";
/** Each exceeds the grace period, and the 10 s after which a message counts as long. */
const [MEDIUM_MS, LONG_MS, ENDLESS_MS] = [12_000, 40_000, 3_600_000];
const SLOW = { timeout: 150_000, interval: 500 };

const createWorkload = (options) =>
  createTaskWorkload(cluster, {
    ...{ source: amqp, hostAddress: NODE_ADDRESS, gracePeriodSeconds: 2, scaleDownSeconds: 2 },
    ...options,
  });
const setMinReplicas = ({ namespace }, minReplicaCount) =>
  namespace.patch("ScaledObject", APP, { spec: { minReplicaCount } });
const listPods = async ({ namespace }) =>
  (await namespace.list("Pod")).map(({ metadata }) => metadata).filter((pod) => !pod.deletionTimestamp);
const listPodNames = async (workload) => (await listPods(workload)).map(({ name }) => name).sort();
const listMarkedPods = async (workload) =>
  (await listPods(workload)).filter((pod) => pod.annotations?.[COST_ANNOTATION] ?? pod.labels[MARK_LABEL]);
const listRemovalEvents = async ({ namespace }) =>
  (await namespace.listEvents(APP)).filter(({ reason }) => reason === "BusyPodRemoved");

async function expectCompletion(workload) {
  const { deliveries, namespace } = workload;
  const isComplete = () => deliveries.countCompleted() === workload.countPublished();
  await waitUntil(() => isComplete() || deliveries.list("interrupted").length > 0, SLOW);
  expect(deliveries.list("interrupted")).toEqual([]);
  await waitUntil(async () => expect(await namespace.list("Pod")).toEqual([]), SLOW);
  expect(await workload.getReplicas()).toBe(0);
  expect(deliveries.list().map(({ state }) => state)).toEqual(Array(workload.countPublished()).fill("finished"));
  expect(await listRemovalEvents(workload)).toEqual([]);
}

/** Starts 3 replicas, held by minReplicaCount. Only the newest is busy, which a ReplicaSet would remove first. */
async function startWithOneBusyPod(durationMs) {
  const workload = await createWorkload({ spec: { minReplicaCount: 2, maxReplicaCount: 3 } });
  const { namespace, deliveries } = workload;
  await waitUntil(async () => (await rabbit.countConsumers(namespace.name)) === 2, SLOW);
  await setMinReplicas(workload, 3);
  await waitUntil(async () => (await rabbit.countConsumers(namespace.name)) === 3, SLOW);
  await waitUntil(async () => (await namespace.getReadyReplicas(APP)) === 3);
  // RabbitMQ delivers to its consumers in the order in which they subscribed.
  await workload.publish([0, 0, durationMs]);
  await waitUntil(() => deliveries.countCompleted() === 2 && deliveries.list("running").length === 1);
  return { ...workload, busyPod: deliveries.list("running")[0].pod };
}

describe("long messages", () => {
  test.concurrent.each([
    ["RabbitMQ over AMQP", { source: amqp }],
    ["RabbitMQ over HTTP", { source: http }],
    ["Redis streams", { source: redis }],
    ["Temporal activities", { source: temporal }],
    ["a StatefulSet", { kind: "StatefulSet" }],
  ])("%s: every message completes uninterrupted, and the workload ends at zero", async (_, options) => {
    const workload = await createWorkload({ ...options, spec: { maxReplicaCount: 3 } });
    await workload.publish([MEDIUM_MS, MEDIUM_MS, LONG_MS]);
    await expectCompletion(workload);
  });

  test.concurrent("with busy-timeout 0s, scale-down interrupts a message", async () => {
    const workload = await createWorkload({ annotations: { "keda-ts.dev/busy-timeout": "0s" } });
    await workload.publish([ENDLESS_MS]);
    await waitUntil(() => workload.deliveries.list("interrupted").length > 0, SLOW);
    await workload.namespace.delete("Deployment", APP);
  });

  test.concurrent("a consumer that never acknowledges is held, and removed at the timeout", async () => {
    const annotations = { "keda-ts.dev/busy-timeout": "25s" };
    const workload = await createWorkload({ annotations, worker: { NEVER_ACK: "true" } });
    const { namespace, deliveries } = workload;
    await workload.publish([0]);
    await waitUntil(() => deliveries.list().length > 0, SLOW);
    const [{ pod }] = deliveries.list();

    await waitUntil(async () => expect(await listPodNames(workload)).not.toContain(pod), SLOW);

    await waitUntil(async () => {
      const [event] = await listRemovalEvents(workload);
      expect(event).toMatchObject({ type: "Warning", message: expect.stringContaining(pod) });
      expect(event.message).toContain("busy-timeout");
    });
    const leader = await release.connectToPod(await release.waitForLeader());
    const labels = { namespace: namespace.name, reason: "timeout" };
    expect(await leader.getMetric("keda_ts_busy_pods_removed_total", labels)).toBeGreaterThanOrEqual(1);
    await namespace.delete("ScaledObject", APP);
  });

  test.concurrent("busy-until spares a pod that holds no message, until that time has passed", async () => {
    const workload = await createWorkload({ spec: { minReplicaCount: 2 } });
    const { namespace } = workload;
    await waitUntil(async () => (await namespace.getReadyReplicas(APP)) === 2, SLOW);
    const [pod] = await listPodNames(workload);
    const setBusyUntil = (time) =>
      namespace.patch("Pod", pod, {
        metadata: { annotations: { "keda-ts.dev/busy-until": new Date(time).toISOString() } },
      });
    await setBusyUntil(Date.now() + ENDLESS_MS);

    await setMinReplicas(workload, 0);
    await waitUntil(async () => expect(await listPodNames(workload)).toEqual([pod]));
    await assertStableFor(async () => expect(await listPodNames(workload)).toEqual([pod]), { duration: 6000 });

    await setBusyUntil(Date.now() + 2000);
    await namespace.waitForReplicas(APP, 0);
  });
});

/** Denies writes to /scale in the namespaces of `workloads`, until the result is called. */
async function denyScaling(workloads) {
  const names = workloads.map(({ namespace }) => namespace.name);
  const common = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name: names[0] } };
  const rule = { apiGroups: ["apps"], apiVersions: ["v1"], operations: ["UPDATE"], resources: ["deployments/scale"] };
  const validations = [{ expression: `!(request.namespace in ${JSON.stringify(names)})` }];
  const [policy, binding] = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"];
  await cluster.api.apply({
    ...common,
    kind: policy,
    spec: { matchConstraints: { resourceRules: [rule] }, validations },
  });
  await cluster.api.apply({ ...common, kind: binding, spec: { policyName: names[0], validationActions: ["Deny"] } });
  await waitUntil(() => expect(workloads[0].namespace.scale(APP, 3)).rejects.toThrow(policy));
  return () => cluster.api.delete(getApiPath(`${common.apiVersion}/${binding}`, undefined, names[0]));
}

/** Stops a scale-down of each workload after its deletion costs are written and before its replica count is. */
async function startScaleDown(workloads) {
  const allowScaling = await denyScaling(workloads);
  for (const workload of workloads) await setMinReplicas(workload, 0);
  for (const workload of workloads) await waitUntil(async () => expect(await listMarkedPods(workload)).toHaveLength(2));
  return allowScaling;
}

async function expectOnlyBusyPod(workload) {
  await waitUntil(async () => expect(await workload.namespace.list("Pod")).toHaveLength(1), SLOW);
  expect(await listPodNames(workload)).toEqual([workload.busyPod]);
  expect(
    workload.deliveries
      .list()
      .map(({ state }) => state)
      .sort(),
  ).toEqual(["finished", "finished", "running"]);
  expect(await listMarkedPods(workload)).toEqual([]);
}

describe("in the middle of a scale-down", () => {
  test("after a failover, the new leader removes only the idle pods", async () => {
    const workload = await startWithOneBusyPod(ENDLESS_MS);
    const allowScaling = await startScaleDown([workload]);
    const { name } = (await release.waitForLeader()).metadata;

    await cluster.api.delete(getApiPath("Pod", release.namespace.name, name), { gracePeriodSeconds: 0 });
    await release.waitForLeader();
    await allowScaling();

    await expectOnlyBusyPod(workload);
    await release.waitForRollout();
  });

  test("after a restart, a scale-down that is still due finishes, and a cancelled one leaves no deletion cost", async () => {
    const [due, cancelled] = await Promise.all([startWithOneBusyPod(ENDLESS_MS), startWithOneBusyPod(ENDLESS_MS)]);
    const allowScaling = await startScaleDown([due, cancelled]);
    const originalPods = await listPodNames(cancelled);

    // The standby stops first. If it outlived the leader, it would take over and remove the deletion costs.
    const { name } = (await release.waitForLeader()).metadata;
    await release.namespace.patch("Pod", name, { metadata: { annotations: { [COST_ANNOTATION]: "1" } } });
    for (const replicas of [1, 0]) {
      await release.namespace.scale(RELEASE_NAME, replicas);
      await waitUntil(async () => expect(await release.listPods()).toHaveLength(replicas));
    }
    expect(await listMarkedPods(cancelled)).toHaveLength(2);
    await setMinReplicas(cancelled, 3);
    await allowScaling();
    await release.namespace.scale(RELEASE_NAME, 2);

    await expectOnlyBusyPod(due);
    await waitUntil(async () => expect(await listMarkedPods(cancelled)).toEqual([]));
    expect(await listPodNames(cancelled)).toEqual(originalPods);
    expect(cancelled.deliveries.list("interrupted")).toEqual([]);
  });
});

test("without the right to patch pods, the count is held until the message completes", async () => {
  await release.install({ values: { rbac: { patchPods: false } } });
  const workload = await startWithOneBusyPod(20_000);
  const markedPods = [];
  cluster.api.watch(`${getApiPath("Pod", workload.namespace.name)}?labelSelector=${MARK_LABEL}`, ({ metadata }) =>
    markedPods.push(metadata.name),
  );

  await setMinReplicas(workload, 0);

  await expectCompletion(workload);
  expect(markedPods).toEqual([]);
});
