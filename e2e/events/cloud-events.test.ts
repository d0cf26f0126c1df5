import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { waitUntil } from "../harness/assertions/wait.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { buildScaledObject, buildSecretAuthentication, buildWorkload } from "../harness/cluster/objects.ts";
import { startTestEnvironment } from "../harness/environment.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { LOOPBACK } from "../harness/process/ports.ts";
import { startFakeServer } from "../servers/fakes/http-server.ts";
import { startTokenServer } from "../servers/fakes/token-server.ts";
import { ca } from "../triggers/fixtures/servers.ts";

const API_VERSION = "eventing.keda.sh/v1alpha1";
const SOURCE = `${API_VERSION}/CloudEventSource`;
const SCALED = "keda-ts.scaledobject.scaled.v1";

const caDirectory = createScratchDir("ca");
writeFileSync(join(caDirectory, "ca.crt"), ca.cert);
const tokenServer = await startTokenServer({ token: (form) => `token for ${form.get("scope")}` });
const metricServer = await startFakeServer(() => ({ body: { size: 3 } }));
const args = [`--ca-dir=${caDirectory}`, "--allow-identity=allowed-*", "--k8s-cluster-name=east", "--http-timeout=1m"];
const environment = await startTestEnvironment({ args, env: tokenServer.azureEnv });
const { api } = environment.cluster;

const buildSource = (spec, metadata = {}, kind = "CloudEventSource") => ({
  apiVersion: API_VERSION,
  kind,
  metadata: { name: "events", ...metadata },
  spec,
});
const buildHttpSpec = ({ url }, spec = {}) => ({ destination: { http: { uri: url } }, ...spec });
const buildApp = () => [
  buildWorkload("app"),
  buildScaledObject("app", {
    triggers: [{ type: "metrics-api", metadata: { url: metricServer.url, valueLocation: "size", targetValue: "3" } }],
  }),
];
const getHeaders = ({ requests }, name) => requests.map(({ headers }) => headers[`ce-${name}`]);
const waitForType = (sink, type) =>
  waitUntil(() => sink.requests.find(({ headers }) => headers["ce-type"] === type) ?? false);

async function createSubscribedNamespace(prefix, spec, metadata = {}) {
  const ns = await environment.createNamespace(prefix);
  await ns.apply(buildSource(spec, metadata));
  await ns.waitForCondition("events", "Active", "True", SOURCE);
  return ns;
}

test.concurrent("a source gets the life cycle of its own namespace's objects, and no other", async () => {
  const sink = await startFakeServer(() => ({}));
  const ns = await createSubscribedNamespace("own", buildHttpSpec(sink));
  const other = await environment.createNamespace("other");
  await other.apply(buildApp());
  await other.waitForReplicas("app", 1);

  await ns.apply(buildApp());
  const { headers, body } = await waitForType(sink, SCALED);
  expect(headers).toMatchObject({ "ce-specversion": "1.0", "ce-source": "/east/keda/keda" });
  expect(JSON.parse(body)).toMatchObject({ reason: "KEDAScaleTargetActivated", from: 0, to: 1 });
  await waitForType(sink, "keda.scaledobject.ready.v1");
  await ns.patch("ScaledObject", "app", { metadata: { annotations: { "autoscaling.keda.sh/paused": "true" } } });
  await waitForType(sink, "keda.scaledobject.paused.v1");
  await ns.delete("ScaledObject", "app");
  await waitForType(sink, "keda.scaledobject.removed.v1");
  expect(new Set(getHeaders(sink, "subject"))).toEqual(new Set([`/east/${ns.name}/scaledobject/app`]));
});

test.concurrent("a cluster source gets the subscribed types of any namespace", async () => {
  const sink = await startFakeServer(() => ({}));
  const type = "keda.scaledobject.failed.v1";
  const spec = buildHttpSpec(sink, { clusterName: "west", eventSubscription: { includedEventTypes: [type] } });
  await api.apply(buildSource(spec, {}, "ClusterCloudEventSource"));
  const path = getApiPath(`${API_VERSION}/ClusterCloudEventSource`, undefined, "events");
  await waitUntil(async () => (await api.get(path)).status !== undefined);
  const ns = await environment.createNamespace("cluster");
  await ns.apply(buildSecretAuthentication("login", { token: "a" }), buildApp()[1]);
  await waitUntil(() => getHeaders(sink, "subject").includes(`/west/${ns.name}/scaledobject/app`));
  expect(new Set(getHeaders(sink, "type"))).toEqual(new Set([type]));
});

test.concurrent("a failure shows in the status without the response body, and the event is retried", async () => {
  let status = 503;
  // Retry-After spaces the attempts, so that they outlast the wait for the condition.
  const sink = await startFakeServer(() => ({ status, headers: { "retry-after": "5" }, body: "CANARY" }));
  const ns = await createSubscribedNamespace("retry", buildHttpSpec(sink), { finalizers: ["finalizer.keda.sh"] });
  expect((await ns.get(SOURCE, "events")).metadata.finalizers).toBeUndefined();
  await ns.apply(buildSecretAuthentication("login", { token: "a" }));
  expect(await ns.waitForCondition("events", "Active", "False", SOURCE)).toMatchObject({
    reason: "CloudEventSourceFailed",
    message: `${sink.url} returned 503 Service Unavailable`,
  });
  status = 204;
  await ns.waitForCondition("events", "Active", "True", SOURCE);
  expect(new Set(getHeaders(sink, "id")).size).toBe(1);
  const labels = { namespace: ns.name, eventsink: "http", state: "emitted" };
  expect(await environment.kedaTs.getMetric("keda_cloudeventsource_events_emitted_total", labels)).toBe(1);
});

async function subscribeEventGrid(prefix, authentication) {
  const topic = await startFakeServer(() => ({}), await ca.issueServer([LOOPBACK]));
  const destination = { azureEventGridTopic: { endpoint: `${topic.url}/api/events` } };
  const ns = await createSubscribedNamespace(prefix, { destination, authenticationRef: { name: "grid" } });
  await ns.apply(authentication);
  return { ns, topic };
}
const azureIdentity = {
  ...buildSecretAuthentication("grid", {})[1],
  spec: { podIdentity: { provider: "azure-workload" } },
};

test.concurrent.each([
  ["key", buildSecretAuthentication("grid", { accessKey: "secret" }), { "aeg-sas-key": "secret" }],
  ["allowed", azureIdentity, { authorization: "Bearer token for https://eventgrid.azure.net/.default" }],
])("Event Grid gets a batch from the namespace %s", async (prefix, authentication, expectedHeaders) => {
  const { topic } = await subscribeEventGrid(prefix, authentication);
  const { url, headers, body } = await waitUntil(() => topic.requests[0] ?? false);
  expect(url.pathname + url.search).toBe("/api/events?api-version=2018-01-01");
  expect(headers).toMatchObject({ ...expectedHeaders, "content-type": expect.stringContaining("cloudevents-batch") });
  expect(JSON.parse(body)).toMatchObject([
    { specversion: "1.0", type: "keda.authentication.triggerauthentication.created.v1" },
  ]);
});

test.concurrent("Event Grid gets no identity outside the allow-list", async () => {
  const { ns, topic } = await subscribeEventGrid("denied", azureIdentity);
  expect((await ns.waitForCondition("events", "Active", "False", SOURCE)).message).toContain("--allow-identity");
  expect(topic.requests).toEqual([]);
});

// Not concurrent: the API server admits the source if a busy webhook exceeds its timeout of 5 s.
test.each([
  ["destination needs http or azureEventGridTopic", { destination: {} }],
  ["uri must be a URL", buildHttpSpec({ url: "sink:8080" })],
  ["not both", buildHttpSpec(metricServer, { eventSubscription: { includedEventTypes: [], excludedEventTypes: [] } })],
])("admission denies a source: %s", async (message, spec) => {
  const ns = await environment.createNamespace("invalid");
  await expect(ns.apply(buildSource(spec))).rejects.toThrow(message);
});

test.concurrent("a trigger's HTTP requests are counted until its object is deleted", async () => {
  const ns = await environment.createNamespace("requests");
  await ns.apply(buildApp());
  await ns.waitForReplicas("app", 1);
  const labels = { scaler: "metrics-api", status_code: "200" };
  const getCount = () =>
    environment.kedaTs.getMetric("keda_scaler_http_requests_total", { ...labels, namespace: ns.name });
  expect(await getCount()).toBeGreaterThan(0);
  expect(await environment.kedaTs.getMetric("keda_scaler_http_request_duration_seconds_count", labels)).toBeGreaterThan(
    0,
  );
  await ns.delete("ScaledObject", "app");
  await waitUntil(async () => (await getCount()) === undefined);
});

test("a cluster that does not serve the kinds scales, and sources work once it does", async () => {
  // `serve --local` would create a missing CRD, and leaves alone one without its label.
  async function setServed(plural, served) {
    const path = getApiPath("CustomResourceDefinition", undefined, `${plural}.eventing.keda.sh`);
    const [version] = (await api.get(path)).spec.versions;
    await api.patch(path, { metadata: { labels: null }, spec: { versions: [{ ...version, served }] } });
    await waitUntil(
      async () => (await api.request("GET", `/apis/${API_VERSION}/${plural}`)).status === (served ? 200 : 404),
    );
  }
  await setServed("cloudeventsources", false);
  await setServed("clustercloudeventsources", false);
  environment.kedaTs = await environment.kedaTs.restart();
  const ns = await environment.createNamespace("late");
  await ns.apply(buildApp());
  await ns.waitForReplicas("app", 1);

  await setServed("cloudeventsources", true);
  await ns.apply(buildSource(buildHttpSpec(await startFakeServer(() => ({})))));
  await ns.waitForCondition("events", "Active", "True", SOURCE);
});
