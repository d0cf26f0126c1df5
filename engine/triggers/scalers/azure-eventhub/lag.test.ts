import { expect, test } from "bun:test";
import { buildSample } from "./lag.ts";

const buildPartition = (beginSequenceNumber, lastSequenceNumber, checkpoint, isEmpty = false) => ({
  beginSequenceNumber,
  lastSequenceNumber,
  checkpoint,
  isEmpty,
});

test.each([
  ["no event yet", 0, buildPartition(-1, -1, undefined, true)],
  ["a first event and no checkpoint", 1, buildPartition(0, 0, undefined)],
  ["one retained event and no checkpoint", 1, buildPartition(7, 7, undefined)],
  ["only expired events", 0, buildPartition(7, 7, 2, true)],
  ["a checkpoint", 6, buildPartition(0, 10, 4)],
  ["a checkpoint at the last event", 0, buildPartition(0, 10, 10)],
  ["a checkpoint before the retained events", 3, buildPartition(8, 10, 1)],
  ["a checkpoint less than the threshold ahead", 0, buildPartition(0, 10, 109)],
  ["a checkpoint the threshold ahead", 11, buildPartition(0, 10, 110)],
])("a partition with %s has lag %d", (_, expected, partition) => {
  expect(buildSample([partition], 100).value).toBe(expected);
});

test("the sample has the counters, and allows one replica for each partition", () => {
  expect(buildSample([buildPartition(0, 9, 4), buildPartition(0, 19, 19)], 100)).toMatchObject({
    value: 5,
    flow: { waiting: 5, arrivedTotal: 30, completedTotal: 25 },
    replicaCap: { replicas: 2 },
  });
});
