// Deleting KEDA's CRDs while keda-ts is installed. The tests share a cluster, so they run in order.
import { expect, test } from "bun:test";
import { parseFlags } from "../../engine/cli/flags.ts";
import { SharedInformers } from "../../engine/controller/informers.ts";
import { watchKedaLease } from "../../engine/controller/keda-lease-monitor.ts";
import { KubeClient } from "../../engine/kube/client.ts";
import { loadKubeConfig } from "../../engine/kube/kubeconfig.ts";
import { parseServerOptions, SERVE_FLAGS } from "../../webhook/server/options.ts";
import { startTlsServer } from "../../webhook/server/tls-server.ts";
import { waitUntil } from "../harness/assertions/wait.ts";
import { startCluster } from "../harness/cluster/cluster.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { buildCrd, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { type KedaTs, startKedaTs } from "../harness/keda-ts.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { runCommand, runOk } from "../harness/process/process.ts";
import { getProgramCommand } from "../harness/process/programs.ts";
import { readGuideBlock, runGuideBlocks } from "./guide.ts";
import { CHART, runHelm } from "./helm.ts";
import { writeKedaChart } from "./keda-chart.ts";
import { ALWAYS } from "./probes.ts";

const cluster = await startCluster({ controllerManager: false });
const { api, kubectl, kubeconfig } = cluster;
const kedaChart = writeKedaChart();
const CRD = "CustomResourceDefinition";
const SCALED_OBJECTS = "scaledobjects.keda.sh";
const OVERRIDE = "keda-ts.dev/allow-deletion=true";

await api.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "keda" } });
await runHelm(["install", "keda", kedaChart], undefined, kubeconfig);
const shop = await cluster.createNamespace("shop");
await waitUntil(() =>
  shop.apply(buildWorkload("app"), buildScaledObject("app", { triggers: [{ type: "cron", metadata: ALWAYS }] })),
);
let server: KedaTs;

const deleteCrd = (name: string, ...flags: string[]) => kubectl(["delete", "crd", name, ...flags]);
const deleteAsDryRun = (name: string) => api.request("DELETE", `${getApiPath(CRD, undefined, name)}?dryRun=All`);

async function listCrdNames(): Promise<string[]> {
  return (await api.get(getApiPath(CRD))).items.map(({ metadata }: any) => metadata.name);
}

/** Serves the TLS port on loopback, with the arguments and token of the chart's pod. Returns a function that stops it. */
async function startChartServer(): Promise<() => Promise<void>> {
  const { args } = (await api.get(getApiPath("Deployment", "keda", "keda-ts"))).spec.template.spec.containers[0];
  const settings = { ...parseServerOptions(parseFlags(SERVE_FLAGS, args.slice(1))), namespace: "keda" };
  const token = await cluster.createServiceAccountToken("keda", "keda-ts");
  const kube = new KubeClient(loadKubeConfig({ kubeconfig: cluster.writeKubeconfig({ token }) }));
  const lifetime = new AbortController();
  await watchKedaLease(kube, [], lifetime.signal).synced;
  const listener = await startTlsServer({ kube, settings, host: LOOPBACK, signal: lifetime.signal });
  return () => {
    lifetime.abort();
    return listener.close();
  };
}

test("kubectl cannot delete a CRD with objects in an unwatched namespace, in observe mode without admission", async () => {
  server = await startKedaTs({ kubeconfig, args: ["--observe", "--no-webhook", "--watch-namespaces=keda"] });
  // The API server loads a new webhook configuration asynchronously.
  await waitUntil(async () => expect((await deleteAsDryRun(SCALED_OBJECTS)).status).toBe(403));
  const { stderr } = await deleteCrd(SCALED_OBJECTS);
  expect(stderr).toContain(`kubectl get ${SCALED_OBJECTS} --all-namespaces`);
  expect(stderr).toContain(`kubectl annotate crd ${SCALED_OBJECTS} ${OVERRIDE}`);
  expect(await shop.exists("ScaledObject", "app")).toBe(true);
});

test("deletecollection is denied", async () => {
  const response = await api.request("DELETE", `${getApiPath(CRD)}?fieldSelector=metadata.name%3D${SCALED_OBJECTS}`);
  expect(response.status).toBe(403);
  expect(await shop.exists("ScaledObject", "app")).toBe(true);
});

test("an object protects its CRD as soon as it is stored, and until it is deleted", async () => {
  const path = getApiPath("eventing.keda.sh/v1alpha1/CloudEventSource", shop.name);
  await api.post(path, {
    apiVersion: "eventing.keda.sh/v1alpha1",
    kind: "CloudEventSource",
    metadata: { name: "a" },
    spec: { destination: { http: { uri: "http://127.0.0.1:1" } } },
  });
  expect((await deleteAsDryRun("cloudeventsources.eventing.keda.sh")).status).toBe(403);
  await api.delete(`${path}/a`);
  expect((await deleteAsDryRun("cloudeventsources.eventing.keda.sh")).status).toBe(200);
});

test("helm uninstall removes KEDA and its empty CRDs, and keeps the objects", async () => {
  const output = await runHelm(["uninstall", "keda"], undefined, kubeconfig).catch(String);
  expect(output).toMatch(/failed to delete release|denied the request/);
  await waitUntil(async () =>
    expect(await listCrdNames()).toEqual([
      "clusterexplanations.keda-ts.dev",
      "explanations.keda-ts.dev",
      SCALED_OBJECTS,
      "scalinghistories.keda-ts.dev",
    ]),
  );
  expect((await api.request("GET", getApiPath("Deployment", "keda", "keda-operator"))).status).toBe(404);
  await runGuideBlocks({ kubeconfig, kedaChart }, readGuideBlock("owner=helm"));
  expect(await runHelm(["list", "--short"], undefined, kubeconfig)).toBe("");
  expect(await shop.exists("ScaledObject", "app")).toBe(true);
});

test("after kill -9 the CRD stays protected, other CRDs are unaffected, and cleanup removes the registration", async () => {
  const cleanup = [...(await getProgramCommand("keda-ts")), "cleanup", "--kubeconfig", kubeconfig];
  await runOk(cleanup);
  expect((await deleteAsDryRun(SCALED_OBJECTS)).status).toBe(403);
  await server.kill();
  expect((await deleteCrd(SCALED_OBJECTS)).stderr).toContain("failed calling webhook");
  await api.apply(buildCrd("http.keda.sh", "HTTPScaledObject"));
  expect(await deleteCrd("httpscaledobjects.http.keda.sh")).toMatchObject({ code: 0 });

  await kubectl(["annotate", "crd", SCALED_OBJECTS, OVERRIDE]);
  expect((await deleteAsDryRun(SCALED_OBJECTS)).status).toBe(200);
  await kubectl(["annotate", "crd", SCALED_OBJECTS, "keda-ts.dev/allow-deletion-"]);

  expect(await runCommand(cleanup)).toMatchObject({ code: 0 });
  await waitUntil(async () => expect((await deleteAsDryRun(SCALED_OBJECTS)).status).toBe(200));
});

test("the caches sync when the empty CRDs have been deleted, so a restarted controller scales", async () => {
  const lifetime = new AbortController();
  const caches = new SharedInformers(new KubeClient(loadKubeConfig({ kubeconfig })), { signal: lifetime.signal });
  await caches.synced;
  lifetime.abort();
  expect(caches.scaledObjects.get(shop.name, "app")).toBeDefined();
});

test("the chart protects CRDs with webhook.enabled=false, and denies what its RBAC cannot verify", async () => {
  await runHelm(["install", "keda", kedaChart], undefined, kubeconfig);
  const webhookPort = await reservePort();
  const values = {
    ...{ replicas: 0, cleanupOnUninstall: false, crds: { install: false }, ports: { https: webhookPort } },
    ...{ webhook: { enabled: false }, controller: { observe: true } },
  };
  await runHelm(["install", "keda-ts", CHART], values, kubeconfig);
  await api.patch(getApiPath("Service", "keda", "keda-ts"), {
    spec: { type: "ExternalName", externalName: "localhost" },
  });
  const stopServer = await startChartServer();
  await waitUntil(async () => expect((await deleteAsDryRun(SCALED_OBJECTS)).status).toBe(403));
  expect((await deleteAsDryRun("scaledjobs.keda.sh")).status).toBe(200);

  await runHelm(["upgrade", "keda-ts", CHART, "--reuse-values"], { watchNamespaces: ["keda"] }, kubeconfig);
  await waitUntil(async () =>
    expect((await deleteAsDryRun("scaledjobs.keda.sh")).body.message).toContain("cannot verify"),
  );
  expect((await deleteAsDryRun(SCALED_OBJECTS)).status).toBe(403);
  await stopServer();
});

test("after keda-ts is uninstalled, a CRD with objects can be deleted", async () => {
  await runHelm(["uninstall", "keda-ts"], undefined, kubeconfig);
  await waitUntil(async () => expect(await deleteCrd(SCALED_OBJECTS, "--wait=false")).toMatchObject({ code: 0 }));
  await cluster.stop();
});
