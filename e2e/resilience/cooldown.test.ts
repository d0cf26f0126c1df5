import { expect, test } from "bun:test";
import { assertStableFor, sleep, waitUntil } from "../harness/assertions/wait.ts";
import {
  buildQueueTrigger,
  buildQuickScaleDown,
  buildScaledObject,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import { cluster, rabbit, startController, waitForLog } from "./fixture.ts";

const COOLDOWN_SECONDS = 12;

test.concurrent.each(["stop", "kill"] as const)("time without a leader after %s is not cooldown", async (end) => {
  const ns = await cluster.createNamespace("leaderless");
  const leader = await startController(ns);
  await rabbit.declare(ns.name);
  await rabbit.publish(ns.name, 10);
  const triggers = [buildQueueTrigger(rabbit.amqpUrl, ns.name)];
  const spec = { ...buildQuickScaleDown(), cooldownPeriod: COOLDOWN_SECONDS, pollingInterval: 1, triggers };
  await ns.apply(buildWorkload("app"), buildScaledObject("app", spec));
  await ns.waitForReplicas("app", 1);
  await rabbit.purge(ns.name);
  await waitUntil(async () => expect((await ns.getCondition("app", "Active")).reason).toBe("ScalerCooldown"));
  await leader[end]();
  // After a kill, the successor also waits for the Lease to expire.
  if (end === "stop") await sleep(COOLDOWN_SECONDS * 1000);

  const successor = await startController(ns);
  await waitForLog(successor, "scaling");
  await assertStableFor(async () => expect(await ns.getReplicas("app")).toBe(1), { duration: 3000 });
  await ns.waitForReplicas("app", 0);
  await successor.kill();
});
