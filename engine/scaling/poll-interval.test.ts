import { expect, test } from "bun:test";
import { computeNextPollDelay, computePollInterval } from "./poll-interval.ts";

const fastMetric = { defaultPollIntervalMs: 1000, readsPerSecond: 100 };
const defaultInterval = { pollingMs: 30_000, hasExplicitPollingInterval: false };
const explicitInterval = { pollingMs: 60_000, hasExplicitPollingInterval: true };
const running = { activeIntervalMs: 15_000 };

test.each([
  ["a cheap source has its own pace", defaultInterval, false, fastMetric, 1, 1000],
  ["which slows to keep its budget", defaultInterval, false, fastMetric, 500, 5000],
  ["but never below KEDA's", defaultInterval, false, fastMetric, 50_000, 30_000],
  [
    "nor below the HPA's while the workload runs",
    { ...defaultInterval, ...running },
    false,
    fastMetric,
    50_000,
    15_000,
  ],
  ["any other source keeps KEDA's", defaultInterval, false, {}, 1, 30_000],
  ["a written interval is kept", explicitInterval, false, fastMetric, 1, 60_000],
  ["and has the HPA's reads between", { ...explicitInterval, ...running }, false, fastMetric, 1, 15_000],
  ["unless the metric is cached", { ...explicitInterval, ...running }, true, fastMetric, 1, 60_000],
])("%s", (_, pollingConfig, cached, metric, peerCount, intervalMs) => {
  expect(computePollInterval(pollingConfig, cached, metric, peerCount).intervalMs).toBe(intervalMs);
});

test("failures slow a quick pace to 5 s, and Retry-After is honoured up to 15 minutes", () => {
  const interval = { intervalMs: 1000, isTriggerDefault: true };
  const failed = { ok: false, at: 0, error: "down" };
  expect([1, 2, 3, 50].map((failures) => computeNextPollDelay(failed, failures, interval))).toEqual([
    1000, 2000, 4000, 5000,
  ]);
  expect([20_000, 1e9].map((retryAfterMs) => computeNextPollDelay({ ...failed, retryAfterMs }, 1, interval))).toEqual([
    20_000, 900_000,
  ]);
});
