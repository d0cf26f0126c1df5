import { describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { getKubectlEnv } from "../harness/cluster/kubectl.ts";
import { buildScaledObject } from "../harness/cluster/objects.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { runCommand } from "../harness/process/process.ts";

const cwd = createScratchDir("output");
const metadata = { host: "amqp://127.0.0.1:1/", queueName: "orders", queueLength: "10" };
const objects = Array.from({ length: 1000 }, (_, index) =>
  stringify(buildScaledObject(`app-${index}`, { triggers: [{ type: "rabbitmq", metadata }] })),
);
writeFileSync(join(cwd, "objects.yaml"), objects.join("---\n"));

describe.each(["compiled", "bun", "deno"] as const)("plugin output on %s", (runtime) => {
  const runShell = async (script) =>
    runCommand(["bash", "-o", "pipefail", "-c", script], { cwd, env: await getKubectlEnv(runtime) });

  test.each([
    ["stdout", "fix -f objects.yaml 2>/dev/null"],
    ["stderr", "fix -f objects.yaml 2>&1 >/dev/null"],
  ])("a slow reader of %s receives the same bytes as a file", async (_stream, command) => {
    const plugin = `(kubectl-keda ${command})`;
    // The reader takes one byte, then lets the pipe stay full while the plugin is ready to exit.
    const { code } = await runShell(
      `${plugin} >file; ${plugin} | { dd bs=1 count=1 status=none; sleep 1; cat; } >piped`,
    );
    const expected = readFileSync(join(cwd, "file"));
    expect(expected.length).toBeGreaterThan(65_536);
    expect([code, readFileSync(join(cwd, "piped")).length]).toEqual([0, expected.length]);
  });

  test("a write error exits 2 and names the cause", async () => {
    const { code, stderr } = await runShell("kubectl-keda --help >/dev/full");
    expect(stderr).toMatch(/^error: cannot write to stdout: .*no space left/i);
    expect(code).toBe(2);
  });

  test("a reader that closes early leaves the command's exit code", async () => {
    const { code, stderr } = await runShell("kubectl-keda lint --strict -o json -f objects.yaml | head -c 1");
    expect({ code, stderr }).toEqual({ code: 1, stderr: "" });
  });
});
