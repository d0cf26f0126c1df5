import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CertificateAuthority } from "../harness/pki.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { ensureCondaEnv } from "../harness/process/conda.ts";
import { isListening, LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { type ManagedProcess, runOk, startProcess } from "../harness/process/process.ts";
import { ensureTool } from "../harness/process/tools.ts";
import { createRabbitMqClient, type RabbitMq } from "./rabbitmq-client.ts";

export interface RabbitMqOptions {
  /** Adds AMQPS and HTTPS listeners with a certificate from `ca`. */
  tls?: { ca: CertificateAuthority; requireClientCert?: boolean };
  /** More `rabbitmq.conf` settings. */
  config?: Record<string, string | number | boolean>;
  /** Plugins besides the management plugin. */
  plugins?: string[];
  /** A conda-forge version of rabbitmq-server, such as `3.12.13`. Default: the version in tools.ts. */
  version?: string;
  /** Nodes that share an epmd and a cookie can form a cluster. Default: a standalone node with its own epmd. */
  node?: { name: string; epmdPort: number; cookie: string };
}

export interface LocalRabbitMq extends RabbitMq {
  amqpPort: number;
  httpPort: number;
  /** The TLS addresses listen only with the `tls` option. */
  amqpsUrl: string;
  httpsUrl: string;
  process(): ManagedProcess;
  /** Runs `rabbitmqctl`. */
  ctl(...args: string[]): Promise<string>;
  stop(): Promise<void>;
  /** Starts it again on the same ports and data, stopping it first if it runs. */
  restart(): Promise<void>;
}

async function buildTlsSettings(
  { ca, requireClientCert = false }: NonNullable<RabbitMqOptions["tls"]>,
  amqpsPort: number,
  httpsPort: number,
): Promise<RabbitMqOptions["config"]> {
  const { certFile, keyFile } = await ca.issueServer();
  const shared = Object.entries({
    cacertfile: ca.certFile,
    certfile: certFile,
    keyfile: keyFile,
    verify: "verify_peer",
    fail_if_no_peer_cert: requireClientCert,
  });
  return {
    "listeners.ssl.default": `${LOOPBACK}:${amqpsPort}`,
    "management.ssl.ip": LOOPBACK,
    "management.ssl.port": httpsPort,
    ...Object.fromEntries(shared.map(([key, value]) => [`ssl_options.${key}`, value])),
    ...Object.fromEntries(shared.map(([key, value]) => [`management.ssl.${key}`, value])),
  };
}

/** Starts Erlang's port mapper and returns its port. Erlang would otherwise start one as a daemon that outlives the broker. */
export async function startEpmd(): Promise<number> {
  const [conda, port] = await Promise.all([ensureTool("rabbitmq"), reservePort()]);
  const env = { ERL_EPMD_ADDRESS: LOOPBACK, ERL_EPMD_PORT: String(port) };
  await startProcess("epmd", [conda.bin("epmd")], { env }).waitForReady(() => isListening(port));
  return port;
}

export async function startRabbitMq(options: RabbitMqOptions = {}): Promise<LocalRabbitMq> {
  const { version, node } = options;
  const conda = await (version
    ? ensureCondaEnv(`rabbitmq-${version}`, [`rabbitmq-server=${version}`])
    : ensureTool("rabbitmq"));
  const dir = createScratchDir("rabbitmq");
  const [epmdPort, amqpPort, httpPort, amqpsPort, httpsPort, nodePort] = await Promise.all([
    node?.epmdPort ?? startEpmd(),
    reservePort(),
    reservePort(),
    reservePort(),
    reservePort(),
    reservePort(),
  ]);
  const settings = {
    "listeners.tcp.default": `${LOOPBACK}:${amqpPort}`,
    "management.tcp.ip": LOOPBACK,
    "management.tcp.port": httpPort,
    "distribution.listener.interface": LOOPBACK,
    ...(options.tls && (await buildTlsSettings(options.tls, amqpsPort, httpsPort))),
    ...options.config,
  };
  const lines = Object.entries(settings).map(([key, value]) => `${key} = ${value}\n`);
  writeFileSync(join(dir, "rabbitmq.conf"), lines.join(""));
  writeFileSync(join(dir, "plugins"), `[${["rabbitmq_management", ...(options.plugins ?? [])].join(",")}].`);
  if (node) writeFileSync(join(dir, ".erlang.cookie"), node.cookie, { mode: 0o400 });

  const env = {
    PATH: conda.path,
    HOME: dir,
    ERL_EPMD_ADDRESS: LOOPBACK,
    ERL_EPMD_PORT: String(epmdPort),
    ERL_AFLAGS: `-kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none${node ? " +S 1:1" : ""}`,
    RABBITMQ_NODENAME: node?.name ?? "rabbit@localhost",
    RABBITMQ_DIST_PORT: String(nodePort),
    RABBITMQ_CONFIG_FILE: join(dir, "rabbitmq.conf"),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(dir, "plugins"),
    RABBITMQ_MNESIA_BASE: join(dir, "data"),
    RABBITMQ_LOG_BASE: dir,
    RABBITMQ_LOGS: "-",
  };
  const buildUrl = (scheme: string, port: number): string => `${scheme}://guest:guest@${LOOPBACK}:${port}`;
  const address = { amqpUrl: buildUrl("amqp", amqpPort), httpUrl: buildUrl("http", httpPort) };
  const client = createRabbitMqClient(address, address);

  let server: ManagedProcess;
  async function startServer(): Promise<void> {
    server = startProcess("rabbitmq", [conda.bin("rabbitmq-server")], { env, cwd: dir });
    // The listeners open seconds before this line. Until it, the node does not count as running, and lists no queue totals.
    await server.waitForReady(() => server.readOutput().includes("Time to start RabbitMQ"));
  }
  async function stopServer(): Promise<void> {
    await server.stop();
  }
  await startServer();

  return {
    ...client,
    amqpPort,
    httpPort,
    amqpsUrl: buildUrl("amqps", amqpsPort),
    httpsUrl: buildUrl("https", httpsPort),
    process: () => server,
    ctl: (...args) => runOk([conda.bin("rabbitmqctl"), ...args], { env }),
    stop: stopServer,
    restart: () => stopServer().then(startServer),
  };
}
