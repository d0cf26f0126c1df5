// One cluster with two controllers: one in HPA mode, and one in direct mode for the objects labelled `mode: direct`.
import { createServer } from "node:http";
import type { KubeObject } from "../../harness/cluster/kube-api.ts";
import { getSharedRabbitMq, LONG_READ_TIMEOUT, startTestEnvironment } from "../../harness/environment.ts";
import { startKedaTs } from "../../harness/keda-ts.ts";
import { LOOPBACK, reservePort } from "../../harness/process/ports.ts";

export const SYNC_MS = 2000;
export const timingFlags: string[] = ["--sync-period", `${SYNC_MS}ms`, ...LONG_READ_TIMEOUT];
export const hpaMode: string[] = ["--mode", "hpa", "--selector", "mode!=direct", ...timingFlags];

export const [env, rabbit] = await Promise.all([
  startTestEnvironment({
    args: hpaMode,
    controllerManagerFlags: {
      "horizontal-pod-autoscaler-sync-period": `${SYNC_MS}ms`,
      "concurrent-horizontal-pod-autoscaler-syncs": 20,
    },
  }),
  getSharedRabbitMq(),
]);
await startKedaTs({
  kubeconfig: env.cluster.kubeconfig,
  local: false,
  args: ["--no-webhook", "--shard", "direct", "--selector", "mode=direct", ...timingFlags],
});

type Gauge = () => number | undefined | Promise<number | undefined>;
const gauges: Gauge[] = [];
const port = await reservePort();
createServer(async (request, response) => {
  const value = await gauges[Number(request.url?.slice(1))]?.();
  response.writeHead(value === undefined ? 500 : 200).end(JSON.stringify({ value }));
}).listen(port, LOOPBACK);

/** A metrics-api trigger with a target of 10. Its reads fail while `gauge` gives undefined. */
export function buildGaugeTrigger(gauge: Gauge, fields?: KubeObject): KubeObject {
  const url = `http://${LOOPBACK}:${port}/${gauges.push(gauge) - 1}`;
  return { type: "metrics-api", metadata: { url, valueLocation: "value", targetValue: "10" }, ...fields };
}

export function buildBehavior(rules: KubeObject | undefined): KubeObject {
  return rules ? { advanced: { horizontalPodAutoscalerConfig: { behavior: rules } } } : {};
}
