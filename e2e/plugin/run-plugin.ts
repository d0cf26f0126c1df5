import { expect } from "bun:test";
import type { Report } from "../../engine/explain/report.ts";
import { waitUntil } from "../harness/assertions/wait.ts";
import type { Namespace } from "../harness/cluster/namespace.ts";
import type { RunResult } from "../harness/process/process.ts";

/** Explains until the output matches, and gives that output. */
export function waitForExplainOutput(
  ns: Namespace,
  name: string,
  pattern: RegExp,
  ...flags: string[]
): Promise<string> {
  return waitUntil(
    async () => {
      const { stdout, stderr } = await ns.kubectl(["keda", "explain", name, ...flags]);
      expect(stdout + stderr).toMatch(pattern);
      return stdout;
    },
    { interval: 1000, description: `explain ${name}` },
  );
}

export function parseReport({ stdout, stderr, code }: RunResult, expectedCode = 0): Report {
  expect({ stderr, code }).toEqual({ stderr: "", code: expectedCode });
  return JSON.parse(stdout);
}

/** One line on stderr, nothing on stdout, and exit code 2. */
export function expectCommandError({ stdout, stderr, code }: RunResult, message: string): void {
  expect(stderr).toContain(message);
  expect(stderr).toMatch(/^error: [^\n]+\n$/);
  expect({ stdout, code }).toEqual({ stdout: "", code: 2 });
}
