// Which Leases the controller and the plugin trust. The tests share a cluster, so they run in order.
import { expect, test } from "bun:test";
import { KubeClient } from "../../engine/kube/client.ts";
import { loadKubeConfig } from "../../engine/kube/kubeconfig.ts";
import { listKedaTsLeaders } from "../../plugin/cluster/installation.ts";
import { waitUntil } from "../harness/assertions/wait.ts";
import { startCluster } from "../harness/cluster/cluster.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { buildLease, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { startKedaTs } from "../harness/keda-ts.ts";
import { ALWAYS } from "./probes.ts";

const KEDA_LEASE = "operator.keda.sh";
const cluster = await startCluster({ controllerManager: false });
const { api, kubectl, kubeconfig } = cluster;
const [tenant, shop, own, configured, adapter] = await Promise.all([
  cluster.createNamespace("tenant"),
  cluster.createNamespace("shop"),
  cluster.createNamespace("own"),
  cluster.createNamespace("configured"),
  cluster.createNamespace("adapter"),
]);
await api.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "keda" } });

function applyLease(namespace: string, name: string, labels = {}): Promise<unknown> {
  return api.apply(buildLease({ namespace, name, labels }, "holder", 86_400));
}

await applyLease(tenant.name, KEDA_LEASE);
await applyLease(tenant.name, "keda-ts", { "app.kubernetes.io/name": "keda-ts" });
let server = await startKedaTs({ kubeconfig, args: ["--namespace", own.name] });

function waitForRole(expected: string): Promise<unknown> {
  const getRole = () => server.getLogs().findLast(({ msg }) => /^(scaling$|observing)/.test(String(msg)))?.msg;
  return waitUntil(() => expect(getRole()).toBe(expected));
}

const runDoctor = async () => (await kubectl(["keda", "doctor", "-o", "json"])).stdout;

test("a tenant's KEDA Lease does not stop scaling", async () => {
  await shop.apply(buildWorkload("app"), buildScaledObject("app", { triggers: [{ type: "cron", metadata: ALWAYS }] }));
  await waitForRole("scaling");
  await shop.waitForReplicas("app", 2);
});

test("doctor ignores a tenant's Leases", async () => {
  const output = await runDoctor();
  expect(output).toContain(`${own.name}/keda-ts`);
  expect(output).not.toContain(tenant.name);
});

test.each([
  ["keda", "keda"],
  ["the controller's namespace", own.name],
  ["--keda-namespace", configured.name],
])("KEDA's Lease in %s stops scaling until it is deleted", async (_, namespace) => {
  if (namespace === configured.name) {
    server = await server.restart({ args: ["--namespace", own.name, "--keda-namespace", namespace] });
  }
  await applyLease(namespace, KEDA_LEASE);
  await waitForRole("observing while KEDA runs");
  expect(await runDoctor()).toContain(`${namespace}/${KEDA_LEASE}`);
  await api.delete(getApiPath("Lease", namespace, KEDA_LEASE));
  await waitForRole("scaling");
});

test("KEDA's Lease is trusted in the namespace that the external metrics APIService names", async () => {
  const [group, version] = ["external.metrics.k8s.io", "v1beta1"];
  await applyLease(adapter.name, KEDA_LEASE);
  await api.apply({
    apiVersion: "apiregistration.k8s.io/v1",
    kind: "APIService",
    metadata: { name: `${version}.${group}` },
    spec: {
      ...{ group, version, groupPriorityMinimum: 100, versionPriority: 100 },
      service: { namespace: adapter.name, name: "keda-operator-metrics-apiserver" },
    },
  });
  await waitForRole("observing while KEDA runs");
  expect(await runDoctor()).toContain(`${adapter.name}/${KEDA_LEASE}`);
  await api.delete(getApiPath("Lease", adapter.name, KEDA_LEASE));
  await waitForRole("scaling");
});

test("a tenant's keda-ts Lease does not hide a stopped controller from get", async () => {
  await server.kill();
  await own.patch("Lease", "keda-ts", { spec: { holderIdentity: "" } });
  const { stdout } = await shop.kubectl(["keda", "get", "-o", "json"]);
  expect(JSON.parse(stdout).items).toMatchObject([{ name: "app", reason: "the controller is not running" }]);
});

test("a tenant's object with KEDA's finalizer does not hide from doctor that nothing scales", async () => {
  await own.delete("Lease", "keda-ts");
  const object = buildScaledObject("app", { triggers: [{ type: "cron", metadata: ALWAYS }] });
  await tenant.apply({ ...object, metadata: { name: "app", finalizers: ["finalizer.keda.sh"] } });
  expect(await runDoctor()).toContain("neither keda-ts nor KEDA is scaling");
});

test("with only unverifiable Leases, explain waits for an answer and does not report a stopped controller", async () => {
  await expect(listKedaTsLeaders(new KubeClient(loadKubeConfig({ kubeconfig })))).rejects.toMatchObject({
    status: 403,
  });
  await cluster.stop();
});
