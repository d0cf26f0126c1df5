import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { compileProgram } from "../../../scripts/compile.ts";
import { memoizeStart } from "../assertions/wait.ts";
import { bunBinary, denoBinary } from "../paths.ts";
import { createScratchDir } from "./cleanup.ts";
import { type Env, runOk } from "./process.ts";
import { type Runtime, runtimeEnv } from "./programs.ts";

export const SCRIPT_RUNTIMES: Runtime[] = ["bun", "deno", "compiled"];
/** One run may load every client library, on a busy machine. */
const TIMEOUT_MS = 240_000;

type ScriptRunner = <Output>(runtime: Runtime, input: unknown, env?: Env) => Promise<Output>;

/** `script` reads JSON from stdin and prints JSON. It runs in an empty directory, and is compiled on first use. */
export function createScriptRunner(script: URL): ScriptRunner {
  const commands: Record<Runtime, () => Promise<string[]>> = {
    bun: async () => [bunBinary, fileURLToPath(script)],
    deno: async () => [denoBinary, "run", "--allow-all", "--no-lock", fileURLToPath(script)],
    compiled: memoizeStart(async () => {
      const executable = join(createScratchDir("compiled"), "script");
      await compileProgram(script, executable);
      return [executable];
    }),
  };
  return async (runtime, input, env) => {
    const options = {
      input: JSON.stringify(input),
      cwd: createScratchDir("cwd"),
      env: { ...runtimeEnv, ...env },
      timeout: TIMEOUT_MS,
    };
    return JSON.parse(await runOk(await commands[runtime](), options));
  };
}
