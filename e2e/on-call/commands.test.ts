// history, get --problems, diff and top. Each test has its own namespace and queues.
import { expect, test } from "bun:test";
import { assertStableFor, waitUntil } from "../harness/assertions/wait.ts";
import { getKubectlEnv } from "../harness/cluster/kubectl.ts";
import type { Namespace } from "../harness/cluster/namespace.ts";
import { podAnnotations } from "../harness/cluster/node.ts";
import { buildJobSpec, buildKedaObject, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { getSharedRabbitMq, getTestEnvironment } from "../harness/environment.ts";
import { startProcess } from "../harness/process/process.ts";
import { getProgramCommand } from "../harness/process/programs.ts";
import { expectGolden, normalizeOutput } from "../plugin/golden.ts";
import { expectCommandError } from "../plugin/run-plugin.ts";
import { buildQueueTrigger, buildRetargetedObject, deployQueueWorker } from "../plugin/scenarios.ts";

const [env, rabbit] = await Promise.all([getTestEnvironment(), getSharedRabbitMq()]);

async function createFixture(prefix: string) {
  const ns = await env.createNamespace(prefix);
  const runPlugin = (args: string[], options = {}) => ns.kubectl(["keda", ...args], { env: { TZ: "UTC" }, ...options });
  const readJson = async (args: string[], options = {}) =>
    JSON.parse((await runPlugin([...args, "-o", "json"], options)).stdout);
  return { ns, rabbit, runPlugin, readJson };
}

/** For checks that start the plugin, which costs more than an API request. */
const waitForPlugin = <T>(check: () => Promise<T>) => waitUntil(check, { interval: 1000 });

const getRecordPath = (ns: Namespace, name: string) =>
  `/apis/keda-ts.dev/v1alpha1/namespaces/${ns.name}/scalinghistories/${name}`;

function waitForEntry(ns: Namespace, name: string, expected: object) {
  return waitUntil(async () => {
    const { spec } = await env.cluster.api.get(getRecordPath(ns, name));
    expect(spec.entries).toContainEqual(expect.objectContaining(expected));
  });
}

function expectGoldenOutput(name: string, text: string): void {
  expect(text.split("\n").filter((line) => line.length > 80)).toEqual([]);
  expectGolden(name, normalizeOutput(text));
}

const overwriteReplicas = (ns: Namespace, name: string, replicas: number) =>
  env.cluster.api.patch(`/apis/apps/v1/namespaces/${ns.name}/deployments/${name}?fieldManager=argocd`, {
    spec: { replicas },
  });

const past = await createFixture("history");

test.concurrent("history records counts, another client's write, a failure and a pause", async () => {
  const { ns, runPlugin, readJson } = past;
  await deployQueueWorker(past, "billing", 60);
  await waitForEntry(ns, "scaledobject.billing", { to: 6 });
  await overwriteReplicas(ns, "billing", 0);
  await waitUntil(async () => (await ns.getReplicas("billing")) === 6);
  const setQueue = (name: string) =>
    ns.patch("ScaledObject", "billing", { spec: { triggers: [buildQueueTrigger(past, name)] } });
  await setQueue("biling");
  await ns.waitForCondition("billing", "Ready", "False");
  await setQueue("billing");
  await ns.waitForCondition("billing", "Ready");
  await ns.kubectl(["annotate", "so/billing", "autoscaling.keda.sh/paused=true", "--field-manager=night-shift"]);
  await waitForEntry(ns, "scaledobject.billing", { type: "pause" });

  expectGoldenOutput("history", (await runPlugin(["history", "deploy/billing", "--since", "12h"])).stdout);
  const { items } = await readJson(["history", "billing"], { runtime: "deno" });
  expect(items.slice(0, 2)).toMatchObject([
    { type: "scale", from: 0, to: 6, readings: [{ name: "rabbitmq", value: 60, target: 10 }] },
    { type: "externalWrite", from: 6, to: 0, manager: "argocd" },
  ]);
  expect((await readJson(["history", "billing", "--since", "0s"])).items).toEqual([]);
  const logs = env.kedaTs
    .getLogs()
    .filter(({ namespace, msg }) => namespace === ns.name && /^(failing|recovered)$/.test(`${msg}`));
  expect(logs).toMatchObject([
    { level: "warn", msg: "failing", reason: "TriggerError", error: expect.stringContaining("biling") },
    { level: "info", msg: "recovered" },
  ]);

  expect(await readJson(["explain", "billing", "--at", items[0].at])).toMatchObject({
    source: "history",
    currentReplicas: 6,
    triggers: [{ metric: 60 }],
    problems: [],
  });
  const failure = items.find(({ type }) => type === "failure");
  expect((await runPlugin(["explain", "billing", "--at", failure.at])).stdout).toMatch(
    /^Problem +since .*no such queue/m,
  );
  expect((await runPlugin(["explain", "billing", "--at", "-1h"])).stdout).toStartWith(
    "Unknown count: the first recorded change is at",
  );
});

test.concurrent("history records the batches of a ScaledJob", async () => {
  const fixture = await createFixture("history-jobs");
  await rabbit.declare("exports");
  await rabbit.publish("exports", 90);
  const spec = {
    jobTargetRef: buildJobSpec("exports"),
    maxReplicaCount: 2,
    triggers: [buildQueueTrigger(fixture, "exports")],
  };
  await fixture.ns.apply(buildKedaObject("ScaledJob", "exports", spec));
  await waitForEntry(fixture.ns, "scaledjob.exports", { type: "scale" });
  expect((await fixture.readJson(["history", "exports"])).items).toMatchObject([
    { from: 0, to: 2, readings: [{ value: 90 }] },
  ]);
});

test.concurrent("get --problems and doctor group objects by cause", async () => {
  const fixture = await createFixture("problems");
  const { ns, runPlugin, readJson } = fixture;
  await deployQueueWorker(fixture, "peak", 500, { maxReplicaCount: 3 });
  await deployQueueWorker(fixture, "healthy", 10);
  await deployQueueWorker(fixture, "reverted", 20);
  const triggers = [buildQueueTrigger(fixture, "absent")];
  for (const name of ["email", "sms"]) await ns.apply(buildWorkload(name), buildScaledObject(name, { triggers }));
  await ns.apply(
    buildWorkload("standby"),
    buildScaledObject("standby", { triggers, pollingInterval: 1, fallback: { failureThreshold: 1, replicas: 2 } }),
    buildWorkload("unplaced", { annotations: { [podAnnotations.pending]: "true" } }),
    buildScaledObject("unplaced", { triggers: [buildQueueTrigger(fixture, "healthy")] }),
  );
  await waitForEntry(ns, "scaledobject.reverted", { to: 2 });
  await overwriteReplicas(ns, "reverted", 0);
  await ns.waitForCondition("standby", "Fallback");
  await waitForPlugin(async () => {
    const { groups } = await readJson(["get", "--problems"]);
    expect(groups.map(({ type, count, since }) => [type, count, since !== null])).toEqual([
      ["failing", 2, true],
      ["fallback", 1, true],
      ["overwritten", 1, true],
      ["pending", 1, true],
      ["capped", 1, true],
    ]);
  });
  expectGoldenOutput("problems", (await runPlugin(["get", "--problems"])).stdout);
  expect((await runPlugin(["doctor"])).stdout.replace(/\s+/g, " ")).toMatch(
    /error objects scaledobject\/email in \S+ and 1 more, since /,
  );

  const { items } = await readJson(["get", "-A", "--sort-by", "metric"]);
  const own = items.filter(({ namespace }) => namespace === ns.name);
  const { reason } = await readJson(["explain", "peak"]);
  expect(own.at(-1)).toMatchObject({ name: "peak", currentReplicas: 3, desiredReplicas: 3, metric: 500, reason });
  expect((await ns.kubectl(["get", "so", "peak", "-o", "wide"])).stdout).toContain(
    "maxReplicaCount is 3 (replicas: 3 current, 3 desired, 50 requested by the metrics)",
  );
  expectCommandError(await runPlugin(["get", "--sort-by", "metrc"]), "did you mean metric?");
});

test.concurrent("get -w prints a row when an object changes", async () => {
  const fixture = await createFixture("watch");
  await deployQueueWorker(fixture, "followed", 10);
  const command = [...(await getProgramCommand("kubectl-keda")), "get", "-w", "-n", fixture.ns.name];
  const watch = startProcess("watch", command, {
    env: { ...(await getKubectlEnv()), KUBECONFIG: env.cluster.kubeconfig },
  });
  await watch.waitForReady(() => /^followed +1 +1 /m.test(watch.readOutput()));
  await rabbit.publish("followed", 40);
  await watch.waitForReady(() => /^followed +5 +5 /m.test(watch.readOutput()));
  await watch.stop();
  expect(watch.readOutput().match(/^NAME/gm)).toHaveLength(1);
});

test.concurrent("diff and the admission warning show the count under a new manifest", async () => {
  const fixture = await createFixture("diff");
  const { ns, runPlugin, readJson } = fixture;
  await deployQueueWorker(fixture, "checkout", 60, { maxReplicaCount: 9 });
  await ns.waitForReplicas("checkout", 6);
  const stored = await ns.get("ScaledObject", "checkout");
  const input = buildRetargetedObject(stored, "100");
  const diffArgs = ["diff", "-f", "-"];

  const { stdout, code } = await runPlugin(diffArgs, { input });
  expectGoldenOutput("diff", stdout);
  expect(code).toBe(1);
  expect(await runPlugin(diffArgs, { input: buildRetargetedObject(stored, "11") })).toMatchObject({
    code: 0,
    stdout: "No count would change in 1 object.\n",
  });
  const invalid = buildScaledObject("checkout", { ...stored.spec, minReplicaCount: 10 });
  expectCommandError(await runPlugin(diffArgs, { input: invalid }), "minReplicaCount");

  await rabbit.declare("checkout-v2");
  await rabbit.publish("checkout-v2", 80);
  const moved = { input: buildScaledObject("checkout", { triggers: [buildQueueTrigger(fixture, "checkout-v2")] }) };
  expect((await readJson(diffArgs, moved)).items).toMatchObject([
    { name: "checkout", currentReplicas: 6, desiredReplicas: null },
  ]);
  expect((await readJson([...diffArgs, "--probe"], moved)).items).toMatchObject([
    { desiredReplicas: 8, isChanged: true },
  ]);
  expect(await readJson(["explain", "-f", "-", "--set", "0=60"], { input })).toMatchObject({ currentReplicas: 6 });

  // The webhook omits the warning if its look-up times out.
  await waitForPlugin(async () => {
    const { stderr } = await ns.kubectl(
      ["apply", "--server-side", "--force-conflicts", "--dry-run=server", "-f", "-"],
      { input },
    );
    expect(stderr).toContain("this update scales Deployment checkout 6 → 1");
  });
  expect(await ns.getReplicas("checkout")).toBe(6);
});

const waste = await createFixture("top");
const readCauses = async () =>
  (await waste.readJson(["top"])).items.map(({ name, excessReplicasByCause }) => [name, excessReplicasByCause]);

test.concurrent("top ranks the replicas above demand, by cause", async () => {
  const { ns, runPlugin } = waste;
  await deployQueueWorker(waste, "reserved", 10, { minReplicaCount: 9 });
  await ns.waitForReplicas("reserved", 9);
  const behavior = { scaleDown: { stabilizationWindowSeconds: 3600 } };
  await deployQueueWorker(waste, "spiky", 40, { advanced: { horizontalPodAutoscalerConfig: { behavior } } });
  await deployQueueWorker(waste, "drained", 5, { cooldownPeriod: 3600 });
  await deployQueueWorker(waste, "fitted", 20);
  await Promise.all([ns.waitForReplicas("spiky", 4), ns.waitForReplicas("drained", 1)]);
  await rabbit.take("spiky", 30);
  await waitUntil(async () => (await ns.getCondition("spiky", "Active"))?.message.includes("1 requested"));
  await rabbit.purge("drained");
  await waitForPlugin(async () =>
    expect(await readCauses()).toEqual([
      ["reserved", { minimum: 8 }],
      ["spiky", { window: 3 }],
      ["drained", { cooldown: 1 }],
    ]),
  );
  expectGoldenOutput("top", (await runPlugin(["top"])).stdout.replace(/\d\.\d\d/g, "N.NN"));
});

test("a restart keeps the history and the totals, and writes nothing", async () => {
  const readReplicaHours = async () => (await waste.readJson(["top"])).items[0];
  await waitUntil(async () => {
    const { metadata } = await env.cluster.api.get(getRecordPath(waste.ns, "scaledobject.reserved"));
    expect(JSON.parse(metadata.annotations["keda-ts.dev/tracked-state"]).excess).toEqual({ minimum: 8 });
  });
  const before = await readReplicaHours();
  env.kedaTs = await env.kedaTs.restart();
  const readVersions = () =>
    Promise.all(
      [getRecordPath(waste.ns, "scaledobject.reserved"), getRecordPath(waste.ns, "scaledobject.fitted")].map(
        async (path) => (await env.cluster.api.get(path)).metadata.resourceVersion,
      ),
    );
  const versions = await readVersions();
  const after = await waitForPlugin(async () => {
    const item = await readReplicaHours();
    expect(item.name).toBe("reserved");
    return item;
  });
  expect(after.replicaHours).toBeGreaterThan(before.replicaHours);
  expect((await past.readJson(["explain", "billing"])).history.map(({ to }) => to)).toEqual([6, 0, 6]);
  await assertStableFor(async () => expect(await readVersions()).toEqual(versions));
});
