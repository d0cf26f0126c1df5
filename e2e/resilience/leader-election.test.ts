import { describe, expect, test } from "bun:test";
import { assertStableFor, sleep, waitUntil } from "../harness/assertions/wait.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import {
  buildKedaObject,
  buildLease,
  buildQueueTrigger,
  buildScaledObject,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import { startApiGateway } from "./api-gateway.ts";
import { cluster, createLoadFixture, rabbit, startController, waitForLog } from "./fixture.ts";
import { startLoad } from "./load.ts";

const excludeLeaseWrites = (writes: string[]) => writes.filter((write) => !write.includes("/leases"));

describe.concurrent("two replicas", () => {
  test("the standby takes over after a clean stop, and the next after kill -9", async () => {
    await using fixture = await createLoadFixture("failover");
    const { ns, load, controller } = fixture;
    const second = await fixture.startReplica();
    await load.expectNoLostWork();
    expect([await controller.getMetric("keda_ts_leader"), await second.getMetric("keda_ts_leader")]).toEqual([1, 0]);

    const holders = new Set<string>();
    cluster.api.watch(getApiPath("Lease", ns.name), ({ spec }) => holders.add(spec.holderIdentity));
    await waitUntil(() => holders.size === 1);
    expect((await controller.stop()).code).toBe(0);
    await load.expectNoLostWork();
    expect(holders).toContain("");

    await fixture.startReplica();
    await second.kill();
    await load.expectNoLostWork();
  });

  test("a leader that was frozen writes nothing when it resumes", async () => {
    const gateway = await startApiGateway(cluster);
    await using fixture = await createLoadFixture("frozen", gateway);
    await fixture.startReplica();
    // A write that has passed its guard when the process stops is still sent, so the leader must be idle.
    fixture.load.stop();
    await waitUntil(async () => {
      gateway.writes.length = 0;
      await sleep(3000);
      return excludeLeaseWrites(gateway.writes).length === 0;
    });
    fixture.controller.signal("SIGSTOP");
    fixture.load.resume();
    await fixture.load.expectNoLostWork();

    gateway.writes.length = 0;
    fixture.controller.signal("SIGCONT");
    await waitForLog(fixture.controller, "lost leadership");
    await fixture.load.expectNoLostWork();
    expect(gateway.writes).toEqual([]);
  });

  test("a leader whose Lease is taken stops writing, until that holder lapses", async () => {
    const gateway = await startApiGateway(cluster);
    await using fixture = await createLoadFixture("taken", gateway);
    await fixture.ns.patch("Lease", "keda-ts", { spec: { holderIdentity: "another" } });
    await waitForLog(fixture.controller, "lost leadership");
    await sleep(500);
    gateway.writes.length = 0;
    await assertStableFor(() => expect(gateway.writes).toEqual([]), { duration: 6000 });
    await fixture.load.expectNoLostWork();
  });
});

test.concurrent("shards hold a Lease each, scale their own objects, and agree on a workload's owner", async () => {
  const ns = await cluster.createNamespace("shards");
  const startShard = (team: string) => startController(ns, { args: ["--shard", team, "--selector", `team=${team}`] });
  const [a, b] = await Promise.all([startShard("a"), startShard("b")]);
  await rabbit.declare(ns.name);
  await rabbit.publish(ns.name, 30);
  const buildObject = (name, team, target, value) =>
    buildScaledObject(
      name,
      { scaleTargetRef: { name: target }, triggers: [buildQueueTrigger(rabbit.amqpUrl, ns.name, { value })] },
      { labels: { team } },
    );
  await ns.apply(["one", "two", "three"].map((name) => buildWorkload(name)));
  await ns.apply(
    buildObject("one", "a", "one", "10"),
    buildObject("two", "b", "two", "15"),
    buildObject("three", "c", "three", "1"),
  );
  await Promise.all([ns.waitForReplicas("two", 2), ns.waitForCondition("one", "Ready")]);
  await ns.apply(buildObject("second", "b", "one", "1"));

  expect((await ns.waitForCondition("second", "Ready", "False")).message).toContain("ScaledObject one");
  expect((await ns.list("Lease")).map(({ metadata }) => metadata.name)).toEqual(["keda-ts-a", "keda-ts-b"]);
  expect([await ns.getReplicas("one"), await ns.getReplicas("three")]).toEqual([3, 0]);
  const { stdout } = await ns.kubectl(["keda", "explain", "two", "-o", "json"]);
  expect(JSON.parse(stdout)).toMatchObject({ source: "controller", desiredReplicas: 2 });
  await Promise.all([a.kill(), b.kill()]);
});

describe.concurrent("beside KEDA", () => {
  test("--observe reports where its count differs, and writes only its Lease", async () => {
    const [ns, gateway] = await Promise.all([cluster.createNamespace("observe"), startApiGateway(cluster)]);
    const observer = await startController(ns, { kubeconfig: gateway.kubeconfig, args: ["--observe"] });
    const load = await startLoad(cluster, ns, rabbit);
    await waitForLog(observer, "would scale");
    expect(observer.getLogs().find(({ msg }) => msg === "would scale")).toMatchObject({ name: "app", current: 0 });
    expect(await observer.getMetric("keda_scaled_object_desired_replicas")).toBeGreaterThan(1);
    await sleep(3000);
    expect([load.counts, excludeLeaseWrites(gateway.writes)]).toEqual([[0], []]);
    load.stop();
    await observer.kill();
  });

  test("it waits while KEDA's Lease is renewed, then removes KEDA's HPAs and finalizers", async () => {
    const [ns, gateway] = await Promise.all([cluster.createNamespace("takeover"), startApiGateway(cluster)]);
    const renewLease = () => ns.apply(buildLease({ name: "operator.keda.sh" }, "keda", 5));
    await renewLease();
    const renewing = setInterval(renewLease, 1000);
    const load = await startLoad(cluster, ns, rabbit);
    await ns.apply(buildKedaObject("TriggerAuthentication", "auth", {}));
    const retained = [
      ["ScaledObject", "app"],
      ["ScaledJob", "batch"],
      ["TriggerAuthentication", "auth"],
    ] as const;
    for (const [kind, name] of retained)
      await ns.patch(kind, name, { metadata: { finalizers: ["finalizer.keda.sh"] } });
    const { apiVersion, kind, metadata } = await ns.get("ScaledObject", "app");
    await ns.apply({
      apiVersion: "autoscaling/v2",
      kind: "HorizontalPodAutoscaler",
      metadata: { name: "keda-hpa-app", ownerReferences: [{ apiVersion, kind, name: "app", uid: metadata.uid }] },
      spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "app" }, maxReplicas: 5 },
    });

    const controller = await startController(ns, gateway);
    await waitForLog(controller, "would scale");
    await assertStableFor(() => expect(excludeLeaseWrites(gateway.writes)).toEqual([]), { duration: 5000 });
    clearInterval(renewing);
    await load.expectNoLostWork();
    expect(await ns.list("HorizontalPodAutoscaler")).toEqual([]);
    for (const [kind, name] of retained) {
      await waitUntil(async () => expect((await ns.get(kind, name)).metadata.finalizers).toBeUndefined());
    }
    load.stop();
    await controller.kill();
  });
});
