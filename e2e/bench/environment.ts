// A fresh cluster with one autoscaler on it.
import { type LocalCluster, startCluster } from "../harness/cluster/cluster.ts";
import { type FakeNode, startNode } from "../harness/cluster/node.ts";
import { startKedaTs } from "../harness/keda-ts.ts";
import { startKeda } from "../servers/keda.ts";

export type SystemUnderTest = "keda-ts" | "keda-ts on Deno" | "KEDA";

export interface BenchEnvironment extends AsyncDisposable {
  system: SystemUnderTest;
  cluster: LocalCluster;
  /** Every process of the autoscaler. */
  pids: number[];
  node?: FakeNode;
}

export const hasKeda: boolean = Boolean(process.env.KEDA_BIN && process.env.KEDA_CRDS);

/** KEDA's own default is 20 requests a second. BENCH_KEDA_QPS=20 measures that. */
const KEDA_QPS = Number(process.env.BENCH_KEDA_QPS ?? 500);

/** Without pods, the two cores go to the autoscaler, and not to starting thousands of them. */
const WITHOUT_PODS = { controllers: "horizontalpodautoscaling,garbagecollector,namespace,serviceaccount" };

async function startSystem(
  system: SystemUnderTest,
  cluster: LocalCluster,
): Promise<Pick<BenchEnvironment, "pids"> & Stoppable> {
  if (system === "KEDA") {
    const operatorArgs = [`--kube-api-qps=${KEDA_QPS}`, `--kube-api-burst=${KEDA_QPS * 1.5}`];
    return startKeda(cluster, { webhooks: true, leaderElection: true, operatorArgs });
  }
  const runtime = system === "keda-ts" ? "compiled" : "deno";
  const server = await startKedaTs({ kubeconfig: cluster.kubeconfig, runtime });
  await server.waitForReady(async () => (await server.getMetric("keda_ts_leader")) === 1);
  return { pids: [server.pid], stop: server.kill };
}

interface Stoppable {
  stop(): Promise<unknown>;
}

/** Without its controller manager. */
export function startBenchCluster({ pods = false } = {}): Promise<LocalCluster> {
  return startCluster({
    runtime: "compiled",
    controllerManager: false,
    controllerManagerFlags: pods ? { "kube-api-qps": 200, "kube-api-burst": 400 } : WITHOUT_PODS,
  });
}

export async function startBenchEnvironment(system: SystemUnderTest, { pods = false } = {}): Promise<BenchEnvironment> {
  const cluster = await startBenchCluster({ pods });
  const autoscaler = await startSystem(system, cluster);
  await cluster.startControllerManager();
  const node = pods ? await startNode(cluster) : undefined;
  return {
    system,
    cluster,
    node,
    pids: autoscaler.pids,
    async [Symbol.asyncDispose]() {
      await Promise.all([autoscaler.stop(), node?.stop()]);
      await cluster.stop();
    },
  };
}
