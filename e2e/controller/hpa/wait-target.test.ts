import { expect, test } from "bun:test";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { buildQueueTrigger, buildScaledObject, buildWorkload } from "../../harness/cluster/objects.ts";
import { env, rabbit } from "./fixture.ts";

test("an HPA scales to a wait target's count in one step, with the target's scale-down window", async () => {
  const ns = await env.createNamespace("wait");
  await rabbit.declare(ns.name);
  await rabbit.publish(ns.name, 2000);
  const serviceRates = { [`s0-rabbitmq-${ns.name}`]: { rate: 2, method: "counters" } };
  const annotations = {
    "keda-ts.dev/target-wait": "20s",
    "keda-ts.dev/learned-rates": JSON.stringify({ serviceRates }),
  };
  const triggers = [buildQueueTrigger(rabbit.amqpUrl, ns.name, { value: "100000" })];
  await ns.apply(buildWorkload("app", { replicas: 1 }));
  const counts = await ns.recordReplicas("app");
  await ns.apply(buildScaledObject("app", { minReplicaCount: 1, maxReplicaCount: 9, triggers }, { annotations }));
  await waitUntil(() => expect(counts).toEqual([1, 9]));

  const { metadata, spec } = await ns.get("HorizontalPodAutoscaler", "keda-hpa-app");
  expect(spec.behavior.scaleDown.stabilizationWindowSeconds).toBe(14);
  expect(metadata.annotations).not.toHaveProperty(["keda-ts.dev/learned-rates"]);
});
