// The main job, as a user does it: real kubectl with the plugin on PATH, real brokers and real workers.
import { describe, expect, test } from "bun:test";
import { sleep, waitUntil } from "../harness/assertions/wait.ts";
import { EXAMPLE_QUEUES, readExample } from "../harness/cluster/examples.ts";
import {
  buildQuickScaleDown,
  buildScaledObject,
  buildSecretAuthentication,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import { getPortableEnvironment, getSharedRabbitMq, getSharedTemporal } from "../harness/environment.ts";
import { provider } from "../harness/provider.ts";

const [onBun, onDeno, rabbit, temporal] = await Promise.all([
  getPortableEnvironment(),
  getPortableEnvironment({ runtime: "deno" }),
  getSharedRabbitMq(),
  getSharedTemporal(),
]);

async function runKubectl(ns, args, input = undefined) {
  const result = await ns.kubectl(args, { input });
  if (result.code !== 0) throw new Error(`kubectl ${args.join(" ")} exited with ${result.code}: ${result.stderr}`);
  return result;
}
const applyManifest = (ns, input) => runKubectl(ns, ["apply", "-f", "-"], input);
const runExplain = async (ns, name) =>
  JSON.parse((await runKubectl(ns, ["keda", "explain", name, "-o", "json"])).stdout);
const getReasons = async (ns, name) => (await ns.listEvents(name)).map(({ reason }) => reason);

/** A namespace with a virtual host of its own, so that the examples keep their queue names. */
async function createTenant(env, prefix) {
  const ns = await env.createNamespace(prefix);
  const queues = await rabbit.createVhost(ns.name);
  for (const queue of EXAMPLE_QUEUES) await queues.declare(queue);
  const { amqpUrl, httpUrl } = rabbit.inCluster;
  const urls = { amqpUrl: `${amqpUrl}/${ns.name}`, httpUrl: `${httpUrl}/${ns.name}` };
  const readManifest = (name) => readExample(name, { rabbit: urls, temporal: temporal.inCluster.address });
  return { ns, queues, urls, readManifest };
}

function buildQueueObject(name, value, spec = {}) {
  const metadata = { queueName: "orders", mode: "QueueLength", value };
  const triggers = [{ type: "rabbitmq", name: "orders", metadata, authenticationRef: { name: "broker" } }];
  return buildScaledObject(name, { ...spec, triggers });
}

function defineScenarios(env) {
  test.concurrent("AMQP: a backlog scales the workload from zero in one step, and explain reports the reason", async () => {
    const { ns, queues, urls } = await createTenant(env, "amqp");
    await queues.publish("orders", 300);
    await applyManifest(ns, [buildWorkload("app"), ...buildSecretAuthentication("broker", { host: urls.amqpUrl })]);
    const counts = await ns.recordReplicas("app");
    await applyManifest(ns, buildQueueObject("app", "10", { ...buildQuickScaleDown(), maxReplicaCount: 12 }));
    await ns.waitForReplicas("app", 12);

    expect(await runExplain(ns, "app")).toMatchObject({
      currentReplicas: 12,
      desiredReplicas: 12,
      reason: expect.stringContaining("maxReplicaCount"),
      triggers: [{ name: "orders", type: "rabbitmq", isActive: true, metric: 300, target: 10, desiredReplicas: 30 }],
    });
    const { stdout } = await runKubectl(ns, ["keda", "explain", "app"]);
    expect(stdout).toContain("300 messages");
    expect(stdout).not.toContain("guest");
    expect((await runKubectl(ns, ["get", "so"])).stdout).toMatch(/app +apps\/v1.Deployment +app +12 +True +True/);

    await queues.purge("orders");
    await waitUntil(() => counts.at(-1) === 0);
    expect(counts.slice(0, 2)).toEqual([0, 12]);
    await waitUntil(async () => {
      const expected = ["ScaledObjectReady", "KEDAScaleTargetActivated", "KEDAScaleTargetDeactivated"];
      expect(await getReasons(ns, "app")).toEqual(expect.arrayContaining(expected));
    });
  });

  test.concurrent("HTTP: the example's workers scale from zero, drain the queue and scale to zero", async () => {
    const { ns, queues, readManifest } = await createTenant(env, "http");
    const { stderr } = await applyManifest(
      ns,
      readManifest("rabbitmq.yaml").replace("cooldownPeriod: 10", "cooldownPeriod: 1"),
    );
    expect(stderr).toBe("");
    await ns.waitForCondition("orders", "Active", "False");
    const counts = await ns.recordReplicas("orders");

    await queues.publish("orders", 40);
    await waitUntil(() => counts.length > 1 && counts.at(-1) === 0);
    expect(Math.max(...counts)).toBe(4);
    await waitUntil(async () => (await queues.countConsumers("orders")) === 0);
    expect(await queues.getDepth("orders")).toBe(0);
  });

  test.concurrent("Temporal: the example's worker scales from zero, runs the workflows and scales to zero", async () => {
    const { ns, readManifest } = await createTenant(env, "temporal");
    const manifest = readManifest("temporal.yaml").replace(/(value|taskQueue): renders/g, `$1: ${ns.name}`);
    await applyManifest(ns, manifest.replace("cooldownPeriod: 10", "cooldownPeriod: 1"));
    await ns.waitForCondition("renders", "Active", "False");
    const counts = await ns.recordReplicas("renders");

    // The backlog is approximate, and may count both tasks of a workflow. That must not exceed the target of 5.
    const workflows = await temporal.startWorkflows(ns.name, 2);
    await Promise.all(workflows.map((workflow) => workflow.result()));
    await waitUntil(() => expect(counts).toEqual([0, 1, 0]));
    const { triggers } = await runExplain(ns, "renders");
    expect(triggers).toMatchObject([{ type: "temporal", isActive: false, metric: 0, target: 5 }]);
  });

  test.concurrent("a conflicting ScaledObject is denied, naming the owner, and a deprecated field is rewritten with a warning", async () => {
    const { ns, queues, readManifest } = await createTenant(env, "admission");
    await applyManifest(ns, readManifest("rabbitmq.yaml"));
    await ns.waitForCondition("orders", "Ready");

    const conflicting = await ns.kubectl(["apply", "-f", "-"], { input: readManifest("mistakes/conflict.yaml") });
    expect([conflicting.code, await ns.exists("ScaledObject", "orders-at-night")]).toEqual([1, false]);
    expect(conflicting.stderr).toMatch(/ScaledObject "?orders\b[^-]/);

    expect((await applyManifest(ns, readManifest("mistakes/old-field.yaml"))).stderr).toMatch(
      /^Warning: .*queueLength/,
    );
    const { metadata } = (await ns.get("ScaledObject", "invoices")).spec.triggers[0];
    expect(metadata).toEqual({ queueName: "invoices", mode: "QueueLength", value: "20" });
    await queues.publish("invoices", 30);
    await ns.waitForReplicas("invoices", 2);
  });

  test.concurrent("a workload with an existing HPA is denied, naming the HPA", async () => {
    const { ns, urls } = await createTenant(env, "hpa");
    await ns.apply(buildWorkload("app"), buildSecretAuthentication("broker", { host: urls.amqpUrl }));
    await runKubectl(ns, ["autoscale", "deployment", "app", "--name", "by-hand", "--max", "3"]);
    // The webhook reads from a cache, which may be a moment behind.
    await waitUntil(async () => {
      const { code, stderr } = await ns.kubectl(["apply", "--dry-run=server", "-f", "-"], {
        input: buildQueueObject("app", "5"),
      });
      expect([code, stderr]).toEqual([1, expect.stringContaining("by-hand")]);
    });
  });
}

/** Creates a scaled workload on Deno's server, which then sits idle while Bun's is tested. */
async function createIdleTenant() {
  const idle = await createTenant(onDeno, "idle");
  await idle.queues.publish("orders", 6);
  await idle.ns.apply(
    buildWorkload("app"),
    buildSecretAuthentication("broker", { host: idle.urls.amqpUrl }),
    buildQueueObject("app", "6"),
  );
  await idle.ns.waitForReplicas("app", 1);
  return { ...idle, idlePeriod: sleep(40_000) };
}

// The image contains Bun, so only the local provider has a server on Deno.
const idle = provider === "local" ? await createIdleTenant() : undefined;

describe("on Bun", () => {
  defineScenarios(onBun);

  test.concurrent("the other examples apply without a warning, and scale", async () => {
    const { ns, queues, readManifest } = await createTenant(onBun, "examples");
    await ns.apply(readManifest("rabbitmq.yaml"));
    await ns.waitForCondition("orders", "Ready");
    const { stderr } = await applyManifest(
      ns,
      ["scaled-job.yaml", "formula.yaml", "cron-and-cpu.yaml"].map(readManifest).join("---\n"),
    );
    expect(stderr).toBe("");

    await Promise.all([queues.publish("reports", 2), queues.publish("urgent-mail", 1)]);
    await ns.waitForReplicas("mailer", 1);
    await waitUntil(async () => (await ns.list("Job")).filter(({ status }) => status.succeeded).length >= 2);
    expect(await queues.getDepth("reports")).toBe(0);
    await waitUntil(async () => expect(await ns.getReplicas("shop")).toBeOneOf([2, 5]));
  });
});

if (idle) {
  describe("on Deno", () => {
    test.serial("an edit that comes after 40 idle seconds is seen", async () => {
      await idle.idlePeriod;
      await applyManifest(idle.ns, buildQueueObject("app", "2"));
      await idle.ns.waitForReplicas("app", 3);
      expect(await runExplain(idle.ns, "app")).toMatchObject({
        desiredReplicas: 3,
        triggers: [{ metric: 6, target: 2 }],
      });
    });

    defineScenarios(onDeno);
  });
}
