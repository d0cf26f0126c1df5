// Each fault strikes under load. `expectNoLostWork` then shows that nothing was scaled down, lost, doubled or left stuck.
import { describe, expect, test } from "bun:test";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { assertStableFor, sleep, waitUntil } from "../harness/assertions/wait.ts";
import { createKubeApi, getApiPath } from "../harness/cluster/kube-api.ts";
import {
  buildQueueTrigger,
  buildQuickScaleDown,
  buildScaledObject,
  buildSecret,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProxy } from "../harness/proxy.ts";
import { startApiGateway } from "./api-gateway.ts";
import { cluster, createLoadFixture, rabbit, waitForLog } from "./fixture.ts";

async function createFilledQueue(queue: string, messages: number) {
  await rabbit.declare(queue);
  await rabbit.publish(queue, messages);
  return [buildQueueTrigger(rabbit.amqpUrl, queue)];
}

describe.concurrent("the API server", () => {
  test("expires a watch: the changes that it missed are found", async () => {
    const gateway = await startApiGateway(cluster);
    await using fixture = await createLoadFixture("expired", gateway);
    const { ns, load } = fixture;
    await ns.apply(
      buildWorkload("gone"),
      buildScaledObject("gone", { triggers: await createFilledQueue(`${ns.name}-gone`, 10) }),
    );
    await ns.waitForReplicas("gone", 1);

    const expire = gateway.stallWatches();
    await ns.delete("ScaledObject", "gone");
    await ns.apply(
      buildWorkload("new"),
      buildScaledObject("new", { triggers: await createFilledQueue(`${ns.name}-new`, 30) }),
    );
    await sleep(3000);
    expect(expire()).toBeGreaterThan(5);
    await ns.waitForReplicas("new", 3);
    await rabbit.publish(`${ns.name}-gone`, 50);
    await load.expectNoLostWork();
    expect(await ns.getReplicas("gone")).toBe(1);
  });

  test("throttles every request, for longer than the Lease lasts", async () => {
    const gateway = await startApiGateway(cluster);
    await using fixture = await createLoadFixture("throttled", gateway);
    gateway.isThrottling = true;
    await waitForLog(fixture.controller, "lost leadership");
    gateway.isThrottling = false;
    expect(gateway.throttled).toBeLessThan(200);
    await fixture.load.expectNoLostWork();
  });

  test("leaves every connection half-open", async () => {
    const proxy = await startProxy(cluster.port);
    const kubeconfig = cluster.writeKubeconfig({ server: `https://${LOOPBACK}:${proxy.port}` });
    await using fixture = await createLoadFixture("half-open", { kubeconfig });
    const { ns, load } = fixture;
    proxy.hang();
    await ns.apply(
      buildWorkload("new"),
      buildScaledObject("new", { triggers: await createFilledQueue(`${ns.name}-new`, 30) }),
    );
    await sleep(4000);
    proxy.restore();
    await ns.waitForReplicas("new", 3);
    await load.expectNoLostWork();
  });

  test("revokes a service account token that has been rotated", async () => {
    const ownNamespace = await cluster.createNamespace("account");
    const metadata = { name: ownNamespace.name };
    const rbac = "rbac.authorization.k8s.io";
    await ownNamespace.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata });
    await cluster.api.post(getApiPath("ClusterRoleBinding"), {
      metadata,
      roleRef: { apiGroup: rbac, kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "ServiceAccount", name: ownNamespace.name, namespace: ownNamespace.name }],
    });
    const tokenFile = join(createScratchDir("token"), "token");
    async function rotateToken(name: string) {
      await ownNamespace.apply(buildSecret(name, {}));
      const spec = { boundObjectRef: { apiVersion: "v1", kind: "Secret", name } };
      const { status } = await cluster.api.post(
        `${getApiPath("ServiceAccount", ownNamespace.name, ownNamespace.name)}/token`,
        { spec },
      );
      writeFileSync(tokenFile, status.token);
      return createKubeApi(cluster.writeKubeconfig({ token: status.token }));
    }
    const withOldToken = await rotateToken("old");
    await using fixture = await createLoadFixture("token", { kubeconfig: cluster.writeKubeconfig({ tokenFile }) });

    await rotateToken("new");
    await ownNamespace.delete("Secret", "old");
    await waitUntil(async () => (await withOldToken.request("GET", "/api")).status === 401);
    await fixture.load.expectNoLostWork();
    expect(fixture.controller.readOutput()).not.toContain("lost leadership");
  });

  test("deletes a namespace of 100 objects", async () => {
    const terminating = await cluster.createNamespace("deleted");
    await using fixture = await createLoadFixture("survivor", { args: ["--watch-namespaces", terminating.name] });
    const triggers = await createFilledQueue(terminating.name, 20);
    const names = Array.from({ length: 100 }, (_, index) => `app-${index}`);
    const buildSpec = (index) => ({ triggers, advanced: { restoreToOriginalReplicaCount: index % 2 === 0 } });
    await terminating.apply(
      names.flatMap((name, index) => [buildWorkload(name), buildScaledObject(name, buildSpec(index))]),
    );
    await waitUntil(async () => (await terminating.list("Deployment")).every(({ spec }) => spec.replicas === 2));

    await cluster.api.delete(getApiPath("Namespace", undefined, terminating.name));
    await waitUntil(async () => !(await terminating.exists("Namespace", terminating.name)));
    await fixture.load.expectNoLostWork();
    expect(await fixture.controller.getMetrics()).not.toContain(terminating.name);
  });
});

describe.concurrent("the controller is killed", () => {
  test.each([
    ["a cooldown", { ...buildQuickScaleDown(), cooldownPeriod: 30 }, 10, 1, 0],
    ["a scale-down window", { ...buildQuickScaleDown(30), minReplicaCount: 1 }, 40, 4, 1],
  ])("in %s, which ends no sooner for it", async (_, spec, messages, from, to) => {
    await using fixture = await createLoadFixture("timer");
    const { ns, load, controller } = fixture;
    const queue = `${ns.name}-timer`;
    await ns.apply(
      buildWorkload("timer"),
      buildScaledObject("timer", { ...spec, triggers: await createFilledQueue(queue, messages) }),
    );
    await ns.waitForReplicas("timer", from);
    await ns.waitForCondition("timer", "Active");
    const earliestEnd = Date.now() + 28_000;
    await rabbit.purge(queue);
    await sleep(2000);
    await controller.kill();
    await fixture.startReplica();

    await assertStableFor(async () => (await ns.getReplicas("timer")) === from, {
      duration: earliestEnd - Date.now() - 2000,
    });
    await ns.waitForReplicas("timer", to);
    await load.expectNoLostWork();
  });
});

test.concurrent("sources that hang or stream without end keep their counts, and hold up no other", async () => {
  await using fixture = await createLoadFixture("sources");
  const { ns, load } = fixture;
  let isBroken = false;
  const server = createServer((request, response) => {
    if (!isBroken) return response.end(JSON.stringify({ value: 30 }));
    if (request.url === "/hangs") return;
    const stream = setInterval(() => response.write(" ".repeat(request.url === "/floods" ? 2 ** 19 : 1)), 20);
    response.on("close", () => clearInterval(stream));
  });
  const port = await reservePort();
  await once(server.listen(port, LOOPBACK), "listening");
  const names = ["hangs", "trickles", "floods"];
  for (const name of names) {
    const metadata = { url: `http://${LOOPBACK}:${port}/${name}`, valueLocation: "value", targetValue: "10" };
    const spec = { ...buildQuickScaleDown(), pollingInterval: 1, triggers: [{ type: "metrics-api", metadata }] };
    await ns.apply(buildWorkload(name, { replicas: 3 }), buildScaledObject(name, spec));
    await ns.waitForCondition(name, "Ready");
  }

  isBroken = true;
  for (const name of names) await ns.waitForCondition(name, "Ready", "False");
  await load.expectNoLostWork();
  isBroken = false;
  for (const name of names) {
    await ns.waitForCondition(name, "Ready");
    expect(await ns.getReplicas(name)).toBe(3);
  }
});

test("the API server restarts, and then the broker does", async () => {
  await using fixture = await createLoadFixture("restarts");
  await cluster.restartApiServer();
  await fixture.load.expectNoLostWork();
  await rabbit.stop();
  await fixture.ns.waitForCondition("app", "Ready", "False");
  await rabbit.restart();
  await fixture.load.expectNoLostWork();
  await fixture.ns.waitForCondition("app", "Ready");
});
