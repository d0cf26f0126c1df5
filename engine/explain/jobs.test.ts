import { expect, test } from "bun:test";
import { computeJobDecision, resolveJobConfig } from "../scaling/jobs.ts";
import { summarizeJobDecision } from "./jobs.ts";

const NOW = Date.parse("2027-01-01T12:00:00Z");

function explainJobs(sample, counts) {
  const metadata = { host: "amqp://broker", queueName: "a", mode: "QueueLength", value: "1" };
  const spec = { jobTargetRef: { template: {} }, triggers: [{ type: "rabbitmq", metadata }] };
  const config = resolveJobConfig({ kind: "ScaledJob", metadata: { name: "job" }, spec } as any);
  const pollResults = [{ ok: true, at: NOW, details: [], ...sample }];
  const { decision } = computeJobDecision(
    config,
    pollResults,
    { running: 0, pending: 0, ...counts },
    { waitUntil: 0 },
    NOW,
  );
  return summarizeJobDecision({
    config,
    pollResults,
    decision,
    at: NOW,
    source: "controller",
    problems: [],
    nextReadAt: [],
  } as any);
}

test.each([
  [{ value: 5, includesInFlight: true }, { running: 2 }, 5, "queue a has 5 messages, at 1 per Job"],
  [
    { value: 5, includesInFlight: false },
    { running: 2 },
    7,
    "queue a has 5 messages, at 1 per Job, besides the work of 2 Jobs already running",
  ],
  [
    { value: 1, includesInFlight: false },
    { running: 1, recentlyStarted: 1 },
    1,
    "queue a needs 1, but 1 Job already created will receive that work",
  ],
  [
    { value: 1, includesInFlight: true },
    { recentlyFinished: ["uid"] },
    0,
    "queue a needs 1, but the metric may still count the work of 1 Job that just finished",
  ],
  [
    { value: 50, stalled: "nothing is delivered" },
    {},
    2,
    "queue a has 50 messages, at 1 per Job, limited to 2: nothing is delivered",
  ],
])("the sample %j with the Jobs %j is explained", (sample, counts, desiredReplicas, reason) => {
  expect(explainJobs(sample, counts)).toMatchObject({ desiredReplicas, reason });
});

test("an incomplete sample of 0 is not explained as an empty queue", () => {
  const { isActive, reason } = explainJobs({ value: 0, incomplete: "a node is down" }, {});
  expect([isActive, reason]).toEqual([null, expect.stringContaining("a node is down")]);
});
