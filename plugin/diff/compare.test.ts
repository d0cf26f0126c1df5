import { expect, test } from "bun:test";
import { compareObject } from "./compare.ts";

const WAIT_TARGET = { "keda-ts.dev/target-wait": "30s" };
const LAST_APPLIED = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify(WAIT_TARGET) };

const buildObject = (annotations = {}, value = "10", spec = {}): any => ({
  apiVersion: "keda.sh/v1alpha1",
  kind: "ScaledObject",
  metadata: { namespace: "shop", name: "app", annotations },
  spec: {
    scaleTargetRef: { name: "app" },
    triggers: [
      { type: "rabbitmq", metadata: { host: "amqp://127.0.0.1", queueName: "a", mode: "QueueLength", value } },
    ],
    ...spec,
  },
});

// The workload has 6 replicas, and 20 messages wait.
test.each([
  ["an added wait target", buildObject(), buildObject(WAIT_TARGET), null, true],
  ["a removed wait target", buildObject({ ...WAIT_TARGET, ...LAST_APPLIED }), buildObject(), 2, true],
  ["an unchanged wait target", buildObject(WAIT_TARGET), buildObject(WAIT_TARGET), null, false],
  ["a wait target that the apply retains", buildObject(WAIT_TARGET), buildObject({}, "100"), null, true],
  [
    "a pause under a wait target",
    buildObject(WAIT_TARGET),
    buildObject({ "autoscaling.keda.sh/paused-replicas": "1" }),
    1,
    true,
  ],
])("the count after %s", async (_, stored, object, desiredReplicas, isChanged) => {
  const pollResults = [{ ok: true, at: Date.now(), value: 20, details: [] }];
  expect(await compareObject({ stored, object, replicas: 6, pollResults })).toMatchObject({
    desiredReplicas,
    isChanged,
  });
});
