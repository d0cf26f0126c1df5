import { describe, expect, test } from "bun:test";
import { findTrigger } from "../../../engine/triggers/registry.ts";
import { readResult } from "../../harness/assertions/trigger-reader.ts";
import { buildKustoFrames } from "../../servers/fakes/azure-apis.ts";
import { ENTRA_CLIENT_SECRET } from "../../servers/fakes/token-server.ts";
import * as servers from "../fixtures/cloud-servers.ts";

const [azure, entra] = await Promise.all([servers.getAzureApis(), servers.getEntra()]);
const ADDRESS_KEYS = {
  "azure-log-analytics": "logAnalyticsResourceURL",
  "azure-data-explorer": "endpoint",
  "azure-monitor": "azureResourceManagerEndpoint",
  "azure-app-insights": "appInsightsResourceURL",
};
let nameCount = 0;

/** Reads the type's example, under a new query or metric name for which the server has `response`. */
async function readExample(type, response, overrides = {}, { secret = ENTRA_CLIENT_SECRET, identity } = {}) {
  const name = `custom/metric${nameCount++}`;
  azure.queries.set(name, response);
  azure.metrics.set(name, response);
  const { metadata, auth } = findTrigger(type).example;
  const addresses = { cloud: "Private", activeDirectoryEndpoint: entra.url, [ADDRESS_KEYS[type]]: azure.url };
  const trigger = {
    type,
    metadata: { ...metadata, ...addresses, query: name, metricName: name, metricId: name, ...overrides },
    auth: identity ? {} : { ...auth, clientSecret: secret, activeDirectoryClientPassword: secret },
  };
  const result = await readResult(trigger, { identity });
  const request = azure.requests.find(
    ({ url }) => url.pathname.endsWith(name) || url.searchParams.get("metricnames") === name,
  );
  return { ...result, url: request?.url };
}

describe.concurrent.each(Object.keys(ADDRESS_KEYS))("%s", (type) => {
  const response = type === "azure-monitor" || type === "azure-app-insights" ? [2.5] : [[2.5, "other column"]];

  test("reads with a client secret or as the controller, and reports a wrong secret", async () => {
    expect(await readExample(type, response)).toMatchObject({ value: 2.5 });
    expect(await readExample(type, response, {}, { identity: { provider: "azure-workload" } })).toMatchObject({
      value: 2.5,
    });
    expect(await readExample(type, response, {}, { secret: "CANARY-wrong" })).toMatchObject({
      code: "unauthenticated",
    });
  });

  test("propagates Retry-After", async () => {
    const result = await readExample(type, { status: 429, headers: { "retry-after": "40" } });
    expect(result).toMatchObject({ code: "rate-limited", retryAfterMs: 40_000 });
  });
});

describe.concurrent.each(["azure-log-analytics", "azure-data-explorer"])("%s", (type) => {
  test.each([
    [[], "no data"],
    [[[null]], "no data"],
    [[["NaN"]], "no data"],
    [[[1], [2]], "2 rows"],
    [[["CANARY"]], "not a number"],
    [[[-1]], "not a number"],
  ])("the rows %j are an error", async (rows, text) => {
    expect(await readExample(type, rows)).toMatchObject({ error: expect.stringContaining(text) });
  });
});

test.concurrent.each([
  ["azure-log-analytics", { tables: [{ rows: [[0]] }], error: { code: "PartialError" } }],
  ["azure-data-explorer", buildKustoFrames([[0]], { HasErrors: true })],
  ["azure-data-explorer", buildKustoFrames([[0], { OneApiErrors: [] }])],
  ["azure-data-explorer", buildKustoFrames([[0]]).slice(0, -1)],
  ["azure-data-explorer", buildKustoFrames([[0]], {}, 2)],
  ["azure-monitor", { value: [{ errorCode: "Throttled", timeseries: [] }] }],
])("a partial result of %s is an error: %j", async (type, body) => {
  expect(await readExample(type, { body })).toMatchObject({ ok: false, code: "unavailable" });
});

test.concurrent("a warning in Data Explorer's status table is not an error", async () => {
  const body = buildKustoFrames([[7]], {}, 3);
  expect(await readExample("azure-data-explorer", { body })).toMatchObject({ value: 7 });
});

describe.concurrent("azure-monitor", () => {
  test("reads the latest point that has a value, for the resource, filter and window", async () => {
    const overrides = {
      metricFilter: "Name eq 'a&b'",
      metricAggregationInterval: "1:00:30",
      metricAggregationType: "Maximum",
    };
    const { value, url } = await readExample("azure-monitor", [9, 0, null], overrides);
    expect(value).toBe(0);
    expect(url.pathname).toStartWith(
      "/subscriptions/SUBSCRIPTION_ID/resourceGroups/shop/providers/Microsoft.Network/applicationGateways/shop/",
    );
    expect(url.search).toContain("filter=Name%20eq%20%27a%26b%27");
    const [start, end] = url.searchParams.get("timespan").split("/").map(Date.parse);
    expect(end - start).toBe(3_630_000);
  });

  test("accepts a time stamp with a UTC offset", async () => {
    const body = { value: [{ timeseries: [{ data: [{ timeStamp: "2025-01-01T00:00:00+00:00", total: 4 }] }] }] };
    expect(await readExample("azure-monitor", { body })).toMatchObject({ value: 4 });
  });

  test("no data is an error", async () => {
    expect(await readExample("azure-monitor", [null])).toMatchObject({ error: expect.stringContaining("no data") });
  });
});

describe.concurrent("azure-app-insights", () => {
  test("sends the window and the decoded filter", async () => {
    const overrides = { metricAggregationTimespan: "1:05", metricFilter: "cloud/roleName+eq%20'shop'" };
    const { url } = await readExample("azure-app-insights", [1], overrides);
    expect(Object.fromEntries(url.searchParams)).toEqual({
      aggregation: "sum",
      timespan: "PT65M",
      filter: "cloud/roleName eq 'shop'",
    });
  });

  test("no data is an error unless ignoreNullValues is set", async () => {
    expect(await readExample("azure-app-insights", [null])).toMatchObject({ ok: false, code: "unavailable" });
    expect(await readExample("azure-app-insights", [null], { ignoreNullValues: "true" })).toMatchObject({
      value: 0,
      empty: true,
    });
  });
});
