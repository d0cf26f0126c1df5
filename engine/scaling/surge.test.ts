import { expect, test } from "bun:test";
import { computeScalingDecision } from "./decide.ts";
import { cpu, latency, queue, rate, START, toPollResults } from "./testing/fixtures.ts";
import { Simulation } from "./testing/simulation.ts";

const createSimulation = (spec = {}, replicas = 2) =>
  new Simulation({ triggers: [rate], maxReplicaCount: 50, ...spec }, replicas);

test("a second sample confirms a surge, from zero too", () => {
  expect(createSimulation().runFor(5, 300).writes).toEqual([
    [0, 4],
    [2, 30],
  ]);
  expect(createSimulation({}, 0).read(300).runFor(5, 300).writes).toEqual([
    [0, 1],
    [0, 4],
    [2, 30],
  ]);
});

test("the decision asks for the confirming read", () => {
  const { steps } = createSimulation().read(300).decision;
  expect(steps.at(-1)).toMatchObject({ kind: "confirm", from: 30, to: 4, until: START + 2000 });
});

test("the second sample gives the count", () => {
  expect(createSimulation().runFor(2, 300).runFor(3, 290).replicas).toBe(29);
});

test("a surge that the running replicas are draining is not confirmed", () => {
  expect(createSimulation().runFor(2, 300).runFor(3, 200).replicaHistory).toEqual([4]);
});

test("after a surge, the count rises only when the HPA's steps have caught up", () => {
  const { writes } = createSimulation().runFor(3, 120).runFor(60, 400);
  expect(writes.slice(1)).toEqual([
    [2, 12],
    [30, 24],
    [45, 40],
  ]);
});

test.each([[20], ["fails" as const]])("a surge that is followed by %p is not confirmed", (sample) => {
  expect(createSimulation().runFor(1, 300).runFor(1, sample).runFor(10, 300).replicaHistory).toEqual([4]);
});

test("one sample does not confirm itself, and its timer is never in the past", () => {
  const { config, state } = createSimulation().read(300);
  const input = { pollResults: toPollResults([300], START), replicas: 4, readyReplicas: 4 };
  const { decision } = computeScalingDecision(config, input, state, START + 10_000);
  expect(decision.desiredReplicas).toBe(4);
  expect(decision.nextAt).toBeGreaterThan(START + 10_000);
});

test("a metric that rises with each starting pod gets one surge", () => {
  const simulation = createSimulation({ maxReplicaCount: 500 });
  for (let second = 0; second < 14; second++) simulation.runFor(1, 60 + 20 * (simulation.replicas - 2));
  expect(simulation.replicaHistory).toEqual([4, 10]);
});

test("a formula surges", () => {
  const spec = { triggers: [queue, queue], modifiers: { formula: "a + b", target: "10" } };
  expect(createSimulation(spec).runFor(5, 100, 200).replicas).toBe(30);
});

test.each([
  ["a Value target", { triggers: [latency] }, 4],
  ["cpu", { triggers: [cpu] }, 4],
  ["a latency query", { triggers: [{ isLatency: true }] }, 4],
  ["a scale-up policy", { scaleUp: { policies: [{ type: "Pods", value: 3, periodSeconds: 60 }] } }, 5],
  ["a scale-up window", { scaleUp: { stabilizationWindowSeconds: 60 } }, 2],
])("%s keeps the HPA's steps", (_, spec, expected) => {
  expect(createSimulation(spec).runFor(10, 300).replicas).toBe(expected);
});

test("a small increase waits for the sync", () => {
  expect(createSimulation({}, 10).runFor(1, 100).runFor(10, 140).replicas).toBe(10);
});

test.each([
  ["releases its starting pods", {}, 5, 2, 6],
  ["keeps its ready pods", {}, 5, 20, 20],
  ["is held after a sync period", {}, 16, 2, 30],
  ["is held by a configured window", { scaleDown: { stabilizationWindowSeconds: 300 } }, 5, 2, 30],
])("a surge that has ended %s", (_, spec, seconds, ready, expected) => {
  const simulation = createSimulation(spec);
  simulation.ready = ready;
  expect(simulation.runFor(seconds, 300).runFor(200, 20).replicas).toBe(expected);
});
