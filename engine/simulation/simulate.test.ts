import { describe, expect, test } from "bun:test";
import { buildTestConfig, cron, queue, rate } from "../scaling/testing/fixtures.ts";
import { generateLoad, generateServiceTimes, LOAD_SHAPES } from "./loads.ts";
import { comparePolicies, simulateKeda, simulateLoad } from "./simulate.ts";

const sum = (values: Iterable<number>) => [...values].reduce((total, value) => total + value, 0);
const listCounts = (replicas: Uint32Array) => [...replicas].filter((count, index) => count !== replicas[index - 1]);
const buildBurst = (count: number, seconds: number) => [count, ...Array(seconds - 1).fill(0)];
const fixed = (count: number) => buildTestConfig({ triggers: [queue], minReplicaCount: count, maxReplicaCount: count });
const worker = { serviceTimeMs: 1000, serviceTimeVariation: 0, startupMs: 5000 };
const manifest = { kind: "manifest" } as const;

describe("the queue", () => {
  test("a burst on a fixed count waits for the messages before it", () => {
    const result = simulateLoad(fixed(2), { ...worker, arrivals: buildBurst(200, 150) }, manifest);
    expect(result).toMatchObject({ replicaSeconds: 300, workSeconds: 200, messageCount: 200, scaleChangeCount: 0 });
    expect(result.p50WaitSeconds).toBeCloseTo(48.5, 0);
    expect(result.p99WaitSeconds).toBeCloseTo(97, 0);
    expect(result.series.waiting[50]).toBe(100);
  });

  test("a throughput cap and a slowdown lengthen the wait", () => {
    const scenario = { ...worker, arrivals: buildBurst(200, 150) };
    const capped = simulateLoad(fixed(10), { ...scenario, throughputCap: { atSecond: 0, perSecond: 2 } }, manifest);
    const slowed = simulateLoad(fixed(10), { ...scenario, slowdown: { atSecond: 0, factor: 2 } }, manifest);
    expect(capped.p99WaitSeconds).toBeCloseTo(93, 0);
    expect(slowed.p99WaitSeconds).toBeCloseTo(37, 0);
  });

  test("messages that are never started are counted", () => {
    const result = simulateLoad(fixed(1), { ...worker, arrivals: buildBurst(10_000, 10) }, manifest);
    expect(result.unstartedCount).toBe(6391);
    expect(result.p50WaitSeconds).toBeGreaterThan(3600);
  });
});

describe("the policies", () => {
  const scenario = { ...worker, serviceTimeMs: 3_600_000, arrivals: buildBurst(400, 120) };

  test("keda-ts scales a burst in one step, and KEDA in the HPA's steps after its poll", () => {
    const config = buildTestConfig({ triggers: [queue] });
    const [direct, keda] = comparePolicies(config, scenario);
    expect(listCounts(direct!.series.replicas)).toEqual([0, 40]);
    expect(listCounts(keda!.series.replicas)).toEqual([0, 1, 4, 8, 16, 32, 40]);
    expect([direct, keda].map((result) => result!.series.replicas.findIndex(Boolean))).toEqual([1, 30]);
  });

  test("a configured behavior and pollingInterval apply to both", () => {
    const config = buildTestConfig({ triggers: [queue], pollingInterval: 10, scaleUp: {}, maxReplicaCount: 20 });
    const [direct, keda] = comparePolicies(config, scenario);
    expect(listCounts(keda!.series.replicas)).toEqual([0, 1, 5, 10, 20]);
    expect([direct, keda].map((result) => result!.series.replicas.findIndex(Boolean))).toEqual([10, 10]);
  });

  test("both return to zero after the cooldown", () => {
    const config = buildTestConfig({ triggers: [queue], cooldownPeriod: 60 });
    for (const { series } of comparePolicies(config, { ...worker, arrivals: buildBurst(50, 300) }, 30_000)) {
      expect(series.replicas.at(-1)).toBe(0);
      expect(sum(series.replicas)).toBeGreaterThan(50);
    }
  });

  test("KEDA's result is within its range over the HPA's sync offsets", () => {
    const config = buildTestConfig({ triggers: [queue], minReplicaCount: 1 });
    const arrivals = generateLoad("bursty", { rate: 16, seconds: 600, seed: 101 });
    const { replicaSeconds, replicaSecondsRange } = simulateKeda(config, { ...worker, serviceTimeMs: 500, arrivals });
    const [lowest, highest] = replicaSecondsRange!;
    expect(replicaSeconds).toBeWithin(lowest + 1, highest);
  });

  test("keda-ts keeps a replica with a long message, where the source shows it", () => {
    const config = buildTestConfig({ triggers: [{ ...queue, target: 1 }], minReplicaCount: 1 });
    const countAtEnd = (source) =>
      simulateLoad(config, { ...scenario, arrivals: buildBurst(8, 600), source }, manifest).series.replicas.at(-1);
    expect([countAtEnd("counters"), countAtEnd("depth")]).toEqual([7, 1]);
  });

  test("other triggers are read too", () => {
    const config = buildTestConfig({ triggers: [cron, queue] });
    const readOtherTrigger = (_: number, at: number) => ({ ok: true as const, at, value: 7, details: [] });
    expect(simulateLoad(config, { ...worker, arrivals: [0, 0], readOtherTrigger }, manifest).maxReplicas).toBe(7);
  });
});

test.each([
  [[rate], {}, "no trigger measures a backlog"],
  [[queue, rate], { triggerIndex: 1 }, "trigger 1 does not measure a backlog"],
  [[{ validationError: "host is required" }], {}, "the ScaledObject is invalid: host is required"],
  [[queue], { arrivals: [] }, "the load's duration in seconds must be from 1"],
  [[queue], { arrivals: [1, 0.5] }, "the arrivals in second 1 must be a non-negative integer, not 0.5"],
  [[queue], { arrivals: [2e9] }, "the load's message count must be from 0 to 1000000000"],
  [[queue], { serviceTimeMs: Number.NaN }, "the service time in milliseconds must be from"],
])("invalid input %# is rejected", (triggers, changes, message) => {
  const scenario = { ...worker, arrivals: [1], ...changes };
  expect(() => simulateLoad(buildTestConfig({ triggers }), scenario, manifest)).toThrow(message);
});

test.each([...LOAD_SHAPES])("the %s load has the requested mean, and depends only on its seed", (shape) => {
  const generate = (seed: number) => generateLoad(shape, { rate: 20, seconds: 1000, seed });
  expect(sum(generate(1)) / 1000).toBeCloseTo(20, 0);
  expect(generate(1)).toEqual(generate(1));
  expect(generate(1)).not.toEqual(generate(2));
});

test("service times have the requested mean", () => {
  const times = generateServiceTimes(500, 1);
  expect(sum(times) / times.length).toBeCloseTo(0.5, 1);
});
