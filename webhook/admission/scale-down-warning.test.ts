import { expect, test } from "bun:test";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import { SharedInformers } from "../../engine/controller/informers.ts";
import { FakeClock, FakeKubeClient } from "../../engine/kube/testing/fakes.ts";
import { findScaleDown } from "./scale-down-warning.ts";

const WAIT_TARGET = { "keda-ts.dev/target-wait": "30s" };
const buildObject = (metadata = {}, spec = {}, annotations = {}): any => ({
  apiVersion: "keda.sh/v1alpha1",
  kind: "ScaledObject",
  metadata: { namespace: "shop", name: "app", uid: "1", annotations },
  spec: {
    scaleTargetRef: { name: "app" },
    triggers: [
      {
        type: "rabbitmq",
        metadata: { host: "amqp://127.0.0.1", queueName: "a", mode: "QueueLength", value: "10", ...metadata },
      },
    ],
    ...spec,
  },
});

/** The workload has 6 replicas, set at 60 messages. Without `cachedValue` the replica is a standby. */
async function getWarnings(updated, cachedValue?: number) {
  const [kube, clock] = [new FakeKubeClient(), new FakeClock()];
  kube.put(buildApiPath(API.Deployment, "shop", "app"), {
    metadata: { namespace: "shop", name: "app" },
    spec: { replicas: 6 },
  });
  kube.put(buildApiPath(API.ScalingHistory, "shop", "scaledobject.app"), {
    metadata: { ownerReferences: [{ uid: "1" }] },
    spec: { entries: [{ at: "2027-01-01T00:00:00Z", to: 6, readings: [{ index: 0, name: "rabbitmq", value: 60 }] }] },
  } as any);
  const informers = new SharedInformers(kube, { clock, signal: new AbortController().signal });
  informers.workloads.getInformer(API.Deployment);
  await clock.advance();
  const samples: any = cachedValue && [{ ok: true, at: 0, value: cachedValue, details: [] }];
  const findings = await findScaleDown(buildObject(), updated, { informers, getCachedSamples: () => samples });
  return findings.map(({ message }) => message.slice(-5));
}

test.each([
  ["a higher target", buildObject({ value: "100" }), 60, ["6 → 1"]],
  ["a higher target, on a standby", buildObject({ value: "20" }), undefined, ["6 → 3"]],
  ["a higher activation value", buildObject({ activationValue: "100" }), 60, ["6 → 0"]],
  ["a lower maximum with another queue", buildObject({ queueName: "b" }, { maxReplicaCount: 2 }), 60, ["6 → 2"]],
  ["a higher target under a wait target", buildObject({ value: "100" }, {}, WAIT_TARGET), 60, []],
  ["a lower maximum under a wait target", buildObject({}, { maxReplicaCount: 2 }, WAIT_TARGET), 5, ["6 → 2"]],
  ["a fall of less than half", buildObject({ value: "15" }), 60, []],
  ["another queue, whose value is unknown", buildObject({ queueName: "b", value: "100" }), 60, []],
  ["a fall that is due without the update", buildObject({}, { cooldownPeriod: 60 }), 10, []],
])("the warning for %s", async (_, updated, cachedValue, expected) => {
  expect(await getWarnings(updated, cachedValue)).toEqual(expected);
});
