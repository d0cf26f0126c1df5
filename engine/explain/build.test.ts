import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { resolveScalingConfig } from "../scaling/config.ts";
import { computeScalingDecision } from "../scaling/decide.ts";
import { computeJobDecision, resolveJobConfig } from "../scaling/jobs.ts";
import { createInitialState } from "../scaling/state.ts";
import { buildReport, formatHeadline, toExplainInput } from "./build.ts";
import { buildExplanationDocument } from "./document.ts";
import { buildKedaExplainInput, getHealthyMetricNames } from "./keda.ts";
import { type ExplanationDocument, parseExplanationDocument } from "./wire-format.ts";

const NOW = Date.parse("2027-03-01T09:00:00Z");
const buildQueueTrigger = (queueName: string, overrides = {}) => ({
  type: "rabbitmq",
  name: queueName,
  metadata: { host: "amqp://127.0.0.1", queueName, mode: "QueueLength", value: "10", ...overrides },
});
const buildBehavior = (rules: object) => ({ advanced: { horizontalPodAutoscalerConfig: { behavior: rules } } });
const buildScaledObject = (spec: object, annotations = {}, status = {}): any => ({
  kind: "ScaledObject",
  metadata: { name: "app", namespace: "shop", annotations },
  spec: { scaleTargetRef: { name: "app" }, pollingInterval: 30, triggers: [buildQueueTrigger("a")], ...spec },
  status,
});
const buildPollResult = (value: any): any =>
  typeof value === "string"
    ? { ok: false, at: NOW, error: value }
    : { ok: true, at: NOW, details: [], ...(typeof value === "number" ? { value } : value) };
const common = {
  at: NOW,
  controller: { identity: "c", version: "1", observing: false },
  history: [],
  chart: [],
  nextReadAt: [],
};

/** The controller's response, serialized as JSON, 108 s after the object was added. */
function buildTestReport(
  object: any,
  replicas: number,
  values: unknown[],
  problems: unknown[] = [],
  readyReplicas = replicas,
) {
  const config = resolveScalingConfig(object);
  const scalingInput = { pollResults: values.map(buildPollResult), replicas, readyReplicas };
  const before = { ...createInitialState(config, replicas, NOW - 108_000), allTriggersKnown: true, isActive: false };
  const response = {
    ...common,
    kind: "ScaledObject",
    problems,
    config,
    observed: scalingInput,
    ...computeScalingDecision(config, scalingInput, before, NOW),
  };
  const document = parseExplanationDocument(
    JSON.stringify(buildExplanationDocument(object, response as any, "direct")),
  );
  return (document as ExplanationDocument).report;
}

const twoQueues = { triggers: [buildQueueTrigger("a"), buildQueueTrigger("b")] };
const formula = { ...twoQueues, advanced: { scalingModifiers: { formula: "a / b", target: "2" } } };
const pods = { scaleUp: { policies: [{ type: "Pods", value: 2, periodSeconds: 60 }] } };

test.each<[object, number, unknown[], string]>([
  [{}, 4, [15], "4 replicas: queue a needs 2, but scale-down waits 3m12s more"],
  [{}, 0, [300], "0 → 30 replicas: queue a has 300 messages, at 10 per replica"],
  [{}, 1, [0], "1 replica: no trigger is active, but the cooldown has 3m12s left"],
  [{}, 10, [105], "10 replicas: queue a needs 11, but the load is within the 10% tolerance"],
  [{}, 3, ["it refused"], "3 replicas: it refused"],
  [
    {},
    6,
    [{ value: 900, replicaCap: { replicas: 6, reason: "6 partitions" } }],
    "6 replicas: queue a needs 90, but is capped: 6 partitions",
  ],
  [{ minReplicaCount: 2 }, 2, [0], "2 replicas: queue a needs none, but minReplicaCount is 2"],
  [{ minReplicaCount: 3, idleReplicaCount: 0 }, 3, [5], "3 replicas: queue a needs 1, but minReplicaCount is 3"],
  [buildBehavior(pods), 2, [90], "2 → 4 replicas: queue a needs 9, but the scale-up policy allows 2 pods per 1m"],
  [
    buildBehavior({ scaleDown: { selectPolicy: "Disabled" } }),
    5,
    [10],
    "5 replicas: queue a needs 1, but scale-down has selectPolicy: Disabled",
  ],
  [{ fallback: { failureThreshold: 0, replicas: 5 } }, 5, ["it refused"], "5 replicas: on its fallback, as it refused"],
  [twoQueues, 0, [0, 0], "0 replicas: no trigger is active"],
  [twoQueues, 1, ["it refused", 30], "1 → 3 replicas: queue b has 30 messages, at 10 per replica; a: it refused"],
  [twoQueues, 5, [10, "it refused"], "5 replicas: b: it refused"],
  [formula, 3, [12, 2], "3 replicas: the formula reads 6, at 2 per replica"],
])("%j at %d with values %j", (spec, replicas, values, line) => {
  expect(formatHeadline(buildTestReport(buildScaledObject(spec), replicas, values))).toBe(line);
});

test("a formula error is the reported reason", () => {
  expect(formatHeadline(buildTestReport(buildScaledObject(formula), 3, [12, 0]))).toStartWith(
    "3 replicas: the formula failed: ",
  );
});

test("pauses", () => {
  const getPausedHeadline = (key: string, value: string) =>
    formatHeadline(buildTestReport(buildScaledObject({}, { [`autoscaling.keda.sh/${key}`]: value }), 2, [90]));
  expect(getPausedHeadline("paused", "true")).toBe("2 replicas: paused");
  expect(getPausedHeadline("paused-replicas", "0")).toBe("2 → 0 replicas: paused at this count");
  expect(getPausedHeadline("paused-scale-out", "true")).toBe(
    "2 replicas: queue a needs 9, but scale-out is paused by annotation",
  );
});

test("a blocking problem is the reason, and a non-blocking one is listed after it", () => {
  const problem = { kind: "conflictingObject", cause: "another has it", isBlocking: true };
  expect(buildTestReport(buildScaledObject({}), 2, [90], [problem])).toMatchObject({
    desiredReplicas: 2,
    reason: "another has it",
    steps: [],
  });
  expect(buildTestReport(buildScaledObject({}), 9, [90], [{ ...problem, isBlocking: false }]).reason).toEndWith(
    "per replica; another has it",
  );
});

test("rounding never makes a comparison false", () => {
  const object = buildScaledObject({ triggers: [buildQueueTrigger("a", { activationValue: "50" })] });
  expect(buildTestReport(object, 0, [50.001]).triggers[0]!.comparison).toBe("50.001 > 50");
});

test("the steps lead to the count, in words with no gap", () => {
  const value = fc.oneof(fc.nat(2000), fc.constant(0), fc.constant("it refused"));
  const spec = fc.constantFrom(twoQueues, formula, {
    ...twoQueues,
    ...buildBehavior(pods),
    minReplicaCount: 2,
    maxReplicaCount: 9,
  });
  const property = fc.property(spec, fc.nat(30), value, value, (unitLabel, replicas, a, b) => {
    const report = buildTestReport(buildScaledObject(unitLabel), replicas, [a, b]);
    expect(report.steps.at(-1)?.replicas).toBe(report.desiredReplicas!);
    expect([formatHeadline(report), ...report.next, ...report.steps.map(({ text }) => text)].join()).not.toMatch(
      /undefined|(?<!failed: [^,]*)NaN|null/,
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each<[number, number, number, string]>([
  [0, 0, 0, "0 Jobs: queue a has 0 messages"],
  [50, 2, 0, "2 → 5 Jobs: queue a has 50 messages, at 10 per Job"],
  [50, 2, NOW + 12_000, "2 Jobs: queue a needs 5, but the next batch waits 12s more"],
  [500, 8, 0, "8 Jobs: queue a needs 50, but maxReplicaCount is 8"],
  [0, 2, 0, "2 Jobs: queue a has 0 messages; running Jobs are left to finish"],
])("a ScaledJob with %d messages and %d Jobs", (messages, running, waitUntil, line) => {
  const object = { ...buildScaledObject({ maxReplicaCount: 8, jobTargetRef: { template: {} } }), kind: "ScaledJob" };
  const [config, pollResults] = [resolveJobConfig(object), [buildPollResult(messages)]];
  const { decision } = computeJobDecision(config, pollResults, { running, pending: 0 }, { waitUntil }, NOW);
  const response = { ...common, kind: "ScaledJob" as const, problems: [], config, pollResults, decision };
  expect(formatHeadline(buildReport(object, toExplainInput(response)))).toBe(line);
});

function explainOnKeda(object: any, replicas: number, values: Record<string, number>, hpa?: any): string {
  const snapshot = {
    object,
    at: NOW,
    replicas,
    readyReplicas: replicas,
    hpa,
    values,
    failures: [],
    problems: [],
    history: [],
    sourceNotes: [],
  };
  return formatHeadline(buildReport(object, buildKedaExplainInput(snapshot)));
}

test("on KEDA, waking goes to 1 and the HPA does the rest", () => {
  const object = buildScaledObject({}, {}, { externalMetricNames: ["s0-rabbitmq-a"] });
  const hpa = { spec: {}, status: { conditions: [{ type: "ScalingLimited", reason: "ScaleUpLimit" }] } };
  const values = { "s0-rabbitmq-a": 300 };
  expect(explainOnKeda(object, 0, values)).toBe(
    "0 → 1 replica: queue a needs 30, but activation starts at 1, and scale-up limits apply from there",
  );
  expect(explainOnKeda(object, 1, values)).toBe("1 replica: queue a needs 30, but the HPA has not followed yet");
  expect(explainOnKeda(object, 4, values, hpa)).toBe("4 replicas: queue a needs 30, but the HPA limits each step up");
});

test("on KEDA, cpu comes from the HPA", () => {
  const object = buildScaledObject({
    minReplicaCount: 1,
    triggers: [{ type: "cpu", metricType: "Utilization", metadata: { value: "60" } }],
  });
  const hpa = {
    spec: {},
    status: { currentMetrics: [{ resource: { name: "cpu", current: { averageUtilization: 58 } } }] },
  };
  expect(explainOnKeda(object, 2, {}, hpa)).toBe("2 replicas: cpu reads 58%, for a target of 60%");
});

test("on KEDA, only metrics that are not failing are requested", () => {
  const status = { externalMetricNames: ["s0-a", "s1-b"], health: { "s0-a": { status: "Failing" } } };
  expect(getHealthyMetricNames(buildScaledObject(twoQueues, {}, status))).toEqual(["s1-b"]);
  expect(
    getHealthyMetricNames(buildScaledObject(formula, {}, { ...status, compositeScalerName: "composite-metric" })),
  ).toEqual([]);
});

test("a source that is active with a metric of 0 is the reason for the one replica", () => {
  const sample = { value: 0, activity: { active: true, reason: "1 workflow is running" } };
  expect(formatHeadline(buildTestReport(buildScaledObject({}), 0, [sample]))).toBe(
    "0 → 1 replica: 1 workflow is running, which needs 1 replica",
  );
});

test("a Value metric with no ready pod is not reported as needing 0", () => {
  const object = buildScaledObject({ triggers: [{ ...buildQueueTrigger("a"), metricType: "Value" }] });
  const report = buildTestReport(object, 2, [500], [], 0);
  expect(report.reason).toBe("queue a has 500 messages, for a target of 10, but no pod is ready, so the count holds");
  expect(report.steps.map(({ replicas }) => replicas)).toEqual([2, 2]);
});
