import { connect, type Socket } from "node:net";
import { promisify } from "node:util";
import mysql from "mysql2";
import { formatAddress } from "../../../net/address.ts";
import { getEgressSocketOptions } from "../../../net/egress-policy.ts";
import { type ErrorRule, matchErrorRule } from "../../../net/error-rules.ts";
import { toNetworkError } from "../../../net/network-error.ts";
import { withAbortHandler } from "../../../net/reconnecting-connection.ts";
import { ResponseSizeLimiter } from "../../../net/response-size-limiter.ts";
import type { TlsValues } from "../../../net/tls.ts";
import { buildTlsOptions, pickTlsValues, runWithPartialTrustChain } from "../../../net/tls.ts";
import { TriggerError } from "../../../util/errors.ts";
import { CONNECT_TIMEOUT_MS, createSqlScaler, MAX_RESPONSE_MIB } from "../../clients/sql.ts";
import type { SqlConnection } from "../../clients/sql-pool.ts";
import { RowCollector, type Rows } from "../../clients/sql-result.ts";
import type { Scaler, ScalerContext } from "../../definition.ts";
import type { SqlValues } from "../../parameters/sql-parameters.ts";
import type { MysqlSettings } from "./dsn.ts";

const SERVER_ERRORS: ErrorRule[] = [
  [/^ER_ACCESS_DENIED_ERROR/, "unauthenticated", "rejected the user or password", "check them, and tls"],
  [/^ER_DBACCESS_DENIED_ERROR/, "forbidden", "denied access to the database", "check its name and the user's grants"],
  [/^ER_BAD_DB_ERROR/, "not-found", "has no such database", "check the database's name"],
  [/^ER_CON_COUNT_ERROR/, "unavailable", "has too many connections", "raise its max_connections"],
  [/^ER_SECURE_TRANSPORT_REQUIRED/, "tls", "requires TLS", "add tls=true to the connection string"],
  [/^ER_UNKNOWN_SYSTEM_VAR/, "invalid-config", "has no such system variable", "check query and connectionString"],
  [/CLEAR_PASSWORD/, "unauthenticated", "requires a cleartext password", "add allowCleartextPasswords=true&tls=true"],
  [/^PROTOCOL_CONNECTION_LOST/, "connection", "closed the connection", "check the port, and that the server is up"],
  [/^HANDSHAKE_NO_SSL_SUPPORT/, "tls", "does not offer TLS", "check tls in the connection string"],
];

function toTriggerError(endpoint: string, error: unknown): TriggerError {
  const { code = "", errno, sqlState, message } = error as mysql.QueryError;
  const knownError = matchErrorRule(endpoint, SERVER_ERRORS, code);
  if (knownError || !sqlState) return knownError ?? toNetworkError(endpoint, error);
  // A message of SQLSTATE class 42 quotes only the query. Any other may quote data.
  if (sqlState.startsWith("42"))
    return new TriggerError("invalid-config", `${endpoint} rejected the query: ${message}`);
  return new TriggerError("unavailable", `${endpoint} returned error ${errno} ${code}`.trim());
}

type ConnectionSettings = MysqlSettings & { certificates: TlsValues; allowLinkLocal: boolean };

async function openConnection(settings: ConnectionSettings, signal: AbortSignal): Promise<SqlConnection> {
  const { host, port, user, password, database, variables, certificates, tls, allowLinkLocal } = settings;
  const ssl = tls === "off" ? undefined : buildTlsOptions({ ...certificates, unsafeSsl: tls !== "verify" });
  const egressOptions = getEgressSocketOptions(host, allowLinkLocal);
  const socket = connect({ host, port, noDelay: true, keepAlive: true, ...egressOptions });
  // For an IP address mysql2 passes no host to tls.connect, and has no checkServerIdentity option. Without `_host`,
  // the certificate would be checked against "localhost".
  Object.assign(socket, { _host: host });
  const client = mysql.createConnection({
    stream: socket,
    host,
    port,
    user,
    password,
    database,
    ssl: ssl && { ...ssl, verifyIdentity: true },
    // Otherwise the server could request the controller's files.
    flags: ["-LOCAL_FILES"],
    enableCleartextPlugin: settings.allowCleartextPasswords,
    multipleStatements: settings.multiStatements,
    allowPublicKeyRetrieval: true,
    connectTimeout: CONNECT_TIMEOUT_MS,
    disableEval: true,
    rowsAsArray: true,
    typeCast: (field) => field.string(),
  });
  const limiter = new ResponseSizeLimiter(`MySQL at ${formatAddress(settings)}`, MAX_RESPONSE_MIB);
  limiter.watch(socket);
  // mysql2 replaces its stream in startTLS, and has no event or option that exposes the TLS socket.
  const internals = client as unknown as { stream: Socket; startTLS(done: unknown): void };
  const startTls = internals.startTLS.bind(client);
  internals.startTLS = (done) => {
    runWithPartialTrustChain(() => startTls(done));
    limiter.watch(internals.stream);
  };
  let isOpen = true;
  const destroyConnection = (): void => {
    isOpen = false;
    internals.stream.destroy();
    socket.destroy();
  };
  let collector: RowCollector | undefined;
  // mysql2 reports a lost connection here, and not to a streamed query.
  client.on("error", (error) => {
    collector?.fail(error);
    destroyConnection();
  });
  socket.on("close", () => {
    destroyConnection();
    setImmediate(() => collector?.fail({ code: "PROTOCOL_CONNECTION_LOST" }));
  });
  let lastSql = "";
  const runQuery = (sql: string): Promise<Rows> => {
    lastSql = sql;
    limiter.reset();
    collector = new RowCollector();
    const { addRow, finish, fail, promise } = collector;
    // A procedure or several statements return several results. As in Go, the first that has columns is used.
    let resultSetCount = 0;
    const query = client.query(sql).on("error", fail).on("end", finish);
    query.on("fields", (fields) => void (fields && resultSetCount++));
    query.on("result", (row) => void (Array.isArray(row) && resultSetCount === 1 && addRow(row)));
    return promise;
  };
  await withAbortHandler(signal, destroyConnection, async () => {
    await promisify(client.connect).call(client);
    if (variables.length > 0) await runQuery(`SET ${variables.join(", ")}`);
  }).catch((error: unknown) => {
    destroyConnection();
    throw error;
  });
  return {
    query: runQuery,
    // A stream that the limiter destroyed emits "close" later than the pool reuses the connection.
    isOpen: () => isOpen && !internals.stream.destroyed,
    close() {
      // A server counts connections that end without COM_QUIT as aborted.
      if (isOpen) client.end(() => {});
      destroyConnection();
    },
    async cancel(deadline) {
      const other = await openConnection(settings, deadline);
      await withAbortHandler(deadline, other.close, async () => {
        // Behind a load balancer this may be another server, where the same id belongs to another session.
        const sql = `SELECT info FROM information_schema.processlist WHERE id = ${client.threadId}`;
        const text = (await other.query(sql))[0]?.[0];
        if (text && lastSql.includes(text)) await other.query(`KILL QUERY ${client.threadId}`);
      }).finally(other.close);
    },
  };
}

export function createMysqlScaler(dsn: MysqlSettings, values: SqlValues, context: ScalerContext): Scaler {
  const settings = { ...dsn, certificates: pickTlsValues(values), allowLinkLocal: context.allowLinkLocal };
  const connectToServer = (signal: AbortSignal): Promise<SqlConnection> =>
    openConnection(settings, signal).catch((error: mysql.QueryError) => {
      const allowsPlaintext = settings.tls === "preferred" || settings.allowFallbackToPlaintext;
      if (!allowsPlaintext || error.code !== "HANDSHAKE_NO_SSL_SUPPORT") throw error;
      return openConnection({ ...settings, tls: "off" }, signal);
    });
  const endpoint = `MySQL at ${formatAddress(settings)}`;
  return createSqlScaler(
    { endpoint, settings, connect: connectToServer, toTriggerError },
    values.query,
    context.timeoutMs,
  );
}
