import { afterAll, describe, expect, test } from "bun:test";
import { assertStableFor, waitUntil } from "../../harness/assertions/wait.ts";
import { podAnnotations } from "../../harness/cluster/node.ts";
import { buildJobSpec, buildKedaObject } from "../../harness/cluster/objects.ts";
import { createQueue, deleteScalableObjects, env, rabbit, waitForEvent, waitForReason } from "./fixture.ts";

afterAll(deleteScalableObjects);

/** A queue, at one message a Job. The Jobs never exit and consume nothing, unless `pod` is set. */
async function createJobFixture(prefix, depth, pod = {}) {
  const ns = await env.createNamespace(prefix);
  const queue = await createQueue(ns, depth);
  const listJobs = async () =>
    (await ns.list("Job", "scaledjob.keda.sh/name=job")).filter((job) => !job.metadata.deletionTimestamp);
  const listNames = async () => (await listJobs()).map(({ metadata }) => metadata.name).sort();
  const expectJobCount = async (count) => expect(await listNames()).toHaveLength(count);
  return {
    ns,
    queue,
    jobs: listJobs,
    names: listNames,
    apply(spec = {}, metadata = {}) {
      const defaults = {
        pollingInterval: 1,
        jobTargetRef: buildJobSpec("job", pod),
        triggers: [queue.trigger({ value: "1" })],
      };
      return ns.apply(buildKedaObject("ScaledJob", "job", { ...defaults, ...spec }, metadata));
    },
    async settlesAt(count) {
      await waitUntil(() => expectJobCount(count), { description: `${count} Jobs in ${ns.name}`, interval: 400 });
      await assertStableFor(() => expectJobCount(count), { interval: 500 });
    },
  };
}

const pending = { annotations: { [podAnnotations.pending]: "true" } };
const custom = { strategy: "custom", customScalingQueueLengthDeduction: 1, customScalingRunningJobPercentage: "0.5" };

describe.concurrent("a ScaledJob", () => {
  test("runs one real Job for each message, labelled and owned as KEDA does", async () => {
    const { ns, queue, jobs, apply, settlesAt } = await createJobFixture("work", 3);
    const jobTargetRef = buildJobSpec("job", {
      worker: { AMQP_URL: rabbit.amqpUrl, QUEUE: queue.name, MESSAGES: 1, WORK_MS: 1000 },
    });
    const annotations = { "scaledjob.keda.sh/job-excluded-labels": "private" };
    await apply({ jobTargetRef }, { labels: { team: "blue", private: "yes" }, annotations });
    await waitUntil(async () => (await jobs()).filter(({ status }) => status.succeeded).length === 3);
    await settlesAt(3);
    expect(await rabbit.getDepth(queue.name)).toBe(0);

    const [{ metadata, spec }] = await jobs();
    expect(metadata).toMatchObject({
      name: expect.stringMatching(/^job-[0-9a-f]{8}$/),
      labels: { team: "blue", "app.kubernetes.io/name": "job", "app.kubernetes.io/part-of": "job" },
      annotations: { "scaledjob.keda.sh/generation": "1" },
      ownerReferences: [{ kind: "ScaledJob", name: "job", controller: true }],
    });
    expect(metadata.labels.private).toBeUndefined();
    expect(spec.template.metadata.labels["scaledjob.keda.sh/name"]).toBe("job");
    await waitForEvent(ns, "job", "KEDAJobsCreated");
    await waitForReason(ns, "Ready", "ScaledJobReady", "job", "ScaledJob");
    await waitForReason(ns, "Active", "ScalerNotActive", "job", "ScaledJob");
    expect((await ns.get("ScaledJob", "job")).status).toMatchObject({
      triggersTypes: "rabbitmq",
      lastActiveTime: expect.any(String),
    });
    expect(await env.kedaTs.getMetric("keda_scaler_active", { namespace: ns.name, type: "scaledjob" })).toBe(0);

    await ns.delete("ScaledJob", "job");
    await waitUntil(async () => (await jobs()).length === 0);
  });

  test.each([
    [{ strategy: "default" }, 3],
    [custom, 2],
    [{ strategy: "accurate" }, 3],
    [{ strategy: "eager" }, 3],
  ])(
    "%j, while running pods have yet to receive 3 messages and at most 5 may run, comes to %d Jobs",
    async (scalingStrategy, count) => {
      const { apply, settlesAt } = await createJobFixture("strategy", 3);
      await apply({ scalingStrategy, maxReplicaCount: 5 });
      await settlesAt(count);
    },
  );

  test.each([
    { strategy: "default" },
    { ...custom, customScalingQueueLengthDeduction: 0 },
    { strategy: "accurate" },
    { strategy: "eager" },
  ])("%j starts one Job for a message whose pod stays pending", async (scalingStrategy) => {
    const { apply, settlesAt } = await createJobFixture("pile", 1, pending);
    await apply({ scalingStrategy });
    await settlesAt(1);
  });

  test("pendingPodConditions counts a running but unready pod as pending", async () => {
    const { apply, settlesAt } = await createJobFixture("conditions", 1, {
      annotations: { [podAnnotations.unready]: "true" },
    });
    await apply({
      maxReplicaCount: 2,
      scalingStrategy: { strategy: "accurate", pendingPodConditions: ["PodScheduled", "Ready"] },
    });
    await settlesAt(1);
    await apply({
      maxReplicaCount: 2,
      scalingStrategy: { strategy: "accurate", pendingPodConditions: ["PodScheduled"] },
    });
    await settlesAt(2);
  });

  test.each([
    ["min", 1],
    ["avg", 2],
    ["max", 3],
    ["sum", 4],
  ])("multipleScalersCalculation %s of 1 and 3 gives %d", async (multipleScalersCalculation, count) => {
    const { ns, queue, apply, settlesAt } = await createJobFixture("several", 1, pending);
    const triggers = [queue, await createQueue(ns, 3, "b")].map((item) => item.trigger({ value: "1" }));
    await apply({ triggers, scalingStrategy: { multipleScalersCalculation } });
    await settlesAt(count);
  });

  test("keeps its minimum running, within its maximum", async () => {
    const { ns, queue, names, apply, settlesAt } = await createJobFixture("minimum", 0, pending);
    await apply({ minReplicaCount: 2, maxReplicaCount: 3 });
    await settlesAt(2);
    await ns.delete("Job", (await names())[0]);
    await queue.set(9);
    await settlesAt(3);
  });

  test.each([
    ["successfulJobsHistoryLimit", "0"],
    ["failedJobsHistoryLimit", "1"],
  ])("%s prunes finished Jobs", async (limit, exitCode) => {
    const { ns, apply, settlesAt } = await createJobFixture("history", 3, {
      annotations: { [podAnnotations.runMs]: "1", [podAnnotations.exitCode]: exitCode },
    });
    await apply({ [limit]: 1, pollingInterval: 600 });
    expect((await waitForEvent(ns, "job", "KEDAJobsCreated")).message).toContain("3");
    await settlesAt(1);
  });

  test("creates nothing while it is paused", async () => {
    const { ns, apply, settlesAt } = await createJobFixture("paused", 2, pending);
    await apply({}, { annotations: { "autoscaling.keda.sh/paused": "true" } });
    await waitForReason(ns, "Paused", "ScaledJobPaused", "job", "ScaledJob");
    await settlesAt(0);
    await apply();
    await settlesAt(2);
    await ns.waitForCondition("job", "Paused", "False", "ScaledJob");
  });

  test.each([
    ["immediate", false],
    ["gradual", true],
  ])("an edit keeps running Jobs, and under %s rollout a new template keeps them: %p", async (strategy, retained) => {
    const { jobs, names, apply, settlesAt } = await createJobFixture("rollout", 1);
    const listUids = async () => (await jobs()).map(({ metadata }) => metadata.uid);
    await apply({ rollout: { strategy } });
    await waitUntil(async () => (await names()).length > 0);
    const before = await listUids();
    await apply({ rollout: { strategy }, maxReplicaCount: 7 });
    await settlesAt(1);
    expect(await listUids()).toEqual(before);

    await apply({ rollout: { strategy }, jobTargetRef: buildJobSpec("job", { container: { args: ["v2"] } }) });
    await waitUntil(async () => (await listUids()).includes(before[0]) === retained);
    await settlesAt(1);
    expect((await listUids()).includes(before[0])).toBe(retained);
  });

  test.each([
    ["amqp", "default"],
    ["amqp", "eager"],
    ["http", "accurate"],
    ["http", "eager"],
  ])("over %s, %s gives each message one Job while others are in flight", async (protocol, strategy) => {
    const worker = { AMQP_URL: rabbit.amqpUrl, MESSAGES: 1, WORK_MS: 600_000 };
    const { ns, queue, apply, settlesAt } = await createJobFixture("in-flight", 2);
    await apply({
      maxReplicaCount: 10,
      scalingStrategy: { strategy },
      jobTargetRef: buildJobSpec("job", { worker: { ...worker, QUEUE: queue.name } }),
      triggers: [queue.trigger({ value: "1", host: protocol === "http" ? rabbit.httpUrl : rabbit.amqpUrl })],
    });
    await waitUntil(async () => (await rabbit.getDepth(queue.name)) === 0);
    await settlesAt(2);
    await rabbit.publish(queue.name, 2);
    await settlesAt(4);
    await waitUntil(async () => (await rabbit.getDepth(queue.name)) === 0);
    const { stdout } = await ns.kubectl(["keda", "explain", "job", "-o", "json"]);
    expect(JSON.parse(stdout)).toMatchObject({ currentReplicas: 4, desiredReplicas: 4 });
  });

  test.each([
    ["running", true, {}],
    ["starting", true, { [podAnnotations.startupMs]: "600000" }],
    ["between retries", true, { [podAnnotations.runMs]: "1", [podAnnotations.exitCode]: "1" }],
    ["unscheduled", false, pending.annotations],
  ])("with no rollout strategy, a new template keeps a Job that is %s: %p", async (state, isKept, annotations) => {
    const { ns, jobs, apply, settlesAt } = await createJobFixture("no-rollout", 1);
    await apply({ maxReplicaCount: 1, jobTargetRef: { ...buildJobSpec("job", { annotations }), backoffLimit: 6 } });
    await waitUntil(async () => {
      const [pod] = await ns.list("Pod");
      if (state === "between retries") return pod?.status.phase === "Failed";
      return state === "running" ? pod?.status.phase === "Running" : Boolean(pod && (!isKept || pod.spec.nodeName));
    });
    const [{ metadata }] = await jobs();
    await apply({ maxReplicaCount: 1, jobTargetRef: buildJobSpec("job", { container: { args: ["v2"] } }) });
    expect((await ns.get("ScaledJob", "job")).spec.rollout).toBeUndefined();
    const hasOriginalJob = async () => (await jobs()).some((job) => job.metadata.uid === metadata.uid);
    await waitUntil(async () => (await hasOriginalJob()) === isKept);
    await settlesAt(1);
    expect(await hasOriginalJob()).toBe(isKept);
  });

  test("reports why its Jobs cannot be created", async () => {
    const { ns, apply } = await createJobFixture("refused", 1, { container: { ports: [{ containerPort: 99999 }] } });
    await apply();
    expect((await waitForEvent(ns, "job", "KEDAJobCreateFailed")).message).toContain("containerPort");
    await ns.waitForCondition("job", "Ready", "False", "ScaledJob");
  });
});

test("running Jobs survive a restart, and are counted after it", async () => {
  const { queue, names, apply, settlesAt } = await createJobFixture("restart", 2);
  await apply();
  await waitUntil(async () => (await names()).length === 2);
  const before = await names();
  env.kedaTs = await env.kedaTs.restart();
  await queue.set(3);
  await settlesAt(3);
  expect(await names()).toEqual(expect.arrayContaining(before));
});
