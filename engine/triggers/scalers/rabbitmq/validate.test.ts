import { expect, test } from "bun:test";
import { parseTrigger } from "../../parse.ts";
import { rabbitmq } from "./trigger.ts";

test.each([{ host: "amqp://broker" }, { host: "http://broker", excludeUnacknowledged: "true" }])(
  "a ScaledJob with the default strategy and %j has no finding",
  (metadata) => {
    const owner = { kind: "ScaledJob", scalesToZero: false, maxReplicas: 10, jobStrategy: "default" };
    const trigger = { type: "rabbitmq", metadata: { queueName: "orders", ...metadata } };
    expect(parseTrigger(rabbitmq, trigger, owner).problems).toEqual([]);
  },
);

test.each([
  ["false", "warning"],
  ["true", "error"],
])("with useRegex %s, an unknown operation is reported as %s", (useRegex, expected) => {
  const metadata = { host: "http://rabbitmq:15672/", queueName: "jobs", useRegex, operation: "total" };
  const { problems } = parseTrigger(rabbitmq, { type: "rabbitmq", metadata }, { kind: "ScaledObject" });
  expect(problems.map(({ severity }) => severity)).toEqual([expected]);
});
