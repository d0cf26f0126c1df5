import { expect, test } from "bun:test";
import { FairQueue } from "./fair-queue.ts";

function createQueue(capacity, items) {
  const queue = new FairQueue<string>(capacity);
  return { queue, dropped: items.flatMap((item) => queue.push(item[0], item) ?? []) };
}
const takeItems = (queue, count, isReady = () => true) => Array.from({ length: count }, () => queue.take(isReady));

test("namespaces take turns, and each keeps its order", () => {
  const { queue } = createQueue(10, ["a1", "a2", "a3", "b1", "b2"]);
  expect(takeItems(queue, 6)).toEqual(["a1", "b1", "a2", "b2", "a3", undefined]);
});

test("a full queue drops the oldest items of the largest namespace", () => {
  const { queue, dropped } = createQueue(4, ["b1", "a1", "a2", "a3", "a4", "c1"]);
  expect(dropped).toEqual(["a1", "a2"]);
  expect([...queue.values()].sort()).toEqual(["a3", "a4", "b1", "c1"]);
});

test("an item that is not ready blocks no other", () => {
  const { queue } = createQueue(10, ["a1", "a2"]);
  expect(takeItems(queue, 2, (item) => item !== "a1")).toEqual(["a2", undefined]);
});
