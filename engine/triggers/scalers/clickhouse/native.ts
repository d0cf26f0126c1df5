// ClickHouse's native protocol, which KEDA uses by default and the official JavaScript client does not implement.
import { TriggerError } from "../../../util/errors.ts";
import type { ByteStream } from "../../clients/byte-stream.ts";
import type { SqlConnection } from "../../clients/sql-pool.ts";
import type { Rows } from "../../clients/sql-result.ts";
import type { ClickHouseSettings } from "./dsn.ts";
import { createServerError } from "./errors.ts";

/** Servers fall back to the client's revision. This one has no log packets, sparse or LowCardinality columns. */
const REVISION = 54_213;
const CLIENT_VERSION = ["keda-ts", 1, 1, REVISION];
const CLIENT = { hello: 0, query: 1, data: 2 };
const SERVER = { hello: 0, data: 1, exception: 2, progress: 3, endOfStream: 5, profile: 6, totals: 7, extremes: 8 };
/** No table name, the default block information, no columns and no rows. It ends the query's input. */
const EMPTY_BLOCK = Buffer.of(CLIENT.data, 0, 1, 0, 2, 255, 255, 255, 255, 0, 0, 0);
const BLOCK_INFO_LENGTH = 8;
/** The second row only shows that there are several. */
const MAX_ROWS = 2;

/** Numbers are varints, and strings have a varint length. */
function encodeFields(...fields: (number | string)[]): Buffer {
  return Buffer.concat(
    fields.map((field) => {
      if (typeof field === "string") return Buffer.concat([encodeFields(Buffer.byteLength(field)), Buffer.from(field)]);
      return field < 128 ? Buffer.of(field) : Buffer.concat([Buffer.of((field % 128) + 128), encodeFields(field >> 7)]);
    }),
  );
}

async function readVarint(stream: ByteStream): Promise<number> {
  for (let value = 0, scale = 1; scale < 2 ** 64; scale *= 128) {
    const byte = (await stream.read(1)).readUInt8();
    value += (byte % 128) * scale;
    if (byte < 128) return value;
  }
  throw stream.rejectResponse();
}

async function readString(stream: ByteStream): Promise<string> {
  return (await stream.read(await readVarint(stream))).toString();
}

async function skipVarints(stream: ByteStream, count: number): Promise<void> {
  for (let index = 0; index < count; index++) await readVarint(stream);
}

function decodeInteger(bytes: Buffer, isSigned: boolean): string {
  const value = BigInt(`0x${Buffer.from(bytes).reverse().toString("hex")}`);
  return String(isSigned ? BigInt.asIntN(bytes.length * 8, value) : value);
}

async function readCell(stream: ByteStream, type: string): Promise<string> {
  const [, unsigned, bitCount] = /^(U)?Int(8|16|32|64|128|256)$/.exec(type) ?? [];
  if (bitCount) return decodeInteger(await stream.read(Number(bitCount) / 8), !unsigned);
  const [, precision, scale] = /^Decimal\((\d+), ?(\d+)\)$/.exec(type) ?? [];
  if (precision) {
    const size = 4 * 2 ** [9, 18, 38].filter((limit) => Number(precision) > limit).length;
    return `${decodeInteger(await stream.read(size), true)}e-${scale}`;
  }
  if (type === "Float32") return String((await stream.read(4)).readFloatLE());
  if (type === "Float64") return String((await stream.read(8)).readDoubleLE());
  if (type === "String") return readString(stream);
  throw new TriggerError("invalid-response", "the query returned a column that is not numeric", {
    remediation: "convert it with toFloat64",
  });
}

/** Leaves the rest of a block with more than MAX_ROWS unread. */
async function readBlock(stream: ByteStream): Promise<Rows> {
  await readString(stream);
  await stream.read(BLOCK_INFO_LENGTH);
  const [columnCount, rowCount] = [await readVarint(stream), await readVarint(stream)];
  if (columnCount === 0) return [];
  if (columnCount > 1)
    throw new TriggerError("invalid-response", `the query returned ${columnCount} columns`, {
      remediation: "select one number",
    });
  await readString(stream);
  const type = await readString(stream);
  const [, innerType] = /^Nullable\((.*)\)$/.exec(type) ?? [];
  const nullMap = innerType ? await stream.read(rowCount) : undefined;
  const rows: Rows = [];
  for (let index = 0; index < Math.min(rowCount, MAX_ROWS); index++) {
    const cell = await readCell(stream, innerType ?? type);
    rows.push([nullMap?.[index] ? null : cell]);
  }
  return rows;
}

async function readPacketType(stream: ByteStream): Promise<number> {
  const type = await readVarint(stream);
  if (type === SERVER.exception) throw createServerError(stream.endpoint, (await stream.read(4)).readInt32LE());
  return type;
}

async function runQuery(stream: ByteStream, sql: string): Promise<Rows> {
  // An initial query over TCP, with no user, query ID or host names, and no quota key.
  const clientInfo = [1, "", "", "0.0.0.0:0", 1, "", "", ...CLIENT_VERSION, ""];
  // No settings; run to completion; no compression.
  stream.write(Buffer.concat([encodeFields(CLIENT.query, "", ...clientInfo, "", 2, 0, sql), EMPTY_BLOCK]));
  const rows: Rows = [];
  while (rows.length < MAX_ROWS) {
    const type = await readPacketType(stream);
    if (type === SERVER.endOfStream) return rows;
    if (type === SERVER.data) rows.push(...(await readBlock(stream)));
    else if (type === SERVER.totals || type === SERVER.extremes) break;
    else if (type === SERVER.progress) await skipVarints(stream, 3);
    else if (type === SERVER.profile) await skipVarints(stream, 6);
    else throw stream.rejectResponse();
  }
  // The rest of the response is not needed, and may be large.
  stream.close();
  return rows;
}

export async function startNativeSession(stream: ByteStream, settings: ClickHouseSettings): Promise<SqlConnection> {
  stream.write(encodeFields(CLIENT.hello, ...CLIENT_VERSION, settings.database, settings.username, settings.password));
  if ((await readPacketType(stream)) !== SERVER.hello) throw stream.rejectResponse();
  // The server's name, version and time zone.
  await readString(stream);
  await skipVarints(stream, 3);
  await readString(stream);
  for (const [name, value] of Object.entries(settings.querySettings)) {
    const literal = /^(\d+(\.\d+)?|true|false)$/.test(value) ? value : `'${value.replace(/['\\]/g, "\\$&")}'`;
    await runQuery(stream, `SET ${name} = ${literal}`);
  }
  return {
    async query(sql) {
      try {
        const rows = await runQuery(stream, sql);
        return rows.length > 0 ? rows : [["0"]];
      } catch (error) {
        // The rest of the response is unread.
        stream.close();
        throw error;
      }
    },
    isOpen: () => stream.isOpen(),
    close: () => stream.close(),
    // The server cancels a query when its client disconnects.
    cancel: async () => {},
  };
}
