import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { waitUntil } from "../harness/assertions/wait.ts";
import type { CertificateAuthority } from "../harness/pki.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { type CondaEnv, ensureCondaEnv } from "../harness/process/conda.ts";
import { isListening, LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { type ManagedProcess, runOk, startProcess } from "../harness/process/process.ts";

export interface RedisOptions {
  password?: string;
  /** Serves only TLS, for 127.0.0.1 only, and requires a client certificate from this CA. */
  ca?: CertificateAuthority;
  /** More lines of redis.conf. */
  config?: string[];
  isSentinel?: boolean;
}

export interface RedisServer {
  port: number;
  address: string;
  process: ManagedProcess;
  /** Runs redis-cli, which follows a cluster's redirections, and returns its stdout. */
  cli(...args: (string | number)[]): Promise<string>;
}

/** Call it at the top level of a file whose tests start servers, so that no test's timeout includes the download. */
export function installRedis(): Promise<CondaEnv> {
  return ensureCondaEnv("redis", ["redis-server=8.8.0"]);
}

export async function startRedis({ password, ca, config = [], isSentinel }: RedisOptions = {}): Promise<RedisServer> {
  const conda = await installRedis();
  const [port, dir, pair] = [await reservePort(), createScratchDir("redis"), await ca?.issueServer([LOOPBACK])];
  const listening = pair
    ? [
        "port 0",
        `tls-port ${port}`,
        `tls-cert-file ${pair.certFile}`,
        `tls-key-file ${pair.keyFile}`,
        `tls-ca-cert-file ${ca?.certFile}`,
      ]
    : [`port ${port}`];
  const lines = [`bind ${LOOPBACK}`, ...listening, ...(password ? [`requirepass ${password}`] : []), ...config];
  const file = join(dir, "redis.conf");
  writeFileSync(file, lines.join("\n"));
  const mode = isSentinel ? ["--sentinel"] : ["--save", ""];
  const server = startProcess("redis", [conda.bin("redis-server"), file, ...mode], { cwd: dir });
  await server.waitForReady(() => isListening(port));
  const tls = pair && ca ? ["--tls", "--cacert", ca.certFile, "--cert", pair.certFile, "--key", pair.keyFile] : [];
  const cli = [conda.bin("redis-cli"), "-e", "-c", "-h", LOOPBACK, "-p", String(port), ...tls];
  return {
    port,
    address: `${LOOPBACK}:${port}`,
    process: server,
    cli: async (...args) => (await runOk([...cli, ...args.map(String)], { env: { REDISCLI_AUTH: password } })).trim(),
  };
}

/** Two masters, with the lower and the upper half of the slots. */
export async function startRedisCluster(password: string): Promise<[RedisServer, RedisServer]> {
  const busPorts = [await reservePort(), await reservePort()] as const;
  const startNode = (busPort: number): Promise<RedisServer> =>
    startRedis({ password, config: ["cluster-enabled yes", `cluster-port ${busPort}`] });
  const nodes = await Promise.all([startNode(busPorts[0]), startNode(busPorts[1])]);
  await nodes[0].cli("CLUSTER", "ADDSLOTSRANGE", 0, 8191);
  await nodes[1].cli("CLUSTER", "ADDSLOTSRANGE", 8192, 16383);
  await nodes[0].cli("CLUSTER", "MEET", LOOPBACK, nodes[1].port, busPorts[1]);
  for (const node of nodes)
    await waitUntil(async () => (await node.cli("CLUSTER", "INFO")).includes("cluster_state:ok"));
  return nodes;
}

/** A sentinel that knows `master` as "main". */
export function startSentinel(
  master: RedisServer,
  passwords: { master: string; sentinel: string },
): Promise<RedisServer> {
  const config = [`sentinel monitor main ${LOOPBACK} ${master.port} 1`, `sentinel auth-pass main ${passwords.master}`];
  return startRedis({ isSentinel: true, password: passwords.sentinel, config });
}

/** Three masters with a third of the slots each, and one replica of the first. A node is failed after 2 s. */
export async function startReplicatedRedisCluster(): Promise<{ masters: RedisServer[]; replica: RedisServer }> {
  const startNode = async (): Promise<RedisServer & { busPort: number }> => {
    const busPort = await reservePort();
    const config = [
      "cluster-enabled yes",
      `cluster-port ${busPort}`,
      "cluster-node-timeout 2000",
      "cluster-replica-validity-factor 0",
      "repl-diskless-sync-delay 0",
    ];
    return { ...(await startRedis({ config })), busPort };
  };
  const [replica, ...masters] = await Promise.all([startNode(), startNode(), startNode(), startNode()]);
  for (const [index, master] of masters.entries()) {
    await master.cli("CLUSTER", "SET-CONFIG-EPOCH", index + 1);
    await master.cli("CLUSTER", "ADDSLOTSRANGE", index * 5462, Math.min(index * 5462 + 5461, 16383));
    await replica.cli("CLUSTER", "MEET", LOOPBACK, master.port, master.busPort);
  }
  const masterId = await masters[0].cli("CLUSTER", "MYID");
  await waitUntil(() => replica.cli("CLUSTER", "REPLICATE", masterId));
  for (const node of [replica, ...masters]) {
    await waitUntil(async () => (await node.cli("CLUSTER", "INFO")).includes("cluster_state:ok"));
    await waitUntil(async () => (await node.cli("CLUSTER", "REPLICAS", masterId)).includes("slave"));
  }
  await waitForReplication(replica);
  return { masters, replica };
}

export async function waitForReplication(replica: RedisServer): Promise<void> {
  await waitUntil(async () => (await replica.cli("INFO", "replication")).includes("master_link_status:up"));
}
