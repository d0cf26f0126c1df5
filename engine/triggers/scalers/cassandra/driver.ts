// Versions 3 and 4 of the CQL native protocol, on one coordinator. docs/architecture.md says why the official driver is
// not used.
import { formatAddress } from "../../../net/address.ts";
import { toNetworkError } from "../../../net/network-error.ts";
import { TriggerError, type TriggerErrorCode } from "../../../util/errors.ts";
import { type ByteStream, openByteStream, type StreamSettings } from "../../clients/byte-stream.ts";
import { createSqlScaler } from "../../clients/sql.ts";
import type { SqlConnection } from "../../clients/sql-pool.ts";
import type { Rows } from "../../clients/sql-result.ts";
import type { Scaler, ScalerContext } from "../../definition.ts";
import { FrameReader, parseResult } from "./result.ts";

type CqlSettings = StreamSettings & Record<"version" | "consistency", number> & Record<"username" | "password", string>;

const OPCODES = {
  error: 0,
  startup: 1,
  ready: 2,
  authenticate: 3,
  query: 7,
  result: 8,
  authResponse: 15,
  authSuccess: 16,
};
const HEADER_LENGTH = 9;
const RESPONSE_BIT = 0x80;
const WARNING_FLAG = 0x08;
const PAGE_SIZE_FLAG = 0x04;
/** Also the page size of the server's own scan for an aggregate. */
const PAGE_SIZE = 5000;

const SERVER_ERRORS: Record<number, [code: TriggerErrorCode, description: string, remediation: string]> = {
  10: ["invalid-config", "rejected the protocol version", "check protocolVersion"],
  256: ["unauthenticated", "rejected the user or password", "check username and password"],
  4096: ["unavailable", "has too few live replicas for the consistency level", "check the nodes, or lower consistency"],
  4608: ["timeout", "timed out waiting for replicas", "restrict the query to a partition"],
  8192: ["invalid-config", "rejected the syntax of the query", "check query"],
  8448: ["forbidden", "denied access to the table", "grant the user SELECT on it"],
  8704: ["invalid-config", "rejected the query", "check its keyspace, table and columns, and consistency"],
};

function encodeText(text: string, lengthSize: 2 | 4): Buffer {
  const bytes = Buffer.from(text);
  return Buffer.concat([encodeInteger(bytes.length, lengthSize), bytes]);
}

function encodeInteger(value: number, size: number): Buffer {
  const bytes = Buffer.alloc(size);
  bytes.writeUIntBE(value, 0, size);
  return bytes;
}

/** Returns the response's opcode and body. Throws for an error response, and omits its message, which may quote data. */
async function sendFrame(
  stream: ByteStream,
  version: number,
  opcode: number,
  parts: Buffer[],
): Promise<[number, FrameReader]> {
  const payload = Buffer.concat(parts);
  stream.write(Buffer.concat([Buffer.of(version, 0, 0, 0, opcode), encodeInteger(payload.length, 4), payload]));
  const header = await stream.read(HEADER_LENGTH);
  if (!(header.readUInt8(0) & RESPONSE_BIT)) throw stream.rejectResponse();
  const body = new FrameReader(await stream.read(header.readUInt32BE(5)), () => stream.rejectResponse());
  if (header.readUInt8(1) & WARNING_FLAG) for (let count = body.readShort(); count > 0; count--) body.skipString();
  if (header.readUInt8(4) !== OPCODES.error) return [header.readUInt8(4), body];
  const number = body.readInt();
  const [code, description, remediation] = SERVER_ERRORS[number] ?? [
    "unavailable",
    `returned error 0x${number.toString(16)}`,
  ];
  throw new TriggerError(code, `${stream.endpoint} ${description}`, { remediation });
}

async function startSession(stream: ByteStream, settings: CqlSettings): Promise<SqlConnection> {
  const { version, username, password, consistency } = settings;
  const options = [encodeInteger(1, 2), encodeText("CQL_VERSION", 2), encodeText("3.0.0", 2)];
  let [opcode] = await sendFrame(stream, version, OPCODES.startup, options);
  if (opcode === OPCODES.authenticate)
    [opcode] = await sendFrame(stream, version, OPCODES.authResponse, [encodeText(`\0${username}\0${password}`, 4)]);
  if (opcode !== OPCODES.ready && opcode !== OPCODES.authSuccess) throw stream.rejectResponse();

  async function runQuery(cql: string): Promise<Rows> {
    const parameters = [encodeInteger(consistency, 2), Buffer.of(PAGE_SIZE_FLAG), encodeInteger(PAGE_SIZE, 4)];
    const [resultOpcode, body] = await sendFrame(stream, version, OPCODES.query, [encodeText(cql, 4), ...parameters]);
    if (resultOpcode !== OPCODES.result) throw stream.rejectResponse();
    return parseResult(body);
  }
  // The protocol has no cancellation; the server's own read timeout ends the query.
  return { query: runQuery, isOpen: () => stream.isOpen(), close: () => stream.close(), cancel: async () => {} };
}

export function createCassandraScaler(settings: CqlSettings, query: string, context: ScalerContext): Scaler {
  const endpoint = `Cassandra at ${formatAddress(settings.address)}`;
  const driver = {
    endpoint,
    settings: [settings, context.owner.namespace],
    connect: (signal: AbortSignal) =>
      openByteStream(endpoint, settings, signal, (stream) => startSession(stream, settings)),
    toTriggerError: toNetworkError,
  };
  return createSqlScaler(driver, query, context.timeoutMs);
}
