import { describe, expect, test } from "bun:test";
import { cpu, latency, queue, rate, slowQueue } from "./testing/fixtures.ts";
import { Simulation } from "./testing/simulation.ts";

const scaleDown = { stabilizationWindowSeconds: 0 };

describe("fallback", () => {
  const fallback = { failureThreshold: 3, replicas: 5 };

  test("holds for three failed polls and starts on the fourth, however fast the reads", () => {
    expect(new Simulation({ fallback, pollingInterval: 5 }, 2).runFor(60, "fails").writes).toEqual([[15, 5]]);
  });

  test("a running workload's failures count at the HPA's cadence when polls are slower", () => {
    const spec = { fallback, pollingInterval: 300 };
    expect(new Simulation(spec, 2).runFor(100, "fails").writes).toEqual([[42, 5]]);
    expect(new Simulation(spec, 0).runFor(1000, "fails").writes).toEqual([[810, 5]]);
  });

  test("one success starts the count again", () => {
    const run = new Simulation({ fallback, pollingInterval: 1 }, 2);
    expect(run.runFor(3, "fails").runFor(1, 20).runFor(3, "fails").writes).toEqual([]);
  });

  test("the count of failures survives a restart", () => {
    const run = new Simulation({ fallback, pollingInterval: 1 }, 2).runFor(3, "fails").restart().runFor(2, "fails");
    expect(run.replicas).toBe(5);
  });

  test.each([
    ["a backlog", queue],
    ["a rate", rate],
    ["a Value", latency],
  ])("lifts a workload from zero on %s that never answered", (_, trigger) => {
    expect(
      new Simulation({ triggers: [trigger], fallback, pollingInterval: 1 }).runFor(900, "fails").replicaHistory,
    ).toEqual([5]);
  });

  test.each([
    ["static", 5, 5],
    ["currentReplicas", 2, 8],
    ["currentReplicasIfHigher", 5, 8],
    ["currentReplicasIfLower", 2, 5],
  ] as const)("%s gives %d from 2 and %d from 8", (behavior, ...counts) => {
    const spec = { fallback: { ...fallback, behavior }, pollingInterval: 1 };
    expect([2, 8].map((from) => new Simulation(spec, from).runFor(900, "fails").replicas)).toEqual(counts);
  });

  test.each([0, 1])("currentReplicas leaves a workload that idles at %d", (idleReplicaCount) => {
    const spec = {
      fallback: { ...fallback, behavior: "currentReplicas" as const },
      minReplicaCount: 3,
      idleReplicaCount,
    };
    expect(new Simulation(spec, idleReplicaCount).runFor(900, "fails").writes).toEqual([]);
  });

  test("a fallback of 0 goes idle after the cooldown", () => {
    const spec = { fallback: { failureThreshold: 0, replicas: 0 }, cooldownPeriod: 20 };
    expect(new Simulation(spec, 4).runFor(100, "fails").writes).toEqual([[20, 0]]);
  });

  test("it has no tolerance, and keeps within the maximum", () => {
    const withFallback = (replicas) => ({ fallback: { failureThreshold: 0, replicas }, maxReplicaCount: 30 });
    expect([21, 50].map((replicas) => new Simulation(withFallback(replicas), 20).read("fails").replicas)).toEqual([
      21, 30,
    ]);
  });

  test.each([undefined, { failureThreshold: 0, replicas: 3 }])("a healthy trigger outbids %j", (fallback) => {
    const run = new Simulation({ triggers: [cpu, rate], fallback, scaleDown }, 5).read(90, "fails");
    expect(run.replicas).toBe(9);
  });

  test("without one, a healthy trigger cannot lower the count", () => {
    const run = new Simulation({ triggers: [cpu, rate], minReplicaCount: 1, scaleDown }, 4).runFor(60, 25, "fails");
    expect([run.replicas, run.decision.recommendedReplicas, run.steps]).toEqual([4, 2, ["unknown"]]);
  });

  test("cpu has none", () => {
    expect(new Simulation({ triggers: [cpu], fallback, minReplicaCount: 1 }, 2).runFor(900, "fails").writes).toEqual(
      [],
    );
  });
});

describe("a formula", () => {
  const triggers = [slowQueue, slowQueue];
  const buildSpec = (formula, overrides = {}, modifiers = {}) => ({
    triggers,
    modifiers: { formula, target: "2", ...modifiers },
    pollingInterval: 1,
    ...overrides,
  });

  test("takes the place of its triggers' targets", () => {
    const run = new Simulation(buildSpec("(a + b) / 2")).runFor(60, 30, 10);
    expect([run.replicaHistory, run.decision.winner, run.decision.formula?.value]).toEqual([[1, 4, 10], "formula", 20]);
  });

  test("alone decides whether the workload is active", () => {
    const run = new Simulation(buildSpec("a + b", {}, { activationTarget: "10" }));
    expect([run.read(5, 5).replicas, run.read(5, 6).replicas]).toEqual([0, 1]);
  });

  test("that uses the clock gets the decision's time, and sets the time of the next decision", () => {
    const { decision } = new Simulation(buildSpec("now().UnixMilli() % 1000000 + a")).runFor(7, 1, 0);
    expect(decision.formula?.value).toBe((decision.at % 1_000_000) + 1);
    expect(decision.nextAt).toBeWithin(decision.at + 1, decision.at + 5001);
  });

  test("may be a Value", () => {
    expect(new Simulation(buildSpec("a", {}, { metricType: "Value" }), 3).read(4, 0).replicas).toBe(6);
  });

  test("competes with cpu", () => {
    expect(new Simulation(buildSpec("a", { triggers: [slowQueue, cpu] }), 2).read(2, 100).decision.winner).toBe(1);
  });

  test("needs no target on its triggers", () => {
    const run = new Simulation(buildSpec("a", { triggers: [{ target: 0 }] }));
    expect(run.read({ value: 6, replicaCap: { replicas: 8, reason: "partitions" } }).decision.recommendedReplicas).toBe(
      3,
    );
  });

  test.each([
    ["divides by zero", buildSpec("a / b")],
    ["fails as it runs", buildSpec("[1][int(a)]")],
    ["does not parse", buildSpec("a +")],
    ["has no target", buildSpec("a", {}, { target: undefined })],
    ["has an activationTarget that is no number", buildSpec("a", {}, { activationTarget: "1k" })],
  ])("that %s holds the count", (_, broken) => {
    const run = new Simulation(broken, 4).runFor(700, 40, 0);
    expect(run.writes).toEqual([]);
    expect(run.decision.formula?.error).toBeString();
  });

  test("holds the count while an input fails, unless it does not use that one", () => {
    expect(new Simulation(buildSpec("a + b"), 4).runFor(700, 0, "fails").writes).toEqual([]);
    expect(new Simulation(buildSpec("a"), 4).runFor(1, 12, "fails").replicas).toBe(6);
    const fallback = { failureThreshold: 0, replicas: 1 };
    expect(new Simulation(buildSpec("a", { fallback }), 4).runFor(700, 12, "fails").replicaHistory).toEqual([6]);
  });

  test.each(["2", "1.5"])("with target %s falls back to a steady count", (target) => {
    const run = new Simulation(buildSpec("a + b", { fallback: { failureThreshold: 1, replicas: 5 } }, { target }), 1);
    expect(run.runFor(900, 1, "fails").writes).toEqual([[1, 5]]);
  });

  describe("with fallback behavior scalingModifiers", () => {
    const fallback = { failureThreshold: 1, replicas: 3, behavior: "scalingModifiers" };
    const evaluateFormula = (formula, ...inputs) =>
      new Simulation(buildSpec(formula, { fallback }), 1).runFor(60, ...inputs).replicas;

    test("gets nil for the failed trigger", () => expect(evaluateFormula("a ?? b", "fails", 12)).toBe(6));
    test("falls back on a nil result", () => expect(evaluateFormula("a ?? b", "fails", "fails")).toBe(3));
    test("falls back where it cannot use nil", () => expect(evaluateFormula("a + b", "fails", 12)).toBe(3));
  });
});
