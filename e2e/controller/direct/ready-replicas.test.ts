import { expect, test } from "bun:test";
import { assertStableFor } from "../../harness/assertions/wait.ts";
import { buildQuickScaleDown, buildScaledObject } from "../../harness/cluster/objects.ts";
import { createQueue, env, installScalableCrd } from "./fixture.ts";

const kind = "example.org/v1/Rollout";
const scaleTargetRef = { apiVersion: "example.org/v1", kind: "Rollout", name: "app" };
await installScalableCrd("example.org", "Rollout", {
  specReplicasPath: ".spec.replicas",
  statusReplicasPath: ".status.replicas",
  labelSelectorPath: ".status.selector",
});

/** 10 replicas with no status.readyReplicas, and a Value metric at 80% of its target. */
async function createRollout(prefix, status) {
  const ns = await env.createNamespace(prefix);
  const queue = await createQueue(ns, 100);
  const rollout = { ...scaleTargetRef, name: undefined, metadata: { name: "app" }, spec: { replicas: 10 }, status };
  await ns.apply(rollout);
  const triggers = [queue.trigger({ value: "125" }, { metricType: "Value" })];
  await ns.apply(buildScaledObject("app", { ...buildQuickScaleDown(0), scaleTargetRef, triggers }));
  await ns.waitForCondition("app", "Active");
  await assertStableFor(async () => expect(await ns.getReplicas("app", kind)).toBe(10));
  return ns;
}

test.concurrent("status.readyReplicas is used once it appears", async () => {
  const ns = await createRollout("ready-late", { replicas: 10, selector: "app=app" });
  await ns.patch(kind, "app", { spec: { replicas: 10 }, status: { readyReplicas: 10 } });
  await ns.waitForReplicas("app", 8, { kind });
});

test.concurrent("a failed pod list holds the count and is reported", async () => {
  const ns = await createRollout("ready-unknown", { replicas: 10 });
  expect((await ns.waitForCondition("app", "Ready", "Unknown")).message).toContain("ready pods");
});
