// Reads a response body within a size limit, which applies after decompression.
import type { IncomingMessage } from "node:http";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { TriggerError } from "../util/errors.ts";

const MAX_BODY_MIB = 8;
/** For a body of which only some lines are kept. */
const MAX_SCANNED_MIB = 128;

async function* limitSize(chunks: AsyncIterable<Buffer>, endpoint: string, maxMiB: number): AsyncGenerator<Buffer> {
  let byteCount = 0;
  for await (const chunk of chunks) {
    byteCount += chunk.length;
    if (byteCount > maxMiB * 2 ** 20)
      throw new TriggerError("response-too-large", `${endpoint} sent more than ${maxMiB} MiB`);
    yield chunk;
  }
}

async function* filterLines(chunks: AsyncIterable<Buffer>, endpoint: string, text: string): AsyncGenerator<Buffer> {
  const selectLines = (lines: Buffer): Buffer => {
    const matches = lines.includes(text) ? lines.toString().split("\n") : [];
    return Buffer.from(matches.flatMap((line) => (line.includes(text) ? `${line}\n` : [])).join(""));
  };
  let partialLine = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const lines = Buffer.concat([partialLine, chunk]);
    const end = lines.lastIndexOf("\n") + 1;
    partialLine = lines.subarray(end);
    if (partialLine.length > 2 ** 20)
      throw new TriggerError("response-too-large", `${endpoint} sent a line of more than 1 MiB`);
    yield selectLines(lines.subarray(0, end));
  }
  yield selectLines(partialLine);
}

/** With `lineFilter`, the result has only the lines that contain it. */
export async function readBody(incoming: IncomingMessage, endpoint: string, lineFilter?: string): Promise<string> {
  // Some servers compress a body although the request has no Accept-Encoding.
  const isCompressed = incoming.headers["content-encoding"]?.toLowerCase() === "gzip";
  const stream: Readable = isCompressed ? pipeline(incoming, createGunzip(), () => {}) : incoming;
  const kept = lineFilter ? filterLines(limitSize(stream, endpoint, MAX_SCANNED_MIB), endpoint, lineFilter) : stream;
  try {
    return Buffer.concat(await Array.fromAsync(limitSize(kept, endpoint, MAX_BODY_MIB))).toString();
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.startsWith?.("Z_")) throw error;
    throw new TriggerError("invalid-response", `invalid response from ${endpoint}: expected gzip data`);
  }
}
