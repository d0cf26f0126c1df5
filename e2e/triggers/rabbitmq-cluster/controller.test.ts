// The controller, with its scale-down timers at their minimum, when the queues that a pattern matches are deleted.
import { expect, test } from "bun:test";
import { assertStableFor, waitUntil } from "../../harness/assertions/wait.ts";
import { startCluster } from "../../harness/cluster/cluster.ts";
import { buildQuickScaleDown, buildScaledObject, buildWorkload } from "../../harness/cluster/objects.ts";
import { startKedaTs } from "../../harness/keda-ts.ts";
import { startRabbitMq } from "../../servers/rabbitmq.ts";
import { buildTrigger } from "./helpers.ts";

const [cluster, rabbit] = await Promise.all([startCluster({ controllerManager: false }), startRabbitMq()]);
await cluster.installCrds();
const controller = await startKedaTs({ kubeconfig: cluster.kubeconfig, args: ["--no-webhook", "--sync-period", "1s"] });

test("the replica count is held after the last matching queue is deleted with messages, and after a restart", async () => {
  const ns = await cluster.createNamespace("pattern");
  await rabbit.declare("unrelated");
  await rabbit.declare("tenant-1");
  await rabbit.publish("tenant-1", 50);
  const triggers = [buildTrigger(rabbit.httpUrl, "^tenant-", { useRegex: "true" })];
  await ns.apply(
    buildWorkload("app"),
    buildScaledObject("app", { ...buildQuickScaleDown(), pollingInterval: 1, triggers }),
  );
  await ns.waitForReplicas("app", 5);
  await ns.waitForCondition("app", "Active");

  async function expectHold(reason: string): Promise<void> {
    await waitUntil(async () => expect((await ns.kubectl(["keda", "explain", "app"])).stdout).toContain(reason), {
      interval: 1000,
    });
    await assertStableFor(async () => expect(await ns.getReplicas("app")).toBe(5), { duration: 5000 });
  }
  // A read that overlaps the deletion has only the statistics, which at first show the queue as it was declared.
  await waitUntil(async () => (await rabbit.callManagementApi("GET", "/api/queues/%2F/tenant-1")).messages === 50);
  await rabbit.remove("tenant-1");
  await expectHold("disappeared");
  await controller.restart();
  await expectHold("recently");

  await rabbit.declare("tenant-1");
  await ns.waitForReplicas("app", 0);
});
