import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Document } from "bson";
import { connectToCluster } from "../../engine/triggers/scalers/mongodb/topology.ts";
import { runCommand } from "../../engine/triggers/scalers/mongodb/wire.ts";
import { waitUntil } from "../harness/assertions/wait.ts";
import type { CertificateAuthority } from "../harness/pki.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { ensureCondaEnv } from "../harness/process/conda.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { type ManagedProcess, startProcess } from "../harness/process/process.ts";

export interface MongoServer {
  port: number;
  address: string;
  process: ManagedProcess;
  /** Runs a command as the superuser. */
  runCommand(database: string, command: Document): Promise<Document>;
}

async function startMongod(flags: string[], login = { username: "", password: "" }): Promise<MongoServer> {
  const conda = await ensureCondaEnv("mongodb", ["mongodb=8.3.7"]);
  const port = await reservePort();
  const process = startProcess("mongod", [
    conda.bin("mongod"),
    ...[`--bind_ip=${LOOPBACK}`, `--port=${port}`, `--dbpath=${createScratchDir("mongod")}`, "--nounixsocket"],
    ...["--wiredTigerCacheSizeGB=0.25", "--setParameter=diagnosticDataCollectionEnabled=false", ...flags],
  ]);
  async function sendCommand($db: string, command: Document): Promise<Document> {
    const server = { seeds: [{ host: LOOPBACK, port }], isSrv: false, tls: undefined, allowLinkLocal: false };
    const settings = { ...server, ...login, database: "admin", options: { directconnection: "true" } };
    const stream = await connectToCluster(settings, AbortSignal.timeout(120_000));
    return runCommand(stream, { ...command, $db }).finally(() => stream.close());
  }
  await process.waitForReady(() => sendCommand("admin", { ping: 1 }));
  return { port, address: `${LOOPBACK}:${port}`, process, runCommand: sendCommand };
}

/** It requires a login, and accepts both plaintext and TLS on its port. */
export async function startMongoDb(ca: CertificateAuthority): Promise<MongoServer> {
  const { cert, key } = await ca.issueServer([LOOPBACK]);
  const pemFile = join(createScratchDir("mongod-tls"), "server.pem");
  writeFileSync(pemFile, `${cert}\n${key}`);
  const tlsFlags = ["--tlsMode=allowTLS", `--tlsCertificateKeyFile=${pemFile}`, `--tlsCAFile=${ca.certFile}`];
  // The first user is created from localhost without a login.
  const login = { username: "", password: "" };
  const server = await startMongod(["--auth", ...tlsFlags, "--tlsAllowConnectionsWithoutCertificates"], login);
  await server.runCommand("admin", { createUser: "root", pwd: "root", roles: ["root"] });
  Object.assign(login, { username: "root", password: "root" });
  return server;
}

/** Three members named `main`, without logins. Only the first two can become primary, and the first starts as one. */
export async function startMongoReplicaSet(): Promise<MongoServer[]> {
  const servers = await Promise.all([0, 1, 2].map(() => startMongod(["--replSet=main", "--oplogSize=8"])));
  const members = servers.map(({ address }, index) => ({ _id: index, host: address, priority: index < 2 ? 1 : 0 }));
  // With no election timeout in reach, only a test changes the primary.
  const settings = { electionTimeoutMillis: 3_600_000, heartbeatIntervalMillis: 200, heartbeatTimeoutSecs: 120 };
  const [first] = servers as [MongoServer];
  await first.runCommand("admin", { replSetInitiate: { _id: "main", members, settings } });
  await electPrimary(first);
  return servers;
}

export async function electPrimary(server: MongoServer): Promise<void> {
  const isWritable = async (): Promise<boolean> => {
    await server.runCommand("admin", { replSetStepUp: 1 });
    return (await server.runCommand("admin", { hello: 1 })).isWritablePrimary;
  };
  await waitUntil(isWritable, { timeout: 120_000, description: `${server.address} to become primary` });
}
