// --keda-namespaces, with a Lease and a Deployment in place of KEDA. The tests share a cluster, so they run in order.
import { afterAll, beforeEach, expect, test } from "bun:test";
import { assertStableFor, waitUntil } from "../harness/assertions/wait.ts";
import { startCluster } from "../harness/cluster/cluster.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { buildJobSpec, buildKedaObject, buildScaledObject } from "../harness/cluster/objects.ts";
import { startKedaTs } from "../harness/keda-ts.ts";
import { runOk } from "../harness/process/process.ts";
import { getProgramCommand } from "../harness/process/programs.ts";
import {
  applyKedaLease,
  applyKedaOperator,
  buildScaledJob,
  buildScaledWorkload,
  CRON_TRIGGERS,
  getYieldEvidence,
  runPluginAsJson,
  waitForScaledBy,
} from "./fixture.ts";

const FINALIZED = { finalizers: ["finalizer.keda.sh"] };
const cluster = await startCluster({ controllerManager: false });
const { api, kubeconfig } = cluster;
const [shop, fleet] = await Promise.all([cluster.createNamespace("shop"), cluster.createNamespace("fleet")]);
await applyKedaOperator(cluster, { WATCH_NAMESPACE: shop.name });
await applyKedaLease(cluster);
let server = await startKedaTs({ kubeconfig, args: ["--observe"] });
beforeEach(() => applyKedaLease(cluster));
afterAll(() => server.kill().then(cluster.stop));

const getFinalizers = async (namespace, kind, name) => (await namespace.get(kind, name)).metadata.finalizers;
const applyWithKubectl = (namespace, object) =>
  namespace.kubectl(["apply", "--dry-run=server", "-f", "-"], { input: JSON.stringify(object) });
const unsupported = buildScaledObject("logs", { triggers: [{ type: "gcp-spanner", metadata: {} }] });

test("observe mode logs the objects that it would not scale", async () => {
  await shop.apply(buildScaledWorkload("logs", unsupported.spec, FINALIZED));
  await shop.apply(buildScaledObject("orphan", { triggers: CRON_TRIGGERS }, FINALIZED));
  const getCause = (name) =>
    server.getLogs().find((line) => line.msg === "would not scale" && line.name === name)?.cause;
  await waitUntil(() =>
    expect([getCause("logs"), getCause("orphan")]).toEqual([
      expect.stringContaining("gcp-spanner"),
      expect.stringContaining("Deployment orphan"),
    ]),
  );
});

test("without --keda-namespaces, an object outside KEDA's scope is reported as not scaled", async () => {
  server = await server.restart({ args: [] });
  await fleet.apply(buildScaledWorkload("app"));
  await waitUntil(() => server.getLogs().some(({ msg }) => msg === "observing while KEDA runs"));
  const cause = `no controller scales it: keda-ts leaves namespace ${fleet.name} to KEDA`;
  // The webhook omits the warning until it has listed KEDA's Deployments.
  await waitUntil(async () => expect((await applyWithKubectl(fleet, buildScaledJob("new"))).stderr).toContain(cause));
  expect((await applyWithKubectl(shop, buildScaledJob("new"))).stderr).not.toContain("no controller");
  expect((await runPluginAsJson(fleet, "get")).items).toMatchObject([
    { scaledBy: "none", reason: expect.stringContaining(cause) },
  ]);
  expect((await runPluginAsJson(fleet, "explain", "app")).reason).toContain(cause);
  const { checks, code } = await runPluginAsJson(fleet, "doctor");
  expect([code, checks.find(({ result }) => result === "error").message]).toEqual([1, expect.stringContaining(cause)]);
});

test("keda-ts writes only outside KEDA's namespaces", async () => {
  for (const namespace of [shop, fleet])
    await namespace.apply(buildKedaObject("TriggerAuthentication", "auth", {}, FINALIZED), buildScaledJob("job"));
  await shop.apply(buildScaledWorkload("app", {}, FINALIZED));
  server = await server.restart({ args: ["--keda-namespaces", shop.name] });
  await fleet.waitForReplicas("app", 2);
  await waitUntil(
    async () =>
      (await fleet.list("Job")).length === 2 && !(await getFinalizers(fleet, "TriggerAuthentication", "auth")),
  );
  await assertStableFor(async () => {
    expect([await shop.getReplicas("app"), await shop.list("Job")]).toEqual([0, []]);
    expect(await getFinalizers(shop, "TriggerAuthentication", "auth")).toEqual(FINALIZED.finalizers);
    expect((await shop.get("ScaledObject", "app")).status).toBeUndefined();
  });
});

test("the webhook and the plugin follow the split", async () => {
  const object = buildScaledObject("other", { triggers: unsupported.spec.triggers });
  expect([(await applyWithKubectl(shop, object)).code, (await applyWithKubectl(fleet, object)).code]).toEqual([0, 1]);
  const deprecated = buildScaledJob("paused", { rolloutStrategy: "gradual" });
  deprecated.metadata.annotations = { "autoscaling.keda.sh/paused": "true" };
  const [[kept], [rewritten]] = [await shop.apply(deprecated), await fleet.apply(deprecated)];
  expect([kept.spec.rolloutStrategy, rewritten.spec.rolloutStrategy]).toEqual(["gradual", undefined]);
  await waitForScaledBy(shop, "app", "keda");
  await waitForScaledBy(fleet, "app", "keda-ts");
  const { checks, code } = await runPluginAsJson(fleet, "doctor");
  expect([code, checks.filter(({ result }) => result !== "ok")]).toEqual([0, []]);
});

test("cleanup keeps the finalizers in KEDA's namespaces", async () => {
  await fleet.apply(buildScaledWorkload("restored", { advanced: { restoreToOriginalReplicaCount: true } }));
  await fleet.waitForReplicas("restored", 2);
  await server.stop();
  await runOk([
    ...(await getProgramCommand("keda-ts")),
    "cleanup",
    "--kubeconfig",
    kubeconfig,
    "--keda-namespaces",
    shop.name,
  ]);
  expect(await getFinalizers(fleet, "ScaledObject", "restored")).toBeUndefined();
  expect(await getFinalizers(shop, "ScaledObject", "app")).toEqual(FINALIZED.finalizers);
  server = await server.restart({ args: ["--keda-namespaces", shop.name] });
});

let kedaPollTimer: NodeJS.Timeout | undefined;

/** Overwrites the Ready condition, as each of KEDA's polls does. */
function overwriteStatus() {
  const status = { conditions: [{ type: "Ready", status: "True" }] };
  for (const [kind, name] of [
    ["ScaledObject", "app"],
    ["ScaledJob", "job"],
  ])
    void api.patch(`${getApiPath(kind, fleet.name, name)}/status`, { status });
}

test("an object whose HPA is recreated, or that gets a Job from KEDA, is yielded, also after a restart", async () => {
  // A Job counts as evidence only once Jobs are watched, which the replacement of a deleted one shows.
  await fleet.delete("Job", (await fleet.list("Job"))[0].metadata.name);
  await waitUntil(async () => (await fleet.list("Job")).length === 2);
  const { apiVersion, kind, metadata } = await fleet.get("ScaledObject", "app");
  const hpa = {
    apiVersion: "autoscaling/v2",
    kind: "HorizontalPodAutoscaler",
    metadata: { name: "keda-hpa-app", ownerReferences: [{ apiVersion, kind, name: "app", uid: metadata.uid }] },
    spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "app" }, maxReplicas: 5 },
  };
  await fleet.apply(hpa);
  await waitUntil(async () => !(await fleet.exists(hpa.kind, "keda-hpa-app")));
  await fleet.apply(hpa);
  const labels = { "scaledjob.keda.sh/name": "job" };
  const annotations = { "scaledjob.keda.sh/generation": "1" };
  await fleet.apply({
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name: "job-abcde", labels, annotations },
    spec: buildJobSpec("job"),
  });
  await waitUntil(async () => {
    expect(await getYieldEvidence(fleet, "ScaledObject", "app")).toBe("KEDA recreated HPA keda-hpa-app");
    expect(await getYieldEvidence(fleet, "ScaledJob", "job")).toBe("KEDA created Job job-abcde");
  });
  kedaPollTimer = setInterval(overwriteStatus, 2000);

  server = await server.restart({ args: ["--keda-namespaces", shop.name] });
  await fleet.scale("app", 0);
  for (const job of await fleet.list("Job")) await fleet.delete("Job", job.metadata.name);
  await fleet.scale("restored", 0);
  await fleet.waitForReplicas("restored", 2);
  await assertStableFor(async () => {
    expect([await fleet.getReplicas("app"), await fleet.list("Job")]).toEqual([0, []]);
    expect(await fleet.exists(hpa.kind, "keda-hpa-app")).toBe(true);
  });
  expect(JSON.stringify((await runPluginAsJson(fleet, "explain", "app")).problems)).toContain("KEDA recreated HPA");
});

test("a yielded object resumes once KEDA no longer updates its status", async () => {
  clearInterval(kedaPollTimer);
  await fleet.waitForReplicas("app", 2);
  await waitUntil(async () => (await fleet.list("Job")).length === 2);
  expect(await getYieldEvidence(fleet, "ScaledObject", "app")).toBeUndefined();
});

test("a ScaledJob is yielded when KEDA overwrites its status, before KEDA creates a Job", async () => {
  await waitUntil(async () => (await fleet.getCondition("job", "Ready", "ScaledJob")).reason === "ScaledJobReady");
  const status = { conditions: [{ type: "Ready", status: "True", message: "it is defined correctly" }] };
  await api.patch(`${getApiPath("ScaledJob", fleet.name, "job")}/status`, { status });
  await waitUntil(async () => (await getYieldEvidence(fleet, "ScaledJob", "job")) === "KEDA overwrote its status");
});

test("KEDA's namespaces are taken when its Lease ends, and returned when it is back", async () => {
  await api.delete(getApiPath("Lease", "keda", "operator.keda.sh"));
  await shop.waitForReplicas("app", 2);
  await waitUntil(async () => !(await getFinalizers(shop, "TriggerAuthentication", "auth")));
  const getMessages = () =>
    server
      .getLogs()
      .map(({ msg }) => String(msg))
      .filter((msg) => / namespaces /.test(msg));
  await applyKedaLease(cluster);
  await waitUntil(() =>
    expect(getMessages().slice(-2)).toEqual(["taking namespaces from KEDA", "leaving namespaces to KEDA"]),
  );
  await shop.scale("app", 0);
  await assertStableFor(async () => (await shop.getReplicas("app")) === 0);
});

test("--watch-namespaces beside KEDA scales its namespaces once --keda-namespaces names KEDA's", async () => {
  server = await server.restart({ args: ["--watch-namespaces", fleet.name, "--keda-namespaces", shop.name] });
  await fleet.scale("app", 0);
  await fleet.waitForReplicas("app", 2);
  const other = await cluster.createNamespace("other");
  await other.apply(buildScaledWorkload("app"));
  await waitForScaledBy(other, "app", "none");
});
