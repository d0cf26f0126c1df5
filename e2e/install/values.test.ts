// Chart values on a real API server. The tests share a release, so they run in order.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { waitUntil } from "../harness/assertions/wait.ts";
import { startCluster } from "../harness/cluster/cluster.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { createNamespaceClient } from "../harness/cluster/namespace.ts";
import {
  buildKedaObject,
  buildScaledObject,
  buildSecret,
  buildSecretAuthentication,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import { startKedaTs } from "../harness/keda-ts.ts";
import { getRepoPath } from "../harness/paths.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { LOOPBACK } from "../harness/process/ports.ts";
import { runOk } from "../harness/process/process.ts";
import { CHART, runHelm } from "./helm.ts";

const FIRST_RELEASE = "4cca392";
const cluster = await startCluster({ controllerManager: false });
const { api, kubectl, kubeconfig } = cluster;
await api.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "keda" } });
const own = createNamespaceClient(api, kubectl, "keda");
const shop = await cluster.createNamespace("shop");
/** Reports the bearer token as the metric, so that the replica count shows which Secret value was sent. */
const source = Bun.serve({
  hostname: LOOPBACK,
  port: 0,
  fetch: ({ headers }) => Response.json({ value: Number(headers.get("authorization")?.split(" ")[1]) }),
});

const upgradeRelease = (values?: object) =>
  runHelm(["upgrade", "keda-ts", CHART, "--reuse-values"], values, kubeconfig);
const isAllowed = async (account: string, ...args: string[]) =>
  (await kubectl(["auth", "can-i", `--as=system:serviceaccount:keda:${account}`, ...args])).code === 0;

test("--reuse-values from the first release gives the new values their defaults", async () => {
  const directory = createScratchDir("first-chart");
  const archive = join(directory, "chart.tar");
  await runOk(["git", "-C", getRepoPath(), "archive", "--output", archive, `${FIRST_RELEASE}:manifests/chart`]);
  await runOk(["tar", "--extract", "--file", archive, "--directory", directory]);
  await runHelm(["install", "keda-ts", directory], undefined, kubeconfig);
  await upgradeRelease();
  const upgraded = await runHelm(["get", "manifest", "keda-ts"], undefined, kubeconfig);
  await runHelm(["upgrade", "keda-ts", CHART, "--reset-values"], undefined, kubeconfig);
  expect(upgraded).toBe(await runHelm(["get", "manifest", "keda-ts"], undefined, kubeconfig));
  expect(await isAllowed("keda-ts", "patch", "pods", "--namespace", shop.name)).toBe(true);
});

test("the API server accepts the optional objects, and an existing ServiceAccount gets the rights", async () => {
  await own.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "keda-operator" } });
  await upgradeRelease({
    serviceAccount: { create: false, name: "keda-operator" },
    hostNetwork: true,
    commonLabels: { team: "platform" },
    networkPolicy: { enabled: true, httpFrom: [{ podSelector: {} }] },
    podDisruptionBudget: { minAvailable: "50%" },
    proxy: { httpsProxy: "http://proxy.test:3128" },
    customCa: { configMap: "roots" },
    webhook: { namespaceSelector: { matchExpressions: [{ key: "no-admission", operator: "DoesNotExist" }] } },
  });
  expect((await own.get("Deployment", "keda-ts")).spec.template.spec.serviceAccountName).toBe("keda-operator");
  expect(await own.exists("ServiceAccount", "keda-ts")).toBe(false);
  await waitUntil(() => isAllowed("keda-operator", "list", "secrets", "--all-namespaces"));
  expect(await isAllowed("keda-ts", "list", "secrets", "--all-namespaces")).toBe(false);
});

test("with restricted Secret access, only ClusterTriggerAuthentications read Secrets", async () => {
  await upgradeRelease({ rbac: { restrictSecretAccess: true } });
  await waitUntil(async () => !(await isAllowed("keda-operator", "get", "secrets", "--namespace", shop.name)));
  expect(await isAllowed("keda-operator", "list", "secrets", "--all-namespaces")).toBe(false);

  const { args } = (await own.get("Deployment", "keda-ts")).spec.template.spec.containers[0];
  const token = await cluster.createServiceAccountToken("keda", "keda-operator");
  const server = await startKedaTs({
    kubeconfig: cluster.writeKubeconfig({ token }),
    local: false,
    args: [...args.slice(1).filter((arg: string) => !arg.includes("-port=")), "--sync-period=1s"],
  });
  await own.patch("Service", "keda-ts", { spec: { type: "ExternalName", externalName: "localhost" } });
  await upgradeRelease({ ports: { https: server.webhookPort } });

  const secretTargetRef = [{ parameter: "token", name: "login", key: "token" }];
  await own.apply(buildSecret("login", { token: "2" }));
  await api.apply(buildKedaObject("ClusterTriggerAuthentication", "login", { secretTargetRef }));
  const [secret, authentication] = buildSecretAuthentication("login", { token: "9" });
  await shop.apply(secret!);
  // The API server loads the webhook's new port asynchronously.
  await waitUntil(async () => {
    const path = `${getApiPath("TriggerAuthentication", shop.name)}?dryRun=All`;
    const { warnings } = await api.request("POST", path, authentication);
    expect(warnings).toEqual([expect.stringContaining("Secret access is restricted to namespace keda")]);
  });
  await shop.apply(authentication!);

  const metadata = { url: source.url.href, valueLocation: "value", targetValue: "1", authMode: "bearer" };
  for (const [name, kind] of Object.entries({ shared: "ClusterTriggerAuthentication", own: "TriggerAuthentication" })) {
    const triggers = [{ type: "metrics-api", metadata, authenticationRef: { name: "login", kind } }];
    await shop.apply(buildWorkload(name, { replicas: 1 }), buildScaledObject(name, { triggers }));
  }
  await shop.waitForReplicas("shared", 2);
  await own.apply(buildSecret("login", { token: "3" }));
  await shop.waitForReplicas("shared", 3);
  expect((await shop.waitForCondition("own", "Ready", "False")).message).toContain("restricted to namespace keda");
  expect(await shop.getReplicas("own")).toBe(1);

  const envFrom = [{ configMapRef: { name: "settings" } }, { secretRef: { name: "login" } }];
  await shop.apply(
    { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" }, data: { TOKEN: "4" } },
    buildKedaObject("TriggerAuthentication", "env", { env: [{ parameter: "token", name: "TOKEN" }] }),
    buildWorkload("env", { replicas: 1, container: { envFrom } }),
    buildScaledObject("env", { triggers: [{ type: "metrics-api", metadata, authenticationRef: { name: "env" } }] }),
  );
  await shop.waitForReplicas("env", 4);
  expect(server.readOutput()).not.toMatch(/forbidden/i);
  await Promise.all([server.stop(), source.stop(true)]);
  await cluster.stop();
});
