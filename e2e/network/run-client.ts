import type { TriggerSpec } from "../harness/assertions/trigger-reader.ts";
import type { Env } from "../harness/process/process.ts";
import type { Runtime } from "../harness/process/programs.ts";
import { createScriptRunner } from "../harness/process/script-runner.ts";
import type { ClientInput } from "./client.ts";

export { SCRIPT_RUNTIMES as RUNTIMES } from "../harness/process/script-runner.ts";

/** Removes the proxy settings of the machine that runs the tests. */
export const WITHOUT_PROXY: Env = Object.fromEntries(
  ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"]
    .flatMap((name) => [name, name.toLowerCase()])
    .map((name) => [name, undefined]),
);

const runScript = createScriptRunner(new URL("client.ts", import.meta.url));

/** Returns the value or error message of each operation, by name. */
export function runClient(runtime: Runtime, input: ClientInput, env: Env = {}): Promise<Record<string, unknown>> {
  return runScript(runtime, input, { ...WITHOUT_PROXY, ...env });
}

/** Reads `value` from the JSON at `url`. */
export function buildHttpTrigger(
  url: string,
  auth?: Record<string, string>,
  metadata: Record<string, string> = {},
): TriggerSpec {
  return { type: "metrics-api", metadata: { url, valueLocation: "value", targetValue: "1", ...metadata }, auth };
}
