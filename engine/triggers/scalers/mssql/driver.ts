import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { promisify } from "node:util";
import { Connection, type ConnectionConfiguration, Request, RequestError } from "tedious";
import { type Address, formatAddress } from "../../../net/address.ts";
import { getEgressSocketOptions, resolveAllowedAddress } from "../../../net/egress-policy.ts";
import { classifyNetworkError, toNetworkError } from "../../../net/network-error.ts";
import { withAbortHandler } from "../../../net/reconnecting-connection.ts";
import { ResponseSizeLimiter } from "../../../net/response-size-limiter.ts";
import { buildTlsOptions } from "../../../net/tls.ts";
import { TriggerError, type TriggerErrorCode } from "../../../util/errors.ts";
import { createProtocolError } from "../../clients/byte-stream.ts";
import { CONNECT_TIMEOUT_MS, createSqlScaler, MAX_RESPONSE_MIB } from "../../clients/sql.ts";
import type { SqlConnection } from "../../clients/sql-pool.ts";
import type { Rows } from "../../clients/sql-result.ts";
import type { Scaler, ScalerContext } from "../../definition.ts";
import type { MssqlSettings } from "./connection-string.ts";

const DEFAULT_PORT = 1433;
const AZURE_SQL_RESOURCE = "https://database.windows.net";

type ConnectionSettings = MssqlSettings &
  Pick<ScalerContext, "credentials" | "allowLinkLocal"> & { endpoint: string; ca: string | undefined };

/** By tedious's error code, or the server's error number. */
const KNOWN_ERRORS: Record<string, [code: TriggerErrorCode, description: string, remediation: string]> = {
  ELOGIN: ["unauthenticated", "rejected the login", "check the user, password and database, and the server's firewall"],
  EENCRYPT: ["tls", "does not accept the encryption setting", "check encrypt in the connection string"],
  ETIMEOUT: ["timeout", "did not complete the login in time", "check the host and port"],
  EINSTLOOKUP: ["connection", "did not report the instance's port", "set the port, or start SQL Server Browser"],
  229: ["forbidden", "denied access to an object in the query", "grant the user SELECT on it"],
};

/** Syntax errors and unknown names. Their messages quote only the query; any other may quote data. */
const QUERY_ERRORS = [102, 105, 156, 195, 207, 208, 2812, 4104];

function toTriggerError(endpoint: string, error: unknown): TriggerError {
  if (error instanceof AggregateError && error.errors[0] instanceof RequestError)
    return toTriggerError(endpoint, error.errors[0]);
  const { code, number, message } = (error instanceof AggregateError ? error.errors[0] : error) as RequestError;
  const known = KNOWN_ERRORS[number ?? code ?? ""];
  if (known) return new TriggerError(known[0], `${endpoint} ${known[1]}`, { remediation: known[2] });
  if (number !== undefined && QUERY_ERRORS.includes(number))
    return new TriggerError("invalid-config", `${endpoint} rejected the query: ${message}`);
  if (number !== undefined) return new TriggerError("unavailable", `${endpoint} returned error ${number}`);
  if (code === "ECLOSE") return toNetworkError(endpoint, new Error("socket closed"));
  return classifyNetworkError(endpoint, error) ?? createProtocolError(endpoint);
}

async function getAuthentication(
  { credentials, user, password }: ConnectionSettings,
  signal: AbortSignal,
): Promise<ConnectionConfiguration["authentication"]> {
  if (credentials.provider) {
    const token = await credentials.getAzureAccessToken(AZURE_SQL_RESOURCE, signal);
    return { type: "azure-active-directory-access-token", options: { token } };
  }
  const [domain = "", userName] = user.split("\\");
  if (userName) return { type: "ntlm", options: { domain, userName, password } };
  return { type: "default", options: { userName: user, password } };
}

async function buildConfiguration(settings: ConnectionSettings, signal: AbortSignal): Promise<ConnectionConfiguration> {
  const { host, port, instanceName, encrypt, ca, credentials, allowLinkLocal } = settings;
  const usesBrowser = instanceName !== undefined && port === undefined;
  const trustsByDefault = encrypt === undefined && !ca && !credentials.provider;
  const { rejectUnauthorized: _, ...tlsOptions } = buildTlsOptions({ ca });
  return {
    // tedious sends the UDP request for an instance's port itself, so it must get an address that is allowed.
    server: usesBrowser ? await resolveAllowedAddress({ host, port: DEFAULT_PORT }, allowLinkLocal, signal) : host,
    authentication: await getAuthentication(settings, signal),
    options: {
      ...(usesBrowser ? { instanceName } : { port: port ?? DEFAULT_PORT }),
      database: settings.database,
      appName: settings.appName ?? "keda-ts",
      readOnlyIntent: settings.isReadOnly,
      encrypt: encrypt === "strict" ? encrypt : encrypt !== "disable",
      trustServerCertificate: settings.trustServerCertificate ?? trustsByDefault,
      serverName: settings.hostNameInCertificate ?? (usesBrowser ? host : undefined),
      cryptoCredentialsDetails: tlsOptions,
      connectTimeout: CONNECT_TIMEOUT_MS,
      requestTimeout: 0,
      maxRetriesOnTransientErrors: 0,
    },
  };
}

/** Returns the rows of the first result set. */
function runQuery(client: Connection, sql: string): Promise<Rows> {
  const { promise, resolve, reject } = Promise.withResolvers<Rows>();
  const rows: Rows = [];
  let resultCount = 0;
  const request = new Request(sql, (error) => {
    if (error) reject(error);
    else resolve(resultCount > 0 && rows.length === 0 ? [["0"]] : rows);
  });
  request.on("columnMetadata", () => resultCount++);
  request.on("row", (columns: { value: unknown }[]) => {
    if (resultCount === 1) rows.push(columns.map(({ value }) => (value === null ? null : String(value))));
  });
  client.execSqlBatch(request);
  return promise;
}

async function openConnection(settings: ConnectionSettings, signal: AbortSignal): Promise<SqlConnection> {
  const { options, ...configuration } = await buildConfiguration(settings, signal);
  const limiter = new ResponseSizeLimiter(settings.endpoint, MAX_RESPONSE_MIB);
  let socket: Socket | undefined;
  // tedious passes the address, which differs after a redirect by Azure's gateway. Its type omits the parameter.
  const openSocket = async (address?: Address): Promise<Socket> => {
    const { host, port } = address as Address;
    socket = connect({ host, port, ...getEgressSocketOptions(host, settings.allowLinkLocal) }).on("error", () => {});
    limiter.watch(socket);
    await once(socket, "connect", { signal });
    return socket;
  };
  const client = new Connection({ ...configuration, options: { ...options, connector: openSocket } });
  let isOpen = true;
  const closeConnection = (): void => {
    isOpen = false;
    client.close();
    socket?.destroy();
  };
  client.on("error", closeConnection).on("end", closeConnection);
  await withAbortHandler(signal, closeConnection, () => promisify(client.connect).call(client)).catch((error) => {
    closeConnection();
    throw error;
  });
  // With strict encryption, responses arrive on a TLS socket that replaces the TCP socket.
  if (client.socket && client.socket !== socket) limiter.watch(client.socket);
  return {
    query(sql) {
      limiter.reset();
      return runQuery(client, sql);
    },
    isOpen: () => isOpen && !socket?.destroyed,
    close: closeConnection,
    // The server aborts the batch when its client disconnects.
    cancel: async () => {},
  };
}

export function createMssqlScaler(
  parsed: MssqlSettings,
  { query, ca, unsafeSsl }: { query: string; ca: string | undefined; unsafeSsl: boolean },
  { credentials, allowLinkLocal, timeoutMs, owner }: ScalerContext,
): Scaler {
  const { host, port, instanceName } = parsed;
  const server =
    instanceName && !port ? `${host}\\${instanceName}` : formatAddress({ host, port: port ?? DEFAULT_PORT });
  const endpoint = `SQL Server at ${server}`;
  const trustServerCertificate = unsafeSsl || parsed.trustServerCertificate;
  const settings = { ...parsed, trustServerCertificate, endpoint, ca, credentials, allowLinkLocal };
  const allowsPlaintext = (parsed.encrypt ?? "optional") === "optional" && !ca && !credentials.provider;
  const connectToServer = (signal: AbortSignal): Promise<SqlConnection> =>
    openConnection(settings, signal).catch((error: RequestError) => {
      if (!allowsPlaintext || error.code !== "EENCRYPT") throw error;
      return openConnection({ ...settings, encrypt: "disable" }, signal);
    });
  const driver = { endpoint, settings: [settings, owner.namespace], connect: connectToServer, toTriggerError };
  return createSqlScaler(driver, query, timeoutMs);
}
