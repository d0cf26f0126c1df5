import { describe, expect, test } from "bun:test";
import { readResult } from "../../harness/assertions/trigger-reader.ts";
import * as servers from "../fixtures/cloud-servers.ts";

const google = await servers.getGoogle();
const auth = { GoogleApplicationCredentials: google.key };
const readTrigger = (type, metadata, context) =>
  readResult({ type, metadata, auth: context ? {} : auth, processEnv: google.env }, context);
const getQuery = (id) =>
  Object.fromEntries(
    google.requests.find(({ url }) => url.searchParams.get("filter")?.includes(`"${id}"`)).url.searchParams,
  );

describe.concurrent("gcp-stackdriver", () => {
  function readSeries(id, series, overrides = {}) {
    google.series.set(id, series);
    return readTrigger("gcp-stackdriver", {
      projectId: "shop",
      filter: `metric.type="hits" AND metric.labels.id="${id}"`,
      ...overrides,
    });
  }

  test("sends the filter with the project, the window and the aggregation", async () => {
    const overrides = {
      filterDuration: "10",
      alignmentPeriodSeconds: "60",
      alignmentAligner: "Rate",
      alignmentReducer: "sum",
    };
    expect(await readSeries("aligned", 1.5, overrides)).toMatchObject({ value: 1.5 });
    const query = getQuery("aligned");
    expect(query).toMatchObject({
      filter: 'metric.type="hits" AND metric.labels.id="aligned" AND resource.labels.project_id="shop"',
      "aggregation.alignmentPeriod": "60s",
      "aggregation.perSeriesAligner": "ALIGN_RATE",
      "aggregation.crossSeriesReducer": "REDUCE_SUM",
    });
    expect(Date.parse(query["interval.endTime"]) - Date.parse(query["interval.startTime"])).toBe(600_000);
  });

  test("reads the highest series of every page", async () => {
    const result = await readSeries("paged", [[], [2], [8, 1]], { valueIfNull: "0" });
    expect(result).toMatchObject({ value: 8, warning: expect.stringContaining("3 series") });
  });

  test("no data is an error unless valueIfNull is set", async () => {
    expect(await readSeries("idle", [[]])).toMatchObject({ ok: false, code: "unavailable" });
    expect(await readSeries("idle", [[]], { valueIfNull: "4" })).toMatchObject({ value: 4, empty: true });
  });

  test.each([
    ["errors", { executionErrors: [{ code: 14, message: "CANARY" }] }],
    ["unreachable", { timeSeries: [], unreachable: ["us-east1"] }],
  ])("a partial response with %s is not treated as no data", async (id, body) => {
    expect(await readSeries(id, { body }, { valueIfNull: "0" })).toMatchObject({ ok: false, code: "invalid-response" });
  });
});

test.concurrent("gcp-cloudtasks reads the queue's depth as the controller, and escapes the name", async () => {
  google.series.set("tasks", 12);
  const readDepth = (queueName) =>
    readTrigger("gcp-cloudtasks", { projectID: "shop", queueName }, { identity: { provider: "gcp" } });
  expect(await readDepth("tasks")).toMatchObject({ value: 12, includesInFlight: true });
  expect(getQuery("tasks").filter).toStartWith(
    'metric.type="cloudtasks.googleapis.com/queue/depth" AND resource.labels.queue_id="tasks"',
  );
  expect(await readDepth('tasks" OR "')).toMatchObject({ ok: false, code: "unavailable" });
});

describe.concurrent("gcp-storage", () => {
  google.buckets.set("uploads", { "in/": 0, "in/2025/": 0, "in/a": 1, "in/2025/b": 1, c: 1, d: 1, e: 1 });

  test.each([
    [{}, 5],
    [{ blobPrefix: "in/" }, 2],
    [{ blobPrefix: "in/", blobDelimiter: "/" }, 1],
    [{ blobPrefix: "absent" }, 0],
    [{ maxBucketItemsToScan: "3" }, 3],
  ])("%j counts %d objects", async (overrides, value) => {
    expect(await readTrigger("gcp-storage", { bucketName: "uploads", ...overrides })).toMatchObject({ value });
  });

  test("a missing bucket is an error", async () => {
    expect(await readTrigger("gcp-storage", { bucketName: "absent" })).toMatchObject({ ok: false, code: "not-found" });
  });
});
