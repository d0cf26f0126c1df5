import { z } from "zod";
import { type Address, formatAddress } from "../../../net/address.ts";
import { toNetworkError } from "../../../net/network-error.ts";
import type { TlsValues } from "../../../net/tls.ts";
import { openByteStream } from "../../clients/byte-stream.ts";
import { createFailoverScaler } from "../../clients/failover.ts";
import { withBasicAuth } from "../../clients/http-auth.ts";
import { createHttpScaler } from "../../clients/http-scaler.ts";
import { createSqlScaler } from "../../clients/sql.ts";
import { toMetricSample } from "../../clients/sql-result.ts";
import type { Scaler, ScalerContext } from "../../definition.ts";
import type { ClickHouseSettings } from "./dsn.ts";
import { createServerError } from "./errors.ts";
import { startNativeSession } from "./native.ts";

type ServerSettings = ClickHouseSettings & { tls: TlsValues | undefined; address: Address };

const QUERY_TIMEOUT_MS = 30_000;

/** An error after the first row appears in `exception`, with status 200. */
const resultSchema = z
  .object({ data: z.array(z.array(z.unknown())), exception: z.never().optional() })
  .describe("a result in the JSONCompact format");

function createNativeScaler(settings: ServerSettings, sql: string, context: ScalerContext): Scaler {
  const endpoint = `ClickHouse at ${formatAddress(settings.address)}`;
  const streamSettings = { ...settings, allowLinkLocal: context.allowLinkLocal };
  const driver = {
    endpoint,
    settings: [streamSettings, context.owner.namespace],
    connect: (signal: AbortSignal) =>
      openByteStream(endpoint, streamSettings, signal, (stream) => startNativeSession(stream, settings)),
    toTriggerError: toNetworkError,
  };
  return createSqlScaler(driver, sql, context.timeoutMs);
}

function createHttpInterfaceScaler(settings: ServerSettings, sql: string, context: ScalerContext): Scaler {
  const { address, tls, username, password, database, httpPath, querySettings } = settings;
  const url = Object.assign(new URL(`${tls ? "https" : "http"}://${formatAddress(address)}`), { pathname: httpPath });
  const auth = [withBasicAuth(username, password)];
  const query = { ...querySettings, database: database || undefined, default_format: "JSONCompact" };
  const timeoutMs = Math.max(context.timeoutMs, QUERY_TIMEOUT_MS);
  return createHttpScaler({ url, tls, auth, timeoutMs }, context, async (http) => {
    const response = await http.send({ query, body: sql });
    const [, bodyNumber] = /^Code: (\d+)/.exec(response.body) ?? [];
    const errorNumber = Number(response.headers["x-clickhouse-exception-code"] ?? bodyNumber);
    if (errorNumber) throw createServerError(http.endpoint, errorNumber);
    const { data } = http.parseJson(response, resultSchema);
    const rows = data.map((row) => row.map((cell) => (cell === null ? null : String(cell))));
    return toMetricSample(rows.length > 0 ? rows : [["0"]]);
  });
}

export function createClickHouseScaler(
  settings: Omit<ServerSettings, "address">,
  sql: string,
  context: ScalerContext,
): Scaler {
  const createServerScaler = settings.protocol === "http" ? createHttpInterfaceScaler : createNativeScaler;
  return createFailoverScaler(
    settings.addresses.map((address) => createServerScaler({ ...settings, address }, sql, context)),
  );
}
