// The throwaway cluster of both demos, and a shell environment for working with it.
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { EXAMPLE_QUEUES, listExampleFiles, readExample } from "../harness/cluster/examples.ts";
import { getKubectlEnv, quoteForShell } from "../harness/cluster/kubectl.ts";
import { createNamespaceClient, type Namespace } from "../harness/cluster/namespace.ts";
import {
  getSharedRabbitMq,
  getSharedTemporal,
  getTestEnvironment,
  type TestEnvironment,
} from "../harness/environment.ts";
import { bunBinary, getRepoPath } from "../harness/paths.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import type { Env } from "../harness/process/process.ts";
import type { RabbitMq } from "../servers/rabbitmq-client.ts";

export interface DemoEnvironment {
  environment: TestEnvironment;
  rabbit: RabbitMq;
  /** The namespace `default`. */
  ns: Namespace;
  /** Holds `examples/`: manifests/examples with this demo's addresses. */
  dir: string;
  /** Points kubectl at the cluster, and puts it, the plugin, `publish` and `start-workflows` on PATH. */
  env: Env;
}

function writeFile(file: string, text: string, mode?: number): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text, { mode });
}

async function logWhenStarted<T>(description: string, startup: Promise<T>): Promise<T> {
  const server = await startup;
  console.log(`  started: ${description}`);
  return server;
}

export async function startDemoEnvironment(): Promise<DemoEnvironment> {
  console.log("Starting a throwaway cluster on loopback. Your own kubeconfig and clusters are not touched.");
  const [environment, rabbit, temporal] = await Promise.all([
    logWhenStarted("etcd, kube-apiserver, kube-controller-manager, a fake node and keda-ts", getTestEnvironment()),
    logWhenStarted("RabbitMQ", getSharedRabbitMq()),
    logWhenStarted("Temporal", getSharedTemporal()),
  ]);
  for (const queue of EXAMPLE_QUEUES) await rabbit.declare(queue);
  // The cpu trigger of cron-and-cpu.yaml fails without pod metrics.
  environment.node.setUsage("default", { cpu: "50m" });

  const dir = createScratchDir("demo");
  for (const file of listExampleFiles()) {
    writeFile(join(dir, "examples", file), readExample(file, { rabbit, temporal: temporal.address }));
  }
  for (const [command, address] of Object.entries({ publish: rabbit.amqpUrl, "start-workflows": temporal.address })) {
    const args = [bunBinary, getRepoPath("e2e/demo/send.ts"), command, address].map(quoteForShell);
    writeFile(join(dir, "bin", command), `#!/bin/sh\nexec ${args.join(" ")} "$@"\n`, 0o755);
  }
  const { api, kubectl, kubeconfig } = environment.cluster;
  const kubectlEnv = await getKubectlEnv();
  const env = { ...kubectlEnv, KUBECONFIG: kubeconfig, PATH: [join(dir, "bin"), kubectlEnv.PATH].join(delimiter) };
  return { environment, rabbit, ns: createNamespaceClient(api, kubectl, "default"), dir, env };
}
