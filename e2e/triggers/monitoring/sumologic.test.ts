import { expect, test } from "bun:test";
import { startSumoLogic } from "../../servers/fakes/sumologic.ts";
import { SECRET } from "../fixtures/monitoring-targets.ts";
import { buildFailure, readTrigger } from "./helpers.ts";

test.concurrent.each([
  [{ query: { counts: [1, 2, 6], pageSize: 2, pendingPolls: 1 }, logsPollingInterval: "1ms" }, { value: 3 }],
  [{ query: { counts: [4, 1, 2] }, queryAggregator: "Latest", resultField: "_Count" }, { value: 2 }],
  [{ query: { counts: [4, 1, 2] }, queryAggregator: "Count" }, { value: 3 }],
  [{ query: { counts: [4, 1, 2] }, queryAggregator: "Sum" }, { value: 7 }],
  [{ query: { counts: [] } }, { value: 0, empty: true }],
  [{ query: { counts: [], status: { messageCount: 5 } } }, buildFailure("invalid-config")],
  [{ query: { counts: [], status: { pendingErrors: ["unknown field"] } } }, buildFailure("unavailable")],
  [{ query: { counts: [1], status: { state: "CANCELLED" } } }, buildFailure("unavailable")],
  [{ query: { counts: [1], status: { recordCount: 2 } } }, buildFailure("invalid-response")],
  [{ query: { counts: [1], status: { recordCount: 100_001 } } }, buildFailure("response-too-large")],
  [{ resultField: "absent" }, buildFailure("invalid-config")],
])("the search %j is %j, and its job is deleted", async (metadata, expected) => {
  const { url, jobs } = await startSumoLogic(SECRET);
  expect(await readTrigger("sumologic", { host: url, ...metadata })).toMatchObject(expected);
  expect(jobs.size).toBe(0);
});

test.concurrent.each([
  [{ query: [[1, 5]], queryAggregator: "Max" }, { value: 5 }],
  [{ query: "", "query.A": [[1]], "query.B": [[2, 4]], resultQueryRowID: "B" }, { value: 3 }],
  [{ query: [] }, buildFailure("unavailable")],
  [{ query: [[1], [2]] }, buildFailure("invalid-config")],
  [{ query: "metric=" }, buildFailure("invalid-config")],
])("the metrics query %j is %j", async (metadata, expected) => {
  const result = await readTrigger("sumologic", { queryType: "metrics", quantization: "15s", ...metadata });
  expect(result).toMatchObject(expected);
});

test.concurrent.each([
  [{ status: 429 }, 1, { value: 3 }],
  [{ status: 503 }, 2, buildFailure("unavailable")],
  [{ status: 400 }, 1, buildFailure("invalid-config")],
  [{ status: 429, headers: { "retry-after": "7" } }, 1, { code: "rate-limited", retryAfterMs: 7000 }],
])("with maxRetries 2, %j for %d requests is %j", async (response, count, expected) => {
  const failures = Array(count).fill(response);
  const { url } = await startSumoLogic(SECRET, () => failures.pop());
  expect(await readTrigger("sumologic", { host: url, maxRetries: "2" })).toMatchObject(expected);
  expect(failures).toBeEmpty();
});
