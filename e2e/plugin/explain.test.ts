import { expect, test } from "bun:test";
import { parse } from "yaml";
import { waitUntil } from "../harness/assertions/wait.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { getKubectlEnv, runKubectl } from "../harness/cluster/kubectl.ts";
import { createNamespaceClient } from "../harness/cluster/namespace.ts";
import { podAnnotations } from "../harness/cluster/node.ts";
import {
  buildJobSpec,
  buildKedaObject,
  buildScaledObject,
  buildSecretAuthentication,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import { getSharedRabbitMq, getTestEnvironment } from "../harness/environment.ts";
import { startProcess } from "../harness/process/process.ts";
import { getProgramCommand } from "../harness/process/programs.ts";
import { expectGolden, getReasoning } from "./golden.ts";
import { parseReport, waitForExplainOutput } from "./run-plugin.ts";
import { buildQueueTrigger, deployQueueWorker, SCENARIOS } from "./scenarios.ts";

const [testEnv, rabbit] = await Promise.all([getTestEnvironment(), getSharedRabbitMq()]);
await testEnv.cluster.api.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } });
const ns = createNamespaceClient(testEnv.cluster.api, testEnv.cluster.kubectl, "shop");
const fixture = { ns, rabbit };
const runExplain = async (...args: string[]) =>
  parseReport(await ns.kubectl(["keda", "explain", ...args, "-o", "json"]));

test.concurrent.each([
  ["quiet", /^0 replicas: queue quiet has 40 messages, and activates only above 50\n/],
  ["typo", /^0 replicas: no such queue: tpyo in vhost \/\n/],
  ["keyless", /^0 replicas: host is missing: Secret shop\/mq has no key host\n/],
  ["cooling", /^1 replica: no trigger is active, but the cooldown has \dm(\d+s)? left\n/],
  ["settling", /^4 replicas: queue settling needs 2, but scale-down waits \dm(\d+s)? more\n.*has 15 messages/s],
  ["capped", /^3 replicas: queue capped needs 50, but maxReplicaCount is 3\n/],
])("the first line explains %s", async (name, response) => {
  await SCENARIOS[name]!(fixture);
  const text = await waitForExplainOutput(ns, name, response);
  expectGolden(name, getReasoning(text));
  expect(text.split("\n").filter((line) => line.length > 80)).toEqual([]);
  expect(text).not.toContain("guest");
});

test.concurrent("JSON and YAML, on Bun and Deno; a what-if changes nothing", async () => {
  await deployQueueWorker(fixture, "orders", 35);
  await ns.waitForReplicas("orders", 4);
  const trigger = {
    name: "rabbitmq",
    type: "rabbitmq",
    isActive: true,
    metric: 35,
    target: 10,
    desiredReplicas: 4,
    error: null,
  };
  const expected = {
    currentReplicas: 4,
    desiredReplicas: 4,
    reason: "queue orders has 35 messages, at 10 per replica",
    triggers: [trigger],
    source: "controller",
  };
  await waitUntil(async () =>
    expect(await runExplain("orders")).toMatchObject({ ...expected, history: [{ from: 0, to: 4 }] }),
  );
  expect((await ns.kubectl(["keda", "explain", "orders"])).stdout).toMatch(
    /^Note +spec.triggers\[0\].metadata.host: /m,
  );
  const onDeno = await ns.kubectl(["keda", "explain", "so/orders", "-oyaml"], { runtime: "deno" });
  expect(parse(onDeno.stdout)).toMatchObject(expected);

  expect(await runExplain("orders", "--set", "rabbitmq=300")).toMatchObject({
    currentReplicas: 4,
    desiredReplicas: 30,
  });
  expect(await runExplain("orders", "--replicas", "20")).toMatchObject({ currentReplicas: 20, desiredReplicas: 4 });
  expect(await ns.getReplicas("orders")).toBe(4);
});

test.concurrent("a ScaledJob", async () => {
  await rabbit.declare("reports");
  await rabbit.publish("reports", 90);
  const spec = {
    jobTargetRef: buildJobSpec("reports"),
    maxReplicaCount: 2,
    triggers: [buildQueueTrigger(fixture, "reports")],
  };
  await ns.apply(buildKedaObject("ScaledJob", "reports", spec));
  await waitUntil(async () => (await ns.list("Job")).length === 2);
  await waitForExplainOutput(ns, "scaledjob/reports", /^2 Jobs: queue reports needs 9, but maxReplicaCount is 2\n/);
});

test.concurrent("an HPA that is not ours is named, with the remedy", async () => {
  await deployQueueWorker(fixture, "shared", 10);
  await ns.waitForReplicas("shared", 1);
  const spec = { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "shared" }, maxReplicas: 5 };
  await ns.apply({ apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", metadata: { name: "legacy" }, spec });
  expect(await waitForExplainOutput(ns, "shared", /^1 replica: .*legacy/)).toMatch(/^To fix +\w/m);
});

test.concurrent("a manager that overwrites the count is named", async () => {
  await deployQueueWorker(fixture, "fought", 30);
  const scale = "/apis/apps/v1/namespaces/shop/deployments/fought?fieldManager=argocd";
  for (let round = 0; round < 2; round++) {
    await ns.waitForReplicas("fought", 3);
    await testEnv.cluster.api.patch(scale, { spec: { replicas: 1 } });
  }
  await waitForExplainOutput(ns, "fought", /^[^\n]*argocd[^\n]*spec\.replicas/);
});

test.concurrent("pods that are stuck Pending, and a workload that is not there", async () => {
  await rabbit.declare("stuck");
  await rabbit.publish("stuck", 20);
  await ns.apply(buildScaledObject("stuck", { triggers: [buildQueueTrigger(fixture, "stuck")] }));
  await waitForExplainOutput(ns, "stuck", /^Unknown count: .*stuck.* not /);
  await ns.apply(buildWorkload("stuck", { annotations: { [podAnnotations.pending]: "true" } }));
  await waitForExplainOutput(ns, "stuck", /^2 replicas: [^\n]*Pending/);
});

test.concurrent("text from a manifest cannot act on the terminal", async () => {
  await ns.apply(buildWorkload("odd"));
  await testEnv.cluster.api.post(
    getApiPath("ScaledObject", "shop"),
    buildScaledObject("odd", { triggers: [buildQueueTrigger(fixture, "a\u001b[2Jb\u009bc\u202ed")] }),
  );
  await ns.waitForCondition("odd", "Ready", "False");
  for (const args of [
    ["explain", "odd"],
    ["explain", "odd", "-o", "json"],
    ["get", "odd"],
  ]) {
    const { stdout } = await ns.kubectl(["keda", ...args]);
    expect(stdout).toContain("odd");
    expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  }
});

test.concurrent("-w prints a report whenever the answer changes", async () => {
  await deployQueueWorker(fixture, "watched", 10);
  await ns.waitForReplicas("watched", 1);
  const env = { ...(await getKubectlEnv()), KUBECONFIG: testEnv.cluster.kubeconfig };
  const watch = startProcess(
    "watch",
    [...(await getProgramCommand("kubectl-keda")), "explain", "watched", "-w", "-n", "shop"],
    { env },
  );
  await watch.waitForReady(() => watch.readOutput().includes("1 replica: queue watched has 10 messages"));
  await rabbit.publish("watched", 40);
  await watch.waitForReady(() => watch.readOutput().includes("---\n5 replicas: queue watched has 50 messages"));
  await watch.stop();
});

test.concurrent("--probe reads the source with no cluster, or with the cluster's Secret", async () => {
  await rabbit.declare("draft");
  await rabbit.publish("draft", 72);
  const trigger = { ...buildQueueTrigger(fixture, "draft", { host: undefined }), authenticationRef: { name: "draft" } };
  const object = buildScaledObject("draft", { triggers: [trigger] });
  const credentials = buildSecretAuthentication("draft", { host: rabbit.amqpUrl });
  const args = ["keda", "explain", "-f", "-", "--probe", "-o", "json"];
  const expected = { source: "probe", desiredReplicas: 8, triggers: [{ metric: 72 }] };
  expect(parseReport(await runKubectl(args, { input: [object, ...credentials] }))).toMatchObject(expected);
  expect(parseReport(await ns.kubectl(args, { input: object }), 1).reason).toContain(
    "TriggerAuthentication shop/draft does not exist",
  );
  await ns.apply(credentials);
  expect(parseReport(await ns.kubectl(args, { input: object }))).toMatchObject(expected);

  const namespaced = { ...object, metadata: { ...object.metadata, namespace: ns.name } };
  const fromDefaultNamespace = await testEnv.cluster.kubectl(args, { input: namespaced });
  expect(parseReport(fromDefaultNamespace, 1).reason).toContain(`pass --namespace ${ns.name}`);
});

test.concurrent("a question is deleted once it is answered", async () => {
  const own = await testEnv.createNamespace("cleanup");
  await deployQueueWorker({ ns: own, rabbit }, "cleanup", 0);
  await waitForExplainOutput(own, "cleanup", /^0 replicas: queue cleanup has 0 messages\n/);
  expect(await own.list("Explanation")).toEqual([]);
});

test.concurrent("a request from a plugin of an older format is rejected, with what to upgrade", async () => {
  const own = await testEnv.createNamespace("format");
  const spec = { kind: "ScaledObject", name: "app" };
  const input = { apiVersion: "keda-ts.dev/v1alpha1", kind: "Explanation", metadata: { name: "old" }, spec };
  expect((await own.kubectl(["create", "-f", "-"], { input })).stderr).toContain("upgrade the plugin");
});
