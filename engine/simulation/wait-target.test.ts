// The wait target's results on generated loads.
import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { buildTestConfig, queue } from "../scaling/testing/fixtures.ts";
import { generateLoad, LOAD_SHAPES, type LoadShape } from "./loads.ts";
import type { Scenario } from "./scenario.ts";
import { type SimulationResult, simulateLoad } from "./simulate.ts";

const SEED = 4242;
const config = buildTestConfig({ triggers: [queue], minReplicaCount: 1 });
const kafka = buildTestConfig({ triggers: [{ ...queue, rebalancesOnScale: true }], minReplicaCount: 1 });
const getCost = ({ replicaSeconds, workSeconds }: SimulationResult) => replicaSeconds / workSeconds;

/** The load keeps 8 replicas busy on average. The warm-up is for learning the rates. */
function buildScenario(
  shape: LoadShape,
  serviceTimeMs: number,
  startupMs: number,
  changes: Partial<Scenario> = {},
): Scenario {
  const arrivals = generateLoad(shape, { rate: 8000 / serviceTimeMs, seconds: 1500, seed: SEED });
  return { arrivals, serviceTimeMs, startupMs, seed: SEED, source: "rabbitmq", warmUpSeconds: 300, ...changes };
}

const runTarget = (scenario: Scenario, targetWaitMs = 2 * scenario.startupMs, manifest = config) =>
  simulateLoad(manifest, scenario, { kind: "targetWait", targetWaitMs });

describe.each(["counters", "rabbitmq", "depth"] as const)("with the %s source", (source) => {
  test.each([...LOAD_SHAPES])("p99 wait on %s load is within a target of twice the start-up time", (shape) => {
    for (const serviceTimeMs of [50, 500, 20_000]) {
      for (const startupMs of [5000, 30_000]) {
        const { p99WaitSeconds } = runTarget(buildScenario(shape, serviceTimeMs, startupMs, { source }));
        expect(p99WaitSeconds, `${serviceTimeMs} ms, ${startupMs} ms start-up`).toBeLessThanOrEqual(startupMs / 500);
      }
    }
  });

  test.each([5000, 20_000])("messages of %d ms meet the target from a cold start", (serviceTimeMs) => {
    const result = runTarget(buildScenario("step", serviceTimeMs, 30_000, { source, warmUpSeconds: 0 }));
    expect(result.p99WaitSeconds).toBeLessThanOrEqual(60);
  });

  test("smooth load costs at most 1.3 times the work, and half of KEDA's", () => {
    const scenario = buildScenario("smooth", 500, 30_000, { source });
    const result = runTarget(scenario);
    expect(getCost(result)).toBeLessThanOrEqual(1.3);
    expect(result.replicaSeconds).toBeLessThanOrEqual(
      simulateLoad(config, scenario, { kind: "keda" }).replicaSeconds / 2,
    );
  });

  test("it recovers when the service time doubles", () => {
    const slowdown = { atSecond: 400, factor: 2 };
    const result = runTarget(buildScenario("smooth", 500, 30_000, { source, slowdown, warmUpSeconds: 400 }));
    expect(result.p99WaitSeconds).toBeLessThanOrEqual(60);
    expect(getCost(result)).toBeLessThanOrEqual(1.3);
  });
});

test.each(["counters", "rabbitmq"] as const)(
  "bursty load costs at most half of KEDA's, with the %s source",
  (source) => {
    const scenario = buildScenario("bursty", 500, 5000, { source });
    const keda = simulateLoad(config, scenario, { kind: "keda" });
    expect(runTarget(scenario).replicaSeconds).toBeLessThanOrEqual(keda.replicaSeconds / 2);
  },
);

test.each(["counters", "rabbitmq", "kafka"] as const)(
  "a downstream cap of 5 replicas stops it within 10, with the %s source",
  (source) => {
    for (const startupMs of [5000, 30_000]) {
      const throughputCap = { atSecond: 400, perSecond: 10 };
      const { series, decision } = runTarget(
        buildScenario("smooth", 500, startupMs, { source, throughputCap }),
        60_000,
        source === "kafka" ? kafka : config,
      );
      expect(new Set(series.replicas.slice(800)).size).toBe(1);
      expect(series.replicas.at(-1)).toBeWithin(5, 11);
      expect(decision?.triggers[0]?.wait?.limit?.throughput).toBeCloseTo(10, 0);
    }
  },
);

test.each([5000, 30_000])("a cap from the start is found, with a %d ms start-up", (startupMs) => {
  const throughputCap = { atSecond: 0, perSecond: 10 };
  const { series } = runTarget(buildScenario("smooth", 500, startupMs, { throughputCap }));
  expect(series.replicas.at(-1)).toBeWithin(5, 11);
});

test("a cap stops a fast scale-up before RabbitMQ's counters have settled", () => {
  const throughputCap = { atSecond: 400, perSecond: 10 };
  expect(runTarget(buildScenario("smooth", 500, 5000, { throughputCap })).maxReplicas).toBeLessThan(25);
});

test("RabbitMQ's delayed statistics do not inflate the service rate on short bursts", () => {
  const arrivals = Array.from({ length: 900 }, (_, second) => (second % 41 < 8 ? 60 : 0));
  const { decision } = runTarget({ arrivals, serviceTimeMs: 500, startupMs: 5000, source: "rabbitmq" });
  expect(decision?.triggers[0]?.wait?.serviceRate).toBeLessThanOrEqual(2.2);
});

test("Kafka stays within its partitions, and changes the count less often than other sources", () => {
  const result = runTarget(buildScenario("bursty", 500, 5000, { source: "kafka", partitionCount: 24 }), 60_000, kafka);
  expect(result.maxReplicas).toBe(24);
  expect(result.scaleChangeCount).toBeLessThan(
    runTarget(buildScenario("bursty", 500, 5000), 60_000).scaleChangeCount / 2,
  );
});

test("steady load does not oscillate", () => {
  const steadyLoad = fc.record({
    busyReplicas: fc.integer({ min: 2, max: 40 }),
    serviceTimeMs: fc.constantFrom(200, 500, 1000),
    startupMs: fc.integer({ min: 3, max: 45 }).map((seconds) => seconds * 1000),
    targetFactor: fc.integer({ min: 2, max: 6 }),
    source: fc.constantFrom("counters", "rabbitmq", "depth"),
    seed: fc.nat(1000),
  });
  const property = fc.property(steadyLoad, ({ busyReplicas, targetFactor, ...worker }) => {
    const arrivals = Array(1500).fill((busyReplicas * 1000) / worker.serviceTimeMs);
    const { series } = runTarget({ ...worker, arrivals }, targetFactor * worker.startupMs);
    const counts = series.replicas.slice(600);
    // The count is lowered now and then, to find out whether fewer replicas would do.
    expect(Math.max(...counts) - Math.min(...counts)).toBeLessThanOrEqual(2 + busyReplicas * 0.35);
    expect(counts.filter((count, index) => index > 0 && count !== counts[index - 1]).length).toBeLessThanOrEqual(30);
  });
  fc.assert(property, { seed: SEED, numRuns: 40 });
});
