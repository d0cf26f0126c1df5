import { startRabbitMq } from "../servers/rabbitmq.ts";
import type { RabbitMq } from "../servers/rabbitmq-client.ts";
import type { Temporal } from "../servers/temporal-client.ts";
import { memoizeStart } from "./assertions/wait.ts";
import { type ClusterOptions, type LocalCluster, startCluster } from "./cluster/cluster.ts";
import type { Cluster } from "./cluster/cluster-client.ts";
import { type FakeNode, startNode } from "./cluster/node.ts";
import { type KedaTs, type KedaTsOptions, type KedaTsView, startKedaTs } from "./keda-ts.ts";
import { provider } from "./provider.ts";

/** `runtime` applies to the server and the plugin; `args` and `env` go to the server. */
export type TestEnvironmentOptions = Omit<ClusterOptions, "controllerManager"> & Pick<KedaTsOptions, "args" | "env">;

export interface TestEnvironment {
  cluster: LocalCluster;
  node: FakeNode;
  kedaTs: KedaTs;
  createNamespace: LocalCluster["createNamespace"];
  stop(): Promise<void>;
}

/** A cluster with a fake node and keda-ts, for a test that breaks or restarts them. */
export async function startTestEnvironment({
  args,
  env,
  ...options
}: TestEnvironmentOptions = {}): Promise<TestEnvironment> {
  const cluster = await startCluster({
    ...options,
    controllerManager: false,
    controllerManagerFlags: { "kube-api-qps": 200, "kube-api-burst": 400, ...options.controllerManagerFlags },
  });
  const [node, kedaTs] = await Promise.all([
    startNode(cluster),
    startKedaTs({ kubeconfig: cluster.kubeconfig, runtime: options.runtime, args, env }),
  ]);
  // Started after the CRDs exist, its garbage collector knows them at once and not 30 s later.
  await cluster.startControllerManager();
  const started: TestEnvironment = {
    cluster,
    node,
    kedaTs,
    createNamespace: cluster.createNamespace,
    async stop() {
      await Promise.all([started.kedaTs.kill(), node.stop()]);
      await cluster.stop();
    },
  };
  return started;
}

/** Server flags under which a healthy source's read does not time out on a loaded machine. */
export const LONG_READ_TIMEOUT: string[] = ["--http-timeout", "60s"];

const environments = new Map<string, Promise<TestEnvironment>>();

/** The environment that every file of this test process shares, one for each set of options. It has LONG_READ_TIMEOUT. */
export function getTestEnvironment(options: TestEnvironmentOptions = {}): Promise<TestEnvironment> {
  const key = JSON.stringify(options);
  const shared =
    environments.get(key) ??
    startTestEnvironment({ ...options, args: [...LONG_READ_TIMEOUT, ...(options.args ?? [])] });
  environments.set(key, shared);
  return shared;
}

/** The part of an environment that every provider offers. */
export interface PortableEnvironment {
  cluster: Cluster;
  kedaTs: KedaTsView;
  createNamespace: Cluster["createNamespace"];
}

const getChartEnvironment = memoizeStart(async (): Promise<PortableEnvironment> => {
  const { cluster, release } = await (await import("./containers/environment.ts")).getContainerEnvironment();
  await release.install();
  return {
    cluster,
    kedaTs: await release.connectToPod(await release.waitForLeader()),
    createNamespace: cluster.createNamespace,
  };
});

/** The shared environment of the selected provider. With containers, the server is the chart's leader and `runtime` is ignored. */
export function getPortableEnvironment(
  options: Pick<TestEnvironmentOptions, "runtime"> = {},
): Promise<PortableEnvironment> {
  return provider === "local" ? getTestEnvironment(options) : getChartEnvironment();
}

export const getSharedRabbitMq: () => Promise<RabbitMq> = memoizeStart(async () => {
  if (provider === "node") return (await import("./real-node/brokers.ts")).startNodeRabbitMq();
  if (provider === "k3d") return (await import("../servers/containers.ts")).startRabbitMqContainer();
  return startRabbitMq();
});

// Imported on demand, as its client takes a while to load.
export const getSharedTemporal: () => Promise<Temporal> = memoizeStart(async () => {
  if (provider === "node") return (await import("./real-node/brokers.ts")).startNodeTemporal();
  if (provider === "k3d") return (await import("../servers/containers.ts")).startTemporalContainer();
  return (await import("../servers/temporal.ts")).startTemporal();
});
