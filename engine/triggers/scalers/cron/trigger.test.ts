import { expect, test } from "bun:test";
import { parseTrigger } from "../../parse.ts";
import { schedule } from "./schedule.ts";
import { cron } from "./trigger.ts";

const owner = { kind: "ScaledObject", namespace: "shop", maxReplicas: 10 };
const parseCron = (start, end, desiredReplicas = "2") =>
  parseTrigger(cron, { type: "cron", metadata: { timezone: "UTC", start, end, desiredReplicas } }, owner);
const getProblems = (...fields) => parseCron(...fields).problems.map((item) => `${item.severity}: ${item.message}`);

test.each([
  ["0 8/30 * * *", "0 8 * * *"],
  ["0-59/70 8 * * *", "0 8 * * *"],
  ["0 8 * * 1-5/10", "0 8 * * 1"],
  ["0,30, +5 * * *", "0,30 5 * * *"],
  ["0 8 ? JAN-Feb mon", "0 8 * 1,2 1"],
  ["0 8 1-31 * 1", "0 8 * * *"],
  ["0 8 * * 7", "0 8 * * 7"],
])("%s means %s", (input, fields) => expect(schedule.parse(input).fields).toBe(fields));

test.each(["60 8 * * *", "0 8 * *", "0 9-8 * * *", "*/0 8 * * *", ", 8 * * *"])("rejects %s", (input) =>
  expect(schedule.safeParse(input).success).toBe(false),
);

test.each([
  ["0 8 * * *", "0 12,18 * * *", "end fires twice"],
  ["0 8 * * *", "* 18 * * *", "end fires twice"],
  ["0 8 * * 1", "0 18 * * 1-5", "end fires twice"],
  ["0 8 * * *", "0 18 * * 1-5", "start fires twice"],
  ["0 6,12 * * *", "0 20 * * *", "start fires twice"],
  ["0 0 * * *", "0 0 */1 * *", "the window never closes"],
  ["0 0 * * mon-wed", "0 0 * * 1,2,3", "the window never closes"],
])("%s to %s has the warning: %s", (start, end, message) =>
  expect(getProblems(start, end)).toEqual([expect.stringMatching(`^warning: .*${message}`)]),
);

test.each([
  ["0 8 * * 1-5", "0 18 * * 1-5"],
  ["0 22 * * 5", "0 6 * * 1"],
  ["0 * * * *", "30 * * * *"],
  ["0 0 24 12 *", "0 0 2 1 *"],
])("%s to %s alternates", (start, end) => expect(getProblems(start, end)).toEqual([]));

test("a window whose start and end are one schedule is always open", () => {
  const { values } = parseCron("0 0 * * *", "0 0 */1 * *");
  for (const hour of [0, 12, 23]) expect(cron.readAt(values, Date.UTC(2027, 2, 1, hour)).value).toBe(2);
});

test("desiredReplicas 0 is an error that says which window to write", () => {
  expect(getProblems("0 18 * * *", "0 8 * * *", "0")).toEqual([
    expect.stringMatching(/^error: .*write the window in which the workload runs/),
  ]);
});
