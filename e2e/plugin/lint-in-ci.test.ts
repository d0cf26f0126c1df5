import { expect, test } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { parse, stringify } from "yaml";
import { buildScaledObject } from "../harness/cluster/objects.ts";
import { bunBinary, getRepoPath } from "../harness/paths.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { runCommand } from "../harness/process/process.ts";
import { ensureTool } from "../harness/process/tools.ts";
import { expectCommandError } from "./run-plugin.ts";

const env = { PATH: [dirname((await ensureTool("kubernetes")).bin("kubectl")), process.env.PATH].join(delimiter) };
const metadata = { timezone: "UTC", start: "0 8 * * *", end: "0 18 * * *", desiredReplicas: "1", colour: "red" };
const buildObject = (annotations = {}) =>
  buildScaledObject("app", { triggers: [{ type: "cron", metadata }] }, { annotations });
const runPlugin = (args: string[], options = {}) =>
  runCommand([bunBinary, getRepoPath("plugin/main.ts"), ...args], { env, ...options });
const lintInput = (input: string, ...flags: string[]) =>
  runPlugin(["lint", "-f", "-", "--strict", ...flags], { input });

function writeFiles(files: Record<string, object>): string {
  const directory = createScratchDir("lint");
  for (const [path, value] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), stringify(value));
  }
  return directory;
}

test.concurrent("a flag or an annotation ignores a rule, and a misspelled rule is reported", async () => {
  const input = stringify(buildObject());
  expect(await lintInput(input)).toMatchObject({ code: 1, stdout: expect.stringContaining("[trigger-key]") });
  expect(await lintInput(input, "--ignore", "old-form,trigger-key")).toMatchObject({ code: 0 });
  expectCommandError(await lintInput(input, "--ignore", "trigger-keys"), "did you mean trigger-key?");
  const lintAnnotated = (rules) => lintInput(stringify(buildObject({ "keda-ts.dev/lint-ignore": rules })));
  expect(await lintAnnotated("old-form, trigger-key")).toMatchObject({ code: 0 });
  expect((await lintAnnotated("trigger-keys")).stdout).toContain("did you mean trigger-key?");
});

test.concurrent("empty standard input is an error", async () => {
  expectCommandError(await lintInput("\n"), "standard input is empty");
});

test.concurrent("-k checks the rendered object, and not its patch", async () => {
  const cwd = writeFiles({
    "base/kustomization.yaml": { resources: ["app.yaml"] },
    "base/app.yaml": buildObject(),
    "prod/kustomization.yaml": { resources: ["../base"], patches: [{ path: "patch.yaml" }] },
    "prod/patch.yaml": { ...buildObject(), spec: { minReplicaCount: 200 } },
  });
  const { findings } = JSON.parse((await runPlugin(["lint", "-k", "prod", "-o", "json"], { cwd })).stdout);
  expect(findings.filter(({ severity }) => severity === "error")).toMatchObject([
    { rule: "replica-bounds", file: "<kustomize prod>" },
  ]);
  expectCommandError(await runPlugin(["lint", "-k", "absent"], { cwd }), "kubectl kustomize absent failed");
});

test.concurrent("the pre-commit hook's command fails on an invalid object", async () => {
  const [{ entry, args }] = parse(readFileSync(getRepoPath(".pre-commit-hooks.yaml"), "utf8"));
  const cwd = writeFiles({ "app.yaml": { ...buildObject(), spec: {} }, "other.yaml": { unrelated: true } });
  const result = await runPlugin([...entry.split(" ").slice(1), ...args], { cwd });
  expect(result).toMatchObject({ code: 1, stdout: expect.stringContaining("1 KEDA object checked") });
});

test.concurrent("schema writes a file for each kind", async () => {
  const cwd = createScratchDir("schema");
  const path = "schemas/keda.sh/scaledobject_v1alpha1.json";
  expect((await runPlugin(["schema", "schemas"], { cwd })).stdout.split("\n")).toContain(path);
  expect(JSON.parse(readFileSync(join(cwd, path), "utf8")).title).toBe("ScaledObject");
});
