// Runs each directory under e2e/ that holds tests as its own `bun test` process, a few at a time. An argument selects
// a directory and those below it, and --unit adds the tests beside the source.
import { globSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { parseArgs } from "node:util";
import pLimit from "p-limit";
import { TEST_TIMEOUT_MS } from "./harness/assertions/wait.ts";
import { bunBinary, getCachePath, getRepoPath, repoRoot } from "./harness/paths.ts";
import { startProcess } from "./harness/process/process.ts";
import { provider, supportsSuite } from "./harness/provider.ts";

interface SuiteResult {
  passed: number;
  failed: number;
  /** The output of each failed test, which is repeated after the last suite. */
  failureReport: string;
}

/** The slowest suites start first, so that none of them runs alone at the end. */
const slowestFirst = [
  "resilience",
  "triggers/databases",
  "triggers/clusters",
  "triggers/rabbitmq-cluster",
  "controller/hpa",
  "install",
  "controller/direct",
  "plugin",
  "triggers/brokers",
  "on-call",
  "scenarios",
  "triggers/kafka",
  "triggers/temporal",
  "triggers/conformance",
  "triggers/rabbitmq",
];
const UNIT = "unit";
const SUITE_TIMEOUT_MS = 20 * 60_000;
const FAILURE_LINE_COUNT = 12;
const FAILURE_LINE_LENGTH = 200;

/** Bun prints a test's error just before its `(fail)` line. Without such a line, the suite crashed at its end. */
function formatFailures(name: string, output: string): string {
  const blocks = output
    .split(/^(?:\(pass\).*|\d+ tests? failed:[\s\S]*)$/m)
    .filter((block) => block.includes("\n(fail)"));
  const excerpts = (blocks.length > 0 ? blocks : [output]).map((block) =>
    block
      .split("\n")
      .filter((line) => /\S/.test(line) && !/^\s*(\d+ \||\^$)/.test(line))
      .slice(-FAILURE_LINE_COUNT)
      .map((line) => line.slice(0, FAILURE_LINE_LENGTH))
      .join("\n"),
  );
  return `\nFailed in ${name}:\n${excerpts.join("\n\n")}\n`;
}

function findSuites(): Map<string, string[]> {
  const files = globSync("*/**/*.test.ts", { cwd: getRepoPath("e2e") }).sort();
  const suites = Map.groupBy(files, (file) => dirname(file));
  return new Map([...suites].filter(([name]) => supportsSuite(name)));
}

async function runSuite(name: string, files: string[]): Promise<SuiteResult> {
  const logs = getCachePath("logs", provider === "local" ? name : `${provider}-${name}`);
  rmSync(logs, { recursive: true, force: true });
  mkdirSync(logs, { recursive: true });
  console.log(`${name}: started`);
  const started = Date.now();
  const selection =
    name === UNIT ? ["--path-ignore-patterns", "e2e/**"] : files.map((file) => `./${join("e2e", file)}`);
  // On the node provider each suite has its own node, in its own network namespace.
  const launcher = provider === "node" ? [bunBinary, getRepoPath("e2e/harness/real-node/enter.ts")] : [];
  const command = [...launcher, bunBinary, "test", `--timeout=${TEST_TIMEOUT_MS}`, ...selection];
  const suite = startProcess(`suite-${name.replaceAll(sep, "-")}`, command, {
    cwd: repoRoot,
    env: { E2E_LOG_DIR: logs, NO_COLOR: "1", FORCE_COLOR: undefined },
  });
  const limit = setTimeout(() => suite.kill(), SUITE_TIMEOUT_MS);
  const { code, signal } = await suite.exited;
  clearTimeout(limit);

  const output = suite.readOutput();
  const parseCount = (word: string): number =>
    Number.parseInt(output.match(new RegExp(`^ *\\d+ ${word}$`, "gm"))?.at(-1) ?? "0", 10);
  // A suite that crashes, or throws between tests, may report no failed test.
  const counts = { passed: parseCount("pass"), failed: Math.max(parseCount("fail"), code === 0 ? 0 : 1) };
  console.log(`\n${name === UNIT ? output.replace(/^(\(pass\).*|.*\.test\.ts:|)\n/gm, "") : output}`);
  if (counts.failed > 0) console.log(`${name} ended with ${signal ?? code}. Server logs: ${logs}`);
  const seconds = Math.round((Date.now() - started) / 1000);
  console.log(`${name}: ${counts.passed} ok, ${counts.failed} not ok, in ${seconds} s`);
  return { ...counts, failureReport: counts.failed > 0 ? formatFailures(name, output) : "" };
}

const suites = findSuites();
const { values, positionals } = parseArgs({ options: { unit: { type: "boolean" } }, allowPositionals: true });
const findSuitesUnder = (directory: string): string[] =>
  [...suites.keys()].filter((name) => join(name, sep).startsWith(join(directory, sep)));
const names = [...new Set(positionals.length > 0 ? positionals.flatMap(findSuitesUnder) : suites.keys())];
const unknown = positionals.filter((directory) => findSuitesUnder(directory).length === 0);
if (unknown.length > 0 || names.length === 0) {
  console.error(`No such suite: ${unknown.join(", ")}. The suites are: ${[...suites.keys()].join(", ")}.`);
  process.exit(2);
}

if (provider === "node") await (await import("./harness/real-node/prepare.ts")).prepareNodeProvider();

const getRank = (name: string): number =>
  slowestFirst.includes(name) ? slowestFirst.indexOf(name) : slowestFirst.length;
const runSuiteByName = (name: string): Promise<SuiteResult> => runSuite(name, suites.get(name) ?? []);
// The unit tests keep a core busy, so they run alone. The suites mostly wait, so they overlap.
const results = values.unit ? [await runSuiteByName(UNIT)] : [];
names.sort((a, b) => getRank(a) - getRank(b));
results.push(...(await pLimit(Number(process.env.E2E_JOBS ?? 3)).map(names, runSuiteByName)));
const getTotal = (key: "passed" | "failed"): number => results.reduce((sum, counts) => sum + counts[key], 0);
process.stdout.write(results.map((result) => result.failureReport).join(""));
console.log(`${getTotal("passed")} passed, ${getTotal("failed")} failed`);
process.exit(getTotal("failed") > 0 ? 1 : 0);
