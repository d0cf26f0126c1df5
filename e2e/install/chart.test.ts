// One installation through its life. The tests run in order, each on what the last left.
import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { VERSION } from "../../engine/util/version.ts";
import { waitUntil } from "../harness/assertions/wait.ts";
import { startCluster } from "../harness/cluster/cluster.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { createNamespaceClient } from "../harness/cluster/namespace.ts";
import { podAnnotations, startNode } from "../harness/cluster/node.ts";
import {
  buildJobSpec,
  buildKedaObject,
  buildScaledObject,
  buildSecretAuthentication,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import { getSharedRabbitMq } from "../harness/environment.ts";
import { getRepoPath } from "../harness/paths.ts";
import { reservePort } from "../harness/process/ports.ts";
import { startFakeServer } from "../servers/fakes/http-server.ts";
import { CHART, runHelm } from "./helm.ts";
import { runChartPods } from "./pods.ts";
import { ALWAYS, callWebhook, reviewContinuously } from "./probes.ts";

const [cluster, rabbit] = await Promise.all([
  startCluster({
    runtime: "compiled",
    apiServerFlags: { "enable-admission-plugins": "OwnerReferencesPermissionEnforcement" },
    controllerManagerFlags: { "use-service-account-credentials": true, "horizontal-pod-autoscaler-sync-period": "1s" },
  }),
  getSharedRabbitMq(),
]);
const [node, pods] = await Promise.all([startNode(cluster), runChartPods(cluster)]);
node.registerImage(`keda-ts:${VERSION}`, pods.program);

const { api, kubectl } = cluster;
const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
await api.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "keda", labels } });
const own = createNamespaceClient(api, kubectl, "keda");
const shop = await cluster.createNamespace("shop");
const values = {
  ports: { https: pods.servicePort },
  podAnnotations: { [podAnnotations.unready]: true },
  webhook: { failurePolicy: "Fail", timeoutSeconds: 30 },
};
const deployRelease = (action: string, overrides = {}) =>
  runHelm([action, "keda-ts", CHART], { ...values, ...overrides }, cluster.kubeconfig);

const buildQueueTrigger = (queueName: string, value: string) => ({
  type: "rabbitmq",
  metadata: { queueName, mode: "QueueLength", value },
  authenticationRef: { name: "broker" },
});
// For up to 30 s after a CRD is created, the API server cannot map its kind, and forbids owner references to it.
const getRbacDenials = (replicas: typeof pods.all) =>
  replicas
    .flatMap(({ process }) => process.readOutput().match(/.*forbidden.*/gi) ?? [])
    .filter((line) => !line.includes("cannot find RESTMapping"));
const waitForExits = (replicas: typeof pods.all) =>
  Promise.all(replicas.map(async (r) => (await r.process.exited).code));

/** Subscribes a source of each kind, with KEDA's finalizer, and waits for each to deliver an event. */
async function assertCloudEventsDelivered(name: string) {
  const sink = await startFakeServer(() => ({}));
  const scopes = Object.entries({ CloudEventSource: shop.name, ClusterCloudEventSource: undefined });
  for (const [kind, namespace] of scopes) {
    const apiVersion = "eventing.keda.sh/v1alpha1";
    const metadata = { name, namespace, finalizers: ["finalizer.keda.sh"] };
    const spec = { destination: { http: { uri: `${sink.url}/${kind}` } } };
    await waitUntil(() => api.apply({ apiVersion, kind, metadata, spec }));
    await waitUntil(async () => {
      const stored = await api.get(getApiPath(`${apiVersion}/${kind}`, namespace, name));
      expect([stored.metadata.finalizers, stored.status?.conditions[0].status]).toEqual([undefined, "True"]);
    });
  }
  await shop.apply(buildSecretAuthentication(name, { token: "a" }));
  const isDelivered = (kind: string) =>
    sink.requests.some(({ url, headers }) => url.pathname === `/${kind}` && headers["ce-subject"]?.includes(name));
  await waitUntil(() => scopes.every(([kind]) => isDelivered(kind)));
}

test("helm install: two replicas start at once, unprivileged, and agree on one certificate", async () => {
  await deployRelease("install");
  // No cluster network here, so the Service leads to the port that stands for it.
  await own.patch("Service", "keda-ts", { spec: { type: "ExternalName", externalName: "localhost" } });
  await waitUntil(async () => (await own.getReadyReplicas("keda-ts")) === 2);
  const responses = await Promise.all(
    pods.ready.map((r) => callWebhook(api, { name: "keda-ts", port: r.webhookPort })),
  );
  expect(responses[0]!.serial).toBe(responses[1]!.serial);
  expect(pods.all).toHaveLength(2);

  const pid = pods.ready[0]!.pid();
  expect(readFileSync(`/proc/${pid}/uid_map`, "utf8")).toMatch(/^\s*65532 /);
  expect(() => writeFileSync(`/proc/${pid}/root/file`, "")).toThrow("EROFS");
});

test("with the chart's permissions it admits, reads a Secret, scales and starts Jobs", async () => {
  await Promise.all([rabbit.declare("orders"), rabbit.declare("reports")]);
  const requests = { resources: { requests: { cpu: "100m" } } };
  await shop.apply(
    buildSecretAuthentication("broker", { host: rabbit.inCluster.amqpUrl }),
    buildWorkload("orders"),
    buildWorkload("db", { kind: "StatefulSet", replicas: 1, container: requests }),
  );
  const old = { ...buildQueueTrigger("orders", ""), metadata: { queueName: "orders", queueLength: "10" } };
  const advanced = { restoreToOriginalReplicaCount: true };
  const [stored] = await waitUntil(() => shop.apply(buildScaledObject("orders", { advanced, triggers: [old] })));
  expect(stored!.spec.triggers).toEqual([buildQueueTrigger("orders", "10")]);
  const conflicting = buildScaledObject("second", {
    scaleTargetRef: { name: "orders" },
    triggers: [buildQueueTrigger("orders", "5")],
  });
  // The review may go to the other replica, whose cache may be behind.
  await waitUntil(async () => {
    const { stderr } = await shop.kubectl(["apply", "--dry-run=server", "-f", "-"], { input: conflicting });
    expect(stderr).toContain("orders already scales");
  });

  await shop.apply(
    buildKedaObject("ScaledJob", "reports", {
      jobTargetRef: buildJobSpec("reports"),
      // These Jobs consume nothing, so after a minute their messages would get two more.
      maxReplicaCount: 2,
      triggers: [buildQueueTrigger("reports", "1")],
    }),
    buildScaledObject("db", {
      scaleTargetRef: { kind: "StatefulSet", name: "db" },
      minReplicaCount: 1,
      triggers: [
        { type: "cron", metadata: ALWAYS },
        { type: "cpu", metricType: "Utilization", metadata: { value: "50" } },
        { type: "kubernetes-workload", metadata: { podSelector: "app=orders", value: "100" } },
      ],
    }),
  );
  await Promise.all([rabbit.publish("orders", 30), rabbit.publish("reports", 2)]);
  await shop.waitForReplicas("orders", 3);
  await shop.waitForReplicas("db", 2, { kind: "StatefulSet" });
  await waitUntil(async () => (await shop.list("Job")).length === 2);
  await shop.waitForCondition("orders", "Active");
  await shop.waitForCondition("reports", "Active", "True", "ScaledJob");
  await waitUntil(async () => (await shop.listEvents("orders")).length > 0);
  await waitUntil(async () => (await shop.get("TriggerAuthentication", "broker")).status?.scaledobjects === "orders");
  const explained = await shop.kubectl(["keda", "explain", "db", "-o", "json"]);
  expect(explained.stdout).toContain("kubernetes-workload");
  expect(explained.stdout).not.toMatch(/forbidden/i);
  expect(getRbacDenials(pods.all)).toEqual([]);
});

test("the built-in view role may explain in its own namespace, and no more", async () => {
  await shop.kubectl(["create", "rolebinding", "viewer", "--clusterrole=view", "--user=viewer"]);
  const canI = async (...args: string[]) => (await kubectl(["auth", "can-i", "--as=viewer", ...args])).code === 0;
  await waitUntil(() => canI("create", "explanations", "-n", shop.name));
  const { stdout } = await shop.kubectl(["keda", "explain", "orders", "--as=viewer", "-o", "json"]);
  expect(JSON.parse(stdout)).toMatchObject({ desiredReplicas: 3, triggers: [{ metric: 30 }] });
  expect(await canI("create", "explanations", "-n", "keda")).toBe(false);
  expect(await canI("patch", "scaledobjects", "-n", shop.name)).toBe(false);
  expect(await canI("create", "clusterexplanations")).toBe(false);
  expect(await canI("update", "scalinghistories", "-n", shop.name)).toBe(false);
});

test("the chart's RBAC suffices for the history and for summaries of every namespace", async () => {
  const readJson = async (...args: string[]) =>
    JSON.parse((await shop.kubectl(["keda", ...args, "-o", "json"])).stdout);
  await waitUntil(
    async () => {
      expect((await readJson("history", "orders", "--as=viewer")).source).toBe("record");
      expect((await readJson("get", "-A")).items).toContainEqual(
        expect.objectContaining({ name: "orders", metric: 30 }),
      );
    },
    { interval: 1000 },
  );
});

test("the chart's RBAC suffices for CloudEvents", async () => {
  await assertCloudEventsDelivered("cluster-wide");
  expect(getRbacDenials(pods.all)).toEqual([]);
});

test("every client library loads inside the executable", async () => {
  const port = await reservePort();
  const address = `127.0.0.1:${port}`;
  const sql = { query: "SELECT 1", targetQueryValue: "1", queryValue: "1" };
  const metadata = {
    kafka: { bootstrapServers: address, consumerGroup: "g", topic: "t" },
    temporal: { endpoint: address, taskQueue: "q" },
    redis: { address, listName: "l" },
    postgresql: sql,
    mysql: sql,
    "aws-sqs-queue": { queueURL: `http://${address}/1/q`, awsEndpoint: `http://${address}`, awsRegion: "eu-west-1" },
    "azure-queue": { queueName: "q" },
  };
  const azure = `DefaultEndpointsProtocol=http;AccountName=a;AccountKey=a2V5;QueueEndpoint=http://${address}/a`;
  const credentials: Record<string, Record<string, string>> = {
    postgresql: { connection: `postgresql://u:p@${address}/d` },
    mysql: { connectionString: `u:p@tcp(${address})/d` },
    "aws-sqs-queue": { awsAccessKeyID: "id", awsSecretAccessKey: "key" },
    "azure-queue": { connection: azure },
  };
  const triggers = Object.entries(metadata).map(([type, metadata]) => {
    return { type, metadata, authenticationRef: credentials[type] && { name: type } };
  });
  await shop.apply(...Object.entries(credentials).map(([name, item]) => buildSecretAuthentication(name, item)));
  await shop.apply(buildWorkload("clients"), buildScaledObject("clients", { triggers }));
  await waitUntil(async () => {
    const { stdout } = await shop.kubectl(["keda", "explain", "clients", "-o", "json"]);
    const errors = JSON.parse(stdout).triggers.map(({ error }: any) => error);
    expect(errors).toEqual(triggers.map(() => expect.stringMatching(/refused/i)));
  });
  await shop.delete("ScaledObject", "clients");
});

test("helm upgrade to HPA mode in one namespace: no review fails, and the count holds", async () => {
  const history = await shop.recordReplicas("orders");
  const outcomes = reviewContinuously(api, shop.name);
  const before = [...pods.all];
  await deployRelease("upgrade", { mode: "hpa", watchNamespaces: [shop.name] });
  expect(await waitForExits(before)).toEqual([0, 0]);
  expect(await outcomes()).toEqual(["admitted"]);

  await waitUntil(() => shop.exists("HorizontalPodAutoscaler", "keda-hpa-orders"));
  await rabbit.publish("orders", 20);
  await shop.waitForReplicas("orders", 5);
  expect(history).toEqual(history.toSorted());
  await assertCloudEventsDelivered("one-namespace");
  expect(getRbacDenials(pods.ready)).toEqual([]);
});

test("helm uninstall keeps users' objects, and leaves nothing that blocks deleting them", async () => {
  expect((await shop.get("ScaledObject", "orders")).metadata.finalizers).toHaveLength(1);
  await runHelm(["uninstall", "keda-ts"], undefined, cluster.kubeconfig);
  expect(await waitForExits(pods.all)).toEqual([0, 0, 0, 0]);
  expect(await shop.getReplicas("orders")).toBe(5);
  expect(await shop.list("Job")).toHaveLength(2);
  expect(await shop.exists("TriggerAuthentication", "broker")).toBe(true);
  expect((await shop.list("ScaledObject")).map(({ metadata }) => [metadata.name, metadata.finalizers])).toEqual([
    ["db", undefined],
    ["orders", undefined],
  ]);
  const kinds = "apiservices,validatingwebhookconfigurations,mutatingwebhookconfigurations,clusterroles,roles,secrets";
  const left = await kubectl([
    "get",
    `${kinds},serviceaccounts`,
    "-A",
    "-l",
    "app.kubernetes.io/name=keda-ts",
    "-oname",
  ]);
  expect(left.stdout).toBe("");
});

test("install.yaml applies, and deleting it keeps users' objects", async () => {
  node.registerImage(
    `keda-ts:${VERSION}`,
    async (_, stop) => new Promise((end) => stop.addEventListener("abort", () => end())),
  );
  const [crds, install] = [getRepoPath("manifests/crds"), getRepoPath("manifests/install.yaml")];
  expect(await kubectl(["apply", "--server-side", "-f", crds, "-f", install])).toMatchObject({ code: 0, stderr: "" });
  expect(await kubectl(["delete", "-f", install])).toMatchObject({ code: 0, stderr: "" });
  expect(await shop.list("ScaledObject")).toHaveLength(2);
});

test("the chart installs over CRDs that something else owns, and leaves them alone", async () => {
  const path = getApiPath("CustomResourceDefinition", undefined, "scaledobjects.keda.sh");
  const before = await api.patch(path, { metadata: { annotations: { "meta.helm.sh/release-name": "keda" } } });
  await deployRelease("install", { replicas: 0, controller: { enabled: false } });
  expect((await api.get(path)).metadata).toEqual(before.metadata);
  await node.stop();
  await cluster.stop();
});
