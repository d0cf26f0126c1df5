// A null Prometheus result under the controller on each runtime, which loads the PromQL parser on first use.
import { expect, test } from "bun:test";
import { getScalingFixture, RUNTIMES } from "../../harness/assertions/scaling.ts";
import { assertStableFor, waitUntil } from "../../harness/assertions/wait.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import { startPrometheus } from "../../servers/prometheus.ts";

const [{ deploy }, prometheus] = await Promise.all([getScalingFixture(), startPrometheus()]);

test("a workload keeps its replicas while its scrape target is down, and is Ready at zero without one", async () => {
  let response = { body: 'active_requests{app="x"} 15\n' };
  const target = await startFakeServer(() => response);
  prometheus.setTargets([{ targets: [new URL(target.url).host], labels: {} }]);
  const metadata = { serverAddress: prometheus.url, query: 'sum(active_requests{app="x"})', threshold: "5" };
  const apps = await Promise.all(RUNTIMES.map((runtime) => deploy(runtime, { type: "prometheus", metadata })));
  const getReplicas = () => Promise.all(apps.map(({ ns }) => ns.getReplicas("app")));
  await Promise.all(apps.map((app) => app.waitForReplicas(3)));

  response = { status: 503 };
  await assertStableFor(async () => expect(await getReplicas()).toEqual([3, 3]), { duration: 6000 });
  for (const { ns } of apps) expect((await ns.waitForCondition("app", "Ready", "False")).reason).toBe("TriggerError");

  prometheus.setTargets([]);
  await Promise.all(apps.map((app) => app.waitForReplicas(0)));
  for (const { ns } of apps) {
    await waitUntil(async () => {
      const { status } = await ns.get("ScaledObject", "app");
      expect(status.conditions).toContainEqual(expect.objectContaining({ type: "Ready", status: "True" }));
    });
  }
});
