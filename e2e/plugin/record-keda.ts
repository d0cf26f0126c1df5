// Runs the plugin against a real KEDA, prints its output, and saves the responses that keda.test.ts replays.
//   KEDA_BIN=DIR KEDA_CRDS=DIR bun e2e/plugin/record-keda.ts
import { writeFileSync } from "node:fs";
import { sleep, waitUntil } from "../harness/assertions/wait.ts";
import { startCluster } from "../harness/cluster/cluster.ts";
import { createNamespaceClient } from "../harness/cluster/namespace.ts";
import { startNode } from "../harness/cluster/node.ts";
import { buildJobSpec, buildKedaObject, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { startKeda } from "../servers/keda.ts";
import { startRabbitMq } from "../servers/rabbitmq.ts";
import { RECORDED_NAMESPACE, RECORDING_FILE, type Recording, serveApi } from "./recording.ts";
import {
  buildQueueTrigger,
  buildRetargetedObject,
  deployQueueWorker,
  type PluginFixture,
  SCENARIOS,
} from "./scenarios.ts";

const EXTRA_SCENARIOS: Record<string, (fixture: PluginFixture) => Promise<unknown>> = {
  async fallback(fixture) {
    const spec = {
      fallback: { failureThreshold: 1, replicas: 2 },
      triggers: [buildQueueTrigger(fixture, "gone", { host: fixture.rabbit.inCluster.httpUrl })],
    };
    await deployQueueWorker(fixture, "fallback", 0, spec);
    await fixture.ns.waitForReplicas("fallback", 2);
    await fixture.ns.waitForCondition("fallback", "Fallback");
  },
  async formula(fixture) {
    const triggers = ["a", "b"].map((name) => ({ name, ...buildQueueTrigger(fixture, "formula") }));
    await deployQueueWorker(fixture, "formula", 15, {
      triggers,
      advanced: { scalingModifiers: { formula: "a + b", target: "10" } },
    });
    await fixture.ns.waitForReplicas("formula", 3);
  },
  // keda.test.ts replays it as a trigger type that keda-ts lacks.
  async foreign({ ns, defaults }) {
    const metadata = { resourceKind: "ConfigMap", resourceName: "load", key: "jobs", targetValue: "4" };
    await ns.apply(
      { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "load" }, data: { jobs: "7" } },
      buildWorkload("foreign"),
      buildScaledObject("foreign", { ...defaults, triggers: [{ type: "kubernetes-resource", metadata }] }),
    );
    await ns.waitForReplicas("foreign", 2);
  },
  async batch(fixture) {
    await fixture.rabbit.declare("batch");
    await fixture.rabbit.publish("batch", 20);
    await fixture.ns.apply(
      buildKedaObject("ScaledJob", "batch", {
        ...fixture.defaults,
        jobTargetRef: buildJobSpec("batch"),
        triggers: [buildQueueTrigger(fixture, "batch")],
      }),
    );
    await waitUntil(async () => (await fixture.ns.list("Job")).length === 2);
  },
};

const controllerManagerFlags = { "horizontal-pod-autoscaler-sync-period": "2s" };
const [cluster, rabbit] = await Promise.all([startCluster({ controllerManagerFlags }), startRabbitMq()]);
await Promise.all([startNode(cluster), startKeda(cluster, { leaderElection: true })]);
await cluster.api.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: RECORDED_NAMESPACE } });
const ns = createNamespaceClient(cluster.api, cluster.kubectl, RECORDED_NAMESPACE);
const all = { ...SCENARIOS, ...EXTRA_SCENARIOS };
await Promise.all(Object.values(all).map((setUp) => setUp({ ns, rabbit, defaults: { pollingInterval: 2 } })));
// The HPAs' conditions follow a pass or two later.
await sleep(8000);

const recording: Recording = {};
const kubeconfig = await serveApi(async (method, path, sent) => {
  const { status, body } = await cluster.api.request(method, path, sent).catch(() => ({ status: 502, body: {} }));
  const trimmed = JSON.stringify(body, (key, value) => (key === "fieldsV1" ? undefined : value));
  recording[`${method} ${path}`] = { at: Date.now(), status, body: JSON.parse(trimmed) };
  return { status, body };
});
const commands = [["get"], ["doctor"], ["top"], ["history", "capped"], ["history", "typo"], ["diff", "-f", "-"]];
for (const args of [...Object.keys(all).map((name) => ["explain", name]), ...commands]) {
  const input = buildRetargetedObject(await ns.get("ScaledObject", "capped"), "250");
  const { stdout, stderr } = await cluster.kubectl(["keda", ...args], { kubeconfig, input });
  console.log(`$ kubectl keda ${args.join(" ")}\n${stdout}${stderr}`);
}
const lines = Object.entries(recording).map(([key, exchange]) => `${JSON.stringify(key)}: ${JSON.stringify(exchange)}`);
writeFileSync(RECORDING_FILE, `{\n${lines.join(",\n")}\n}\n`);
process.exit(0);
