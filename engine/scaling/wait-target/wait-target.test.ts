import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { cpu, queue, type TestSpec } from "../testing/fixtures.ts";
import { Simulation } from "../testing/simulation.ts";
import { summarizeEstimates } from "./observed-rates.ts";

/** A fluid queue with current counters, whose replicas each complete `serviceRate` items a second. */
class FluidRun extends Simulation {
  waiting = 0;
  serviceRate = 2;
  maxThroughput = Number.POSITIVE_INFINITY;
  sampleFields = {};
  #totals = { arrivedTotal: 0, completedTotal: 0 };

  constructor(spec: TestSpec = {}, replicas = 4) {
    super({ triggers: [queue], targetWaitMs: 30_000, minReplicaCount: 1, ...spec }, replicas);
  }

  get calculation() {
    return this.decision.triggers[0]!.wait!;
  }

  resetCounters() {
    this.#totals = { arrivedTotal: 0, completedTotal: 0 };
  }

  runLoad(seconds: number, arrivalRate: number) {
    for (let left = seconds; left > 0; left--) {
      const capacity = Math.min((this.ready ?? this.replicas) * this.serviceRate, this.maxThroughput);
      const completed = Math.min(this.waiting + arrivalRate, capacity);
      this.waiting += arrivalRate - completed;
      this.#totals.arrivedTotal += arrivalRate;
      this.#totals.completedTotal += completed;
      const flow = { waiting: this.waiting, ...this.#totals };
      this.wait(1).read({ value: this.waiting, flow, ...this.sampleFields });
    }
    return this;
  }
}

describe("the calculation", () => {
  test("`value` decides until the replicas have been saturated", () => {
    const run = new FluidRun().runLoad(20, 3);
    expect(run.calculation).toMatchObject({ arrivalRate: expect.closeTo(3), serviceRate: undefined });
    expect(run.decision.recommendedReplicas).toBe(0);
  });

  test("the count covers the arrivals with no standing queue", () => {
    const run = new FluidRun().runLoad(300, 40);
    expect(run.calculation).toMatchObject({
      arrivalRate: expect.closeTo(40),
      serviceRate: expect.closeTo(2),
      waiting: 0,
    });
    expect(run.replicas).toBeWithin(22, 24);
  });

  test("a backlog adds the replicas that drain it in time", () => {
    const run = new FluidRun().runLoad(300, 38);
    run.waiting = 420;
    const { requiredReplicas, waiting, drainMs } = run.runLoad(1, 38).calculation;
    expect(drainMs).toBe(12_000);
    expect(requiredReplicas).toBeCloseTo(20 + waiting / 24);
  });

  test("long items need no more than one new replica each", () => {
    const run = new FluidRun();
    run.state.estimates = { ...run.read(0).state.estimates };
    run.state.estimates.backlogs[0]!.service.estimate = { rate: 0.001, method: "counters" };
    expect(run.wait(1).read(3).decision.recommendedReplicas).toBe(7);
  });

  test("with no service rate, each item of a short backlog that persists gets a replica", () => {
    const run = new Simulation({ triggers: [queue], targetWaitMs: 30_000 }, 2);
    run.ready = 2;
    expect(run.runFor(5, 3).replicas).toBe(2);
    expect(run.runFor(5, 3).replicas).toBe(5);
  });

  test("with no service rate, replicas that take no item are not added again", () => {
    expect(new Simulation({ triggers: [queue], targetWaitMs: 30_000 }, 2).runFor(120, 3).replicas).toBe(5);
  });

  test("a backlog of short items is left to `value` until the service rate is learned", () => {
    const run = new Simulation({ triggers: [queue], targetWaitMs: 30_000 }, 2);
    expect(run.runFor(1, 18).runFor(12, 14).replicas).toBe(2);
  });

  test("arrivals that have stopped request no replicas, unless pods start too slowly for the target", () => {
    const getRateAfterGap = (durationMs) => {
      const run = new FluidRun().runLoad(200, 40);
      run.state.estimates.startup.durationMs = durationMs;
      return run.runLoad(3, 0).calculation.arrivalRate;
    };
    expect(getRateAfterGap(15_000)).toBe(0);
    expect(getRateAfterGap(25_000)).toBeGreaterThan(35);
  });

  test("a burst that ends as replicas start is not taken for their throughput", () => {
    // Two bursts on RabbitMQ, read each second. Each replica completes 2 messages a second.
    const readyCounts = [
      1, 1, 1, 1, 1, 1, 1, 13, 13, 13, 28, 28, 28, 28, 97, 97, 4, 4, 4, 4, 4, 4, 8, 13, 18, 23, 28, 28, 28, 28, 28, 28,
    ];
    const depths = [
      66, 115, 160, 217, 265, 309, 347, 345, 318, 291, 271, 218, 161, 109, 61, 0, 8, 38, 62, 94, 117, 148, 177, 197,
      197, 186, 168, 143, 125, 96, 76, 67,
    ];
    const inFlightCounts = [
      0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 13, 13, 13, 13, 13, 0, 0, 0, 0, 0, 0, 0, 4, 4, 4, 4, 4, 28, 28, 28, 28,
    ];
    const completedTotals = [
      0, 1, 1, 1, 1, 1, 10, 10, 10, 10, 10, 84, 84, 84, 84, 84, 360, 360, 368, 368, 368, 368, 368, 411, 411, 411, 411,
      411, 600, 600, 600, 600,
    ];
    const run = new Simulation({ triggers: [queue], targetWaitMs: 10_000 }, 100);
    for (const [index, waiting] of depths.entries()) {
      run.ready = readyCounts[index];
      const flow = {
        waiting,
        inFlight: inFlightCounts[index],
        completedTotal: completedTotals[index],
        refreshIntervalMs: 5000,
      };
      if (index === 16) run.runFor(38, { value: 0, flow: { ...flow, waiting: 0 } });
      run.read({ value: waiting, flow }).wait(1);
      expect(run.decision.triggers[0]!.wait!.serviceRate ?? 0).toBeLessThanOrEqual(2);
    }
  });

  test("a reset of the counters changes no rate", () => {
    const run = new FluidRun().runLoad(300, 40);
    const { replicas } = run;
    run.resetCounters();
    expect(run.runLoad(5, 40).calculation.arrivalRate).toBeCloseTo(40);
    expect(run.replicas).toBe(replicas);
  });

  test("a purge is not taken for throughput", () => {
    const run = new Simulation({ triggers: [queue], targetWaitMs: 30_000, maxReplicaCount: 4 }, 4);
    for (const depth of [9000, 8992, 8984, 8976, 8968, 8960, 0, 0]) run.wait(1).read(depth);
    expect(run.decision.triggers[0]!.wait!.serviceRate).toBeWithin(1, 2.01);
  });

  test("the start-up time is the time until the new replicas are ready", () => {
    const run = new FluidRun({}, 1);
    run.ready = 1;
    while (run.replicas === 1) run.runLoad(1, 20);
    run.runLoad(12, 20).ready = undefined;
    expect(run.runLoad(1, 20).calculation.startupMs).toBe(12_000);
  });

  test("a faster service rate is found by lowering the count until the replicas are saturated", () => {
    const run = new FluidRun().runLoad(300, 40);
    run.serviceRate = 4;
    expect(run.runLoad(1500, 40).calculation.serviceRate).toBeCloseTo(4, 0);
    expect(run.replicas).toBeWithin(10, 13);
  });
});

describe("other settings", () => {
  test("the default scale-down window follows the target, and a configured one is obeyed", () => {
    const countAfterDrop = (spec) => new FluidRun(spec).runLoad(200, 40).runLoad(90, 4).replicas;
    expect(countAfterDrop({})).toBeLessThan(14);
    expect(countAfterDrop({ scaleDown: { stabilizationWindowSeconds: 120 } })).toBeGreaterThan(20);
  });

  test("a scale-up policy is obeyed", () => {
    const scaleUp = { policies: [{ type: "Pods", value: 2, periodSeconds: 60 }] };
    expect(new FluidRun({ scaleUp }).runLoad(50, 100).replicas).toBe(6);
  });

  test("arrivals keep an empty queue active, and the cooldown follows them", () => {
    const run = new FluidRun({ minReplicaCount: 0, cooldownPeriod: 20 }).runLoad(100, 1);
    expect([run.waiting, run.replicas]).toEqual([0, 1]);
    expect(run.runLoad(35, 0).replicas).toBe(0);
  });

  test("a partition cap holds, and idle replicas above it do not lower the service rate", () => {
    const run = new FluidRun({ minReplicaCount: 10 }, 10);
    run.sampleFields = { replicaCap: { replicas: 6, reason: "6 partitions" } };
    run.maxThroughput = 12;
    expect(run.runLoad(60, 40).decision.recommendedReplicas).toBe(6);
    expect(run.calculation.serviceRate).toBeCloseTo(2);
  });

  test("a trigger that is not a backlog keeps its own target", () => {
    const run = new Simulation({ triggers: [queue, cpu], targetWaitMs: 30_000 }, 2).read(0, 100);
    expect(run.decision.triggers[1]).toMatchObject({ proposal: { replicas: 4 } });
    expect(run.decision.triggers[1]!.wait).toBeUndefined();
  });

  test("a restart and a pause keep the service rate and the count", () => {
    const run = new FluidRun().runLoad(300, 40);
    const writeCount = run.writes.length;
    run.restart().runLoad(60, 40);
    run.edit({ annotations: { paused: "true" } }).runLoad(5, 40);
    run.edit({ annotations: {} }).runLoad(60, 40);
    expect(run.calculation.serviceRate).toBeCloseTo(2);
    expect(run.writes.length).toBe(writeCount);
  });

  test("without a target the rates are estimated, and `value` decides", () => {
    const run = new FluidRun({ targetWaitMs: undefined }).runLoad(600, 40);
    expect(run.decision.triggers[0]!.wait).toBeUndefined();
    expect(run.decision.recommendedReplicas).toBe(Math.ceil(run.waiting / 10));
    const closeRates = {
      arrivalRate: expect.closeTo(40),
      meanArrivalRate: expect.closeTo(40),
      serviceRate: expect.closeTo(2),
    };
    expect(summarizeEstimates(run.state.estimates).backlogs).toMatchObject([
      { triggerIndex: 0, ...closeRates, isArrivalRateCounted: true, observedSeconds: 599 },
    ]);
  });
});

test("the summary has a service rate from the items in flight, and arrivals since they were first counted", () => {
  const run = new Simulation({ triggers: [queue], minReplicaCount: 20 }, 20).runFor(600, 0);
  for (let second = 0; second < 400; second++) {
    const total = 16 * (second - (second % 5));
    const flow = { waiting: 0, inFlight: 8, arrivedTotal: total, completedTotal: total, refreshIntervalMs: 5000 };
    run.read({ value: 0, flow }).wait(1);
  }
  expect(summarizeEstimates(run.state.estimates).backlogs).toMatchObject([
    { serviceRate: expect.closeTo(2, 1), serviceRateMethod: "inFlight", meanArrivalRate: expect.closeTo(16, 0) },
  ]);
});

test("a throughput limit ends when the bottleneck does", () => {
  const run = new FluidRun().runLoad(120, 16);
  run.maxThroughput = 10;
  expect(run.runLoad(200, 16).calculation.limit).toMatchObject({ replicas: 7, throughput: expect.closeTo(10) });
  expect(run.replicas).toBe(7);
  run.maxThroughput = Number.POSITIVE_INFINITY;
  expect(run.runLoad(120, 16).calculation).toMatchObject({ limit: undefined, waiting: 0 });
});

test("a throughput limit outlasts counters that pause and then catch up", () => {
  const run = new FluidRun().runLoad(120, 16);
  run.maxThroughput = 10;
  run.runLoad(300, 16);
  const { flow } = run.state.estimates.backlogs[0]!.sample!;
  const writeCount = run.writes.length;
  run.sampleFields = { flow };
  run.runLoad(6, 16).sampleFields = {};
  expect(run.runLoad(60, 16).writes.slice(writeCount)).toEqual([]);
});

describe("for any samples", () => {
  const options = { seed: 20270107, numRuns: 150 };
  const count = fc.oneof(fc.constant(0), fc.nat(50), fc.nat(100_000));
  const optionalCount = fc.option(count, { nil: undefined });
  const flow = fc.record({
    waiting: count,
    inFlight: optionalCount,
    arrivedTotal: optionalCount,
    completedTotal: optionalCount,
    completionRate: fc.option(count, { nil: undefined, freq: 2 }),
    refreshIntervalMs: fc.constantFrom(undefined, 5000),
  });
  const sample = fc.record({ value: count, flow: fc.option(flow, { nil: undefined }), includesInFlight: fc.boolean() });
  const steps = fc.array(fc.record({ sample, seconds: fc.nat(40), ready: fc.nat(60) }), { maxLength: 60, size: "max" });
  const spec = fc.record({
    targetWaitMs: fc.integer({ min: 1000, max: 600_000 }),
    minReplicaCount: fc.integer({ min: 1, max: 5 }),
    maxReplicaCount: fc.integer({ min: 5, max: 60 }),
  });

  test("the count is a whole number within its bounds", () => {
    const property = fc.property(spec, steps, (settings, history) => {
      const run = new FluidRun(settings, 5);
      for (const { sample, seconds, ready } of history) {
        run.ready = Math.min(ready, run.replicas);
        run.wait(seconds).read(sample);
        expect(run.replicas).toBeInteger();
        expect(run.replicas).toBeWithin(settings.minReplicaCount, settings.maxReplicaCount + 1);
        expect(run.calculation.requiredReplicas ?? 0).toBeFinite();
      }
    });
    fc.assert(property, options);
  });

  test("a failed, missing or incomplete read never lowers the count", () => {
    const unknown = fc.oneof(
      fc.constantFrom("fails", "unread"),
      sample.map((item) => ({ ...item, incomplete: "partial" })),
    );
    const outage = fc.array(fc.tuple(unknown, fc.nat(600)), { minLength: 1, maxLength: 20 });
    const property = fc.property(spec, fc.nat(80), outage, fc.boolean(), (settings, rate, reads, restarts) => {
      const run = new FluidRun({ ...settings, minReplicaCount: 0 }, 5).runLoad(60, rate);
      if (restarts) run.restart();
      for (const [read, seconds] of reads) {
        const before = run.replicas;
        expect(run.wait(seconds).read(read as any).replicas).toBeGreaterThanOrEqual(before);
      }
    });
    fc.assert(property, options);
  });
});
