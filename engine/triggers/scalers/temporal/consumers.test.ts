import { expect, test } from "bun:test";
import { computeInFlightWork, isWorkerAlive } from "./consumers.ts";

const now = 1_000_000;
const values = { taskQueue: "orders" };
const buildHeartbeat = (ageMs, usedSlotCount) => ({
  identity: "1@a",
  sentAt: now - ageMs,
  usedSlotCount,
  processedTaskCount: 7,
});
const buildActivity = (fields) => ({
  id: "a",
  identity: "1@a",
  taskQueue: "orders",
  workflowTaskQueue: "flows",
  startedAt: 1,
  ...fields,
});
const computeWork = (observations, overrides = {}) =>
  computeInFlightWork({ pollers: [], ...observations }, { ...values, ...overrides }, now);

test.each([
  [1000, 0, 0],
  [30_000, 0, 1],
  [30_000, 10, 10],
])("a heartbeat that is %d ms old with %d used slots counts as %d", (ageMs, usedSlotCount, count) => {
  expect(computeWork({ heartbeats: [buildHeartbeat(ageMs, usedSlotCount)] }).consumers).toEqual([
    { id: "1@a", name: "1@a", count, progress: 7 },
  ]);
});

test("a worker is alive after one missed heartbeat, and not after two", () => {
  expect(isWorkerAlive(buildHeartbeat(119_000, 1), now)).toBe(true);
  expect(isWorkerAlive(buildHeartbeat(179_000, 1), now)).toBe(false);
});

test("progress is the oldest running activity", () => {
  const activities = [buildActivity({ id: "new", startedAt: 9 }), buildActivity({ id: "old" })];
  expect(computeWork({ activities }).consumers).toMatchObject([{ count: 2, progress: "old" }]);
});

test("an activity with no reported task queue is attributed by its workflow's", () => {
  const activities = [buildActivity({ taskQueue: undefined })];
  expect(computeWork({ activities }).count).toBe(0);
  expect(computeWork({ activities }, { workflowTaskQueueForCount: "flows" }).count).toBe(1);
});

test("buildId excludes other builds unless selectAllActive is set", () => {
  const activities = [buildActivity({ buildId: "b1" }), buildActivity({ buildId: "b2" })];
  expect(computeWork({ activities }, { buildId: "b1" }).count).toBe(1);
  expect(computeWork({ activities }, { buildId: "b1", selectAllActive: true }).count).toBe(2);
});
