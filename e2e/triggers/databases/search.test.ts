import { expect, setSystemTime, test } from "bun:test";
import { openTrigger, readOnce, readResult, SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { LOOPBACK, reservePort } from "../../harness/process/ports.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { startElasticForecast } from "../../servers/fakes/search-services.ts";
import { getOpenSearch, LOGIN } from "../fixtures/database-targets.ts";
import { buildFailure } from "./assertions.ts";

const server = await getOpenSearch();
const MINUTE_MS = 60_000;

const buildTrigger = (metadata, type = "opensearch", auth = LOGIN) => ({
  type,
  metadata: { addresses: server.url, index: "jobs", valueLocation: "hits.total.value", targetValue: "1", ...metadata },
  auth,
});

test("a stored template gets its parameters, and searches several indices", async () => {
  await server.send("PUT", "/archive", { settings: { number_of_replicas: 0 } });
  await server.send("POST", "/archive/_doc?refresh=true", { state: "pending" });
  const source = { query: { term: { state: "{{state}}" } } };
  await server.send("PUT", "/_scripts/by-state", { script: { lang: "mustache", source } });
  const metadata = { index: "jobs; arch*", searchTemplateName: "by-state", parameters: "state: pending; at:12:00" };
  expect(await readOnce(buildTrigger(metadata))).toBe(4);
});

test("ignoreNullValues applies to a null value, and not to an error", async () => {
  const metadata = { query: '{"aggs": {"age": {"max": {"field": "age"}}}}', valueLocation: "aggregations.age.value" };
  expect(await readResult(buildTrigger(metadata))).toMatchObject(buildFailure("invalid-response", "has no number"));
  const readIgnoringNull = (more) => readResult(buildTrigger({ ...metadata, ignoreNullValues: "true", ...more }));
  expect(await readIgnoringNull()).toMatchObject({ value: 0, empty: true });
  expect(await readIgnoringNull({ index: "absent" })).toMatchObject(buildFailure("not-found", "404"));
  expect(await readIgnoringNull({ query: '{"typo": 1}' })).toMatchObject(buildFailure("invalid-config", "400"));
});

test("a capped count and a search with an unassigned shard are lower bounds", async () => {
  const capped = await readResult(buildTrigger({ query: '{"size": 0, "track_total_hits": 2}' }));
  expect(capped).toMatchObject({ value: 2, incomplete: expect.stringContaining("track_total_hits") });
  const settings = { "index.routing.allocation.require._name": "absent" };
  await server.send("PUT", "/unassigned?wait_for_active_shards=0", { settings });
  const partial = await readResult(buildTrigger({ index: "jobs;unassigned", query: "{}" }));
  expect(partial).toMatchObject({ value: 4, incomplete: "only 1 of 2 shards responded" });
});

test("the next address is used when one refuses the connection", async () => {
  const addresses = `http://${LOOPBACK}:${await reservePort()},${server.url}`;
  expect(await readOnce(buildTrigger({ addresses, query: "{}" }))).toBe(4);
});

test.each([
  ["opensearch", LOGIN, `Basic ${btoa(`scaler:${SECRET_CANARY}`)}`],
  ["elasticsearch", LOGIN, `Basic ${btoa(`scaler:${SECRET_CANARY}`)}`],
  ["elasticsearch", { apiKey: SECRET_CANARY }, `ApiKey ${SECRET_CANARY}`],
])("%s sends its credentials", async (type, auth, authorization) => {
  const fake = await startFakeServer(() => ({ body: { took: 1, hits: { total: { value: "1.5" } } } }));
  expect(await readOnce(buildTrigger({ addresses: fake.url, query: "{}" }, type, auth))).toBe(1.5);
  expect(fake.requests).toMatchObject([{ headers: { authorization } }]);
});

test("a forecast is renewed after lookAhead, and the previous one is used until it has a result", async () => {
  const predictions = [];
  const state = { getPrediction: (index) => predictions[index], isJobClosed: false };
  const fake = await startElasticForecast(LOGIN.password, state);
  const metadata = { addresses: fake.url, jobID: "load", lookAhead: "1h", partitionFieldValue: "eu", targetValue: "1" };
  using reader = openTrigger({ type: "elastic-forecast", metadata, auth: LOGIN });
  using _clock = { [Symbol.dispose]: () => setSystemTime() };
  const listCreations = () => fake.requests.filter(({ url }) => url.pathname.endsWith("_forecast"));

  expect(await reader.read()).toMatchObject(buildFailure("unavailable", "has no result yet"));
  predictions.push(5);
  expect(await readOnce(reader)).toBe(5);
  expect(listCreations().map(({ body }) => JSON.parse(body))).toEqual([{ duration: "7200s", expires_in: "7200s" }]);
  expect(JSON.parse(fake.requests.at(-1).body).query.bool.filter).toContainEqual({
    term: { partition_field_value: "eu" },
  });

  setSystemTime(Date.now() + 61 * MINUTE_MS);
  state.isJobClosed = true;
  expect(await reader.read()).toMatchObject({ value: 5, warning: expect.stringContaining("not renewed") });
  state.isJobClosed = false;
  expect(await readOnce(reader)).toBe(5);
  predictions.push(8);
  expect(await readOnce(reader)).toBe(8);

  setSystemTime(Date.now() + 121 * MINUTE_MS);
  state.isJobClosed = true;
  expect(await reader.read()).toMatchObject({ ok: false, remediation: "open the job" });
});
