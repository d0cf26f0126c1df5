import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { JobTimeline } from "../controller/scaled-job/job-timeline.ts";
import { computeJobDecision, type JobState, resolveJobConfig } from "./jobs.ts";
import { buildTriggerConfigs, START, toPollResults } from "./testing/fixtures.ts";

function buildConfig({ triggers = [{ target: 1 }], ...spec }: any = {}) {
  const object: any = { kind: "ScaledJob", metadata: { name: "job" }, spec: { triggers: [], ...spec } };
  return { ...resolveJobConfig(object), triggers: buildTriggerConfigs(triggers) };
}

function buildSamples(samples, now = START): any[] {
  return samples.map((sample) => ({ ...toPollResults([sample.value], now)[0], ...sample }));
}

function computeDecision(spec, samples, counts = {}) {
  const allCounts = { running: 0, pending: 0, ...counts };
  return computeJobDecision(buildConfig(spec), buildSamples(samples), allCounts, { waitUntil: 0 }, START).decision;
}

const buildTotal = (value, fields = {}) => ({ value, includesInFlight: true, ...fields });
const buildBacklog = (value, fields = {}) => ({ value, includesInFlight: false, ...fields });
const buildCustom = (deduction, share) => ({
  strategy: "custom",
  customScalingQueueLengthDeduction: deduction,
  customScalingRunningJobPercentage: share,
});
const STRATEGIES = [{}, { strategy: "accurate" }, { strategy: "eager" }, buildCustom(0, "0"), buildCustom(0, "1")];

test.each(STRATEGIES)("%j creates one Job for each waiting message", (scalingStrategy) => {
  const countNewJobs = (sample, counts, spec = {}) =>
    computeDecision({ scalingStrategy, maxReplicaCount: 10, ...spec }, [sample], counts).create;
  expect(countNewJobs(buildTotal(1), { running: 1 })).toBe(0);
  expect(countNewJobs(buildTotal(10), { running: 5 })).toBe(5);
  expect(countNewJobs(buildBacklog(5), { running: 5 })).toBe(5);
  expect(countNewJobs(buildBacklog(50), { running: 5, pending: 2 })).toBe(5);
  expect(countNewJobs(buildBacklog(1), { running: 1, recentlyStarted: 1 })).toBe(0);
  expect(countNewJobs(buildTotal(1), { recentlyFinished: ["a"] })).toBe(0);
  expect(countNewJobs(buildBacklog(1), { running: 3 }, { minReplicaCount: 2 })).toBe(1);
  expect(countNewJobs(buildTotal(1), { running: 3 }, { minReplicaCount: 2 })).toBe(0);
  const replicaCap = { replicas: 4, reason: "partitions" };
  expect(countNewJobs(buildTotal(9, { replicaCap }), { running: 3 })).toBe(1);
  expect(countNewJobs(buildBacklog(9, { replicaCap }), { running: 3 })).toBe(1);
});

test("with a target above 1, a running Job holds one message by default and a whole batch under accurate", () => {
  const countNewJobs = (strategy, sample) =>
    computeDecision({ triggers: [{ target: 5 }], scalingStrategy: { strategy } }, [sample], { running: 2 }).create;
  expect([8, 9].map((value) => countNewJobs("default", buildBacklog(value)))).toEqual([0, 1]);
  expect([countNewJobs("accurate", buildBacklog(8)), countNewJobs("accurate", buildTotal(10))]).toEqual([2, 0]);
});

test.each([
  ["max", [buildTotal(4), buildBacklog(2)], 2],
  ["min", [buildTotal(5), buildBacklog(2)], 1],
  ["avg", [buildTotal(8), buildBacklog(2)], 3],
  ["sum", [buildTotal(5), buildBacklog(2)], 3],
  ["sum", [buildTotal(1), buildBacklog(2)], 2],
  ["sum", [buildBacklog(1), buildBacklog(2)], 3],
  ["sum", [{ value: 5 }, buildBacklog(2)], 3],
])("%s of %j with 4 running Jobs creates %d", (multipleScalersCalculation, samples, expected) => {
  const spec = { triggers: [{ target: 1 }, { target: 1 }], scalingStrategy: { multipleScalersCalculation } };
  expect(computeDecision(spec, samples, { running: 4 }).create).toBe(expected);
});

test("a custom deduction applies, and never removes the only Job", () => {
  const spec = { scalingStrategy: buildCustom(1, "0.5") };
  expect([5, 1].map((value) => computeDecision(spec, [buildBacklog(value)]).create)).toEqual([4, 1]);
});

test("an incomplete reading creates Jobs, and does not show inactivity", () => {
  const incomplete = "a node is down";
  expect(computeDecision({}, [buildTotal(2, { incomplete })])).toMatchObject({ create: 2, isActive: true });
  expect(computeDecision({}, [buildTotal(0, { incomplete })]).isActive).toBeUndefined();
});

test("a stalled reading allows one bounded step, and does not limit another trigger", () => {
  const config = buildConfig({
    triggers: [{ target: 1 }, { target: 1 }],
    scalingStrategy: { multipleScalersCalculation: "sum" },
  });
  const decideAt = (now, running, otherValue, state) => {
    const pollResults = buildSamples([{ value: 1000, stalled: "nothing is delivered" }, { value: otherValue }], now);
    return computeJobDecision(config, pollResults, { running, pending: 0 }, state, now);
  };
  const { decision, state } = decideAt(START, 3, 0, { waitUntil: 0 });
  expect(decision.create).toBe(3);
  expect([0, 5].map((value) => decideAt(START + 30_000, 6, value, state).decision.create)).toEqual([0, 5]);
});

test("a backward clock step delays the next batch by at most one polling interval", () => {
  const decideAt = (now, state) =>
    computeJobDecision(buildConfig(), toPollResults([1], now), { running: 0, pending: 0 }, state, now);
  const { state } = decideAt(START, { waitUntil: START + 3_600_000 });
  expect(decideAt(START + 30_000, state).decision.create).toBe(1);
});

test("on a simulated queue, each message gets exactly one Job", () => {
  const generateInteger = (min, max) => fc.integer({ min, max });
  const scenarios = fc.record({
    scalingStrategy: fc.constantFrom(...STRATEGIES, buildCustom(1, "0.5")),
    includesInFlight: fc.boolean(),
    arrivals: fc.array(generateInteger(0, 90), { minLength: 1, maxLength: 8 }),
    pollingInterval: generateInteger(1, 30),
    readInterval: generateInteger(1, 10),
    maxReplicaCount: generateInteger(1, 10),
    pendingSeconds: generateInteger(1, 70),
    startupSeconds: generateInteger(0, 45),
    workSeconds: fc.oneof(generateInteger(1, 40), fc.constant(Number.POSITIVE_INFINITY)),
    restartAt: generateInteger(0, 200),
  });
  const property = fc.property(scenarios, (scenario) => {
    const { includesInFlight, arrivals, pendingSeconds, startupSeconds, workSeconds, readInterval } = scenario;
    // A Job that never finishes must not block later messages, so it needs room and no deduction.
    const isEndless = workSeconds === Number.POSITIVE_INFINITY;
    const config = buildConfig(isEndless ? { ...scenario, maxReplicaCount: 10 } : scenario);
    if (isEndless) config.deduction = 0;
    const jobs: { startsAt: number; receivedAt?: number }[] = [];
    let timeline = new JobTimeline();
    let state: JobState = { waitUntil: 0 };
    let [publishedCount, receivedCount] = [0, 0];
    for (let second = 0; second < 2500 && (second < 250 || receivedCount < arrivals.length); second++) {
      publishedCount += arrivals.filter((at) => at === second).length;
      for (const job of jobs) {
        if (job.receivedAt !== undefined || second < job.startsAt + startupSeconds) continue;
        if (receivedCount === publishedCount) continue;
        job.receivedAt = second;
        receivedCount++;
      }
      if (second === scenario.restartAt) [timeline, state] = [new JobTimeline(), { waitUntil: 0 }];
      if (second % readInterval !== 0) continue;
      const unfinished = [...jobs.entries()].filter(([, job]) => second < (job.receivedAt ?? second) + workSeconds);
      const inFlightCount = unfinished.filter(([, job]) => job.receivedAt !== undefined).length;
      const value = publishedCount - receivedCount + (includesInFlight ? inFlightCount : 0);
      const now = START + second * 1000;
      const phases = new Map(unfinished.map(([index, job]) => [String(index), second >= job.startsAt]));
      const pollResults = buildSamples([{ value, includesInFlight }], now);
      const result = computeJobDecision(config, pollResults, timeline.countJobs(phases, now), state, now);
      state = result.state;
      jobs.push(...Array.from({ length: result.decision.create }, () => ({ startsAt: second + pendingSeconds })));
      if (jobs.length > publishedCount) throw new Error(`${jobs.length} Jobs for ${publishedCount} messages`);
    }
    expect([jobs.length, receivedCount]).toEqual([arrivals.length, arrivals.length]);
  });
  fc.assert(property, { seed: 20270107, numRuns: 300 });
});
