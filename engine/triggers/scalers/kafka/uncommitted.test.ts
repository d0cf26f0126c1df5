import { expect, test } from "bun:test";
import { findUnknownLag, IDLE_TIMEOUT_MS } from "./uncommitted.ts";

function checkPartition(offsets, options = {}, history = new Map(), now = 0) {
  const partition = { topic: "t", partition: 0, start: 0, ...offsets };
  return findUnknownLag([partition], { offsetResetPolicy: "latest", ...options }, history, now);
}

test.each([
  ["messages and no commit", { end: 50 }, {}, true],
  ["a commit beyond the end", { committed: 70, end: 50 }, {}, true],
  ["a commit", { committed: 50, end: 50 }, {}, false],
  ["no retained messages", { start: 50, end: 50 }, {}, false],
  ["earliest", { end: 50 }, { offsetResetPolicy: "earliest" }, false],
  ["scaleToZeroOnInvalidOffset", { end: 50 }, { scaleToZeroOnInvalidOffset: true }, false],
])("unknown lag with %s", (_, offsets, options, expected) => {
  expect(checkPartition(offsets, options).incomplete !== undefined).toBe(expected);
});

test("a partition with no commit is complete after the idle timeout, until it gets a message", () => {
  const { history } = checkPartition({ end: 50 });
  expect(checkPartition({ end: 50 }, {}, history, IDLE_TIMEOUT_MS - 1).incomplete).toContain("t/0");
  const idle = checkPartition({ end: 50 }, {}, history, IDLE_TIMEOUT_MS);
  expect(idle.incomplete).toBeUndefined();
  expect(checkPartition({ end: 51 }, {}, idle.history, IDLE_TIMEOUT_MS + 1).incomplete).toContain("t/0");
});
