import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CertificateAuthority } from "../harness/pki.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { ensureCondaEnv } from "../harness/process/conda.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { runOk, startProcess } from "../harness/process/process.ts";

export interface PostgreSql {
  port: number;
  /** Runs SQL as the superuser, and returns the rows as text. */
  runSql(statements: string): Promise<string>;
}

/**
 * Users log in by password, except `tls_only`, who needs TLS too, and `by_cert`.
 * With `ca` it offers TLS, with a certificate for 127.0.0.1 only.
 */
export async function startPostgreSql(ca?: CertificateAuthority): Promise<PostgreSql> {
  const conda = await ensureCondaEnv("postgresql", ["postgresql=18.6"]);
  const [port, data, pair] = [await reservePort(), createScratchDir("postgresql"), await ca?.issueServer([LOOPBACK])];
  // PostgreSQL will not run as root. In a user namespace it has another id and the same files.
  const asUser = process.getuid?.() === 0 ? ["unshare", "--map-user=1", "--map-group=1"] : [];
  await runOk([
    ...asUser,
    conda.bin("initdb"),
    "--no-sync",
    "--no-locale",
    "--encoding=UTF8",
    "--username=postgres",
    data,
  ]);
  const rules = [
    "host all postgres all trust",
    "hostssl all by_cert all cert",
    "hostnossl all tls_only all reject",
    "host all all all scram-sha-256",
  ];
  writeFileSync(join(data, "pg_hba.conf"), rules.join("\n"));
  const settings = {
    port,
    listen_addresses: LOOPBACK,
    unix_socket_directories: "",
    fsync: "off",
    shared_buffers: "16MB",
    shared_memory_type: "mmap",
    dynamic_shared_memory_type: "mmap",
    ...(pair && { ssl: "on", ssl_cert_file: pair.certFile, ssl_key_file: pair.keyFile, ssl_ca_file: ca?.certFile }),
  };
  const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  const server = startProcess("postgresql", [...asUser, conda.bin("postgres"), "-D", data, ...flags]);
  const psql = [
    conda.bin("psql"),
    "-XAtq",
    `host=${LOOPBACK} port=${port} user=postgres sslmode=disable gssencmode=disable`,
  ];
  const runSql = async (statements: string): Promise<string> => (await runOk([...psql, "-c", statements])).trim();
  await server.waitForReady(() => runSql("SELECT 1"));
  return { port, runSql };
}
