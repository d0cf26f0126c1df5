import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { computeJobDecision, resolveJobConfig } from "./jobs.ts";
import { buildTriggerConfigs, START, toPollResults } from "./testing/fixtures.ts";

function buildConfig({ triggers = [{ target: 1 }], annotations, ...spec }: any = {}) {
  const object: any = { kind: "ScaledJob", metadata: { name: "job", annotations }, spec: { triggers: [], ...spec } };
  return { ...resolveJobConfig(object), triggers: buildTriggerConfigs(triggers) };
}

function computeFirstDecision(spec, inputs, running = 0, pending = 0) {
  return computeJobDecision(
    buildConfig(spec),
    toPollResults(inputs, START),
    { running, pending },
    { waitUntil: 0 },
    START,
  );
}

const getCreateCount = (...args: Parameters<typeof computeFirstDecision>) =>
  computeFirstDecision(...args).decision.create;
const buildCustomStrategy = (deduction, share) => ({
  strategy: "custom",
  customScalingQueueLengthDeduction: deduction,
  customScalingRunningJobPercentage: share,
});

test.each([
  [{}, 10, 0, 0, 10],
  [{}, 50, 3, 0, 7],
  [{}, 4, 4, 0, 0],
  [{ strategy: "accurate" }, 6, 6, 6, 0],
  [{ strategy: "accurate" }, 4, 4, 0, 4],
  [{ strategy: "accurate" }, 9, 4, 1, 6],
  [{ strategy: "eager" }, 3, 3, 0, 3],
  [{ strategy: "eager" }, 20, 3, 2, 5],
  [{ strategy: "eager" }, 1, 1, 1, 0],
  [buildCustomStrategy(1, "0.5"), 8, 4, 0, 5],
  [buildCustomStrategy(0, "0"), 8, 9, 0, 1],
  [buildCustomStrategy(0, "0"), 1, 1, 1, 0],
  [buildCustomStrategy(3, "half"), 8, 4, 0, 4],
])(
  "%j, at most 10: %d messages, %d unfinished and %d pending give %d",
  (scalingStrategy, messages, running, pending, jobs) => {
    expect(getCreateCount({ maxReplicaCount: 10, scalingStrategy }, [messages], running, pending)).toBe(jobs);
  },
);

test.each([
  ["max", 3],
  ["min", 8],
  ["avg", 6],
  ["sum", 11],
])("multipleScalersCalculation %s, over the active triggers, gives %d", (multipleScalersCalculation, jobs) => {
  const triggers = [{ target: 1 }, { target: 10 }, { target: 1, activation: 100 }, { target: 1 }];
  expect(getCreateCount({ triggers, scalingStrategy: { multipleScalersCalculation } }, [8, 30, 99, "fails"])).toBe(
    jobs,
  );
});

test("the minimum comes first, and work is counted on top of it", () => {
  const spec = { minReplicaCount: 2, maxReplicaCount: 5 };
  expect([
    getCreateCount(spec, ["fails"]),
    getCreateCount(spec, [9], 1),
    getCreateCount(spec, [2], 2),
    getCreateCount(spec, [9], 2),
  ]).toEqual([2, 1, 2, 3]);
});

test("a minimum above the maximum runs the maximum", () => {
  const spec = { minReplicaCount: 3, maxReplicaCount: 1 };
  expect([getCreateCount(spec, [9]), getCreateCount(spec, [9], 1)]).toEqual([1, 0]);
});

test("a paused ScaledJob creates nothing, not even its minimum", () => {
  expect(getCreateCount({ minReplicaCount: 2, annotations: { "autoscaling.keda.sh/paused": "true" } }, [9])).toBe(0);
});

test("a failed trigger is neither active nor inactive", () => {
  expect([["fails"], [0], [1]].map((inputs) => computeFirstDecision({}, inputs).decision.isActive)).toEqual([
    undefined,
    false,
    true,
  ]);
});

test("the next batch waits for the polling interval", () => {
  const { state } = computeFirstDecision({}, [6]);
  const decideAt = (now) =>
    computeJobDecision(buildConfig(), toPollResults([6], now), { running: 0, pending: 0 }, state, now).decision;
  expect(decideAt(START + 1000)).toMatchObject({ create: 0, nextAt: state.waitUntil });
  expect(decideAt(START + 30_000).create).toBe(6);
});

describe("whatever the strategy", () => {
  const options = { seed: 20270104, numRuns: 300 };
  const createIntArbitrary = (min, max) => fc.integer({ min, max });
  const strategies = fc.oneof(
    fc.record({ strategy: fc.constantFrom("default", "accurate", "eager") }),
    fc.tuple(createIntArbitrary(0, 2), fc.constantFrom("0", "0.5", "1")).map((pair) => buildCustomStrategy(...pair)),
  );

  test("unfinished Jobs stay within the maximum", () => {
    const property = fc.property(
      strategies,
      createIntArbitrary(0, 8),
      createIntArbitrary(1, 20),
      createIntArbitrary(0, 99),
      createIntArbitrary(0, 25),
      createIntArbitrary(0, 25),
      (scalingStrategy, min, max, messages, running, pending) => {
        const spec = { scalingStrategy, minReplicaCount: min, maxReplicaCount: max };
        expect(getCreateCount(spec, [messages], running, Math.min(running, pending))).toBeWithin(
          0,
          Math.max(0, max - running) + 1,
        );
      },
    );
    fc.assert(property, options);
  });

  test("messages that wait for slow pods never become a pile of Jobs", () => {
    const timing = fc.record({
      poll: createIntArbitrary(1, 30),
      pace: createIntArbitrary(1, 30),
      startup: createIntArbitrary(1, 90),
      work: createIntArbitrary(1, 40),
      restartAt: createIntArbitrary(0, 200),
    });
    const property = fc.property(
      strategies,
      createIntArbitrary(1, 5),
      timing,
      (scalingStrategy, messages, { poll, pace, startup, work, restartAt }) => {
        const config = buildConfig({ scalingStrategy, pollingInterval: poll });
        const startsAt = [];
        let state = { waitUntil: 0 };
        for (let second = 0; second < 200; second++) {
          const now = START + second * 1000;
          const pending = startsAt.filter((at) => second < at).length;
          const running = startsAt.filter((at) => second < at + work).length;
          const waiting = Math.max(0, messages - (startsAt.length - pending));
          if (second === restartAt) state = { waitUntil: 0 };
          else if (second % pace !== 0) continue;
          const result = computeJobDecision(config, toPollResults([waiting], now), { running, pending }, state, now);
          state = result.state;
          startsAt.push(...Array(result.decision.create).fill(second + startup));
        }
        expect(startsAt.length).toBeWithin(scalingStrategy.strategy === "custom" ? 0 : messages, messages + 1);
      },
    );
    fc.assert(property, options);
  });
});
