// The files that `-f` names, as text.
import { createReadStream, readdirSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";

export const MAX_FILE_MIB = 64;
export const STDIN = "-";

export interface SourceFile {
  /** As the user gave it, or `-`. */
  path: string;
  /** Without the byte order mark. */
  text: string;
  bytes: Buffer;
  /** Found by a directory search, so it may belong to another tool. */
  isFromDirectory: boolean;
}

const REASONS: Record<string, string> = { ENOENT: "there is no such file", EACCES: "permission denied" };
const MAX_FILE_BYTES = MAX_FILE_MIB * 2 ** 20;
const TOO_LARGE = `it is larger than the limit of ${MAX_FILE_MIB} MiB`;

const ENCODINGS_BY_BOM = { efbbbf: "utf-8", fffe: "utf-16le", feff: "utf-16be" } as const;

/** As in kubectl: UTF-8, unless a byte order mark selects UTF-16, which Windows PowerShell's `>` writes. */
function getBomEncoding(bytes: Buffer): "utf-8" | "utf-16le" | "utf-16be" | undefined {
  return Object.entries(ENCODINGS_BY_BOM).find(([bom]) => bytes.toString("hex", 0, 3).startsWith(bom))?.[1];
}

export function decodeBytes(bytes: Buffer): string {
  return new TextDecoder(getBomEncoding(bytes) ?? "utf-8").decode(bytes);
}

/** Encodes `text` with the encoding and byte order mark of the source. */
export function encodeInSourceEncoding({ bytes }: SourceFile, text: string): Buffer {
  const encoding = getBomEncoding(bytes);
  const content = encoding ? `\uFEFF${text}` : text;
  return encoding === "utf-16be" ? Buffer.from(content, "utf-16le").swap16() : Buffer.from(content, encoding);
}

async function readBytes(path: string): Promise<Buffer> {
  const stats = path === STDIN ? undefined : statSync(path);
  if (stats && stats.size > MAX_FILE_BYTES) throw new Error(TOO_LARGE);
  if (stats?.isFile()) return readFile(path);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stats ? createReadStream(path) : process.stdin) {
    size += chunk.length;
    if (size > MAX_FILE_BYTES) throw new Error(TOO_LARGE);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function listManifestFiles(directory: string): string[] {
  return readdirSync(directory, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      const path = join(directory, entry.name);
      if (entry.isDirectory()) return listManifestFiles(path);
      return /\.(ya?ml|json)$/i.test(entry.name) && statSync(path, { throwIfNoEntry: false })?.isFile() ? [path] : [];
    });
}

/** Rethrows an error with the file's path in its message. */
export async function withFileErrorContext<T>(verb: string, path: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    const reason = /^https?:/.test(path) ? "download it, and pipe it to -f -" : (REASONS[code] ?? message);
    throw new Error(`cannot ${verb} ${path === STDIN ? "standard input" : path}: ${reason}`);
  }
}

/** Throws for a file that cannot be opened or is too large. A file that is named twice is read once. */
export async function readSources(paths: readonly string[]): Promise<SourceFile[]> {
  const sources = new Map<string, SourceFile>();
  for (const root of paths) {
    const listFiles = (): string[] | undefined => (statSync(root).isDirectory() ? listManifestFiles(root) : undefined);
    const files = root === STDIN ? undefined : await withFileErrorContext("read", root, listFiles);
    if (files?.length === 0) throw new Error(`${root} holds no .yaml, .yml or .json file`);
    for (const path of files ?? [root]) {
      if (sources.has(join(path))) continue;
      const bytes = await withFileErrorContext("read", path, () => readBytes(path));
      const text = decodeBytes(bytes);
      if (path === STDIN && !/\S/.test(text))
        throw new Error("standard input is empty; did the command before it fail?");
      sources.set(join(path), { path, text, bytes, isFromDirectory: files !== undefined });
    }
  }
  return [...sources.values()];
}
