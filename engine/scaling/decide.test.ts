import { describe, expect, test } from "bun:test";
import { describeScaleReason } from "../explain/scale-reason.ts";
import { computeSteadyState } from "./decide.ts";
import {
  buildTestConfig,
  cpu,
  cron,
  latency,
  queue,
  rate,
  START,
  slowQueue,
  type TestSample,
  type TestSpec,
  toPollResults,
} from "./testing/fixtures.ts";
import { Simulation } from "./testing/simulation.ts";

const noWindow = { stabilizationWindowSeconds: 0 };
const buildPodsPolicy = (value, periodSeconds) => ({ type: "Pods", value, periodSeconds });

describe("activation", () => {
  test("a backlog goes straight to its count", () => {
    expect(new Simulation({ triggers: [queue] }).read(300).replicas).toBe(30);
  });

  test("the rest of a burst is not lost in the tolerance", () => {
    expect(new Simulation({ triggers: [queue] }).runFor(1, 285).runFor(1, 300).replicaHistory).toEqual([29, 30]);
  });

  test("activation is strictly above its threshold, and outranks the target", () => {
    const run = new Simulation({ triggers: [{ ...queue, activation: 50 }] }).runFor(5, 50);
    expect([run.replicas, run.decision.recommendedReplicas, run.decision.isActive]).toEqual([0, 5, false]);
    expect(run.read(51).replicas).toBe(6);
  });

  test("a source's own word on activity counts", () => {
    expect(new Simulation({}).read({ value: 0, activity: { active: true, reason: "work is running" } }).replicas).toBe(
      1,
    );
  });

  test("it wakes to at least the minimum and at most the maximum", () => {
    const spec = { idleReplicaCount: 0, minReplicaCount: 3, maxReplicaCount: 8 };
    expect(new Simulation(spec).read(1).replicas).toBe(3);
    expect(new Simulation(spec).read(5000).replicas).toBe(8);
  });

  test("the minimum is restored even when nothing can be read", () => {
    expect(new Simulation({ minReplicaCount: 2 }).read("fails").replicas).toBe(2);
  });

  test("cpu neither wakes a workload nor keeps it up", () => {
    const spec = { triggers: [slowQueue, cpu], cooldownPeriod: 10 };
    expect(new Simulation(spec).runFor(30, 0, 400).replicas).toBe(0);
    expect(new Simulation(spec, 2).runFor(11, 0, 50).writes).toEqual([[10, 0]]);
    expect(new Simulation(spec, 2).runFor(11, 0, "fails").writes).toEqual([[10, 0]]);
  });
});

describe("arithmetic", () => {
  const getProposedReplicas = (trigger, replicas, input, overrides = {}) =>
    new Simulation({ triggers: [trigger], ...overrides }, replicas).read(input).decision.recommendedReplicas;

  test.each([
    [110, 10],
    [111, 12],
    [90, 10],
    [89, 9],
  ])("%d items on 10 replicas ask for %d", (items, expected) =>
    expect(getProposedReplicas(slowQueue, 10, items)).toBe(expected),
  );

  test("each direction has its own written tolerance", () => {
    const configured = { scaleUp: { tolerance: "10m" }, scaleDown: { tolerance: 0.5 } };
    expect([102, 50, 49].map((items) => getProposedReplicas(slowQueue, 10, items, configured))).toEqual([11, 10, 5]);
  });

  test("binary fractions do not round up", () =>
    expect(getProposedReplicas({ ...slowQueue, target: 0.7 }, 1, 2.1)).toBe(3));

  test("cron has no tolerance", () => expect(getProposedReplicas(cron, 20, 21)).toBe(21));

  test.each([
    ["huge lag reaches the cap from just under it", 19, 100_000, 20, 20],
    ["49 of lag on 4 partitions stays at 4", 1, 49, 4, 4],
    ["the tolerance still holds a count that is at the cap", 20, 189, 20, 20],
    ["the tolerance does not hold a count above the cap", 21, 200, 20, 20],
  ])("%s", (_, replicas, value, cap, expected) => {
    expect(
      getProposedReplicas(slowQueue, replicas, { value, replicaCap: { replicas: cap, reason: "partitions" } }),
    ).toBe(expected);
  });

  test("a Value metric multiplies the ready replicas, but never lowers an overloaded workload", () => {
    const run = new Simulation({ triggers: [latency] }, 8);
    run.ready = 6;
    expect(run.read(20).decision.recommendedReplicas).toBe(12);
    run.ready = 2;
    expect(run.read(20).decision.triggers[0]?.proposal).toMatchObject({
      replicas: 12,
      calculation: { kind: "unreadyPods" },
    });
  });

  test("the trigger that asks for most wins", () => {
    const run = new Simulation({ triggers: [slowQueue, cron, slowQueue], maxReplicaCount: 6 }).read(30, 4, 70);
    expect(run.decision).toMatchObject({ winner: 2, recommendedReplicas: 7, desiredReplicas: 6 });
    expect(describeScaleReason(run.config, run.decision)).toBe("source c (70 items) asks for 7; maxReplicaCount is 6");
  });

  test("the reason for a scale to the minimum says that no trigger has a proposal", () => {
    const run = new Simulation({ minReplicaCount: 2 }, 1).read({ value: 0, target: 0 });
    expect(describeScaleReason(run.config, run.decision)).toBe("no trigger asks for a count; minReplicaCount is 2");
  });

  test("a target of 0 from the source is unknown, not a count", () => {
    const run = new Simulation({ scaleDown: noWindow, cooldownPeriod: 0 }, 3).runFor(5, { value: 0, target: 0 });
    expect(run.writes).toEqual([]);
    expect(run.decision.triggers[0]?.error).toContain("above 0");
  });
});

describe("deactivation", () => {
  test("the cooldown runs from the first quiet reading, and starts again with new work", () => {
    const run = new Simulation({ cooldownPeriod: 30 }).runFor(10, 5).runFor(29, 0).runFor(1, 5).runFor(60, 0);
    expect(run.writes).toEqual([
      [0, 1],
      [70, 0],
    ]);
  });

  test("a new idle object leaves its replicas for a cooldown", () => {
    expect(new Simulation({}, 5).runFor(400, 0).writes).toEqual([[300, 0]]);
  });

  test.each([0, 120])("a written initialCooldownPeriod of %d takes that one's place", (initialCooldownPeriod) => {
    expect(new Simulation({ initialCooldownPeriod }, 5).runFor(200, 0).writes).toEqual([[initialCooldownPeriod, 0]]);
  });

  test("the initial cooldown outlasts an activation", () => {
    const run = new Simulation({ initialCooldownPeriod: 120, cooldownPeriod: 5 }, 1).runFor(2, 5).runFor(200, 0);
    expect(run.writes).toEqual([[120, 0]]);
  });

  test("an idle count above zero holds steady", () => {
    const run = new Simulation({ idleReplicaCount: 1, minReplicaCount: 3, cooldownPeriod: 10 });
    expect(run.runFor(100, 0).runFor(5, 1).runFor(600, 0).writes).toEqual([
      [0, 1],
      [100, 3],
      [115, 1],
    ]);
  });

  test("a restart keeps a running cooldown, and starts the window again", () => {
    const inCooldown = new Simulation({ cooldownPeriod: 100 }).runFor(10, 5).runFor(50, 0).restart().runFor(100, 0);
    expect(inCooldown.writes.at(-1)).toEqual([110, 0]);
    expect(new Simulation({}).runFor(10, 80).runFor(200, 10).restart().runFor(400, 10).writes.at(-1)).toEqual([510, 1]);
  });
});

describe("unknown metrics", () => {
  test.each(["fails", "unread"] as const)("a trigger that %s holds the count", (input) => {
    const run = new Simulation({ cooldownPeriod: 0, scaleDown: noWindow }, 4).runFor(900, input);
    expect([run.writes, run.decision.isActive, run.steps.at(-1)]).toEqual([[], undefined, "unknown"]);
  });

  test("an outage does not stop a healthy cron sibling", () => {
    expect(new Simulation({ triggers: [queue, cron] }).runFor(5, "fails", 0).read("fails", 3).replicaHistory).toEqual([
      3,
    ]);
  });

  test("a faulty trigger holds the count, and its sibling may raise it", () => {
    const run = new Simulation({ triggers: [{ validationError: "value is missing" }, slowQueue] }, 4);
    expect(run.runFor(900, "unread", 0).runFor(1, "unread", 60).replicaHistory).toEqual([6]);
  });

  test("an outage uses up neither the cooldown nor the window", () => {
    const simulateOutage = (spec, after) =>
      new Simulation(spec).runFor(10, 80).runFor(20, after).runFor(1000, "fails").runFor(400, after);
    expect(simulateOutage({ cooldownPeriod: 60 }, 0).writes.at(-1)).toEqual([1070, 0]);
    expect(simulateOutage({}, 10).writes.at(-1)).toEqual([1310, 1]);
  });

  test("activity beside a failing trigger still restarts the cooldown", () => {
    const run = new Simulation({ triggers: [slowQueue, slowQueue], cooldownPeriod: 60 });
    expect(run.runFor(500, 5, "fails").runFor(100, 0, 0).writes).toEqual([
      [0, 1],
      [560, 0],
    ]);
  });

  test("crossed bounds hold the count", () => {
    const run = new Simulation({ minReplicaCount: 12, maxReplicaCount: 4 }, 7).runFor(400, 500);
    expect([run.writes, run.steps]).toEqual([[], ["fault"]]);
  });
});

describe("annotations", () => {
  test.each([
    [{ paused: "true" }, 3],
    [{ paused: "false" }, 9],
    [{ "paused-replicas": "0" }, 0],
    [{ "paused-replicas": "200", paused: "false" }, 200],
    [{ "paused-replicas": "two" }, 3],
    [{ "paused-scale-out": "true" }, 3],
    [{ "paused-scale-in": "true" }, 9],
  ])("%j under load gives %d", (annotations, replicas) => {
    expect(new Simulation({ annotations }, 3).runFor(5, 90).replicas).toBe(replicas);
  });

  test("paused-scale-in also stops going idle", () => {
    expect(new Simulation({ annotations: { "paused-scale-in": "true" } }, 3).runFor(900, 0).writes).toEqual([]);
  });

  test("paused-scale-out stops a wake, but not the minimum", () => {
    const annotations = { "paused-scale-out": "true" };
    expect(new Simulation({ annotations }).runFor(5, 90).replicas).toBe(0);
    expect(new Simulation({ annotations, minReplicaCount: 3 }, 1).runFor(5, 90).replicas).toBe(3);
  });

  test("the count follows the present annotations alone", () => {
    const paused = { annotations: { "paused-replicas": "0" } };
    const run = new Simulation({}, 3).edit(paused).read(30).edit({ annotations: {} }).read(30).edit(paused).read(30);
    expect(run.replicaHistory).toEqual([0, 3, 0]);
  });

  test("resuming starts the timers afresh", () => {
    const run = new Simulation({ annotations: { paused: "true" } }, 5).runFor(1000, 0).edit({ annotations: {} });
    expect(run.runFor(400, 0).writes).toEqual([[1300, 0]]);
  });

  test("a pause's own step earns no credit with a policy", () => {
    const run = new Simulation(
      { scaleUp: { policies: [buildPodsPolicy(1, 60)] }, annotations: { "paused-replicas": "2" } },
      10,
    );
    expect(run.read(200).edit({ annotations: {} }).runFor(30, 200).replicaHistory).toEqual([2, 3]);
  });

  test("force-activation wakes to the floor, and a cooldown follows it", () => {
    const run = new Simulation({ annotations: { "force-activation": "true" }, cooldownPeriod: 30 }).runFor(100, 0);
    expect(run.edit({ annotations: {} }).runFor(100, 0).writes).toEqual([
      [0, 1],
      [130, 0],
    ]);
  });
});

test("in HPA mode it only wakes and goes idle", () => {
  const run = new Simulation({ cooldownPeriod: 10 });
  run.config.mode = "hpa";
  expect(run.runFor(30, 500).runFor(30, 0).writes).toEqual([
    [0, 1],
    [40, 0],
  ]);
});

test.each<[string, TestSpec, number, TestSample[], number]>([
  ["an idle queue", {}, 7, [0], 0],
  ["a rate from zero", { triggers: [rate] }, 0, [1000], 100],
  ["policies", { scaleUp: { policies: [buildPodsPolicy(1, 600)], stabilizationWindowSeconds: 600 } }, 1, [90], 9],
  ["a disabled direction", { scaleDown: { selectPolicy: "Disabled" } }, 7, [10], 7],
  ["a failure", {}, 7, ["fails"], 7],
  ["a fallback", { fallback: { failureThreshold: 9, replicas: 2 } }, 7, ["fails"], 2],
  ["a minimum, below activation", { minReplicaCount: 1, triggers: [{ ...queue, activation: 50 }] }, 0, [40], 4],
])("a what-if with %s settles", (_, spec, replicas, inputs, settled) => {
  const scalingInput = { pollResults: toPollResults(inputs, START), replicas, readyReplicas: replicas };
  expect(computeSteadyState(buildTestConfig(spec), scalingInput, START).desiredReplicas).toBe(settled);
});
