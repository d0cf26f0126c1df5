import { expect, test } from "bun:test";
import { parseDurationFlag, parseReplicas, parseTime } from "./flags.ts";

test("durations", () => {
  expect(["1m30s", "5", "250ms", "5x", "", "s"].map(parseDurationFlag)).toEqual([
    90_000,
    5000,
    250,
    undefined,
    undefined,
    undefined,
  ]);
});

test.each(["-1", "1.5", "two", ""])("--replicas %j is rejected", (text) => {
  expect(() => parseReplicas(text)).toThrow("whole number");
});

test.each([
  ["2027-03-01T09:00:00Z", Date.UTC(2027, 2, 1, 9)],
  ["2027-03-01 10:00+01:00", Date.UTC(2027, 2, 1, 9)],
  ["2027-03-01T09:00", new Date(2027, 2, 1, 9).getTime()],
  ["2027-03-01", new Date(2027, 2, 1).getTime()],
  ["+2h", 7_201_000],
  ["-1s", 0],
])("--at %s", (text, time) => expect(parseTime(text, 1000)).toBe(time));

test.each(["tomorrow", "9", "2027-02-30T09:00Z", "2027-03-01T25:00Z", "+999999999999d"])(
  "--at %s is rejected",
  (text) => {
    expect(() => parseTime(text, 0)).toThrow("--at takes a time");
  },
);

test("a clock time is its latest occurrence in the local zone", () => {
  const now = new Date(2027, 2, 2, 9, 0).getTime();
  expect([parseTime("03:12", now), parseTime("23:00:30", now)]).toEqual([
    new Date(2027, 2, 2, 3, 12).getTime(),
    new Date(2027, 2, 1, 23, 0, 30).getTime(),
  ]);
});
