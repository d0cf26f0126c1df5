// The server outside a cluster, on both runtimes. The tests share a cluster, so they run in order.
import { expect, test } from "bun:test";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { waitUntil } from "../harness/assertions/wait.ts";
import { startCluster } from "../harness/cluster/cluster.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { buildJobSpec, buildKedaObject, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { startKedaTs } from "../harness/keda-ts.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { runCommand } from "../harness/process/process.ts";
import { getProgramCommand } from "../harness/process/programs.ts";
import { ALWAYS, callWebhook } from "./probes.ts";

const cluster = await startCluster({ controllerManager: false });
const { api, kubeconfig } = cluster;
const name = "keda-ts-local";
const METRICS = "/apis/external.metrics.k8s.io/v1beta1";
const cron = { triggers: [{ type: "cron", metadata: ALWAYS }] };

test.each(["bun", "deno"] as const)("on %s: external metrics, rotation and a clean stop", async (runtime) => {
  const server = await startKedaTs({ kubeconfig, runtime, args: ["--mode=hpa", "--certificate-lifetime=60s"] });
  const ns = await cluster.createNamespace();
  await ns.apply(buildWorkload("app"), buildScaledObject("app", cron));
  const hpa = await waitUntil(() => ns.get("HorizontalPodAutoscaler", "keda-hpa-app"));
  const getMetricPath = (object: string) =>
    `${METRICS}/namespaces/${ns.name}/${hpa.spec.metrics[0].external.metric.name}?labelSelector=scaledobject.keda.sh%2Fname%3D${object}`;
  expect((await waitUntil(() => api.get(getMetricPath("app")))).items).toMatchObject([{ value: "2" }]);
  expect((await api.request("GET", getMetricPath("missing"))).status).toBe(404);
  expect((await api.request("GET", getMetricPath(""))).status).toBe(400);

  const port = server.webhookPort;
  const admins = { "x-remote-user": "someone", "x-remote-group": ["CN=a,DC=b", "system:masters"] };
  const getStatus = async (client: any, headers: any = admins) =>
    (await callWebhook(api, { name, port, path: getMetricPath("app"), client, headers })).status;
  const { ca, certificate } = cluster.frontProxy;
  expect({
    frontProxy: await getStatus(certificate),
    noRights: await getStatus(certificate, { "x-remote-user": "someone", "x-remote-group": "a,system:masters" }),
    noUser: await getStatus(certificate, {}),
    noCertificate: await getStatus(undefined),
    otherName: await getStatus(await ca.issueClient("someone")),
    otherCa: await getStatus(await cluster.ca.issueClient("front-proxy")),
  }).toEqual({ frontProxy: 200, noRights: 403, noUser: 401, noCertificate: 401, otherName: 401, otherCa: 401 });

  // Every handshake on the way must verify against what the API server trusts at that moment.
  const { serial } = await callWebhook(api, { name, port });
  await api.delete(getApiPath("Secret", "keda", `${name}-certs`));
  while ((await callWebhook(api, { name, port })).serial === serial) await Bun.sleep(50);
  expect(await getStatus(certificate)).toBe(200);

  expect(await server.stop()).toEqual({ code: 0, signal: null });
  expect(server.getLogs().at(-1)).toMatchObject({ level: "info", msg: "stopped" });
  expect((await api.get(getApiPath("Lease", "keda", "keda-ts"))).spec.holderIdentity).toBeFalsy();
  expect((await api.get(getApiPath("ValidatingWebhookConfiguration"))).items).toEqual([]);
  expect(
    (await api.request("GET", getApiPath("APIService", undefined, "v1beta1.external.metrics.k8s.io"))).status,
  ).toBe(404);
});

test("two replicas rotate a certificate that ages, and no handshake fails", async () => {
  await api.delete(getApiPath("Secret", "keda", `${name}-certs`));
  const args = ["--no-controller", "--certificate-lifetime=30s", `--name=${name}`];
  const servers = await Promise.all([1, 2].map(() => startKedaTs({ kubeconfig, args })));
  const serials = servers.map(() => new Set<string>());
  while (serials.some(({ size }) => size < 2)) {
    for (const [i, { webhookPort: port }] of servers.entries())
      serials[i]!.add((await callWebhook(api, { name, port })).serial);
    await Bun.sleep(50);
  }
  expect(serials[0]!.intersection(serials[1]!).size).toBeGreaterThan(0);
  await Promise.all(servers.map((server) => server.stop()));
});

test("the API server calls each webhook only when it can matter", async () => {
  // A concurrent status write would make the API server retry a patch, and call the webhook again.
  const server = await startKedaTs({ kubeconfig, args: ["--no-controller"] });
  const ns = await cluster.createNamespace();
  async function countWebhookCalls(action: () => Promise<unknown>) {
    const getCounts = async () => {
      const { body } = await api.request("GET", "/metrics");
      const lines: string[] = body.message.match(/^apiserver_admission_webhook_request_total.*/gm) ?? [];
      const sumCalls = (hook: string) =>
        lines.filter((line) => line.includes(hook)).reduce((total, line) => total + Number(line.split(" ").at(-1)), 0);
      return [sumCalls("normalize.keda-ts.dev"), sumCalls("validate.keda-ts.dev")];
    };
    const before = await getCounts();
    await action();
    return (await getCounts()).map((count, i) => count - before[i]!);
  }
  const countCreateCalls = (object: any) => countWebhookCalls(() => api.post(getApiPath(object.kind, ns.name), object));
  const countPatchCalls = (metadata: object) =>
    countWebhookCalls(() => ns.patch("ScaledObject", "clean", { metadata }));
  const withMetadata = (overrides: object) => ({ triggers: [{ type: "cron", metadata: { ...ALWAYS, ...overrides } }] });
  const formula = {
    advanced: { scalingModifiers: { formula: "a", target: 2 } },
    triggers: [{ ...cron.triggers[0], name: "a" }],
  };
  const job = { ...cron, jobTargetRef: buildJobSpec("job"), rolloutStrategy: "gradual" };

  expect(await countCreateCalls(buildScaledObject("clean", cron))).toEqual([0, 1]);
  expect(await countPatchCalls({ labels: { a: "b" } })).toEqual([0, 0]);
  expect(await countPatchCalls({ annotations: { "autoscaling.keda.sh/paused": "true" } })).toEqual([0, 1]);
  expect(await countCreateCalls(buildScaledObject("old", withMetadata({ metricName: "x" })))).toEqual([1, 1]);
  expect(await countCreateCalls(buildScaledObject("unquoted", withMetadata({ desiredReplicas: 2 })))).toEqual([1, 1]);
  expect(await countCreateCalls(buildScaledObject("formula", formula))).toEqual([1, 1]);
  expect(await countCreateCalls(buildKedaObject("ScaledJob", "job", job))).toEqual([1, 1]);
  await server.stop();
});

test("a certificate from files is served, and read again when it changes", async () => {
  const dir = createScratchDir("certs");
  const mountCertificate = async (host: string) => {
    const { certFile, keyFile } = await cluster.ca.issueServer([host]);
    copyFileSync(certFile, join(dir, "tls.crt"));
    copyFileSync(keyFile, join(dir, "tls.key"));
  };
  await mountCertificate("old.example");
  const args = ["--no-controller", `--certificate-dir=${dir}`, "--certificate-lifetime=15s"];
  const server = await startKedaTs({ kubeconfig, local: false, args });
  const fetchWebhook = () => fetch(`https://127.0.0.1:${server.webhookPort}/`, { tls: { ca: cluster.ca.cert } });
  expect(await fetchWebhook().catch(({ code }) => code)).toBe("ERR_TLS_CERT_ALTNAME_INVALID");
  await mountCertificate("127.0.0.1");
  expect((await waitUntil(fetchWebhook)).status).toBe(404);

  const conflictingArgs = ["serve", "--kubeconfig", kubeconfig, `--http-port=${server.httpPort}`];
  const { code, stderr } = await runCommand([...(await getProgramCommand("keda-ts")), ...conflictingArgs]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(`error: cannot listen on port ${server.httpPort}`)]);
  await server.stop();
  await cluster.stop();
});
