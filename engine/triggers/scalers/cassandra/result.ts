// Decodes the first value of a CQL RESULT frame. Pure.
import { TriggerError } from "../../../util/errors.ts";
import type { Rows } from "../../clients/sql-result.ts";

const ROWS_KIND = 2;
const MORE_PAGES_FLAG = 2;
const MAX_VALUE_LENGTH = 64;

function decodeInteger(bytes: Buffer): string {
  return BigInt.asIntN(bytes.length * 8, BigInt(`0x0${bytes.toString("hex")}`)).toString();
}

/** By type ID: bigint, counter, int, varint, smallint, tinyint; decimal, double, float; ascii, varchar. */
const DECODERS = new Map<number, (bytes: Buffer) => string>([
  ...[0x02, 0x05, 0x09, 0x0e, 0x13, 0x14].map((id) => [id, decodeInteger] as const),
  [0x06, (bytes) => `${decodeInteger(bytes.subarray(4))}e${-bytes.readInt32BE()}`],
  [0x07, (bytes) => String(bytes.readDoubleBE())],
  [0x08, (bytes) => String(bytes.readFloatBE())],
  ...[0x01, 0x0d].map((id) => [id, (bytes: Buffer) => bytes.toString()] as const),
]);

export class FrameReader {
  #offset = 0;

  constructor(
    private readonly body: Buffer,
    private readonly createTruncationError: () => Error,
  ) {}

  readShort(): number {
    return this.#readSlice(2).readUInt16BE();
  }

  readInt(): number {
    return this.#readSlice(4).readInt32BE();
  }

  /** A negative length is null. */
  readBytes(): Buffer | null {
    const length = this.readInt();
    return length < 0 ? null : this.#readSlice(length);
  }

  skipString(): void {
    this.#readSlice(this.readShort());
  }

  #readSlice(length: number): Buffer {
    this.#offset += length;
    if (this.#offset > this.body.length) throw this.createTruncationError();
    return this.body.subarray(this.#offset - length, this.#offset);
  }
}

function createResultError(problem: string): TriggerError {
  return new TriggerError("invalid-response", `the query returned ${problem}`, { remediation: "select one number" });
}

export function parseResult(body: FrameReader): Rows {
  if (body.readInt() !== ROWS_KIND) throw createResultError("no result set");
  const [flags, columnCount] = [body.readInt(), body.readInt()];
  if (columnCount !== 1) throw createResultError(`${columnCount} columns`);
  if (flags & MORE_PAGES_FLAG) body.readBytes();
  // The keyspace, table and column names. For one column, a global table specification has the same layout.
  for (let index = 0; index < 3; index++) body.skipString();
  const decodeValue = DECODERS.get(body.readShort());
  if (!decodeValue) throw createResultError("a column that is not numeric");
  const rows: Rows = [];
  for (let rowCount = body.readInt(); rowCount > 0; rowCount--) {
    const bytes = body.readBytes();
    if (bytes && bytes.length > MAX_VALUE_LENGTH) throw createResultError("a value that is not a number");
    // An unset counter or the maximum of no rows is null.
    rows.push([bytes?.length ? decodeValue(bytes) : "0"]);
  }
  if (rows.length === 0 && flags & MORE_PAGES_FLAG) throw createResultError("an empty page of a longer result");
  return rows.length > 0 ? rows : [["0"]];
}
