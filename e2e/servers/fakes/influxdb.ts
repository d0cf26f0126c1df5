// The Flux endpoint of InfluxDB 2, and the Arrow Flight service of InfluxDB 3. Both return a result by the query's text.
import { promisify } from "node:util";
import { Server, ServerCredentials, type ServerWritableStream, status } from "@grpc/grpc-js";
import { tableFromArrays, tableToIPC } from "@uwdata/flechette";
import { type FlightData, flightService } from "../../../engine/triggers/scalers/influxdb/flight.ts";
import { LOOPBACK, reservePort } from "../../harness/process/ports.ts";
import { type FakeServer, startFakeServer } from "./http-server.ts";

/** Organization `shop`. Each result is annotated CSV. */
export function startInfluxDb2(token: string, results: Record<string, string>): Promise<FakeServer> {
  return startFakeServer(({ method, url, headers, body }) => {
    if (headers.authorization !== `Token ${token}`) return { status: 401, body: { code: "unauthorized" } };
    if (`${method} ${url.pathname}${url.search}` !== "POST /api/v2/query?org=shop") return { status: 404 };
    const { query, dialect } = JSON.parse(body);
    const csv = dialect.annotations.includes("datatype") ? results[query] : undefined;
    return csv === undefined
      ? { status: 400, body: { code: "invalid" } }
      : { headers: { "content-type": "text/csv" }, body: csv };
  });
}

export function formatFluxTable(type: string, ...values: (string | number)[]): string {
  const records = values.map((value) => `,_result,0,"a,""b""",${value}`);
  return [`#datatype,string,long,string,${type}`, ",result,table,host,_value", ...records, "", ""].join("\r\n");
}

/** `bodyLength` is the fourth field of the Message flatbuffer. */
function getBodyLength(header: Buffer): number {
  const table = header.readUInt32LE(0);
  const fields = table - header.readInt32LE(table);
  const offset = header.readUInt16LE(fields) > 10 ? header.readUInt16LE(fields + 10) : 0;
  return offset && header.readUInt32LE(table + offset);
}

function* splitIpcStream(stream: Buffer): Generator<FlightData> {
  for (let rest = stream; rest.length > 8;) {
    const dataHeader = rest.subarray(8, 8 + rest.readInt32LE(4));
    const dataBody = rest.subarray(8 + dataHeader.length).subarray(0, getBodyLength(dataHeader));
    yield { dataHeader, dataBody };
    rest = rest.subarray(8 + dataHeader.length + dataBody.length);
  }
}

/** Database `shop`. `results` has the columns for each `LANGUAGE: QUERY`. Returns the port. */
export async function startInfluxDb3(
  token: string,
  results: Record<string, Parameters<typeof tableFromArrays>[0] | "empty">,
): Promise<number> {
  const server = new Server();
  server.addService(flightService, {
    DoGet(call: ServerWritableStream<{ ticket: Buffer }, FlightData>) {
      const { database, query_type: language, sql_query: query } = JSON.parse(call.request.ticket.toString());
      const columns = results[`${language}: ${query}`];
      const rejectCall = (code: status): boolean => call.emit("error", { code, details: `rejected ${token}` });
      if (call.metadata.get("authorization")[0] !== `Bearer ${token}`) return rejectCall(status.UNAUTHENTICATED);
      if (database !== "shop") return rejectCall(status.NOT_FOUND);
      if (!columns) return rejectCall(status.INVALID_ARGUMENT);
      const table = tableFromArrays(columns === "empty" ? { size: [0] } : columns, { maxBatchRows: 2 });
      const stream = tableToIPC(table, { format: "stream" }) as Uint8Array;
      // An empty result is only the schema message.
      for (const data of splitIpcStream(Buffer.from(stream)).take(columns === "empty" ? 1 : Infinity)) call.write(data);
      return call.end();
    },
  });
  const address = `${LOOPBACK}:${await reservePort()}`;
  return promisify(server.bindAsync).call(server, address, ServerCredentials.createInsecure());
}
