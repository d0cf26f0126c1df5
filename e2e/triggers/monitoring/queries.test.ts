// How each type reduces a query's result. The fakes respond with the JSON that a test gives as the query.
import { describe, expect, test } from "bun:test";
import { SECRET_CANARY } from "../../harness/assertions/trigger-reader.ts";
import { SECRET } from "../fixtures/monitoring-targets.ts";
import { buildFailure, buildTrigger, readTrigger } from "./helpers.ts";

const EMPTY = { value: 0, empty: true };
const NO_DATA = buildFailure("unavailable");
const INVALID_CONFIG = buildFailure("invalid-config");
const anyText = expect.any(String);

// Started here, because Bun kills a server that a test starts when that test times out.
await buildTrigger("graphite");

function defineCases(type, cases) {
  test.concurrent.each(cases)(`${type} with %j is %j`, async (metadata, expected) => {
    expect(await readTrigger(type, metadata)).toMatchObject(expected);
  });
}

test.concurrent.each([
  ["dynatrace", "token"],
  ["huawei-cloudeye", "SecretKey"],
  ["loki", "bearerToken"],
  ["new-relic", "queryKey"],
  ["openstack-metric", "password"],
  ["predictkube", "apiKey"],
  ["solarwinds", "apiToken"],
  ["splunk", "apiToken"],
  ["splunk-observability", "accessToken"],
  ["sumologic", "accessKey"],
])("%s with a wrong %s is unauthenticated", async (type, name) => {
  expect(await readTrigger(type, {}, { [name]: SECRET_CANARY })).toMatchObject(buildFailure("unauthenticated"));
});

describe("Loki", () => {
  const buildVector = (...values) => ({
    data: { resultType: "vector", result: values.map((value) => ({ value: [1, value] })) },
  });
  defineCases("loki", [
    [{ query: { data: { resultType: "scalar", result: [1, "2.5"] } } }, { value: 2.5 }],
    [{ query: buildVector() }, EMPTY],
    [{ query: buildVector("NaN") }, EMPTY],
    [{ query: buildVector(), ignoreNullValues: "false" }, NO_DATA],
    [{ query: buildVector("+Inf") }, buildFailure("invalid-response")],
    [{ query: buildVector("1", "2") }, INVALID_CONFIG],
    [{ query: { data: { resultType: "streams", result: [] } } }, INVALID_CONFIG],
    [{ query: { ...buildVector("1"), warnings: ["returning partial results"] } }, { value: 1, incomplete: anyText }],
  ]);

  test.each(["/", "/loki", "/loki/api/v1/", "/gateway", "/gateway/loki/api/v1/query"])(
    "the path %s is completed",
    async (path) => {
      const { serverAddress } = (await buildTrigger("loki")).metadata;
      expect(await readTrigger("loki", { serverAddress: serverAddress + path })).toMatchObject({ value: 3 });
    },
  );
});

defineCases("new-relic", [
  [{ nrql: [{ beginTimeSeconds: 100, endTimeSeconds: 160, count: 2 }] }, { value: 2, warning: undefined }],
  [{ nrql: [{ "percentile.duration": { 95: 0.5 } }] }, { value: 0.5 }],
  [{ nrql: [{ facet: "shop", sum: 4, max: 5 }] }, { value: 4, warning: anyText }],
  [{ nrql: [] }, EMPTY],
  [{ nrql: [{ average: null }] }, EMPTY],
  [{ nrql: [{ average: null }], noDataError: "true" }, NO_DATA],
  [{ nrql: [{ latest: "shop" }] }, INVALID_CONFIG],
  [{ nrql: {} }, INVALID_CONFIG],
  [{ nrql: { extensions: { errorClass: "TOO_MANY_REQUESTS" } } }, buildFailure("rate-limited")],
  [{ nrql: { extensions: { errorClass: "INTERNAL_SERVER_ERROR" } } }, buildFailure("unavailable")],
  [{ nrql: { extensions: { error_code: "BAD_API_KEY" } } }, buildFailure("unauthenticated")],
  [{ account: "2" }, buildFailure("forbidden")],
]);

describe("Dynatrace", () => {
  const buildDql = (...query) => ({ metricSelector: "", query, queryPollingWait: "1ms", queryPollingTries: "2" });
  const buildResult = (records, metadata = {}) => ({ state: "SUCCEEDED", result: { records, types: [], metadata } });
  const running = { state: "RUNNING" };
  const buildNotifiedResult = (notificationType) =>
    buildResult([{ r: 2 }], { grail: { notifications: [{ notificationType }] } });
  defineCases("dynatrace", [
    [{ metricSelector: [[1, 7, null]] }, { value: 7, warning: anyText }],
    [{ metricSelector: [[null]] }, NO_DATA],
    [{ metricSelector: [] }, NO_DATA],
    [buildDql(buildResult([{ r: 1.5 }])), { value: 1.5 }],
    [buildDql({ state: "NOT_STARTED" }, running, buildResult([{ r: "12" }])), { value: 12 }],
    [buildDql({ state: "SUCCEEDED" }, buildNotifiedResult("LIMIT_ADDED")), { value: 2, incomplete: undefined }],
    ...["SCAN_LIMIT_GBYTES", "FETCH_EXEC_TIME_LIMIT", "FETCH_TIMEOUT", "QUERY_CONSUMPTION_LIMIT"].map((type) => [
      buildDql(buildNotifiedResult(type)),
      { value: 2, incomplete: anyText },
    ]),
    [buildDql(running, running, running, buildResult([{ r: 1 }])), buildFailure("timeout")],
    [buildDql(running, { state: "FAILED" }), { ok: false, error: expect.stringContaining("FAILED") }],
    [buildDql(buildResult([])), NO_DATA],
    [buildDql(buildResult([{ count: 1 }])), INVALID_CONFIG],
  ]);
});

defineCases("graphite", [
  [{ query: "sumSeries(jobs*)" }, { value: 4 }],
  [{ query: "jobs*" }, INVALID_CONFIG],
  [{ query: "absent" }, EMPTY],
  [{ query: "idle" }, NO_DATA],
  [{ query: "transformNull(idle, 7)" }, { value: 7 }],
  [{ query: "unknownFunction(jobs)" }, { ok: false }],
]);

describe("Splunk", () => {
  const buildRow = (count, preview = false) => ({ preview, result: { count } });
  const buildMessage = (type, text) => ({ messages: [{ type, text }] });
  defineCases("splunk", [
    [{ savedSearchName: [buildRow("1", true), buildRow("8"), buildRow("9")] }, { value: 8 }],
    [
      { savedSearchName: [buildMessage("WARN", "results might be incomplete"), buildRow("1")] },
      { incomplete: anyText },
    ],
    [{ savedSearchName: [buildRow("1"), buildMessage("FATAL", "a & b")] }, NO_DATA],
    [{ savedSearchName: [{ preview: false, lastrow: true }] }, NO_DATA],
    [{ savedSearchName: [] }, NO_DATA],
    [{ savedSearchName: [buildRow("")] }, INVALID_CONFIG],
    [{ valueField: "absent" }, INVALID_CONFIG],
  ]);

  test("a password is sent as basic authentication", async () => {
    expect(await readTrigger("splunk", {}, { apiToken: "", password: SECRET })).toMatchObject({ value: 3 });
  });
});

describe("SignalFlow", () => {
  const buildBatch = (seconds, ...values) => [
    "data",
    { logicalTimestampMs: seconds * 1000, data: values.map((value, index) => ({ tsId: `${index}`, value })) },
  ];
  const buildControl = (event) => ["control-message", { event, timestampMs: 0 }];
  const buildInfo = (messageCode) => ["message", { logicalTimestampMs: 0, message: { messageCode } }];
  const end = buildControl("END_OF_CHANNEL");
  const query = [buildBatch(89, 1000), buildBatch(90, 2, 4), buildBatch(100, 9, null), buildBatch(200), end];
  defineCases("splunk-observability", [
    [{ query, queryAggregator: "max" }, { value: 9 }],
    [{ query, queryAggregator: "min" }, { value: 2 }],
    [{ query, queryAggregator: "avg" }, { value: 5 }],
    [{ query: [buildInfo("JOB_RUNNING_RESOLUTION"), buildBatch(1, 1), end] }, { value: 1, incomplete: undefined }],
    [{ query: [buildInfo("FIND_LIMITED_RESULT_SET"), buildBatch(1, 1), end] }, { value: 1, incomplete: anyText }],
    [{ query: [end] }, NO_DATA],
    [{ query: [buildBatch(1, 1)] }, buildFailure("invalid-response")],
    [{ query: [buildBatch(1, 1), buildControl("CHANNEL_ABORT")] }, NO_DATA],
    [{ query: [["error", { errors: [{ code: "ANALYTICS_PROGRAM_NAME_ERROR" }] }]] }, INVALID_CONFIG],
  ]);
});

defineCases("solarwinds", [
  [{ filter: [] }, NO_DATA],
  [{ metricName: "absent" }, buildFailure("not-found")],
]);

defineCases("huawei-cloudeye", [
  [
    { metricFilter: "max", dimensionValue: [1, 3, 2].map((timestamp) => ({ timestamp, max: timestamp * 10 })) },
    { value: 30 },
  ],
  [{ dimensionValue: [] }, NO_DATA],
]);

defineCases("liiklus", [
  [{}, { value: 3, replicaCap: { replicas: 2 }, flow: { arrivedTotal: 12, completedTotal: 9 } }],
  [{ groupVersion: "2" }, { value: 0 }],
  [{ topic: "sparse" }, { value: 5 }],
  [{ topic: "absent" }, buildFailure("not-found")],
]);

defineCases("predictkube", [
  [
    { query: [2, 0], predictHorizon: "1w", queryStep: "1d" },
    { value: 14, activity: { active: false } },
  ],
  [{ query: [1, 8.5, "NaN"] }, { value: 8.5, activity: { active: true } }],
  [{ query: [] }, NO_DATA],
]);
