import { expect, test } from "bun:test";
import { computeExcess } from "./excess.ts";
import { getReplicaHours, updateTrackedState } from "./tracked-state.ts";

const HOUR_MS = 3_600_000;
const NO_PROBLEMS = { failing: false, fallback: false, capped: false, overwritten: false };

test.each([
  ["a minimum below a window", 1, true, { min: 2, window: 5 }, { minimum: 1, window: 3 }],
  ["busy pods", 1, true, { busy: 4 }, { busyPods: 3 }],
  ["the last replica before scale to zero", 0, false, { min: 1, window: 3, cooldown: 3 }, { cooldown: 1, window: 2 }],
  ["an active trigger whose metric is 0", 0, true, { min: 1 }, {}],
  ["a window above a lowered maximum", 1, true, { window: 8, max: 3 }, { window: 2 }],
  ["a maximum", 50, true, { max: 3 }, {}],
  ["a failed read", 0, undefined, { unknown: 4 }, {}],
])("the excess of %s", (_, recommendedReplicas, isActive, counts, expected) => {
  const steps = Object.entries(counts).map(([kind, to]) => ({ kind, to }));
  const decision = {
    recommendedReplicas,
    isActive,
    steps,
    desiredReplicas: steps.at(-1)?.to,
    triggers: [{ value: 1 }],
  };
  expect(computeExcess(decision as any)).toEqual(expected);
});

test("replica-hours follow each rate, and expire after a day", () => {
  const start = 1000.5 * HOUR_MS;
  const first = updateTrackedState(undefined, { excess: { minimum: 2 }, problems: NO_PROBLEMS }, start);
  const second = updateTrackedState(first, { excess: { window: 1 }, problems: NO_PROBLEMS }, start + 3 * HOUR_MS);
  expect(getReplicaHours(second, start + 4 * HOUR_MS)).toEqual({ minimum: 6, window: 1 });
  expect(getReplicaHours(second, start + 100 * HOUR_MS)).toEqual({ window: 23.5 });
});

test("a problem keeps its start time, and an equal observation returns the same state", () => {
  const observation = { excess: {}, problems: { ...NO_PROBLEMS, failing: true } };
  const state = updateTrackedState(undefined, observation, 1000);
  expect(updateTrackedState(state, observation, 2000)).toBe(state);
  expect(updateTrackedState(state, { ...observation, excess: { minimum: 1 } }, 3000)?.since).toEqual({ failing: 1000 });
});
