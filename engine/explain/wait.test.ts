import { expect, test } from "bun:test";
import { resolveScalingConfig } from "../scaling/config.ts";
import { computeScalingDecision } from "../scaling/decide.ts";
import { createInitialState } from "../scaling/state.ts";
import { summarizeEstimates } from "../scaling/wait-target/observed-rates.ts";
import { formatHeadline } from "./build.ts";
import { buildExplanationDocument } from "./document.ts";
import { describeScaleReason } from "./scale-reason.ts";
import { listWaitProblems } from "./wait.ts";
import { type ExplanationDocument, parseExplanationDocument } from "./wire-format.ts";

const NOW = Date.parse("2027-03-01T09:00:00Z");
const trigger = {
  type: "rabbitmq",
  metadata: { host: "amqp://127.0.0.1", queueName: "orders", mode: "QueueLength", value: "10" },
};

/** Two reads, between which 41 items arrive. The source cannot count completions, so the given rates stay. */
function explain({
  spec = {},
  serviceRate = 2,
  startupMs = 5000 as number | undefined,
  waiting = 300,
  sample = {},
  readIntervalMs = 1000,
  limit = undefined as any,
}) {
  const metadata = { name: "app", annotations: { "keda-ts.dev/target-wait": "30s" } };
  const object: any = {
    kind: "ScaledObject",
    metadata,
    spec: { scaleTargetRef: { name: "app" }, triggers: [trigger], ...spec },
  };
  const config = resolveScalingConfig(object);
  const serviceRates = serviceRate
    ? { [config.triggers[0]!.metricName]: { rate: serviceRate, method: "counters" as const } }
    : {};
  const buildInput = (at, arrivedTotal): any => ({
    pollResults: [{ ok: true, at, value: waiting, flow: { waiting, arrivedTotal }, details: [], ...sample }],
    replicas: 20,
    readyReplicas: 20,
  });
  const initial = createInitialState(config, 20, NOW - readIntervalMs, {
    learned: { startupMs: startupMs || undefined, serviceRates },
  });
  const first = computeScalingDecision(
    config,
    buildInput(NOW - readIntervalMs, 0),
    initial,
    NOW - readIntervalMs,
  ).state;
  first.estimates.backlogs[0]!.throughput = { limit };
  const observed = buildInput(NOW, 41);
  const { decision, state } = computeScalingDecision(config, observed, first, NOW);
  const response: any = {
    ...{
      kind: "ScaledObject",
      at: NOW,
      controller: { identity: "c", version: "1" },
      history: [],
      chart: [],
      nextReadAt: [],
    },
    ...{
      config,
      observed,
      decision,
      problems: listWaitProblems(config, decision.triggers),
      rates: summarizeEstimates(state.estimates),
    },
  };
  const json = JSON.stringify(buildExplanationDocument(object, response, "direct"));
  return {
    ...(parseExplanationDocument(json) as ExplanationDocument),
    scaleReason: describeScaleReason(config, decision),
  };
}

test("the count is explained in real units", () => {
  const { report, rates, scaleReason } = explain({});
  const demand = "41/s arriving, 2/s per replica, 300 waiting";
  expect(formatHeadline(report)).toBe(`20 → 30 replicas: queue orders has ${demand}, for a 30s wait target`);
  expect(scaleReason).toBe(`queue orders (${demand}) asks for 30`);
  expect(report.triggers[0]).toMatchObject({
    arithmetic: "(41/s ÷ 0.95 + 300 ÷ 20s) ÷ 2/s",
    evidence: [
      { label: "expected wait", value: "8s" },
      { label: "pod start-up", value: "5s" },
    ],
    wait: { targetSeconds: 30, expectedSeconds: 7.5, arrivalRate: 41, serviceRate: 2, startupSeconds: 5 },
  });
  expect(report.problems).toEqual([]);
  expect(rates).toMatchObject({
    startupSeconds: 5,
    backlogs: [{ arrivalRate: 41, serviceRate: 2, observedSeconds: 1 }],
  });
});

test("what is still being learned is named", () => {
  const { report } = explain({ serviceRate: 0, startupMs: 0 });
  expect(report.triggers[0]).toMatchObject({ arithmetic: "300 ÷ 10", wait: { serviceRate: null } });
  expect(report.triggers[0]!.caveat).toMatch(
    /service rate is learned once .* saturated.*; the start-up time is learned/,
  );
});

test("a replica for each waiting item is explained", () => {
  const { report } = explain({ serviceRate: 0, waiting: 3, readIntervalMs: 12_000 });
  expect(formatHeadline(report)).toBe(
    "20 → 23 replicas: queue orders has 3 waiting and no service rate yet, for a 30s wait target",
  );
  expect(report.triggers[0]!.arithmetic).toBe("the busy replicas + 3 waiting");
});

test("arrivals are the reason that an empty queue is active", () => {
  const [row] = explain({ waiting: 0 }).report.triggers;
  expect([row!.isActive, row!.comparison, row!.activity]).toEqual([true, undefined, "items are arriving"]);
});

test.each([
  [{ startupMs: 45_000 }, "pods take 45s to start, which is too long after a rise in load"],
  [{ spec: { maxReplicaCount: 25 } }, "it needs 30 replicas, and maxReplicaCount is 25"],
  [
    { sample: { replicaCap: { replicas: 12, reason: "12 partitions" } } },
    "it needs 30 replicas, and more than 12 cannot help: 12 partitions",
  ],
  [
    { limit: { replicas: 8, throughput: 10, testedReplicas: 16 } },
    "more replicas bring no more throughput: 16 completed 10/s, so it stops at 8",
  ],
])("a target that cannot be met has its cause (case %#)", (options, cause) => {
  expect(explain(options).report.problems).toEqual([
    { cause: `the 30s wait target cannot be met: ${cause}`, remedy: expect.any(String) },
  ]);
});
