import { globSync, statSync } from "node:fs";
import { bunBinary, denoBinary, getCachePath, getRepoPath, repoRoot } from "../paths.ts";
import { withLock } from "./lock.ts";
import { type Env, runOk } from "./process.ts";

export type Runtime = "bun" | "deno" | "compiled";

const entryPoints = { "keda-ts": "webhook/main.ts", "kubectl-keda": "plugin/main.ts" };
type Program = keyof typeof entryPoints;

export const runtimeEnv: Env = { DENO_DIR: getCachePath("deno"), DENO_NO_UPDATE_CHECK: "1" };

/** The command line that runs one of the two programs. A compiled one is rebuilt first if its source is newer. */
export async function getProgramCommand(program: Program, runtime: Runtime = "bun"): Promise<string[]> {
  const source = getRepoPath(entryPoints[program]);
  if (runtime === "bun") return [bunBinary, source];
  if (runtime === "deno") return [denoBinary, "run", "--allow-all", "--no-lock", source];
  const binary = getRepoPath("dist", program);
  await withLock("build", async () => {
    if (isStale(binary)) await runOk([bunBinary, "scripts/build.ts"], { cwd: repoRoot, timeout: 600_000 });
  });
  return [binary];
}

function isStale(binary: string): boolean {
  const getModifiedTime = (file: string): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const builtAt = getModifiedTime(binary);
  const sources = globSync(["{engine,webhook,plugin,scripts}/**/*.ts", "package-lock.json"], { cwd: repoRoot });
  return sources.some((file) => getModifiedTime(getRepoPath(file)) > builtAt);
}
