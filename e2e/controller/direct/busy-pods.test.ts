// Scale-down protection against the real ReplicaSet controller. Pods declare that they are busy with an annotation.
import { expect, test } from "bun:test";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { buildQuickScaleDown } from "../../harness/cluster/objects.ts";
import { createFixture, env, waitForEvent } from "./fixture.ts";

const COST = "controller.kubernetes.io/pod-deletion-cost";

/** Five ready pods, of which the first `busyCount` by name are busy. */
async function createBusyFixture(prefix, busyCount) {
  const fixture = await createFixture(prefix, { depth: 50 });
  const { ns } = fixture;
  const listPods = async () => (await ns.list("Pod")).filter((pod) => !pod.metadata.deletionTimestamp);
  const annotatePod = (name, annotations) => ns.patch("Pod", name, { metadata: { annotations } });
  await fixture.scale(buildQuickScaleDown(0));
  await waitUntil(async () => (await ns.get("Deployment", "app")).status.readyReplicas === 5);
  const names = (await listPods()).map((pod) => pod.metadata.name);
  const busyNames = names.slice(0, busyCount);
  const busyUntil = new Date(Date.now() + 3_600_000).toISOString();
  for (const name of busyNames) await annotatePod(name, { "keda-ts.dev/busy-until": busyUntil });
  const expectPods = (expected) =>
    waitUntil(async () => expect((await listPods()).map((pod) => pod.metadata.name)).toEqual(expected));
  // One change of the target, because a read could see the intermediate depths of a draining queue.
  const requestOneReplica = () =>
    fixture.scale({ ...buildQuickScaleDown(0), triggers: [fixture.queue.trigger({ value: "50" })] });
  return { ...fixture, requestOneReplica, names, busyNames, listPods, annotatePod, expectPods };
}

test.concurrent("idle pods are removed first, and a busy one when it finishes", async () => {
  const { ns, requestOneReplica, busyNames, listPods, annotatePod, expectPods, expectReplicaHistory } =
    await createBusyFixture("busy", 2);
  await requestOneReplica();
  await expectPods(busyNames);
  await waitUntil(async () => {
    const { stdout } = await ns.kubectl(["keda", "explain", "app", "-o", "json"]);
    expect(JSON.parse(stdout).reason).toMatch(
      /needs 1, but 2 pods are processing messages; protection ends in (59m|1h)/,
    );
  });
  await annotatePod(busyNames[0], { "keda-ts.dev/busy-until": null });
  await expectPods([busyNames[1]]);
  await expectReplicaHistory(0, 5, 2, 1);
  expect(JSON.stringify(await listPods())).not.toContain("deletion-cost");
});

test.concurrent("another writer's deletion cost is kept and obeyed", async () => {
  const { requestOneReplica, names, listPods, annotatePod, expectPods, expectStableReplicas } = await createBusyFixture(
    "cost",
    1,
  );
  await annotatePod(names[1], { [COST]: "100" });
  await requestOneReplica();
  await expectPods(names.slice(0, 2));
  await expectStableReplicas(2);
  expect((await listPods()).map((pod) => pod.metadata.annotations[COST])).toEqual([undefined, "100"]);
});

test.concurrent("at the timeout a busy pod is removed, with an event and a metric", async () => {
  const { ns, requestOneReplica, busyNames, expectReplicaHistory } = await createBusyFixture("busy-timeout", 2);
  await requestOneReplica();
  await expectReplicaHistory(0, 5, 2);
  await ns.patch("ScaledObject", "app", { metadata: { annotations: { "keda-ts.dev/busy-timeout": "3s" } } });
  await expectReplicaHistory(0, 5, 2, 1);
  expect((await waitForEvent(ns, "app", "BusyPodRemoved")).message).toMatch(new RegExp(busyNames.join("|")));
  const labels = { namespace: ns.name, reason: "timeout" };
  expect(await env.kedaTs.getMetric("keda_ts_busy_pods_removed_total", labels)).toBe(1);
});
