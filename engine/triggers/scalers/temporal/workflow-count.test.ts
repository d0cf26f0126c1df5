import { expect, test } from "bun:test";
import { buildRunningQuery, RateLimiter, selectWorkflowCount } from "./workflow-count.ts";

const running = "ExecutionStatus = 'Running' AND TaskQueue =";

test.each([
  [{}, `${running} 'q' AND TemporalWorkerDeploymentVersion is null`],
  [{ buildId: "b" }, `${running} 'q'`],
  [{ buildId: "b", workflowTaskQueueForCount: "it's\\" }, `${running} 'it\\'s\\\\'`],
  [
    { workerDeploymentName: "d'", workerDeploymentBuildId: "b" },
    `${running} 'q' AND TemporalWorkerDeploymentVersion = 'd\\':b'`,
  ],
])("the query for %j", (values, expected) => {
  expect(buildRunningQuery({ taskQueue: "q", ...values })).toBe(expected);
});

test("a failed count keeps its last answer for a minute, and is then incomplete", () => {
  const history = { lastResult: { count: 40, at: 0 }, failure: "rate limit" };
  expect(selectWorkflowCount(history, false, 60_000)).toEqual({
    count: 40,
    warning: expect.stringContaining("60s old"),
  });
  expect(selectWorkflowCount(history, false, 60_001)).toEqual({ incomplete: expect.stringContaining("rate limit") });
});

test("a failed count is incomplete if the last count was 0, or if there is none", () => {
  const expected = { incomplete: expect.stringContaining("rate limit") };
  expect(selectWorkflowCount({ lastResult: { count: 0, at: 0 }, failure: "rate limit" }, false, 1000)).toEqual(
    expected,
  );
  expect(selectWorkflowCount({ failure: "rate limit" }, false, 1000)).toEqual(expected);
});

test("a count that waits its turn is never taken for zero", () => {
  expect(() => selectWorkflowCount({}, true, 0)).toThrow("not counted yet");
  expect(() => selectWorkflowCount({ lastResult: { count: 0, at: 0 } }, true, 61_000)).toThrow("not counted yet");
  expect(selectWorkflowCount({ lastResult: { count: 3, at: 0 } }, true, 61_000).count).toBe(3);
});

test("counts take turns in order, and equal queries share one", async () => {
  const queue = new RateLimiter();
  const served = [];
  const acquisitions = ["a", "b", "a"].map((query) => queue.acquire(query).then(() => served.push(query)));
  await acquisitions[0];
  await new Promise(setImmediate);
  expect(served).toEqual(["a", "a"]);
  await Promise.all(acquisitions);
  expect(served).toEqual(["a", "a", "b"]);
});
