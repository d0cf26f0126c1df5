import { LOOPBACK, reservePort } from "./process/ports.ts";
import { type Env, type ManagedProcess, startProcess } from "./process/process.ts";
import { getProgramCommand, type Runtime, runtimeEnv } from "./process/programs.ts";

export interface KedaTsOptions {
  kubeconfig: string;
  runtime?: Runtime;
  /** Flags for `serve`, besides the kubeconfig, the two ports and `--local`. */
  args?: string[];
  env?: Env;
  /** `false` leaves out `--local`. */
  local?: boolean;
  /** `false` returns without waiting for /readyz. */
  wait?: boolean;
  httpPort?: number;
  webhookPort?: number;
}

/** The server's interface for scenarios, on every provider. */
export interface KedaTsView {
  /** Sends a request to the port that serves /healthz, /readyz and /metrics. */
  fetchPath(path: string): Promise<Response>;
  /** The text of /metrics. */
  getMetrics(): Promise<string>;
  /** The sum of the series that have this name and these labels, if there is one. */
  getMetric(name: string, labels?: Record<string, string>): Promise<number | undefined>;
}

export interface KedaTs extends ManagedProcess, KedaTsView {
  httpPort: number;
  webhookPort: number;
  /** The JSON lines of `readOutput()`, parsed. */
  getLogs(): Record<string, unknown>[];
  /** Stops this process if it runs, and starts another on the same ports. */
  restart(changes?: Partial<KedaTsOptions>): Promise<KedaTs>;
}

export function createKedaTsView(httpPort: number): KedaTsView {
  const fetchPath = (path: string): Promise<Response> => fetch(`http://${LOOPBACK}:${httpPort}${path}`);
  const getMetrics = async (): Promise<string> => (await fetchPath("/metrics")).text();
  return {
    fetchPath,
    getMetrics,
    async getMetric(name, labels = {}) {
      const pairs = Object.entries(labels).map(([label, value]) => `${label}=${JSON.stringify(value)}`);
      const values = (await getMetrics())
        .split("\n")
        .filter((line) => line.split(/[{ ]/, 1)[0] === name)
        .filter((line) => pairs.every((pair) => line.includes(`{${pair}`) || line.includes(`,${pair}`)))
        .map((line) => Number(line.slice(line.lastIndexOf(" "))));
      return values.length > 0 ? values.reduce((sum, value) => sum + value) : undefined;
    },
  };
}

export async function startKedaTs(options: KedaTsOptions): Promise<KedaTs> {
  const { kubeconfig, runtime, args = [], env, local = true, wait = true } = options;
  const httpPort = options.httpPort ?? (await reservePort());
  const webhookPort = options.webhookPort ?? (await reservePort());
  const command = [
    ...(await getProgramCommand("keda-ts", runtime)),
    ...["serve", ...(local ? ["--local"] : []), "--kubeconfig", kubeconfig],
    ...["--http-port", String(httpPort), "--webhook-port", String(webhookPort), ...args],
  ];
  const server = startProcess("keda-ts", command, { env: { ...runtimeEnv, ...env } });
  const view = createKedaTsView(httpPort);
  if (wait) await server.waitForReady(async () => (await view.fetchPath("/readyz")).ok, 120_000);
  return {
    ...server,
    ...view,
    httpPort,
    webhookPort,
    getLogs: () => (server.readOutput().match(/^\{.*\}$/gm) ?? []).map((line) => JSON.parse(line)),
    async restart(changes) {
      await server.stop();
      return startKedaTs({ ...options, httpPort, webhookPort, ...changes });
    },
  };
}
