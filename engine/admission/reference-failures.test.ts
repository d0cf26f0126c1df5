import { expect, test } from "bun:test";
import { collectFindings } from "./finding.ts";
import { checkAuthenticationRefs } from "./rules/authentication.ts";

function getMessages(trigger, parameter) {
  const spec = { secretTargetRef: [{ parameter, name: "mq", key: "key" }] };
  const found = { kind: "TriggerAuthentication", metadata: { name: "auth", namespace: "shop" }, spec };
  const absent = { notFoundReason: "does not exist" };
  const view = { getAuthentication: () => (parameter ? { found } : absent), getDataKeys: () => absent };
  const triggers = [{ ...trigger, authenticationRef: { name: "auth" } }];
  const object = { kind: "ScaledObject", metadata: { name: "app", namespace: "shop" }, spec: { triggers } };
  return collectFindings((report) => checkAuthenticationRefs(object, view, report)).map(({ message }) => message);
}

test("validation reports failing reads for the references that the controller fails on", () => {
  const rabbitmq = { type: "rabbitmq", metadata: { host: "amqp://127.0.0.1", queueName: "orders" } };
  const redis = { type: "redis", metadata: { address: "127.0.0.1:6379", listName: "orders" } };
  const prefix = "every read of this trigger fails:";
  expect(getMessages(rabbitmq, "vhostName")).toContain(`${prefix} Secret shop/mq does not exist`);
  expect(getMessages(rabbitmq, undefined)).toContain(`${prefix} TriggerAuthentication auth does not exist`);
  expect(getMessages(rabbitmq, "ca").join()).not.toContain("fails");
  expect(getMessages(redis, undefined).join()).not.toContain("fails");
});
