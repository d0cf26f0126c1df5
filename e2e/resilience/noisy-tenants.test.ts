import { expect, test } from "bun:test";
import { waitUntil } from "../harness/assertions/wait.ts";
import {
  buildQueueTrigger,
  buildQuickScaleDown,
  buildScaledObject,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import { startKedaTs } from "../harness/keda-ts.ts";
import { cluster, rabbit } from "./fixture.ts";
import {
  buildValueTrigger,
  FAKE_RESOLVER_ENV,
  PARSER_OBJECT_COUNT,
  QUOTA_JOB_COUNT,
  startNoisyTenants,
} from "./noisy-tenants.ts";

test("with every noisy tenant at once, a failover keeps the Lease and a healthy namespace scales", async () => {
  const [healthy, tenants] = await Promise.all([
    cluster.createNamespace("healthy"),
    startNoisyTenants(cluster, rabbit),
  ]);
  const { parser, quota, dns } = tenants.namespaces;
  const allNamespaces = [healthy, ...Object.values(tenants.namespaces)];
  const queue = healthy.name;
  await rabbit.declare(queue);
  // A failed read would start this fallback, and so appear in the recorded counts.
  const settings = { ...buildQuickScaleDown(), pollingInterval: 1, fallback: { failureThreshold: 3, replicas: 7 } };
  const triggers = {
    shared: buildQueueTrigger(rabbit.amqpUrl, queue),
    named: buildQueueTrigger(rabbit.amqpUrl.replace("127.0.0.1", "broker.healthy.test"), queue),
    http: buildValueTrigger(`${tenants.server.url}/value/20`),
  };
  const histories = {};
  for (const [name, trigger] of Object.entries(triggers)) {
    await healthy.apply(buildWorkload(name), buildScaledObject(name, { ...settings, triggers: [trigger] }));
    histories[name] = await healthy.recordReplicas(name);
  }
  const scope = ["--namespace", healthy.name, "--watch-namespaces", allNamespaces.map(({ name }) => name).join()];
  const args = ["--no-webhook", "--keda-namespace", healthy.name, "--http-timeout", "8s", ...scope];
  const replicas = [];
  const startReplica = async () => {
    replicas.push(await startKedaTs({ kubeconfig: cluster.kubeconfig, local: false, env: FAKE_RESOLVER_ENV, args }));
    return replicas.at(-1);
  };
  async function expectScaleUp(replicaCount) {
    await tenants.waitUntilActive();
    await rabbit.publish(queue, 10);
    const waits = { shared: replicaCount, named: replicaCount, http: 2 };
    for (const [name, count] of Object.entries(waits)) await healthy.waitForReplicas(name, count);
  }

  try {
    const leader = await startReplica();
    await expectScaleUp(1);
    const standby = await startReplica();
    await leader.stop();
    tenants.resetRequests();
    await expectScaleUp(2);
    const countScaled = async () => (await parser.list("Deployment")).filter(({ spec }) => spec.replicas === 2).length;
    await waitUntil(async () => (await countScaled()) === PARSER_OBJECT_COUNT, { interval: 1000, timeout: 120_000 });
    await dns.waitForCondition("app-0", "Ready", "False");
    await quota.waitForCondition("batch", "Ready", "False", "ScaledJob");
    await expectScaleUp(3);

    expect(await quota.list("Job")).toHaveLength(QUOTA_JOB_COUNT);
    await waitUntil(() => histories.shared.at(-1) === 3 && histories.named.at(-1) === 3);
    expect(histories).toMatchObject({ shared: [0, 1, 2, 3], named: [0, 1, 2, 3] });
    // Activation may write 1 first.
    expect(histories.http.join()).toMatch(/^0,(1,)?2$/);
    const getLeaseEvents = (replica) => replica.getLogs().flatMap(({ msg }) => (/leader/.test(msg) ? [msg] : []));
    expect([leader, standby].map(getLeaseEvents)).toEqual([["became leader"], ["became leader"]]);
  } finally {
    await Promise.all(replicas.map((replica) => replica.kill()));
  }
});
