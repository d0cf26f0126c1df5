import { expect, test } from "bun:test";
import { assertStableFor, waitUntil } from "../../harness/assertions/wait.ts";
import {
  buildQuickScaleDown,
  buildScaledObject,
  buildSecretAuthentication,
  buildWorkload,
} from "../../harness/cluster/objects.ts";
import { startKedaTs } from "../../harness/keda-ts.ts";
import { buildGaugeTrigger, env, hpaMode, rabbit, SYNC_MS, timingFlags } from "./fixture.ts";

const HPA = "HorizontalPodAutoscaler";

async function createFixture(prefix: string, spec: object, { replicas = 0, load = 0 as number | undefined } = {}) {
  const ns = await env.createNamespace(prefix);
  const source = { load };
  await ns.apply(buildWorkload("app", { replicas }));
  const counts = await ns.recordReplicas("app");
  await ns.apply(
    buildScaledObject("app", { triggers: [buildGaugeTrigger(() => source.load, { name: "a" })], ...spec }),
  );
  const hasHpa = (name = "keda-hpa-app") => ns.exists(HPA, name);
  return { ns, source, counts, hasHpa };
}

test.concurrent("the tutorial's ScaledObject gets its HPA, and goes from zero and back", async () => {
  const ns = await env.createNamespace("tutorial");
  await rabbit.declare(ns.name);
  const metadata = { queueName: ns.name, mode: "QueueLength", value: "10", activationValue: "1" };
  const triggers = [{ type: "rabbitmq", metadata, authenticationRef: { name: "auth" } }];
  const spec = { scaleTargetRef: { name: "orders" }, maxReplicaCount: 30, triggers, ...buildQuickScaleDown() };
  await ns.apply(buildWorkload("orders"), buildSecretAuthentication("auth", { host: rabbit.amqpUrl }));
  await ns.apply(buildScaledObject("scaler", spec, { labels: { team: "shop" } }));
  const counts = await ns.recordReplicas("orders");
  await ns.waitForCondition("scaler", "Ready");
  expect((await ns.get("ScaledObject", "scaler")).status.hpaName).toBe("keda-hpa-scaler");
  const hpa = await ns.get(HPA, "keda-hpa-scaler");
  expect(hpa.metadata.labels).toMatchObject({ team: "shop", "app.kubernetes.io/part-of": "scaler" });

  await rabbit.publish(ns.name, 30);
  await ns.waitForReplicas("orders", 3);
  const row = /keda-hpa-scaler +Deployment\/orders +10\/10 \(avg\) +1 +30 +3 /;
  await waitUntil(async () => expect((await ns.kubectl(["get", "hpa"])).stdout).toMatch(row));
  expect((await ns.kubectl(["keda", "explain", "scaler"])).stdout).toMatch(/^3 replicas/);
  const historyPath = `/apis/keda-ts.dev/v1alpha1/namespaces/${ns.name}/scalinghistories/scaledobject.scaler`;
  const hpaChange = expect.objectContaining({ type: "scale", to: 3, reason: "set by the HPA" });
  await waitUntil(async () => expect((await env.cluster.api.get(historyPath)).spec.entries).toContainEqual(hpaChange));
  await rabbit.purge(ns.name);
  await ns.waitForReplicas("orders", 0);
  expect(counts.slice(0, 3)).toEqual([0, 1, 3]);
  await ns.delete("ScaledObject", "scaler");
  await waitUntil(async () => !(await ns.exists(HPA, "keda-hpa-scaler")));
});

test.concurrent("a formula is served as one metric, and its fallback as the count", async () => {
  const advanced = { scalingModifiers: { formula: "a * 2", target: "1.5" } };
  const fallback = { failureThreshold: 1, replicas: 7 };
  const { ns, source, counts } = await createFixture(
    "formula",
    { advanced, fallback, pollingInterval: 1 },
    { replicas: 2, load: 3 },
  );
  await ns.waitForReplicas("app", 4);
  expect((await ns.get(HPA, "keda-hpa-app")).spec.metrics.map((item: any) => item.external.metric.name)).toEqual([
    "composite-metric",
  ]);
  source.load = undefined;
  await ns.waitForCondition("app", "Fallback");
  await waitUntil(() => counts.includes(7));
  await assertStableFor(() => expect(counts).toEqual([2, 4, 7]), { duration: 2 * SYNC_MS });
});

test.concurrent("a pause deletes the HPA, and a one-way pause disables that way", async () => {
  const { ns, hasHpa } = await createFixture("pause", {}, { replicas: 2, load: 20 });
  const setAnnotation = (key: string, value: string | null) =>
    ns.patch("ScaledObject", "app", { metadata: { annotations: { [`autoscaling.keda.sh/${key}`]: value } } });
  await waitUntil(() => hasHpa());
  await setAnnotation("paused-replicas", "5");
  await ns.waitForReplicas("app", 5);
  await waitUntil(async () => !(await hasHpa()));
  await setAnnotation("paused-scale-in", "true");
  await setAnnotation("paused-replicas", null);
  await waitUntil(async () => (await ns.get(HPA, "keda-hpa-app")).spec.behavior.scaleDown.selectPolicy === "Disabled");
});

test.concurrent("an HPA that is edited, deleted or renamed is restored", async () => {
  const { ns, hasHpa } = await createFixture("repair", { maxReplicaCount: 9 }, { replicas: 1, load: 10 });
  await waitUntil(() => hasHpa());
  await ns.patch(HPA, "keda-hpa-app", { spec: { maxReplicas: 2 } });
  await waitUntil(async () => (await ns.get(HPA, "keda-hpa-app")).spec.maxReplicas === 9);
  await ns.delete(HPA, "keda-hpa-app");
  await waitUntil(() => hasHpa());
  await ns.patch("ScaledObject", "app", { spec: { advanced: { horizontalPodAutoscalerConfig: { name: "mine" } } } });
  await waitUntil(async () => expect((await ns.list(HPA)).map(({ metadata }) => metadata.name)).toEqual(["mine"]));
});

test.concurrent("a non-zero idle count is stable, and activates", async () => {
  const spec = { idleReplicaCount: 1, minReplicaCount: 3, pollingInterval: 1, ...buildQuickScaleDown() };
  const { ns, source, counts } = await createFixture("idle", spec, { replicas: 3 });
  // `counts` is filled by a watch, which may lag the reads of waitForReplicas.
  await waitUntil(() => counts.includes(1));
  await assertStableFor(() => expect(counts).toEqual([3, 1]), { duration: 3 * SYNC_MS });
  source.load = 40;
  await waitUntil(() => counts.includes(4));
  expect(counts).toEqual([3, 1, 3, 4]);
  // Every step was the HPA's, so it had no write of ours to undo.
  expect(env.kedaTs.getLogs().filter(({ msg, namespace }) => msg === "scaled" && namespace === ns.name)).toEqual([]);
});

test.concurrent("the HPA does not scale down while its source fails, and the status says why", async () => {
  const { ns, source, counts } = await createFixture("failing", buildQuickScaleDown(), { replicas: 3, load: 30 });
  await ns.waitForCondition("app", "HPAActive");
  source.load = undefined;
  expect((await ns.waitForCondition("app", "HPAActive", "False")).message).toContain("500");
  await assertStableFor(() => expect(counts).toEqual([3]), { duration: 2 * SYNC_MS });
});

test("a replica that is not the leader serves the HPA too", async () => {
  const { ns, source } = await createFixture("standby", {}, { replicas: 1, load: 10 });
  await ns.waitForCondition("app", "HPAActive");
  // It registers last, so the API server routes to it and not to the leader.
  const standby = await startKedaTs({ kubeconfig: env.cluster.kubeconfig, args: [...hpaMode, "--no-webhook"] });
  source.load = 30;
  await ns.waitForReplicas("app", 3);
  expect(await standby.getMetric("keda_ts_leader")).toBe(0);
  await standby.stop();
});

test("switching mode either way leaves one writer and no dip", async () => {
  env.kedaTs = await env.kedaTs.restart();
  const { ns, source, counts, hasHpa } = await createFixture("switch", {}, { replicas: 2, load: 40 });
  await ns.waitForReplicas("app", 4);
  // The load has gone, so only the scale-down window holds the count through each switch.
  source.load = 10;
  env.kedaTs = await env.kedaTs.restart({ args: ["--selector", "mode!=direct", ...timingFlags] });
  await waitUntil(async () => !(await hasHpa()));
  source.load = 60;
  await ns.waitForReplicas("app", 6);
  await waitUntil(async () => expect((await ns.get("ScaledObject", "app")).status.hpaName).toBeUndefined());
  source.load = 10;
  env.kedaTs = await env.kedaTs.restart({ args: hpaMode });
  await ns.waitForCondition("app", "HPAActive");
  await assertStableFor(() => expect(counts).toEqual([2, 4, 6]), { duration: 2 * SYNC_MS });
});
