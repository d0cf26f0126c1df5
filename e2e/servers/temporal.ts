import { join } from "node:path";
import { bunBinary, getRepoPath } from "../harness/paths.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { isListening, LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { type ManagedProcess, runOk, startProcess } from "../harness/process/process.ts";
import { ensureTool } from "../harness/process/tools.ts";
import { createTemporalClient, type Temporal } from "./temporal-client.ts";

export interface TemporalOptions {
  /** Such as `{ "matching.TaskQueueInfoByBuildIdTTL": "1ms" }`. */
  dynamicConfig?: Record<string, unknown>;
  /** Namespaces besides `default`. */
  namespaces?: string[];
  /** The address to listen on, which must include loopback; loopback only by default. */
  bindAddress?: string;
}

export interface LocalTemporal extends Temporal {
  port: number;
  process(): ManagedProcess;
  /** Runs the `temporal` command against this server. */
  cli(...args: string[]): Promise<string>;
  /** Starts a real worker outside any cluster. `version` is `name:buildId` of a Worker Deployment Version. */
  startWorker(taskQueue: string, version?: string): Promise<ManagedProcess>;
  stop(): Promise<void>;
  /** Starts it again on the same port and data, stopping it first if it runs. */
  restart(): Promise<void>;
}

export async function startTemporal(options: TemporalOptions = {}): Promise<LocalTemporal> {
  const binary = (await ensureTool("temporal")).bin("temporal");
  const dir = createScratchDir("temporal");
  const port = await reservePort();
  const address = `${LOOPBACK}:${port}`;
  const temporal = createTemporalClient(address, address);
  const env = { HOME: dir, XDG_CONFIG_HOME: dir };
  const command = [
    ...[binary, "server", "start-dev", "--headless", "--ip", options.bindAddress ?? LOOPBACK, "--port", String(port)],
    ...["--db-filename", join(dir, "temporal.db"), "--sqlite-pragma", "synchronous=off"],
    ...(options.namespaces ?? []).flatMap((namespace) => ["--namespace", namespace]),
    ...Object.entries(options.dynamicConfig ?? {}).flatMap(([key, value]) => [
      "--dynamic-config-value",
      `${key}=${JSON.stringify(value)}`,
    ]),
  ];

  let server: ManagedProcess;
  async function startServer(): Promise<void> {
    server = startProcess("temporal", command, { env });
    const probe = { namespace: "default", taskQueue: { name: "readiness" } };
    await server.waitForReady(
      async () => (await isListening(port)) && temporal.client.workflowService.describeTaskQueue(probe),
    );
  }
  async function stopServer(): Promise<void> {
    await server.stop(3000);
  }
  await startServer();

  return {
    ...temporal,
    port,
    process: () => server,
    cli: (...args) => runOk([binary, ...args, "--address", address], { env }),
    async startWorker(taskQueue, version) {
      const worker = startProcess("temporal-worker", [bunBinary, getRepoPath("e2e/harness/worker/main.ts")], {
        env: { TEMPORAL_ADDRESS: address, TASK_QUEUE: taskQueue, DEPLOYMENT_VERSION: version },
      });
      await worker.waitForReady(() => worker.readOutput().includes("RUNNING"));
      return worker;
    },
    stop: stopServer,
    restart: () => stopServer().then(startServer),
  };
}
