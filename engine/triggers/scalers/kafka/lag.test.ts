import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { measureLag } from "./lag.ts";

const defaults = { lagThreshold: 10, activationLagThreshold: 0, offsetResetPolicy: "latest" };
const buildPartitions = (...offsets) =>
  offsets.map((item, partition) => ({ topic: "t", partition, start: 0, ...item }));
const listPartitionsWithLag = (...ends) => buildPartitions(...ends.map((end) => ({ committed: 0, end })));
const pollLag = (offsets, options, before = new Map(), now = 0) =>
  measureLag(offsets, { ...defaults, ...options }, before, { now, pollingIntervalMs: 30_000 });
const readSample = (offsets, options) => pollLag(offsets, options).sample;
const getReplicas = ({ value, replicaCap }) => Math.min(Math.ceil(value / 10), replicaCap?.replicas ?? Infinity);

test.each([
  ["one per partition at most", listPartitionsWithLag(49, 0, 0, 0), {}, 4],
  ["idle consumers allowed", listPartitionsWithLag(49, 0, 0, 0), { allowIdleConsumers: true }, 5],
  ["one hot partition", listPartitionsWithLag(5000, 0, 0, 0, 0, 0, 0, 0), { limitToPartitionsWithLag: true }, 1],
  [
    "rounded up to a divisor",
    listPartitionsWithLag(31, 0, 0, 0, 0, 0),
    { ensureEvenDistributionOfPartitions: true },
    6,
  ],
  ["already a divisor", listPartitionsWithLag(21, 0, 0, 0, 0, 0), { ensureEvenDistributionOfPartitions: true }, 3],
  [
    "even beats idle",
    listPartitionsWithLag(900, 0),
    { ensureEvenDistributionOfPartitions: true, allowIdleConsumers: true },
    2,
  ],
  ["even with no lag", listPartitionsWithLag(0, 0), { ensureEvenDistributionOfPartitions: true }, 0],
])("replicas: %s", (_, offsets, options, expected) => {
  expect(getReplicas(readSample(offsets, options))).toBe(expected);
});

test("rounding up for even distribution does not activate the trigger", () => {
  const sample = readSample(listPartitionsWithLag(3, 0), {
    ensureEvenDistributionOfPartitions: true,
    activationLagThreshold: 5,
  });
  expect(sample).toMatchObject({ value: 10, activity: { active: false } });
});

test("deleted messages are not lag, and a commit past the end is none", () => {
  expect(readSample(buildPartitions({ start: 8000, end: 8003 }), { offsetResetPolicy: "earliest" }).value).toBe(3);
  expect(readSample(buildPartitions({ committed: 70, end: 50 }, { committed: 0, end: 5 })).value).toBe(5);
});

const excluding = { excludePersistentLag: true, offsetResetPolicy: "earliest" };

test("a stuck partition is left out from the second poll, named, and still active", () => {
  const offsets = buildPartitions({ committed: 100, end: 900 }, { start: 40, end: 40 });
  const first = pollLag(offsets, excluding);
  const between = pollLag(offsets, excluding, first.progress, 1000);
  const { sample } = pollLag(offsets, excluding, between.progress, 29_990);
  expect([first.sample.value, between.sample.value, sample.value]).toEqual([800, 800, 0]);
  expect(sample.activity.active).toBe(true);
  expect(sample.details).toContainEqual({ label: "lag of t/0 (stuck, left out)", value: 800 });
});

test("a partition with no commit is never excluded as persistent lag", () => {
  const offsets = buildPartitions(...Array(4).fill({ end: 50_000 }));
  const { sample } = pollLag(offsets, excluding, pollLag(offsets, excluding).progress, 60_000);
  expect(sample).toMatchObject({ value: 200_000, replicaCap: { replicas: 4 } });
});

test("a burst on a partition that was long idle is not stuck", () => {
  const idle = pollLag(buildPartitions({ committed: 5, end: 5 }), excluding);
  expect(pollLag(buildPartitions({ committed: 5, end: 500 }), excluding, idle.progress, 3_600_000).sample.value).toBe(
    495,
  );
});

test("evidence stays short, and adds up to a lag that is never negative", () => {
  const offset = fc.nat(1000);
  const partition = fc.record({ committed: fc.option(offset, { nil: undefined }), start: offset, end: offset });
  const property = fc.property(fc.array(partition, { minLength: 1, maxLength: 60, size: "max" }), (offsets) => {
    const { value, details } = readSample(buildPartitions(...offsets), { offsetResetPolicy: "earliest" });
    const listed = details.filter(({ label }) => label.startsWith("lag of"));
    expect(listed.length).toBeLessThanOrEqual(13);
    expect(listed.every((item) => item.value > 0)).toBe(true);
    expect(listed.reduce((sum, item) => sum + item.value, 0)).toBe(value);
  });
  fc.assert(property, { seed: 1 });
});
