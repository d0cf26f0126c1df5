// The controller, on each runtime.
import { describe, test } from "bun:test";
import { getScalingFixture, RUNTIMES } from "../../harness/assertions/scaling.ts";

const { deploy } = await getScalingFixture();

describe.each(RUNTIMES)("on %s", (runtime) => {
  test.concurrent("an open cron window scales a workload, and a closed one scales it to zero", async () => {
    const buildDailySchedule = (hours) => `0 ${(new Date().getUTCHours() + hours + 24) % 24} * * *`;
    const buildCronTrigger = (from, to) => ({
      type: "cron",
      metadata: { timezone: "UTC", start: buildDailySchedule(from), end: buildDailySchedule(to), desiredReplicas: "7" },
    });
    const app = await deploy(runtime, buildCronTrigger(-2, 2));
    await app.waitForReplicas(7);
    await app.ns.patch("ScaledObject", "app", { spec: { triggers: [buildCronTrigger(-4, -2)] } });
    await app.waitForReplicas(0);
  });
});
