import { expect, test } from "bun:test";
import { applyServiceTime, buildRecommendation } from "./recommendation.ts";
import { renderRecommendation } from "./render.ts";

const buildTrigger = (value) => ({
  type: "rabbitmq",
  metadata: { host: "amqp://broker", queueName: "orders", mode: "QueueLength", value },
});
const observed = {
  triggerIndex: 0,
  observedSeconds: 3600,
  arrivalSeconds: 3600,
  saturatedSeconds: 1800,
  isArrivalRateCounted: true,
  meanArrivalRate: 16,
  peakArrivalRate: 18,
  serviceRate: 2,
  serviceRateMethod: "counters",
};

function recommend({ trigger = buildTrigger("10"), spec = {}, annotations = {}, backlog = {}, ...input } = {}) {
  const object = {
    kind: "ScaledObject",
    metadata: { name: "orders", namespace: "shop", annotations },
    spec: { scaleTargetRef: { name: "orders" }, triggers: [trigger], ...spec },
  };
  const recommendation = buildRecommendation({
    object,
    backlog: { ...observed, ...backlog },
    startupSeconds: 30,
    targetWaitMs: 60_000,
    source: {},
    ...input,
  });
  return { ...recommendation, lines: renderRecommendation(object, recommendation, 60_000, 80) };
}

test("a small value meets the target at a cost that the wait target halves", () => {
  const { verdict, recommended, lines } = recommend();
  expect(verdict).toBe("tooCostly");
  expect(recommended.saving).toBeGreaterThan(0.5);
  expect(lines.slice(-2)).toEqual([
    "kubectl patch scaledobject orders -n shop --type merge \\",
    `  -p '{"metadata":{"annotations":{"keda-ts.dev/target-wait":"60s"}}}'`,
  ]);
  expect(Math.max(...lines.map(({ length }) => length))).toBeLessThanOrEqual(80);
});

test("a large value misses the target", () => {
  expect(recommend({ trigger: buildTrigger("1000") })).toMatchObject({
    verdict: "tooSlow",
    recommended: { meetsTarget: true },
  });
});

test("an object that has the wait target is right, even while it is paused", () => {
  const annotations = { "keda-ts.dev/target-wait": "1m", "autoscaling.keda.sh/paused": "true" };
  expect(recommend({ annotations })).toMatchObject({ verdict: "right", current: { label: "target-wait 1m (now)" } });
});

test("no setting makes up for a maximum that is too low", () => {
  expect(recommend({ spec: { maxReplicaCount: 4 } })).toMatchObject({ verdict: "unreachable", recommended: undefined });
});

test("a fixed value is patched under its type's own key, although the manifest omits it", () => {
  const { alternatives } = recommend({
    trigger: { type: "redis", metadata: { address: "redis:6379", listName: "jobs" } },
  });
  expect(alternatives[1].patch.body).toMatchObject([{ path: "/spec/triggers/0/metadata/listLength" }]);
});

test.each([
  [{ backlog: { observedSeconds: 30 } }, "read for under 60s"],
  [{ backlog: { arrivalSeconds: 30 } }, "measured for under 60s"],
  [{ backlog: { isArrivalRateCounted: false } }, "give --rate"],
  [{ backlog: { meanArrivalRate: 0.01 } }, "fewer than 100 messages"],
  [{ backlog: { serviceRateMethod: "lowerBound" } }, "a replica's rate"],
  [{ startupSeconds: undefined }, "give --startup"],
])("%j gives no figure", (input, reason) => {
  const { lines, ...recommendation } = recommend(input);
  expect(recommendation).toEqual({ verdict: "insufficientData", missing: [expect.stringContaining(reason)] });
});

test("a given arrival rate replaces one that the backlog hides", () => {
  const { observation } = recommend({ backlog: { isArrivalRateCounted: false, meanArrivalRate: 3 }, arrivalRate: 12 });
  expect(observation).toMatchObject({ meanArrivalRate: 12, shape: "smooth" });
});

test.each([
  [true, 16],
  [false, 32],
])("with counted arrivals %p, a service time gives %d a second", (isArrivalRateCounted, meanArrivalRate) => {
  expect(applyServiceTime({ ...observed, isArrivalRateCounted }, 250)).toMatchObject({
    serviceRate: 4,
    meanArrivalRate,
  });
});
