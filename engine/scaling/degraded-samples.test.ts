import { describe, expect, test } from "bun:test";
import { getExternalMetricValue } from "../controller/hpa/manifest.ts";
import { computeScalingDecision } from "./decide.ts";
import { createInitialState, resumeCooldown } from "./state.ts";
import { buildTestConfig, latency, rate, START, slowQueue, toPollResults } from "./testing/fixtures.ts";
import { Simulation } from "./testing/simulation.ts";

const noTimers = { cooldownPeriod: 0, scaleDown: { stabilizationWindowSeconds: 0 } };
const buildIncompleteSample = (value) => ({ value, incomplete: "one shard did not respond" });
const stalled = { value: 20, stalled: "no message is delivered" };

function decideOnce(spec, inputs, replicas, readyReplicas) {
  const config = buildTestConfig(spec);
  const scalingInput = { pollResults: toPollResults(inputs, START), replicas, readyReplicas };
  const { decision } = computeScalingDecision(config, scalingInput, createInitialState(config, replicas, START), START);
  return { decision, served: getExternalMetricValue(config, scalingInput, decision, "s0-a") };
}

describe("an incomplete reading", () => {
  test.each([0, 10])("of %d holds the count and starts no fallback", (value) => {
    const simulation = new Simulation({ ...noTimers, fallback: { failureThreshold: 1, replicas: 2 } });
    expect(simulation.read(100).runFor(900, buildIncompleteSample(value)).replicaHistory).toEqual([10]);
    expect(simulation.runFor(2, 0).replicas).toBe(0);
  });

  test("raises the count", () => {
    expect(new Simulation(noTimers).read(buildIncompleteSample(42)).replicas).toBe(5);
  });

  test("holds the count through a formula", () => {
    const spec = { ...noTimers, triggers: [rate, rate], modifiers: { formula: "a + b", target: "10" } };
    expect(new Simulation(spec, 10).runFor(900, 0, buildIncompleteSample(0)).replicaHistory).toEqual([]);
  });

  test("is served to an HPA only where it raises the count", () => {
    expect(decideOnce({}, [buildIncompleteSample(10)], 10, 10).served).toBe("one shard did not respond");
    expect(decideOnce({}, [buildIncompleteSample(200)], 10, 10).served).toBe(200);
  });
});

describe("stalled consumers", () => {
  test("cause one step, and another only after a delivery", () => {
    const simulation = new Simulation({ ...noTimers, triggers: [latency] }, 3);
    expect(simulation.runFor(300, stalled).runFor(30, "fails").runFor(300, stalled).replicaHistory).toEqual([6]);
    expect(simulation.runFor(30, 10).runFor(300, stalled).replicaHistory).toEqual([6, 12]);
  });

  test("wake the workload, then cause one step", () => {
    expect(new Simulation({ triggers: [latency] }).runFor(300, stalled).replicaHistory).toEqual([1, 2]);
  });

  test("cause no further step after a restart", () => {
    const simulation = new Simulation({ triggers: [latency] }, 3).runFor(60, stalled);
    expect(simulation.restart().runFor(300, stalled).replicaHistory).toEqual([6]);
  });

  test("never lower the count", () => {
    expect(new Simulation({ ...noTimers, triggers: [rate] }, 10).runFor(600, stalled).replicaHistory).toEqual([]);
  });

  test("do not limit another trigger, or another term of a formula", () => {
    expect(
      new Simulation({ triggers: [latency, slowQueue] }, 3).runFor(60, stalled, 0).read(stalled, 90).replicas,
    ).toBe(9);
    const modifiers = { formula: "a + b", target: "1" };
    const simulation = new Simulation({ triggers: [rate, rate], modifiers }, 3);
    expect(simulation.runFor(300, stalled, 0).replicas).toBe(6);
    expect(simulation.runFor(300, stalled, 9).replicas).toBe(9);
  });

  test("give an HPA the value that leads to the bounded count", () => {
    expect(decideOnce({ triggers: [latency] }, [{ ...stalled, value: 5000 }], 3, 3).served).toBe(20);
  });
});

describe("a Value metric", () => {
  test.each([undefined, 0])("does not lower the count with %p ready pods", (readyReplicas) => {
    const { decision } = decideOnce({ ...noTimers, triggers: [latency] }, [8], 10, readyReplicas);
    expect(decision.desiredReplicas).toBe(10);
  });
});

describe("a new leader's cooldown", () => {
  const stored = { wasActive: false, lastActiveAt: START };

  test("excludes the time since the Lease was released", () => {
    expect(resumeCooldown(stored, START + 20_000, START + 79_000).lastActiveAt).toBe(START + 59_000);
  });

  test("restarts when the Lease was not released", () => {
    expect(resumeCooldown(stored, undefined, START + 79_000).lastActiveAt).toBe(START + 79_000);
  });

  test("neither shortens nor starts in the future when clocks differ", () => {
    expect(resumeCooldown(stored, START + 90_000, START + 79_000).lastActiveAt).toBe(START);
    expect(resumeCooldown(stored, START - 90_000, START + 79_000).lastActiveAt).toBe(START + 79_000);
  });
});
