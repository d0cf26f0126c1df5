// docs/moving-from-keda.md, run from its own text under a growing backlog. The tests share a cluster, so they run in order.
// KEDA_CHART and KEDA_BIN replace the small chart and the fake operator with KEDA's own.
import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { VERSION } from "../../engine/util/version.ts";
import { waitUntil } from "../harness/assertions/wait.ts";
import { startCluster } from "../harness/cluster/cluster.ts";
import type { Program } from "../harness/cluster/container.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { createNamespaceClient } from "../harness/cluster/namespace.ts";
import { podAnnotations, startNode } from "../harness/cluster/node.ts";
import { buildJobSpec, buildKedaObject, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { LOOPBACK } from "../harness/process/ports.ts";
import { createFakeOperator } from "./fake-keda.ts";
import { readGuideBlock, runGuideBlocks } from "./guide.ts";
import { runHelm } from "./helm.ts";
import { OPERATOR_IMAGE, writeKedaChart } from "./keda-chart.ts";
import { runChartPods } from "./pods.ts";
import { ADAPTER_IMAGE, prepareRealKeda } from "./real-keda.ts";

const NAMESPACES = ["shop", "billing"];
const JOB_COUNT = 2;

const cluster = await startCluster({ controllerManagerFlags: { "horizontal-pod-autoscaler-sync-period": "2s" } });
const { api, kubectl, kubeconfig } = cluster;
for (const name of ["keda", ...NAMESPACES])
  await api.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
const [node, pods] = await Promise.all([startNode(cluster), runChartPods(cluster)]);
const realKeda = process.env.KEDA_CHART ? await prepareRealKeda(cluster) : undefined;
const guide = {
  kubeconfig,
  kedaChart: process.env.KEDA_CHART ?? writeKedaChart(),
  kedaArgs: realKeda?.helmArgs ?? [],
  workingDirectory: createScratchDir("migration"),
};

/** One entry for each running pod and each namespace that its configuration makes it scale. */
const claims = new Set<{ scaler: string; namespace: string }>();
const overlaps: string[] = [];

function recordClaims(scaler: string, program: Program, isClaimed: (name: string, env, args) => boolean): Program {
  return async (env, stop, pod) => {
    const claimed = NAMESPACES.filter((name) => isClaimed(name, env, pod.spec.containers[0].args));
    for (const claim of claims) {
      if (claim.scaler !== scaler && claimed.includes(claim.namespace)) overlaps.push(claim.namespace);
    }
    const podClaims = claimed.map((namespace) => ({ scaler, namespace }));
    for (const claim of podClaims) claims.add(claim);
    await program(env, stop, pod).finally(() => {
      for (const claim of podClaims) claims.delete(claim);
    });
  };
}

const isClaimedByKeda = (name, { WATCH_NAMESPACE }) => !WATCH_NAMESPACE || WATCH_NAMESPACE.split(",").includes(name);
const isClaimedByKedaTs = (name, _, args) =>
  args[0] === "serve" &&
  !args.includes("--observe") &&
  !args.some((arg) => arg.startsWith("--keda-namespaces=") && arg.split(/[=,]/).includes(name));
node.registerImage(
  OPERATOR_IMAGE,
  recordClaims("keda", realKeda?.operator ?? createFakeOperator(api), isClaimedByKeda),
);
node.registerImage(`registry.example.com/keda-ts:${VERSION}`, recordClaims("keda-ts", pods.program, isClaimedByKedaTs));
if (realKeda) node.registerImage(ADAPTER_IMAGE, realKeda.adapter);

let backlog = 2;
const source = Bun.serve({ hostname: LOOPBACK, port: 0, fetch: () => Response.json({ value: backlog }) });
const triggers = [
  { type: "metrics-api", metadata: { url: source.url.href, valueLocation: "value", targetValue: "1" } },
];
const advanced = { restoreToOriginalReplicaCount: true };

const own = createNamespaceClient(api, kubectl, "keda");
const tenants = NAMESPACES.map((name) => createNamespaceClient(api, kubectl, name));
await runHelm(["install", "keda", guide.kedaChart, ...guide.kedaArgs], undefined, kubeconfig);
for (const tenant of tenants) {
  const jobSpec = { jobTargetRef: buildJobSpec("report"), maxReplicaCount: JOB_COUNT, pollingInterval: 5, triggers };
  await waitUntil(() =>
    tenant.apply(
      buildWorkload("app", { replicas: 1 }),
      buildScaledObject("app", { advanced, triggers }),
      buildKedaObject("ScaledJob", "report", jobSpec),
      buildKedaObject("TriggerAuthentication", "login", { env: [{ parameter: "token", name: "TOKEN" }] }),
    ),
  );
}
const values = {
  replicas: 1,
  ports: { https: pods.servicePort },
  podAnnotations: { [podAnnotations.unready]: true },
  controller: { syncPeriod: "1s" },
};
writeFileSync(join(guide.workingDirectory, "keda-ts-values.yaml"), stringify(values));

async function listObjects(...kinds: string[]) {
  const lists = await Promise.all(tenants.flatMap((tenant) => kinds.map((kind) => tenant.list(kind))));
  return lists.flat();
}

const KEDA_KINDS = ["ScaledObject", "ScaledJob", "TriggerAuthentication"];
const listIdentities = async () =>
  (await listObjects(...KEDA_KINDS, "Job")).map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp]);
// KEDA can exceed maxReplicaCount at first, while its cache lacks the Jobs that it has created.
for (const tenant of tenants) {
  await waitUntil(async () => (await tenant.list("Job")).length >= JOB_COUNT);
  await tenant.waitForReplicas("app", backlog);
}
const initialIdentities = await listIdentities();
const replicaHistories = await Promise.all(tenants.map((tenant) => tenant.recordReplicas("app")));

/** `version` is set again, because the guide's shell keeps it after KEDA is uninstalled. */
function runStep(marker: string, variables = ""): Promise<string> {
  return runGuideBlocks(
    guide,
    readGuideBlock("wait_for_pods()"),
    '[ -n "$version" ] || version=2.20.2',
    variables,
    readGuideBlock(marker),
  );
}

/** Each rise exceeds the HPA's tolerance of 10%. */
function raiseBacklog(): void {
  backlog += 1 + Math.floor(backlog / 9);
}

/** Raises the backlog, runs a step, and expects another rise to be scaled by KEDA in `kedaNamespaces` and by keda-ts elsewhere. */
async function runStepUnderLoad(marker: string, kedaNamespaces: string[]): Promise<void> {
  raiseBacklog();
  await runStep(marker, `keda_namespaces=${["keda", ...kedaNamespaces]}`);
  raiseBacklog();
  for (const tenant of tenants) {
    await waitUntil(async () => {
      expect(await tenant.exists("HorizontalPodAutoscaler", "keda-hpa-app")).toBe(kedaNamespaces.includes(tenant.name));
      expect(await tenant.getReplicas("app")).toBe(backlog);
    });
  }
}

async function getCrdOwners(): Promise<Record<string, string>> {
  const { items } = await api.get(getApiPath("CustomResourceDefinition"));
  const kedaCrds = items.filter(({ spec }) => spec.group.endsWith("keda.sh"));
  return Object.fromEntries(
    kedaCrds.map(({ spec, metadata }) => [spec.names.kind, metadata.annotations["meta.helm.sh/release-name"]]),
  );
}

async function expectNoLoss(): Promise<void> {
  expect(overlaps).toEqual([]);
  expect(await listIdentities()).toEqual(initialIdentities);
  for (const history of replicaHistories) expect(history).toEqual(history.toSorted((a, b) => a - b));
}

const REMOVE_KEDA = "helm uninstall keda --namespace keda --cascade";

test("the check and the removal fail until the CRDs are kept", async () => {
  await expect(runStep("doctor --migration")).rejects.toThrow("no-go");
  await expect(runStep(REMOVE_KEDA)).rejects.toThrow("no-go");
  await runStep("> keda-objects.yaml");
  await runStep("upgrade_keda --set 'crds");
  await runStep("serviceAccount.operator");
  await runStep("doctor --migration");
  await expectNoLoss();
});

test("in observe mode KEDA scales every namespace", async () => {
  await runStepUnderLoad("helm install keda-ts", NAMESPACES);
  await own.patch("Service", "keda-ts", { spec: { type: "ExternalName", externalName: "localhost" } });
  await expectNoLoss();
});

test("one namespace moves to keda-ts", async () => {
  await runStepUnderLoad("upgrade_keda --set-literal", ["billing"]);
  expect(await own.exists("Lease", "keda-ts-observer")).toBe(false);
  await expectNoLoss();
});

test("that namespace returns to KEDA", async () => {
  await runStepUnderLoad("keda_namespaces:?}}", NAMESPACES);
  await expectNoLoss();
});

test("removing KEDA moves all namespaces, and keeps its CRDs and ServiceAccount but no stale Lease", async () => {
  await runStepUnderLoad(REMOVE_KEDA, []);
  expect(Object.values(await getCrdOwners())).toEqual(Array(6).fill("keda"));
  expect(await own.exists("ServiceAccount", "keda-operator")).toBe(true);
  expect((await own.list("Lease")).map(({ metadata }) => metadata.name)).toEqual(["keda-ts"]);
  await expectNoLoss();
});

test("after adoption the chart manages the keda.sh CRDs", async () => {
  await runStepUnderLoad("release-name=keda-ts", []);
  expect(await runHelm(["get", "manifest", "keda-ts"], undefined, kubeconfig)).toContain("name: scaledjobs.keda.sh");
  await expectNoLoss();
});

test("all namespaces return to KEDA, which recreates a missing eventing CRD", async () => {
  await api.delete(getApiPath("CustomResourceDefinition", undefined, "cloudeventsources.eventing.keda.sh"));
  await runStepUnderLoad("--take-ownership", NAMESPACES);
  await runStep("helm uninstall keda-ts");
  expect(Object.values(await getCrdOwners())).toEqual(Array(6).fill("keda"));
  await expectNoLoss();
});

test("the backup restores the objects after their CRDs are deleted", async () => {
  const listSpecs = async () => (await listObjects(...KEDA_KINDS)).map(({ metadata, spec }) => [metadata.name, spec]);
  const expectedSpecs = await listSpecs();
  for (const kind of KEDA_KINDS.toReversed()) {
    const name = `${kind.toLowerCase()}s.keda.sh`;
    await waitUntil(async () => expect(await kubectl(["delete", "crd", name])).toMatchObject({ code: 0 }));
  }
  await runStep("kubectl create -f keda-objects.yaml");
  expect(await listSpecs()).toEqual(expectedSpecs);
  await Promise.all([node.stop(), source.stop(true)]);
  await cluster.stop();
});
