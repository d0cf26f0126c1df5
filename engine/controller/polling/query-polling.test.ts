import { expect, test } from "bun:test";
import { computePollInterval, estimateReadCost } from "../../scaling/poll-interval.ts";
import { parseTrigger } from "../../triggers/parse.ts";
import { findTrigger } from "../../triggers/registry.ts";

function parseMetric(metadata, metricType?) {
  const trigger = {
    type: "prometheus",
    metricType,
    metadata: { serverAddress: "http://prom.ops:9090", query: "up", threshold: "1", ...metadata },
  };
  return parseTrigger(findTrigger("prometheus"), trigger, { kind: "ScaledObject", namespace: "shop" }).metric;
}

const getIntervalMs = (metric, triggerCount = 1, readCostMs = 1) =>
  computePollInterval({ pollingMs: 30_000, hasExplicitPollingInterval: false }, false, metric, triggerCount, readCostMs)
    .intervalMs;

test.each([
  ["http://prom.ops:9090", 3000],
  ["https://prom.ops.svc.cluster.local", 3000],
  ["https://prom", 3000],
  ["https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/a", 30_000],
])("%s is polled every %d ms", (serverAddress, expected) => {
  expect(getIntervalMs(parseMetric({ serverAddress }))).toBe(expected);
});

test("a Value target keeps KEDA's interval", () => {
  expect(getIntervalMs(parseMetric({}, "Value"))).toBe(30_000);
});

test("slow queries lengthen the interval, up to KEDA's", () => {
  expect([1, 10, 500].map((costMs) => getIntervalMs(parseMetric({}), 200, costMs))).toEqual([3000, 8000, 30_000]);
});

test("the read cost ignores one slow read, and follows a slow server", () => {
  expect([2, 6, 2].reduce(estimateReadCost)).toBe(2);
  expect([2, 2000].reduce(estimateReadCost)).toBe(500);
  expect([2, ...Array(40).fill(2000)].reduce(estimateReadCost)).toBe(2000);
});

test.each([
  ["histogram_quantile(0.99, sum by (le) (rate(request_seconds_bucket[1m])))", true],
  ["sum(rate(request_seconds_sum[1m])) / sum(rate(request_seconds_count[1m]))", true],
  ["sum(rate(request_seconds_count[1m]))", false],
])("%s is a latency: %p", (query, expected) => {
  expect(parseMetric({ query }).isLatency).toBe(expected);
});
