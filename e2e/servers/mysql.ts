import { userInfo } from "node:os";
import { join } from "node:path";
import { createConnection } from "mysql2/promise";
import type { CertificateAuthority } from "../harness/pki.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { ensureCondaEnv } from "../harness/process/conda.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { runOk, startProcess } from "../harness/process/process.ts";

export interface MySql {
  port: number;
  /** Runs SQL as the superuser, and returns the rows as arrays. */
  runSql(statements: string): Promise<unknown>;
}

/** Its certificate is for 127.0.0.1 only. */
export async function startMySql(ca: CertificateAuthority): Promise<MySql> {
  const conda = await ensureCondaEnv("mysql", ["mysql-server=9.6.0"]);
  const [port, dir, pair] = [await reservePort(), createScratchDir("mysql"), await ca.issueServer([LOOPBACK])];
  const socketPath = join(dir, "socket");
  const settings = {
    user: userInfo().username,
    datadir: join(dir, "data"),
    "innodb-buffer-pool-size": "16M",
    "innodb-redo-log-capacity": "8M",
    "innodb-doublewrite": "OFF",
    "innodb-flush-method": "nosync",
    "innodb-use-native-aio": "OFF",
    "performance-schema": "OFF",
    "ssl-ca": ca.certFile,
    "ssl-cert": pair.certFile,
    "ssl-key": pair.keyFile,
  };
  const mysqld = [
    conda.bin("mysqld"),
    "--no-defaults",
    ...Object.entries(settings).map(([name, value]) => `--${name}=${value}`),
  ];
  await runOk([...mysqld, "--initialize-insecure"], { timeout: 240_000 });
  const serving = [`--bind-address=${LOOPBACK}`, `--port=${port}`, `--socket=${socketPath}`, "--mysqlx=OFF"];
  const server = startProcess("mysql", [...mysqld, ...serving, "--skip-log-bin", "--local-infile=ON"]);
  async function runSql(statements: string): Promise<unknown> {
    const connection = await createConnection({
      socketPath,
      user: "root",
      multipleStatements: true,
      rowsAsArray: true,
    });
    return (await connection.query(statements).finally(() => connection.end()))[0];
  }
  await server.waitForReady(() => runSql("SELECT 1"));
  return { port, runSql };
}
