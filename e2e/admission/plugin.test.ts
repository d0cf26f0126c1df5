import { expect, test } from "bun:test";
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { buildLegacyRabbitmq, buildScaledObject, rabbitmq } from "../../engine/admission/testdata/invalid-objects.ts";
import { runKubectl } from "../harness/cluster/kubectl.ts";
import { buildSecretAuthentication, buildWorkload } from "../harness/cluster/objects.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { cluster } from "./setup.ts";

const DEPRECATED = stringify(buildScaledObject("app", { triggers: [buildLegacyRabbitmq()] }));
const MODERN = stringify(buildScaledObject("app", { triggers: [rabbitmq({ value: "5" })] }));
const INVALID = stringify(buildScaledObject("web", { triggers: [rabbitmq({ value: "1k" })] }));

function createDirectory(files) {
  const cwd = createScratchDir("manifests");
  mkdirSync(join(cwd, "team a"));
  for (const [name, text] of Object.entries<string>(files)) writeFileSync(join(cwd, name), text);
  return { cwd, keda: (args, options = {}) => runKubectl(["keda", ...args], { cwd, ...options }) };
}

test.concurrent("lint's exit code tells warnings from errors from failing to run", async () => {
  const { cwd, keda } = createDirectory({ "old.yaml": DEPRECATED, "huge.yaml": "" });
  truncateSync(join(cwd, "huge.yaml"), 65 * 2 ** 20);
  const warned = await keda(["lint", "-f", "old.yaml"]);
  expect([warned.code, warned.stdout]).toEqual([
    0,
    expect.stringContaining("old.yaml:13:9: warning: ScaledObject/app"),
  ]);
  expect((await keda(["lint", "-f", "old.yaml", "--strict"])).code).toBe(1);
  expect(await keda(["lint", "-f", "none.yaml"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no such file"),
  });
  expect(await keda(["lint", "-f", "huge.yaml"])).toMatchObject({ code: 2, stderr: expect.stringContaining("64 MiB") });
});

test.concurrent.each(["bun", "deno"])("lint reads standard input and gives JSON, on %s", async (runtime) => {
  const { code, stdout } = await runKubectl(["keda", "lint", "-f", "-", "-o", "json"], {
    input: INVALID,
    runtime,
  } as any);
  const finding = {
    severity: "error",
    kind: "ScaledObject",
    name: "web",
    path: "spec.triggers[0].metadata.value",
    line: 14,
  };
  expect([code, JSON.parse(stdout).findings]).toEqual([1, expect.arrayContaining([expect.objectContaining(finding)])]);
});

test.concurrent("lint searches a directory, and gives SARIF", async () => {
  const { keda } = createDirectory({ "team a/web.yml": INVALID, "notes.txt": "{", ".hidden.yaml": "{" });
  const [run] = JSON.parse((await keda(["lint", "-f", ".", "-o", "sarif"])).stdout).runs;
  const physicalLocation = { artifactLocation: { uri: "team%20a/web.yml" }, region: { startLine: 14, startColumn: 9 } };
  expect(run.results.filter(({ level }) => level !== "note")).toMatchObject([
    { ruleId: "trigger-parameter", level: "error", locations: [{ physicalLocation }] },
  ]);
});

test.concurrent("fix prints a file, or replaces it through its link and with its mode", async () => {
  const { cwd, keda } = createDirectory({ "team a/app.yaml": DEPRECATED });
  const file = join(cwd, "team a/app.yaml");
  chmodSync(file, 0o640);
  symlinkSync(file, join(cwd, "link.yaml"));
  expect(await keda(["fix", "-f", "link.yaml"], { runtime: "deno" })).toMatchObject({ code: 0, stdout: MODERN });
  expect(readFileSync(file, "utf8")).toBe(DEPRECATED);
  expect(await keda(["fix", "-f", "link.yaml", "--write"])).toMatchObject({ code: 0, stdout: "" });
  expect([readFileSync(file, "utf8"), statSync(file).mode & 0o777]).toEqual([MODERN, 0o640]);
  expect(lstatSync(join(cwd, "link.yaml")).isSymbolicLink()).toBe(true);
  expect(readdirSync(join(cwd, "team a"))).toEqual(["app.yaml"]);
});

test.concurrent("lint checks a cluster, and what kubectl prints of it", async () => {
  const ns = await cluster.createNamespace("lint");
  const triggers = [buildLegacyRabbitmq({ host: undefined })].map((item) => ({
    ...item,
    authenticationRef: { name: "mq" },
  }));
  const retained = { "keda-ts.dev/normalize": "false" };
  await ns.apply(
    buildSecretAuthentication("mq", { host: "x" }),
    buildScaledObject("app", { triggers }, retained),
    buildScaledObject("web"),
    buildWorkload("web"),
  );
  await ns.delete("Secret", "mq");
  const runLint = async (args, input?) => {
    const { findings } = JSON.parse((await ns.kubectl(["keda", "lint", "-o", "json", ...args], { input })).stdout);
    return findings.filter(({ severity }) => severity !== "note").map(({ name, rule }) => `${name} ${rule}`);
  };
  expect(await runLint([])).toEqual(["app old-form", "app target-missing", "app secret-missing", "mq secret-missing"]);
  const { stdout } = await ns.kubectl(["get", "so,ta", "-o", "yaml", "--show-managed-fields"]);
  expect(await runLint(["-f", "-"], stdout)).toEqual(["app old-form"]);
});
