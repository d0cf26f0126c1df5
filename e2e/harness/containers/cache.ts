import { createHash } from "node:crypto";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { getCachePath } from "../paths.ts";
import { withLock } from "../process/lock.ts";

/**
 * Returns the path of a file or directory in `.cache/containers`, keyed by `name` and a hash of `inputs`.
 * On a cache miss, `create` writes it at `outputPath`. A failed or interrupted `create` leaves no cache entry.
 */
export async function getCachedArtifact(
  name: string,
  inputs: (string | Uint8Array)[],
  create: (outputPath: string) => Promise<void>,
): Promise<string> {
  const hash = createHash("sha256");
  for (const input of inputs) hash.update(input).update("\0");
  const path = getCachePath("containers", `${name}-${hash.digest("hex").slice(0, 16)}`);
  await withLock(`containers-${name}`, async () => {
    if (existsSync(path)) return;
    const partialPath = getCachePath("containers", `${name}.partial`);
    mkdirSync(getCachePath("containers"), { recursive: true });
    rmSync(partialPath, { recursive: true, force: true });
    console.error(`Building ${path}`);
    await create(partialPath);
    renameSync(partialPath, path);
  });
  return path;
}
