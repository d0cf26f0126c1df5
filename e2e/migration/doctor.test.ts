// `doctor --migration` on a cluster with KEDA's chart. The tests share the cluster, so they run in order.
import { afterAll, expect, test } from "bun:test";
import { waitUntil } from "../harness/assertions/wait.ts";
import { startCluster } from "../harness/cluster/cluster.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { buildKedaObject, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { startKedaTs } from "../harness/keda-ts.ts";
import { CHART, runHelm } from "../install/helm.ts";
import { writeKedaChart } from "../install/keda-chart.ts";
import { ALWAYS } from "../install/probes.ts";
import { buildScaledWorkload, CRON_TRIGGERS, runPluginAsJson } from "./fixture.ts";

const cluster = await startCluster({ controllerManager: false });
afterAll(() => cluster.stop());
const { api, kubeconfig } = cluster;
const chart = writeKedaChart();
await runHelm(["install", "keda", chart, "--create-namespace"], undefined, kubeconfig);
const proxyVariables = ["HTTPS_PROXY=http://user:hunter2@proxy:3128", "NO_PROXY=a,b"];
await cluster.kubectl(["set", "env", "--namespace=keda", "deployment/keda-operator", ...proxyVariables]);
await cluster.kubectl(["wait", "--for=condition=Established", "crd", "--all"]);
const annotations = { "eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/keda" };
await api.apply({
  apiVersion: "v1",
  kind: "ServiceAccount",
  metadata: { namespace: "keda", name: "keda-operator", annotations },
});
const [ready, blocked, configurable] = await Promise.all([
  cluster.createNamespace("a-ready"),
  cluster.createNamespace("b-blocked"),
  cluster.createNamespace("c-configurable"),
]);

const authenticationRef = { name: "auth" };
const metricsApi = {
  url: `http://api.${ready.name}:80/`,
  valueLocation: "n",
  targetValue: "1",
  aggregateFromKubeServiceEndpoints: "true",
};
const sqs = { queueURL: "https://sqs.eu-west-1.amazonaws.com/1/q", awsRegion: "eu-west-1" };
const knativeOwner = {
  apiVersion: "autoscaling.internal.knative.dev/v1alpha1",
  kind: "PodAutoscaler",
  name: "a",
  uid: "1",
};
await ready.apply(buildScaledWorkload("app"), {
  apiVersion: "v1",
  kind: "Service",
  metadata: { name: "api" },
  spec: { ports: [{ port: 80 }] },
});
await blocked.apply(
  buildScaledWorkload("type", { triggers: [{ type: "gcp-spanner", metadata: {} }] }),
  buildScaledWorkload("cron", {
    triggers: [{ type: "cron", metadata: { ...ALWAYS, start: "0 8 * * *", end: "0 18 * * 1-5" } }],
  }),
  buildScaledWorkload("share", { triggers: [{ type: "metrics-api", metadata: metricsApi }] }),
  buildScaledWorkload("dangling", {
    triggers: [{ type: "rabbitmq", metadata: { queueName: "q", mode: "QueueLength", value: "1" }, authenticationRef }],
  }),
  buildScaledWorkload("knative", {}, { ownerReferences: [knativeOwner] }),
  {
    apiVersion: "eventing.keda.sh/v1alpha1",
    kind: "CloudEventSource",
    metadata: { name: "events" },
    spec: { destination: { http: { uri: "http://127.0.0.1:1" } } },
  },
);
await configurable.apply(
  buildKedaObject("TriggerAuthentication", "auth", {
    podIdentity: { provider: "aws" },
    boundServiceAccountToken: [{ parameter: "token", serviceAccountName: "reader" }],
  }),
  buildScaledWorkload("identity", { triggers: [{ type: "aws-sqs-queue", metadata: sqs, authenticationRef }] }),
  { ...buildWorkload("kind"), kind: "ReplicaSet" },
  buildScaledObject("kind", { scaleTargetRef: { kind: "ReplicaSet", name: "kind" }, triggers: CRON_TRIGGERS }),
);

const runMigrationCheck = (target = cluster) => runPluginAsJson(target, "doctor", "--migration");
const getBlockers = (findings) =>
  findings
    .filter(({ severity }) => severity === "blocker")
    .map(({ object, rule }) => `${object ?? "cluster"} ${rule}`)
    .sort();

test("each blocker is reported in its namespace, with the chart values", async () => {
  const report = await runMigrationCheck();
  expect(report).toMatchObject({
    code: 1,
    ready: false,
    namespaces: [{ ready: true }, { ready: false }, { ready: false }],
  });
  expect([...report.namespaces.map(({ findings }) => getBlockers(findings)), getBlockers(report.cluster)]).toEqual([
    [],
    [
      "scaledobject/cron cron-window",
      "scaledobject/dangling authentication-missing",
      "scaledobject/knative knative",
      "scaledobject/share service-not-shared",
      "scaledobject/type trigger-unsupported",
    ],
    ["scaledobject/identity identity", "scaledobject/identity token-rbac", "scaledobject/kind target-rbac"],
    ["cluster crd-deletion"],
  ]);
  expect(report.namespaces[1].findings.find(({ rule }) => rule === "cloud-event-source").severity).toBe("warning");
  expect(report.values).toEqual({
    kedaNamespaces: [blocked.name],
    controller: { allowIdentity: [configurable.name] },
    rbac: {
      scaledRefKinds: [
        { apiGroup: "argoproj.io", kind: "Rollout" },
        { apiGroup: "apps", kind: "replicasets" },
      ],
      serviceAccountTokens: [{ namespace: configurable.name, name: "reader" }],
    },
    serviceAccount: { annotations },
    proxy: { httpsProxy: "http://USER:PASSWORD@proxy:3128", noProxy: ["a", "b"] },
  });
});

test("the text fits 80 columns", async () => {
  const { stdout } = await cluster.kubectl(["keda", "doctor", "--migration"]);
  expect(stdout.split("\n").filter((line) => line.length > 80)).toEqual([]);
  expect(stdout).toEndWith("no-go: 9 blockers; 1 of 3 namespaces can move\n");
});

test("-n exits 0 for a namespace that can move", async () => {
  expect(await runMigrationCheck(ready)).toMatchObject({ code: 0, ready: true, cluster: [] });
});

test("the CRD policy counts in Helm's stored manifest, and not on the live CRDs", async () => {
  await cluster.kubectl(["annotate", "crd", "--all", "helm.sh/resource-policy=keep"]);
  expect(getBlockers((await runMigrationCheck()).cluster)).toEqual(["cluster crd-deletion"]);
  await runHelm(
    ["upgrade", "keda", chart],
    { crds: { additionalAnnotations: { "helm.sh/resource-policy": "keep" } } },
    kubeconfig,
  );
  expect(getBlockers((await runMigrationCheck()).cluster)).toEqual([]);
});

test("the chart accepts the printed values, and their permissions resolve the blockers", async () => {
  const { values } = await runMigrationCheck();
  const observing = { ...values, controller: { ...values.controller, observe: true }, webhook: { enabled: false } };
  await runHelm(["install", "keda-ts", CHART], observing, kubeconfig);
  const args = ["--observe", "--no-webhook", "--namespace", "keda", "--allow-identity", configurable.name];
  const server = await startKedaTs({ kubeconfig, local: false, args });
  await waitUntil(() => api.get(getApiPath("Lease", "keda", "keda-ts-observer")));
  expect(await runMigrationCheck(configurable)).toMatchObject({ code: 0, namespaces: [{ findings: [] }] });
  await server.stop();
});

test("a kubernetes-resource trigger's Secret is a blocker only while the chart restricts Secret access", async () => {
  const ns = await cluster.createNamespace("d-secret");
  const metadata = { resourceKind: "Secret", resourceName: "load", key: "jobs", targetValue: "1" };
  await ns.apply(buildScaledWorkload("app", { triggers: [{ type: "kubernetes-resource", metadata }] }));
  const server = await startKedaTs({
    kubeconfig,
    local: false,
    args: ["--observe", "--no-webhook", "--namespace", "keda"],
  });
  const upgradeChart = (values) => runHelm(["upgrade", "keda-ts", CHART, "--reuse-values"], values, kubeconfig);
  await upgradeChart({ rbac: { restrictSecretAccess: true } });
  const { values } = await waitUntil(async () => {
    const report = await runMigrationCheck(ns);
    expect(getBlockers(report.namespaces[0].findings)).toEqual(["scaledobject/app secret-rbac"]);
    return report;
  });
  await upgradeChart(values);
  await waitUntil(async () => expect(await runMigrationCheck(ns)).toMatchObject({ code: 0 }));
  await server.stop();
});
