import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { parse, parseAllDocuments } from "yaml";
import { parseFlags } from "../../engine/cli/flags.ts";
import { VERSION } from "../../engine/util/version.ts";
import { buildInstallYaml, buildSourceFiles } from "../../manifests/generated.ts";
import { parseServerOptions, SERVE_FLAGS } from "../../webhook/server/options.ts";
import { getRepoPath } from "../harness/paths.ts";
import { ensureTool } from "../harness/process/tools.ts";
import { CHART, runHelm } from "./helm.ts";

const readManifest = (path: string) => readFileSync(getRepoPath("manifests", path), "utf8");
const parseObjects = (text: string): any[] => parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);

async function renderChart(values: object) {
  const objects = parseObjects(await runHelm(["template", "keda-ts", CHART, "--no-hooks"], values));
  const filterByKind = (...kinds: string[]) => objects.filter(({ kind }) => kinds.includes(kind));
  const pod = filterByKind("Deployment")[0].spec.template.spec;
  const isServerRole = ({ metadata }: any) => !/-(view|edit|metrics-reader)$/.test(metadata.name);
  return {
    ofKind: filterByKind,
    pod,
    settings: parseServerOptions(parseFlags(SERVE_FLAGS, pod.containers[0].args.slice(1))),
    rules: (...kinds: string[]) =>
      filterByKind(...kinds)
        .filter(isServerRole)
        .flatMap(({ rules }) => rules),
  };
}

const getWritableResources = (rules: any[]) =>
  rules.filter(({ verbs }) => verbs.some((verb: string) => !/get|list|watch/.test(verb))).flatMap((r) => r.resources);

test.concurrent("the generated files are current: if not, run make generate", async () => {
  const files = { ...buildSourceFiles(), "install.yaml": buildInstallYaml((await ensureTool("helm")).bin("helm")) };
  expect(Object.entries(files).flatMap(([path, text]) => (readManifest(path) === text ? [] : path))).toEqual([]);
  expect(parse(readManifest("chart/Chart.yaml"))).toMatchObject({ version: VERSION, appVersion: VERSION });
  expect(await runHelm(["lint", "--strict", CHART])).toContain("0 chart(s) failed");
});

test.concurrent("the chart's defaults are the server's, and grant no wildcard", async () => {
  const { settings, rules, ofKind } = await renderChart({});
  expect(settings).toEqual(parseServerOptions(parseFlags(SERVE_FLAGS, [])));
  expect(JSON.stringify(rules("Role", "ClusterRole"))).not.toContain("*");
  expect(
    getWritableResources(rules("ClusterRole")).filter((resource) => /secrets|token|deployments$/.test(resource)),
  ).toEqual([]);
  expect(ofKind("APIService")).toEqual([]);
});

test.concurrent("pods can be patched only where the controller scales, unless rbac.patchPods is false", async () => {
  const getPodVerbs = async (values: object, kind = "ClusterRole") =>
    (await renderChart(values))
      .rules(kind)
      .filter(({ apiGroups, resources }) => apiGroups.includes("") && resources.includes("pods"))
      .flatMap(({ verbs }) => verbs);
  expect(await getPodVerbs({})).toEqual(["list", "watch", "patch"]);
  expect(await getPodVerbs({ watchNamespaces: ["a"] }, "Role")).toEqual(["list", "watch", "patch"]);
  expect(await getPodVerbs({ watchNamespaces: ["a"] })).toEqual([]);
  expect(await getPodVerbs({ controller: { observe: true } })).toEqual(["list", "watch"]);
  expect(await getPodVerbs({ rbac: { patchPods: false } })).toEqual(["list", "watch"]);
});

test.concurrent("values reach the server's flags", async () => {
  const controller = { shard: "a", selector: "team in (a, b),x!=y", allowIdentity: ["shop", "team-*"] };
  const { settings, rules } = await renderChart({
    controller: { ...controller, allowLinkLocal: true, authFileRoot: "/auth", httpTimeout: "1m30s" },
    webhook: { enabled: false },
    kedaNamespace: "autoscaling",
    rbac: {
      scaledRefKinds: ["Widget", "Proxy", "Box", "mice", "*"].map((kind) => ({ apiGroup: "example.com", kind })),
    },
  });
  expect(settings).toMatchObject({ shard: "a", selector: controller.selector, identityAllowList: ["shop", "team-*"] });
  expect(settings).toMatchObject({ kedaNamespace: "autoscaling", protectCrds: true });
  expect(settings).toMatchObject({ webhook: false, allowLinkLocal: true, fileRoot: "/auth", timeoutMs: 90_000 });
  expect(getWritableResources(rules("ClusterRole"))).toEqual(
    expect.arrayContaining(["widgets/scale", "proxies/scale", "boxes/scale", "mice/scale", "*/scale"]),
  );
});

test.concurrent("beside KEDA it has no right to touch a workload, and takes no APIService", async () => {
  const webhookOnly = await renderChart({ mode: "hpa", controller: { enabled: false } });
  expect(getWritableResources(webhookOnly.rules("ClusterRole")).join()).toMatch(
    /^mutatingwebhook\w+,validatingwebhook\w+$/,
  );
  const observer = await renderChart({ mode: "hpa", controller: { observe: true } });
  expect(getWritableResources(observer.rules("ClusterRole")).join()).not.toMatch(/scale|jobs/);
  expect([...webhookOnly.ofKind("APIService"), ...observer.ofKind("APIService")]).toEqual([]);
});

test.concurrent("with watched namespaces, no Secret can be read across the cluster", async () => {
  const { rules, ofKind } = await renderChart({ watchNamespaces: ["a", "b"], clusterObjectNamespace: "c" });
  expect(rules("ClusterRole").flatMap(({ resources }) => resources)).not.toContain("secrets");
  expect(ofKind("Role").map(({ metadata }) => metadata.namespace)).toEqual(expect.arrayContaining(["a", "b", "c"]));
});

test.concurrent("cert-manager's Secret is the one that is mounted, and a ServiceMonitor finds the port", async () => {
  const values = { mode: "hpa", certManager: { enabled: true }, serviceMonitor: { enabled: true, labels: { a: 1 } } };
  const { ofKind, pod, settings, rules } = await renderChart(values);
  const certificate = ofKind("Certificate").find(({ metadata }) => metadata.name === "keda-ts");
  expect(pod.volumes[0].secret.secretName).toBe(certificate.spec.secretName);
  expect(settings.certificateDir).toBe(pod.containers[0].volumeMounts[0].mountPath);
  const registrations = ofKind("APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration");
  expect(registrations.map(({ metadata }) => metadata.annotations)).toEqual(
    Array(4).fill(expect.objectContaining({ "cert-manager.io/inject-ca-from": "keda/keda-ts" })),
  );
  expect(getWritableResources(rules("Role", "ClusterRole")).join()).not.toMatch(
    /secrets|webhookconfigurations|apiservices/,
  );
  const [monitor] = ofKind("ServiceMonitor");
  expect(monitor.metadata.labels.a).toBe("1");
  expect(ofKind("Service")[0].spec.ports.map(({ name }: any) => name)).toContain(monitor.spec.endpoints[0].port);
});

test.concurrent("commonLabels reach every object and pod, and replace no selector label", async () => {
  const values = {
    commonLabels: { team: 1, "app.kubernetes.io/name": "other" },
    podLabels: { team: "pod" },
    mode: "hpa",
    ...Object.fromEntries(["certManager", "serviceMonitor", "networkPolicy"].map((key) => [key, { enabled: true }])),
  };
  const objects = parseObjects(await runHelm(["template", "keda-ts", CHART], values));
  for (const { metadata } of objects)
    expect(metadata.labels).toMatchObject({ team: "1", "app.kubernetes.io/name": "keda-ts" });
  expect(objects.flatMap(({ spec }) => spec?.template?.metadata.labels.team ?? [])).toEqual(["pod", "1"]);
});

test.concurrent("a digest replaces the tag, and proxy and CA values reach the pod", async () => {
  const digest = `sha256:${"a".repeat(64)}`;
  const { pod } = await renderChart({
    image: { digest },
    proxy: { httpProxy: "http://a:3128", httpsProxy: "http://a:3128", noProxy: ["10.0.0.0/8"] },
    env: [{ name: "HTTP_PROXY", value: "http://b:3128" }],
    controller: { minTlsVersion: "TLS13" },
    customCa: { configMap: "roots", secret: "more-roots" },
  });
  const [{ image, env, volumeMounts }] = pod.containers;
  expect(image).toBe(`keda-ts@${digest}`);
  expect(env.map(({ name, value }) => `${name}=${value}`)).toEqual([
    "HTTP_PROXY=http://b:3128",
    "HTTPS_PROXY=http://a:3128",
    "KEDA_HTTP_MIN_TLS_VERSION=TLS13",
    "NO_PROXY=10.0.0.0/8,$(KUBERNETES_SERVICE_HOST),.svc,.cluster.local",
  ]);
  expect(volumeMounts).toEqual([{ name: "custom-ca", mountPath: "/custom/ca", readOnly: true }]);
  expect(pod.volumes[0].projected.sources).toEqual([
    { configMap: { name: "roots" } },
    { secret: { name: "more-roots" } },
  ]);
});

test.concurrent("a rollout with hostNetwork needs no spare node, unless strategy is set", async () => {
  const getStrategy = async (values: object) => (await renderChart(values)).ofKind("Deployment")[0].spec.strategy;
  expect(await getStrategy({})).toBeUndefined();
  expect((await getStrategy({ hostNetwork: true })).rollingUpdate).toEqual({ maxSurge: 0, maxUnavailable: 1 });
  expect(await getStrategy({ hostNetwork: true, strategy: { type: "Recreate" } })).toEqual({ type: "Recreate" });
});

test.concurrent("placement, disruption, network, admission and scrape values reach their objects", async () => {
  const peers = [{ namespaceSelector: { matchLabels: { role: "monitoring" } } }];
  const excluded = { key: "admission", operator: "DoesNotExist" };
  const relabelings = [{ targetLabel: "scaler", replacement: "keda-ts" }];
  const { ofKind, pod } = await renderChart({
    topologySpreadConstraints: [{ topologyKey: "zone", maxSkew: 1, whenUnsatisfiable: "DoNotSchedule" }],
    podDisruptionBudget: { maxUnavailable: 0 },
    networkPolicy: { enabled: true, httpFrom: peers, egress: [{ to: peers }] },
    watchNamespaces: ["a"],
    webhook: { namespaceSelector: { matchExpressions: [excluded] } },
    serviceMonitor: { enabled: true, relabelings },
  });
  const labelSelector = ofKind("Deployment")[0].spec.selector;
  expect(pod.topologySpreadConstraints).toMatchObject([{ topologyKey: "zone", labelSelector }]);
  expect(ofKind("PodDisruptionBudget")[0].spec.maxUnavailable).toBe(0);
  expect(ofKind("NetworkPolicy")[0].spec).toEqual({
    podSelector: labelSelector,
    policyTypes: ["Ingress", "Egress"],
    ingress: [{ ports: [{ port: 8080 }], from: peers }, { ports: [{ port: 9443 }] }],
    egress: [{ to: peers }],
  });
  expect(ofKind("MutatingWebhookConfiguration")[0].webhooks[0].namespaceSelector.matchExpressions).toMatchObject([
    excluded,
    { values: ["a"] },
  ]);
  expect(ofKind("ServiceMonitor")[0].spec.endpoints[0].relabelings).toEqual(relabelings);
  expect((await renderChart({ podDisruptionBudget: { enabled: false } })).ofKind("PodDisruptionBudget")).toEqual([]);
});

test.concurrent("a misspelt or contradictory value is refused", async () => {
  const getRenderError = (values: object) => renderChart(values).then(() => "accepted", String);
  expect(await getRenderError({ watchNamespace: "shop" })).toContain("watchNamespace");
  expect(await getRenderError({ serviceAccount: { create: false } })).toContain("requires serviceAccount.name");
  expect(await getRenderError({ mode: "hpa", kedaNamespaces: ["a"] })).toContain("requires mode=direct");
  expect(await getRenderError({ podDisruptionBudget: { minAvailable: 1, maxUnavailable: 0 } })).toContain("not both");
  expect(await getRenderError({ mode: "HPA" })).toContain("'direct', 'hpa'");
  expect(await getRenderError({ controller: { enabled: false }, webhook: { enabled: false } })).toContain(
    "nothing to run",
  );
});
