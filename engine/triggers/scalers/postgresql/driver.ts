import { once } from "node:events";
import { createConnection, isIP } from "node:net";
import type { ConnectionOptions } from "node:tls";
import pg from "pg";
import { type Address, formatAddress } from "../../../net/address.ts";
import { resolveAllowedAddress } from "../../../net/egress-policy.ts";
import { type ErrorRule, matchErrorRule } from "../../../net/error-rules.ts";
import { toNetworkError } from "../../../net/network-error.ts";
import { withAbortHandler } from "../../../net/reconnecting-connection.ts";
import { ResponseSizeLimiter } from "../../../net/response-size-limiter.ts";
import type { TlsValues } from "../../../net/tls.ts";
import { buildTlsOptions, pickTlsValues } from "../../../net/tls.ts";
import { TriggerError } from "../../../util/errors.ts";
import { CONNECT_TIMEOUT_MS, createSqlScaler, MAX_RESPONSE_MIB } from "../../clients/sql.ts";
import type { SqlConnection } from "../../clients/sql-pool.ts";
import { RowCollector } from "../../clients/sql-result.ts";
import type { Scaler, ScalerContext } from "../../definition.ts";
import type { SqlValues } from "../../parameters/sql-parameters.ts";
import type { PostgresSettings } from "./connection-string.ts";

const AZURE_RESOURCE = "https://ossrdbms-aad.database.windows.net";
const CANCEL_REQUEST = 80877102;
const NO_TLS = "The server does not support SSL connections";

/** Matched against the SQLSTATE. */
const SERVER_ERRORS: ErrorRule[] = [
  [/^28P01/, "unauthenticated", "rejected the user or password", "check the credentials"],
  [/^28/, "unauthenticated", "denied this user's login", "check the user, sslmode and the server's pg_hba.conf"],
  [/^42/, "invalid-config", "rejected a connection parameter", "check connection, and quote values with spaces"],
  [/^3D/, "not-found", "has no such database", "check the database's name"],
  [/^22/, "invalid-config", "reported a data exception", "run the query manually to see the value"],
  [/^53300/, "unavailable", "has too many connections", "raise its max_connections"],
  [/^57014/, "timeout", "cancelled the query", "optimize the query, or raise statement_timeout"],
  [/^57/, "unavailable", "is starting or stopping"],
];

/** Matched against pg's own errors, which have no code. */
const CLIENT_ERRORS: ErrorRule[] = [
  [new RegExp(`^${NO_TLS}`), "tls", "does not offer TLS", "check sslmode"],
  [/^SASL/, "unauthenticated", "requires a password", "check the credentials"],
  [/^timeout expired/, "timeout", "timed out", "check that it is up and reachable from the controller"],
  [/^Connection terminated/, "connection", "closed the connection", "check the port and sslmode"],
];

function toTriggerError(endpoint: string, error: unknown): TriggerError {
  if (!(error instanceof pg.DatabaseError))
    return matchErrorRule(endpoint, CLIENT_ERRORS, (error as Error).message) ?? toNetworkError(endpoint, error);
  const state = /^\w{5}$/.test(error.code ?? "") ? String(error.code) : "unknown";
  // Other classes may quote data, and a FATAL error comes from the login and may quote the connection string.
  if (state.startsWith("42") && error.severity !== "FATAL")
    return new TriggerError("invalid-config", `${endpoint} rejected the query: ${error.message}`);
  const cause =
    matchErrorRule(endpoint, SERVER_ERRORS, state) ?? new TriggerError("unavailable", `${endpoint} returned an error`);
  return new TriggerError(cause.code, `${cause.message} (SQLSTATE ${state})`, cause);
}

function buildSslOptions(host: string, { sslmode }: PostgresSettings, tls: TlsValues): ConnectionOptions {
  const options = { ...buildTlsOptions(tls), host, ...(!isIP(host) && { servername: host }) };
  if (sslmode === "verify-full") return options;
  if (sslmode !== "verify-ca" && !(sslmode === "require" && tls.ca)) return { ...options, rejectUnauthorized: false };
  // The host name is not checked, so trusting public CAs in addition to `ca` would accept any public certificate.
  return { ...options, ...(tls.ca && { ca: tls.ca }), checkServerIdentity: () => undefined };
}

async function cancelQuery(client: pg.Client, signal: AbortSignal): Promise<void> {
  const { processID, secretKey } = client as unknown as { processID: number; secretKey: number };
  const request = Buffer.alloc(16);
  for (const [index, field] of [16, CANCEL_REQUEST, processID, secretKey].entries())
    request.writeInt32BE(field, index * 4);
  const socket = createConnection({ host: client.host, port: client.port, signal });
  socket.resume().write(request);
  await once(socket, "close");
}

async function openConnection(
  server: Address,
  settings: PostgresSettings,
  ssl: ConnectionOptions | false,
  signal: AbortSignal,
): Promise<SqlConnection> {
  // pg reads any option that is unset here from PG* variables or ~/.pgpass.
  const client = new pg.Client({
    ...server,
    user: settings.startup.user,
    password: () => settings.password,
    ssl,
    sslnegotiation: ssl && settings.isDirectTls ? "direct" : "postgres",
    client_encoding: "utf8",
    enableChannelBinding: true,
    keepAlive: true,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    types: { getTypeParser: () => (cell: string) => cell },
  });
  // pg has no option for arbitrary startup parameters, and would add PGOPTIONS and PGREPLICATION from the environment.
  Object.assign(client, { getStartupConf: () => settings.startup });
  const limiter = new ResponseSizeLimiter(`PostgreSQL at ${formatAddress(server)}`, MAX_RESPONSE_MIB);
  // The stream is replaced when TLS begins.
  for (const event of ["connect", "sslconnect"])
    client.connection.on(event, () => limiter.watch(client.connection.stream));
  let isOpen = true;
  const closeConnection = (): void => {
    if (isOpen) client.end().catch(() => {});
    isOpen = false;
    client.connection.stream.destroy();
  };
  const destroySocket = (): void => void client.connection.stream.destroy();
  client.on("error", closeConnection);
  await withAbortHandler(signal, destroySocket, () => client.connect()).catch((error: unknown) => {
    destroySocket();
    throw error;
  });
  const protocol = settings.isSimpleProtocol ? {} : { queryMode: "extended" };
  return {
    query(text) {
      const { addRow, finish, fail, promise } = new RowCollector();
      const config = { text, rowMode: "array", ...protocol };
      client.query(new pg.Query(config)).on("row", addRow).on("end", finish).on("error", fail);
      return promise.finally(() => limiter.reset());
    },
    cancel: (deadline) => cancelQuery(client, deadline),
    isOpen: () => isOpen,
    close: closeConnection,
  };
}

async function matchesSessionKind(connection: SqlConnection, kind: PostgresSettings["sessionKind"]): Promise<boolean> {
  if (kind === "any") return true;
  const test = kind.startsWith("read") ? "current_setting('transaction_read_only')::bool" : "pg_is_in_recovery()";
  const isReadOnly = (await connection.query(`SELECT ${test}`))[0]?.[0] === "t";
  return isReadOnly !== (kind === "read-write" || kind === "primary");
}

export function createPostgresScaler(configured: PostgresSettings, values: SqlValues, context: ScalerContext): Scaler {
  const { allowLinkLocal, credentials } = context;
  const tls = pickTlsValues(values);
  const endpoint = `PostgreSQL at ${configured.servers.map(formatAddress).join(",")}`;

  async function connectToServer(address: Address, settings: PostgresSettings, signal: AbortSignal) {
    const { host, port } = address;
    const server = { host: await resolveAllowedAddress(address, allowLinkLocal, signal), port };
    const { sslmode } = settings;
    const tryConnect = (isSecure: boolean): Promise<SqlConnection> =>
      openConnection(server, settings, isSecure && buildSslOptions(host, settings, tls), signal);
    return tryConnect(sslmode !== "disable" && sslmode !== "allow").catch((error: Error & { code?: string }) => {
      const shouldToggleTls = error.message === NO_TLS || error.code === "28000";
      if (!shouldToggleTls || (sslmode !== "prefer" && sslmode !== "allow")) throw error;
      return tryConnect(sslmode === "allow");
    });
  }

  async function connectWithLogin(signal: AbortSignal): Promise<SqlConnection> {
    const isAzure = credentials.provider === "azure-workload";
    const password = isAzure ? await credentials.getAzureAccessToken(AZURE_RESOURCE, signal) : configured.password;
    const settings = { ...configured, password };
    const kinds = settings.sessionKind === "prefer-standby" ? (["standby", "any"] as const) : [settings.sessionKind];
    let failure: unknown;
    for (const [kind, server] of kinds.flatMap((kind) => settings.servers.map((server) => [kind, server] as const))) {
      let connection: SqlConnection | undefined;
      try {
        const candidate = await connectToServer(server, settings, signal);
        connection = candidate;
        if (await withAbortHandler(signal, candidate.close, () => matchesSessionKind(candidate, kind)))
          return candidate;
        const remediation = "check target_session_attrs";
        failure = new TriggerError("unavailable", `${endpoint} has no ${kind} server`, { remediation });
      } catch (error) {
        failure = error;
      }
      connection?.close();
    }
    throw failure;
  }

  const driver = {
    endpoint,
    settings: [configured, tls, credentials, allowLinkLocal],
    connect: connectWithLogin,
    toTriggerError,
  };
  return createSqlScaler(driver, values.query, context.timeoutMs);
}
