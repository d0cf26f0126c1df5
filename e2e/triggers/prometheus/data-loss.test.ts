// Which results of a real Prometheus may lower the replica count. Every read opens a new session, as after a restart.
import { expect, test } from "bun:test";
import { openTrigger, SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { startPrometheus } from "../../servers/prometheus.ts";

const [prometheus, emptyPrometheus, prometheusWithoutTargets] = await Promise.all([
  startPrometheus(),
  startPrometheus({ hasHistory: false }),
  startPrometheus({ hasDefaultTarget: false }),
]);

/** Pins the evaluation time once the targets are set up, because a scrape may time out later on a busy machine. */
let snapshotParameter = "";
const atCurrentTime = { queryParameters: "" };

async function readQuery(query, metadata = {}, auth = {}) {
  const defaults = { serverAddress: prometheus.url, query, threshold: "5", queryParameters: snapshotParameter };
  using reader = openTrigger({ type: "prometheus", metadata: { ...defaults, ...metadata }, auth });
  return await reader.read();
}

function waitForValue(query, value, metadata = {}) {
  return waitUntil(async () =>
    expect(await readQuery(query, { ...atCurrentTime, ...metadata })).toMatchObject({ value }),
  );
}

function expectExactZero({ value, incomplete, error }) {
  expect({ value, incomplete, error }).toEqual({ value: 0, incomplete: undefined, error: undefined });
}

function expectIncompleteZero(outcome, reason) {
  expect(outcome).toMatchObject({ value: 0, incomplete: expect.stringContaining(reason) });
}

async function startTarget(body, labels) {
  const target = { isUp: body !== undefined };
  const server = await startFakeServer(() => (target.isUp ? { body: `${body}\n` } : { status: 503 }));
  return Object.assign(target, { group: { targets: [new URL(server.url).host], labels } });
}

/** Forwards to Prometheus. `intercept` may return another response for a request. */
function startGateway(intercept = () => undefined) {
  return startFakeServer(async (request) => {
    const body = await (await fetch(prometheus.url + request.url.pathname + request.url.search)).json();
    return intercept(request, body) ?? { body };
  });
}

const targets = {
  failing: await startTarget('failing_total{app="x"} 100', { job: "pods" }),
  idle: await startTarget('idle_total{app="x"} 100', { job: "pods" }),
  removed: await startTarget('removed_total{app="x"} 100', { job: "pods" }),
  unrelated: await startTarget(undefined, { job: "pods" }),
  neverUp: await startTarget(undefined, { job: "never-up" }),
  recovering: await startTarget("recovering_requests 100", { job: "recovering" }),
  quoted: await startTarget("quoted_total 100", { job: 'a"b\\c', instance: 'd"} or (\\.[' }),
  replaced: await startTarget("replaced_total 100", { job: "pods", namespace: "shop" }),
  replacement: await startTarget(undefined, { job: "pods", namespace: "shop" }),
};
targets.recovering.isUp = false;
prometheus.setTargets(Object.values(targets).map(({ group }) => group));
await waitForValue('count({__name__=~".+_total"})', 5);
await waitForValue("count(count_over_time(up[1m]) > 2)", Object.keys(targets).length + 1);
targets.failing.isUp = targets.quoted.isUp = false;
const remainingTargets = Object.values(targets).filter(
  (target) => ![targets.removed, targets.replaced].includes(target),
);
prometheus.setTargets(remainingTargets.map(({ group }) => group));
await waitForValue('count({__name__=~".+_total"})', 1);
await waitForValue('count(up{job!="test"})', remainingTargets.length);
await waitUntil(async () => {
  // A scrape is stored with its start time, so the most recent seconds may still change.
  snapshotParameter = `time=${Date.now() / 1000 - 5}`;
  expect(await readQuery('count(up{job!="test"})')).toMatchObject({ value: remainingTargets.length });
  expect(await readQuery("count(up == 1)")).toMatchObject({ value: 2 });
  expect(await readQuery('count({__name__=~".+_total"}) * sum(rate(idle_total[2m]) + 1)')).toMatchObject({ value: 1 });
});

test.each([
  ["its target is down", 'sum(failing_total{app="x"})'],
  ["its target is down, and the result is NaN", "scalar(failing_total)"],
  ["the target of one of two selectors is down", 'sum(idle_total) / sum({__name__="failing_total"} # comment\n)'],
  ["its target has labels that need quoting", "quoted_total"],
  ["its target was replaced by one that is down", "replaced_total"],
  ["the job that it names has never been up", 'sum(rate(unseen_total{job="never-up",code="200"}[2m]))'],
])("a null result is incomplete when %s", async (_, query) => {
  expectIncompleteZero(await readQuery(query), "down");
  expectExactZero(await readQuery(query, { ignoreNullValues: "true" }));
  expect(await readQuery(query, { ignoreNullValues: "false" })).toMatchObject({ ok: false });
});

test.each([
  ["the workload's own pods are gone", 'sum(removed_total{app="x"})'],
  ["the workload has never run", 'sum(rate(http_requests_total{app="x"}[2m]))'],
  ["an idle service divides 0 by 0", "sum(rate(idle_total[2m])) / sum(rate(idle_total[2m]))"],
  ["a comparison filters the series out", "idle_total > 1000"],
  ["only other series are lost", 'failing_total{app="y"}'],
  ["the job that it names has a target that is up", 'unseen_total{job="pods"}'],
  ["the job that it names has no target", 'unseen_total{job="scaled-to-zero"}'],
])("a null result is exactly 0 when %s", async (_, query) => {
  expectExactZero(await readQuery(query));
});

test("a rate is incomplete until a target that was down has been scraped twice", async () => {
  targets.recovering.isUp = true;
  await waitForValue('count(sum_over_time(up{job="recovering"}[1m]) >= 2)', 1);
  const { data } = await (await fetch(`${prometheus.url}/api/v1/query?query=recovering_requests[5m]`)).json();
  const [[firstScrapeTime], [secondScrapeTime]] = data.result[0].values;
  const query = "sum(rate(recovering_requests[2m]))";
  expectIncompleteZero(await readQuery(query, { queryParameters: `time=${firstScrapeTime + 0.01}` }), "down");
  expectExactZero(await readQuery(query, { queryParameters: `time=${secondScrapeTime + 0.01}` }));
});

test("a null result is incomplete on a server that started with empty storage", async () => {
  const metadata = { serverAddress: emptyPrometheus.url, ...atCurrentTime };
  await waitForValue("count(count_over_time(up[1m]) > 2)", 1, metadata);
  expectIncompleteZero(await readQuery('sum(rate(http_requests_total{job="web"}[2m]))', metadata), "history");
});

test("a server with no up series gives an incomplete result only just after it starts", async () => {
  const metadata = { serverAddress: prometheusWithoutTargets.url, ...atCurrentTime };
  expectIncompleteZero(await readQuery("http_requests_total", metadata), "started");
  const queryParameters = `time=${Math.floor(Date.now() / 1000) + 301}`;
  expectExactZero(await readQuery("http_requests_total", { ...metadata, queryParameters }));
});

test("a null result is incomplete until a restarted server has scraped each target twice", async () => {
  const gateway = await startGateway(({ url }) =>
    url.pathname.endsWith("/runtimeinfo") ? { body: { data: { startTime: new Date(serverTime - 100) } } } : undefined,
  );
  const serverTime = (await readQuery("time()")).value * 1000;
  const metadata = { serverAddress: gateway.url };
  expectIncompleteZero(await readQuery("http_requests_total", metadata), "started");
});

test("+Inf is incomplete, unless ignoreNullValues is set", async () => {
  expectIncompleteZero(await readQuery("sum(idle_total) / 0"), "+Inf");
  expectExactZero(await readQuery("sum(idle_total) / 0", { ignoreNullValues: "true" }));
  expect(await readQuery("sum(idle_total) / 0", { ignoreNullValues: "false" })).toMatchObject({ ok: false });
});

test("only a null result causes more requests, which keep the trigger's headers and parameters", async () => {
  const gateway = await startGateway();
  const metadata = {
    serverAddress: gateway.url,
    namespace: "shop",
    queryParameters: `dedup=true,${snapshotParameter}`,
    customHeaders: "X-Scope-OrgID=shop",
    authModes: "bearer",
  };
  const auth = { bearerToken: "token" };
  await readQuery("idle_total", metadata, auth);
  await readQuery("failing_total", { ...metadata, ignoreNullValues: "true" }, auth);
  expect(gateway.requests).toHaveLength(2);
  expectIncompleteZero(await readQuery("failing_total", metadata, auth), "down");
  for (const { url, headers } of gateway.requests) {
    expect(Object.fromEntries(url.searchParams)).toMatchObject({ namespace: "shop", dedup: "true" });
    expect(headers).toMatchObject({ "x-scope-orgid": "shop", authorization: "Bearer token" });
  }
});

test("a back end that rejects the other requests gives 0, and one that fails them an incomplete result", async () => {
  const readWithResponse = async (response) => {
    const gateway = await startGateway(({ url }) =>
      url.searchParams.get("query") === "unseen" ? undefined : response,
    );
    return readQuery("unseen", { serverAddress: gateway.url });
  };
  expectExactZero(await readWithResponse({ status: 403, body: SECRET_CANARY }));
  expectIncompleteZero(await readWithResponse({ status: 503, body: SECRET_CANARY }), "503");
  expectIncompleteZero(
    await readWithResponse({ body: { warnings: [SECRET_CANARY], data: { result: [] } } }),
    "partial",
  );
});

test.each([[{ warnings: [`fetch series: ${SECRET_CANARY} is unavailable`] }], [{ isPartial: true }]])(
  "a partial response with %j never lowers the count",
  async (fields) => {
    const { url: serverAddress } = await startGateway((_, body) => ({ body: { ...body, ...fields } }));
    for (const metadata of [{}, { ignoreNullValues: "true" }, { ignoreNullValues: "false" }]) {
      const outcome = await readQuery("idle_total", { serverAddress, ...metadata });
      expect(outcome).toMatchObject({ value: 100, incomplete: expect.stringContaining("partial") });
    }
    expectIncompleteZero(await readQuery("-idle_total", { serverAddress }), "partial");
    expectIncompleteZero(await readQuery("unseen", { serverAddress, ignoreNullValues: "true" }), "partial");
    expect(await readQuery("unseen", { serverAddress })).toMatchObject({ error: expect.stringContaining("partial") });
  },
);

test("PromQL annotations are not a partial response", async () => {
  const warnings = ["PromQL info: metric might not be a counter", 'PromQL warning: bucket label "le" is missing'];
  const { url: serverAddress } = await startGateway((_, body) => ({ body: { ...body, warnings } }));
  expectExactZero(await readQuery("idle_total * 0", { serverAddress }));
  expectExactZero(await readQuery("unseen", { serverAddress }));
});
