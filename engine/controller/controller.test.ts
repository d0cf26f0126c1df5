import { expect, test } from "bun:test";
import { SCALED_JOB_LABEL } from "../api/annotations.ts";
import { findCondition } from "../api/common.ts";
import { API, buildApiPath } from "../api/paths.ts";
import { createControllerFixture as createFixture, IDLE_TRIGGERS as triggers } from "./testing/fixture.ts";

test.each([
  ["direct", {}, 2, false],
  ["hpa", { mode: "hpa" }, 2, true],
  ["observe", { observe: true }, 0, false],
])("the %s actuator applies minReplicaCount", async (_, options, replicas, hasHpa) => {
  const { get, registry, applyScaledObject } = await createFixture(options);
  await applyScaledObject("app", "app", 2);
  expect([get("Deployment", "app").spec.replicas, get("Hpa", "keda-hpa-app") !== undefined]).toEqual([
    replicas,
    hasHpa,
  ]);
  expect(await registry.metrics()).toContain('desired_replicas{namespace="shop",scaledObject="app"} 2');
});

test("a status that another client overwrites is restored with one write", async () => {
  const { kube, get, apply, applyScaledObject } = await createFixture();
  await applyScaledObject("app", "app", 2);
  const expected = get("ScaledObject", "app").status;
  expect(findCondition({ status: expected }, "Ready")).toMatchObject({ status: "True", message: "Ready to scale" });
  kube.writes.length = 0;
  await apply("ScaledObject", "app", { status: {} });
  expect(get("ScaledObject", "app").status).toEqual(expected);
  expect(kube.writes.filter((write) => write.endsWith("/status"))).toHaveLength(1);
});

test("an older object that is retargeted does not displace the owner, and its cached status is the server's", async () => {
  const { informers, get, apply, applyScaledObject } = await createFixture();
  await apply("Deployment", "other", { spec: { replicas: 1 } });
  await applyScaledObject("older", "other", 5);
  await applyScaledObject("owner", "app", 2);
  const cachedCounts = [];
  informers.scaledObjects.onChange(({ status }) => cachedCounts.push(status.originalReplicaCount));
  await applyScaledObject("older", "app", 5);
  expect([get("Deployment", "app").spec.replicas, cachedCounts[0]]).toEqual([2, 1]);
  expect(findCondition(get("ScaledObject", "older"), "Ready").reason).toBe("ScaledObjectCheckFailed");
});

test("a ScaledJob creates minReplicaCount Jobs once", async () => {
  const { kube, apply } = await createFixture();
  const jobTargetRef = { template: { spec: { containers: [{ name: "worker", image: "worker" }] } } };
  await apply("ScaledJob", "job", { spec: { jobTargetRef, minReplicaCount: 2, pollingInterval: 1, triggers } });
  expect(kube.writes.filter((write) => write === `POST ${buildApiPath(API.Job, "shop")}`)).toHaveLength(2);
});

test("a deferred deletion of finished Jobs does not wait for the next poll", async () => {
  const { kube, clock, apply } = await createFixture();
  const jobPath = buildApiPath(API.Job, "shop", "finished");
  const metadata = { namespace: "shop", name: "finished", labels: { [SCALED_JOB_LABEL]: "job" } };
  kube.put(jobPath, { metadata, status: { conditions: [{ type: "Complete", status: "True" }] } });
  const jobTargetRef = { template: { spec: { containers: [{ name: "worker", image: "worker" }] } } };
  const spec = { jobTargetRef, successfulJobsHistoryLimit: 0, pollingInterval: 3600, triggers };
  await apply("ScaledJob", "job", { spec, status: {} });
  expect(kube.writes).not.toContain(`DELETE ${jobPath}`);
  await clock.advance(160_000);
  expect(kube.writes).toContain(`DELETE ${jobPath}`);
});
