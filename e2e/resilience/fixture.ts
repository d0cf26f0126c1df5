// One cluster with no pods. Each test has a namespace, a load and controllers of its own.

import { waitUntil } from "../harness/assertions/wait.ts";
import { startCluster } from "../harness/cluster/cluster.ts";
import type { Namespace } from "../harness/cluster/namespace.ts";
import { type KedaTs, startKedaTs } from "../harness/keda-ts.ts";
import { startRabbitMq } from "../servers/rabbitmq.ts";
import { type LoadGenerator, startLoad } from "./load.ts";

export const [cluster, rabbit] = await Promise.all([
  startCluster({
    controllerManager: false,
    controllerManagerFlags: { controllers: "namespace,garbagecollector,serviceaccount", "kube-api-qps": 200 },
  }),
  startRabbitMq(),
]);
await cluster.installCrds();
await cluster.startControllerManager();

export interface ControllerOptions {
  kubeconfig?: string;
  args?: string[];
  env?: Record<string, string>;
}

/** A replica that keeps its Lease in this namespace, and sees no other. */
export function startController({ name }: Namespace, options: ControllerOptions = {}): Promise<KedaTs> {
  const { kubeconfig = cluster.kubeconfig, args = [], env } = options;
  const scope = ["--namespace", name, "--watch-namespaces", name, "--keda-namespace", name];
  return startKedaTs({ kubeconfig, env, local: false, args: ["--no-webhook", ...scope, ...args] });
}

export interface ResilienceFixture extends AsyncDisposable {
  ns: Namespace;
  load: LoadGenerator;
  controller: KedaTs;
  /** Starts another replica, which stops with the fixture. */
  startReplica(options?: ControllerOptions): Promise<KedaTs>;
}

/** Resolves once the load is being scaled. */
export async function createLoadFixture(prefix: string, options?: ControllerOptions): Promise<ResilienceFixture> {
  const ns = await cluster.createNamespace(prefix);
  const replicas: KedaTs[] = [];
  const startReplica = async (own?: ControllerOptions): Promise<KedaTs> => {
    const started = await startController(ns, own);
    replicas.push(started);
    return started;
  };
  const [controller, load] = await Promise.all([startReplica(options), startLoad(cluster, ns, rabbit)]);
  await load.expectNoLostWork();
  return {
    ns,
    load,
    controller,
    startReplica,
    async [Symbol.asyncDispose]() {
      load.stop();
      await Promise.all(replicas.map((replica) => replica.kill()));
    },
  };
}

export function waitForLog(controller: KedaTs, message: string): Promise<unknown> {
  return waitUntil(() => controller.getLogs().some(({ msg }) => msg === message), {
    description: `the log to say ${message}`,
  });
}
