import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getCachePath } from "../paths.ts";
import { withLock } from "./lock.ts";
import { runOk } from "./process.ts";

/** Installs pinned PyPI packages into `.cache/venv/NAME` on first use, and returns the path of its interpreter. */
export async function ensureVirtualEnv(name: string, packages: string[]): Promise<string> {
  const prefix = getCachePath("venv", name);
  const [python, markerFile] = [join(prefix, "bin", "python"), join(prefix, ".installed")];
  await withLock(`venv-${name}`, async () => {
    if (existsSync(python) && existsSync(markerFile) && readFileSync(markerFile, "utf8") === packages.join(" ")) return;
    rmSync(prefix, { recursive: true, force: true });
    await runOk(["python3", "-m", "venv", prefix], { timeout: 600_000 });
    await runOk([python, "-m", "pip", "install", "--quiet", "--no-compile", ...packages], { timeout: 1_800_000 });
    writeFileSync(markerFile, packages.join(" "));
  });
  return python;
}
