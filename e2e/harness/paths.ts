import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const repoRoot: string = fileURLToPath(new URL("../..", import.meta.url));

export function getRepoPath(...parts: string[]): string {
  return join(repoRoot, ...parts);
}

export function getCachePath(...parts: string[]): string {
  return getRepoPath(".cache", ...parts);
}

export const bunBinary: string = getRepoPath("node_modules/.bin/bun");
export const denoBinary: string = getRepoPath("node_modules/.bin/deno");
