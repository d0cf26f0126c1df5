// Namespaces that each exhaust one shared resource with ordinary manifests. The fault test and the benchmark use them.
import { fileURLToPath } from "node:url";
import { sleep, waitUntil } from "../harness/assertions/wait.ts";
import type { LocalCluster } from "../harness/cluster/cluster.ts";
import type { KubeObject } from "../harness/cluster/kube-api.ts";
import type { Namespace } from "../harness/cluster/namespace.ts";
import {
  buildJobSpec,
  buildKedaObject,
  buildQueueTrigger,
  buildScaledObject,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import { LOOPBACK } from "../harness/process/ports.ts";
import { type FakeServer, startFakeServer } from "../servers/fakes/http-server.ts";
import type { LocalRabbitMq } from "../servers/rabbitmq.ts";

/** The controller's environment, without which the `dns` tenant's names would reach the machine's resolver. */
export const FAKE_RESOLVER_ENV = {
  BUN_OPTIONS: `--preload=${fileURLToPath(new URL("fake-resolver.ts", import.meta.url))}`,
};
export const QUOTA_JOB_COUNT = 5;
export const PARSER_OBJECT_COUNT = 80;
const SERIES_COUNT = 100_000;
const SLOW_QUERY_MS = 25_000;
const SLOW_WEBHOOK_MS = 5000;

const TENANT_NAMES = ["parser", "quota", "queries", "webhook", "dns", "timeouts", "triggers"] as const;

export interface NoisyTenants {
  namespaces: Record<(typeof TENANT_NAMES)[number], Namespace>;
  /** `/value/N` returns N at once, while the `queries` tenant sends this server slow requests. */
  server: FakeServer;
  /** Resolves once every tenant's requests have been observed since `resetRequests`. */
  waitUntilActive(): Promise<void>;
  resetRequests(): void;
}

export function buildValueTrigger(url: string, metadata?: KubeObject): KubeObject {
  return { type: "metrics-api", metadata: { url, valueLocation: "value", targetValue: "10", ...metadata } };
}

function buildScaledWorkloads(count: number, getSpec: (index: number) => KubeObject): KubeObject[] {
  return Array.from({ length: count }, (_, index) => [
    buildWorkload(`app-${index}`),
    buildScaledObject(`app-${index}`, getSpec(index)),
  ]).flat();
}

function startMetricsServer(): Promise<FakeServer> {
  const formatSeries = (index: number): string => `queued_jobs{cluster="production",queue="queue-${index}"} 20\n`;
  const page = Array.from({ length: SERIES_COUNT }, (_, index) => formatSeries(index)).join("");
  return startFakeServer(async ({ url }) => {
    const [, route, value] = url.pathname.split("/");
    if (route === "page") return { body: page };
    if (route === "slow") await sleep(SLOW_QUERY_MS, undefined, { ref: false });
    return { body: { value: Number(value) } };
  });
}

/** No quota controller runs, so this sets the status that admission reads. */
async function limitJobs({ api }: LocalCluster, ns: Namespace): Promise<void> {
  const hard = { "count/jobs.batch": String(QUOTA_JOB_COUNT) };
  await ns.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "jobs" }, spec: { hard } });
  const status = { hard, used: { "count/jobs.batch": "0" } };
  await api.patch(`/api/v1/namespaces/${ns.name}/resourcequotas/jobs/status`, { status });
}

async function delayJobCreation({ api, ca }: LocalCluster, ns: Namespace): Promise<FakeServer> {
  const respondSlowly = async ({ body }: { body: string }) => {
    await sleep(SLOW_WEBHOOK_MS, undefined, { ref: false });
    const response = { uid: JSON.parse(body).request.uid, allowed: true };
    return { body: { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response } };
  };
  const server = await startFakeServer(respondSlowly, await ca.issueServer([LOOPBACK]));
  const webhook = {
    name: "slow.example.test",
    clientConfig: { url: server.url, caBundle: btoa(ca.cert) },
    rules: [{ apiGroups: ["batch"], apiVersions: ["v1"], operations: ["CREATE"], resources: ["jobs"] }],
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": ns.name } },
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    failurePolicy: "Ignore",
  };
  const kind = "ValidatingWebhookConfiguration";
  await api.apply({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind,
    metadata: { name: ns.name },
    webhooks: [webhook],
  });
  return server;
}

export async function startNoisyTenants(cluster: LocalCluster, rabbit: LocalRabbitMq): Promise<NoisyTenants> {
  const created = await Promise.all(TENANT_NAMES.map(async (name) => [name, await cluster.createNamespace(name)]));
  const namespaces: NoisyTenants["namespaces"] = Object.fromEntries(created);
  const { parser, quota, queries, webhook, dns, timeouts, triggers } = namespaces;
  const queue = triggers.name;
  const [server, webhookServer] = await Promise.all([
    startMetricsServer(),
    delayJobCreation(cluster, webhook),
    limitJobs(cluster, quota),
    rabbit.declare(queue),
  ]);
  const buildScaledJob = (jobCount: number): KubeObject =>
    buildKedaObject("ScaledJob", "batch", {
      maxReplicaCount: 9_999_999,
      jobTargetRef: buildJobSpec("batch"),
      triggers: [buildValueTrigger(`${server.url}/value/${jobCount * 10}`)],
    });
  const buildPageTrigger = (index: number): KubeObject =>
    buildValueTrigger(`${server.url}/page`, {
      format: "prometheus",
      valueLocation: `queued_jobs{queue="queue-${SERIES_COUNT - 1 - index}"}`,
      timeout: "60s",
    });
  const buildCronTrigger = (index: number): KubeObject => {
    const [start, end] = [0, 12].map((offset) => `${index % 60} ${Math.floor(index / 60) + offset} * * *`);
    return { type: "cron", metadata: { timezone: "Europe/Berlin", start, end, desiredReplicas: "1" } };
  };
  const buildManyTriggers = (isCron: boolean): KubeObject[] =>
    Array.from({ length: 200 }, (_, index) =>
      isCron ? buildCronTrigger(index) : buildQueueTrigger(rabbit.amqpUrl, queue),
    );
  const objects: [Namespace, KubeObject[]][] = [
    [parser, buildScaledWorkloads(PARSER_OBJECT_COUNT, (index) => ({ triggers: [buildPageTrigger(index)] }))],
    [quota, [buildScaledJob(500_000)]],
    [
      queries,
      buildScaledWorkloads(20, (index) => ({
        triggers: [buildValueTrigger(`${server.url}/slow/${index}`, { timeout: "30s" })],
      })),
    ],
    [webhook, [buildScaledJob(1000)]],
    [
      dns,
      buildScaledWorkloads(40, (index) => ({
        triggers: [buildQueueTrigger(`amqp://broker-${index}.unresponsive.test`, queue)],
      })),
    ],
    [
      timeouts,
      buildScaledWorkloads(3, () => ({
        pollingInterval: 1,
        triggers: [buildQueueTrigger(rabbit.amqpUrl, queue, { timeout: "1" })],
      })),
    ],
    [triggers, buildScaledWorkloads(2, (index) => ({ triggers: buildManyTriggers(index === 0) }))],
  ];
  await Promise.all(objects.map(([ns, manifests]) => ns.apply(manifests)));

  const countRequests = (route: string): number =>
    server.requests.filter(({ url }) => url.pathname.startsWith(route)).length;
  return {
    namespaces,
    server,
    async waitUntilActive() {
      const isActive = (): boolean =>
        countRequests("/page") > 0 && countRequests("/slow") >= 16 && webhookServer.requests.length > 0;
      await waitUntil(isActive, { timeout: 120_000, description: "the noisy tenants' requests" });
    },
    resetRequests() {
      server.requests.length = webhookServer.requests.length = 0;
    },
  };
}
