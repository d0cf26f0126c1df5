// InfluxDB 3 over Arrow Flight, the only query API that every edition serves for both languages.
import { status } from "@grpc/grpc-js";
import { fromJSON, type MethodDefinition } from "@grpc/proto-loader";
import { tableFromIPC } from "@uwdata/flechette";
import { createGrpcChannel, type GrpcChannel, isGrpcStatusError } from "../../../net/grpc.ts";
import { toNetworkError } from "../../../net/network-error.ts";
import { getUrlAddress } from "../../../net/proxy.ts";
import { ReconnectingConnection } from "../../../net/reconnecting-connection.ts";
import { pickTlsValues } from "../../../net/tls.ts";
import { getEndpoint } from "../../../net/url.ts";
import { ClientCache } from "../../../util/client-cache.ts";
import { TriggerError, type TriggerErrorCode } from "../../../util/errors.ts";
import { createProtocolError } from "../../clients/byte-stream.ts";
import { MAX_RESPONSE_MIB } from "../../clients/sql.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import type { InfluxValues } from "./parameters.ts";

export type FlightData = Record<"dataHeader" | "dataBody", Uint8Array>;

const QUERY_TIMEOUT_MS = 30_000;

const STATUS_ERRORS: Partial<Record<status, [code: TriggerErrorCode, remediation: string]>> = {
  [status.INVALID_ARGUMENT]: ["invalid-config", "check query and queryType"],
  [status.NOT_FOUND]: ["not-found", "check database"],
  [status.PERMISSION_DENIED]: ["forbidden", "give authToken read access to the database"],
  [status.UNAUTHENTICATED]: ["unauthenticated", "check authToken"],
  [status.RESOURCE_EXHAUSTED]: ["rate-limited", "set a longer pollingInterval, or query less data"],
  [status.UNIMPLEMENTED]: ["invalid-config", "check serverURL and influxVersion"],
};

const messages = {
  FlightService: {
    methods: { DoGet: { requestType: "Ticket", responseType: "Data", responseStream: true, comment: "" } },
  },
  Ticket: { fields: { ticket: { id: 1, type: "bytes" } } },
  Data: { fields: { dataHeader: { id: 2, type: "bytes" }, dataBody: { id: 1000, type: "bytes" } } },
};
const root = { nested: { arrow: { nested: { flight: { nested: { protocol: { nested: messages } } } } } } };

export const flightService = fromJSON(root, { defaults: true })["arrow.flight.protocol.FlightService"] as unknown as {
  DoGet: MethodDefinition<{ ticket: Uint8Array }, FlightData>;
};

const connections = new ClientCache<ReconnectingConnection<GrpcChannel>>();

function toTriggerError(endpoint: string, error: unknown): TriggerError {
  if (!isGrpcStatusError(error)) return toNetworkError(endpoint, error);
  const [code, remediation] = STATUS_ERRORS[error.code] ?? ["unavailable"];
  return new TriggerError(code, `${endpoint} returned gRPC status ${status[error.code] ?? error.code}`, {
    remediation,
  });
}

/** Restores the framing of an Arrow IPC stream: a marker, the header's length, the header padded to 8 bytes, the body. */
function encodeIpcMessage({ dataHeader, dataBody }: FlightData): Uint8Array[] {
  const frame = Buffer.alloc(8 + Math.ceil(dataHeader.length / 8) * 8);
  frame.writeInt32LE(-1, 0);
  frame.writeInt32LE(frame.length - 8, 4);
  frame.set(dataHeader, 8);
  return [frame, dataBody];
}

async function fetchResult(channel: GrpcChannel, values: InfluxValues, signal: AbortSignal): Promise<Uint8Array> {
  const { database, query, queryType, authToken } = values;
  const language = queryType.toLowerCase() === "influxql" ? "influxql" : "sql";
  const ticket = Buffer.from(JSON.stringify({ database, sql_query: query, query_type: language }));
  const headers = { ...(authToken && { authorization: `Bearer ${authToken}` }) };
  const sizeLimit = new AbortController();
  const chunks: Uint8Array[] = [];
  let byteCount = 0;
  const addMessage = (data: FlightData): void => {
    byteCount += 8 + data.dataHeader.length + data.dataBody.length;
    if (byteCount > MAX_RESPONSE_MIB * 2 ** 20)
      sizeLimit.abort(new TriggerError("response-too-large", `the query returned more than ${MAX_RESPONSE_MIB} MiB`));
    else if (data.dataHeader.length > 0) chunks.push(...encodeIpcMessage(data));
  };
  await channel
    .subscribe(flightService.DoGet, { ticket }, AbortSignal.any([signal, sizeLimit.signal]), addMessage, headers)
    .finally(() => sizeLimit.signal.throwIfAborted());
  // A copy, because Arrow's buffers must be aligned.
  return new Uint8Array(Buffer.concat(chunks));
}

function selectLastValue(endpoint: string, result: Uint8Array, metricKey: string): MetricSample {
  let rowCount: number;
  let value: unknown;
  try {
    const table = tableFromIPC(result);
    rowCount = table.numRows;
    value = rowCount > 0 ? table.getChild(metricKey)?.at(rowCount - 1) : 0;
  } catch {
    throw createProtocolError(endpoint);
  }
  const details = [{ label: "rows", value: rowCount }];
  if (rowCount === 0) return { value: 0, details, empty: true, warning: "the result is empty, treated as 0" };
  if (typeof value === "number") return { value, details };
  const remediation = "set metricKey to the name of a numeric column";
  throw new TriggerError("invalid-response", `the query's last row has no number in ${metricKey}`, { remediation });
}

export function createFlightScaler(values: InfluxValues, context: ScalerContext): Scaler {
  const { serverURL: url, metricKey = "" } = values;
  const endpoint = getEndpoint(url);
  const tls = url.protocol === "https:" ? pickTlsValues(values) : undefined;
  const settings = { address: getUrlAddress(url), tls, allowLinkLocal: context.allowLinkLocal };
  const createConnection = () => new ReconnectingConnection((signal) => createGrpcChannel(settings, signal));
  const { value: connection, release } = connections.acquire([settings, context.owner.namespace], createConnection);
  return {
    endpoint,
    timeoutMs: Math.max(context.timeoutMs, QUERY_TIMEOUT_MS),
    async read(signal) {
      const result = await connection
        .use(signal, (channel) => fetchResult(channel, values, signal))
        .catch((error: unknown) => Promise.reject(toTriggerError(endpoint, error)));
      if (result.length === 0) throw createProtocolError(endpoint);
      return selectLastValue(endpoint, result, metricKey);
    },
    close: release,
  };
}
