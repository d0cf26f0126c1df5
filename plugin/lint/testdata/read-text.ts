import { type Manifests, parseSource } from "../../manifests/read.ts";
import { decodeBytes } from "../../manifests/files.ts";

/** For tests: what `readManifests` gives for one file with these contents. */
export function readText(contents: string | Buffer): Manifests {
  const bytes = Buffer.from(contents);
  const source = { path: "a.yaml", bytes, text: decodeBytes(bytes), isFromDirectory: false };
  const read: Manifests = { sources: [source], manifests: [], problems: [] };
  parseSource(source, read);
  return read;
}
