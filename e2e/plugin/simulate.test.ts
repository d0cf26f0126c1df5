import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { XMLValidator } from "fast-xml-parser";
import { stringify } from "yaml";
import { buildQueueTrigger, buildScaledObject } from "../harness/cluster/objects.ts";
import { bunBinary, getRepoPath } from "../harness/paths.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { runQueuedCommand } from "../harness/process/process.ts";
import { startPrometheus } from "../servers/prometheus.ts";
import { expectGolden } from "./golden.ts";
import { expectCommandError } from "./run-plugin.ts";

const prometheus = await startPrometheus();
const cwd = createScratchDir("simulate");
const queue = buildQueueTrigger("amqp://127.0.0.1:1", "orders");

function runSimulate(flags: string[], spec = {}) {
  const input = stringify(buildScaledObject("orders", { maxReplicaCount: 100, triggers: [queue], ...spec }));
  const command = [
    bunBinary,
    getRepoPath("plugin/main.ts"),
    "simulate",
    "-f",
    "-",
    "--service-time",
    "500ms",
    ...flags,
  ];
  return runQueuedCommand(command, { input, cwd });
}

async function fetchReport(flags: string[], spec = {}) {
  const { stdout, stderr } = await runSimulate([...flags, "-o", "json"], spec);
  expect(stderr).toBe("");
  return JSON.parse(stdout);
}

test.concurrent("the text compares keda-ts with KEDA in 80 columns", async () => {
  expectGolden("simulate", (await runSimulate(["--load", "step", "--duration", "20m"])).stdout);
});

test.concurrent("a wait target is met at under half of KEDA's cost", async () => {
  const { results } = await fetchReport([
    "--load",
    "smooth",
    "--rate",
    "16",
    "--startup",
    "30s",
    "--target-wait",
    "1m",
  ]);
  const [, keda, target] = results;
  expect(results.map(({ policy }) => policy)).toEqual(["manifest", "keda", "targetWait"]);
  expect(target.p99WaitSeconds).toBeLessThan(60);
  expect(target.replicaSeconds).toBeLessThan(keda.replicaSeconds / 2);
});

test.concurrent("a missed target names its cause", async () => {
  const { notes } = await fetchReport(["--load", "smooth", "--target-wait", "1m"], { maxReplicaCount: 4 });
  expect(notes).toEqual(["The p99 wait misses the target: the count reaches its maximum of 4."]);
});

test.concurrent("a trace's times drive a cron trigger, and its name stays text in the SVG", async () => {
  writeFileSync(join(cwd, "<a&b>.csv"), "\uFEFFtime;arrivals\r\n2027-03-01 08:00;0\r\n2027-03-01 09:00;0\r\n");
  const metadata = { timezone: "UTC", start: "0 9 * * *", end: "0 18 * * *", desiredReplicas: "5" };
  const { results } = await fetchReport(["--trace", "<a&b>.csv"], { triggers: [queue, { type: "cron", metadata }] });
  expect(results[0].replicaSeconds).toBe(5 * 3600);
  const { stdout } = await runSimulate(["--trace", "<a&b>.csv", "-o", "svg"]);
  expect(XMLValidator.validate(stdout)).toBe(true);
  expect(stdout).toContain("&#60;a&#38;b&#62;.csv");
});

test.concurrent("a Prometheus range query is the load", async () => {
  const buildFlags = (query) => ["--prometheus", prometheus.url, "--query", query];
  expect((await fetchReport(buildFlags("vector(2.5)"))).load).toMatchObject({ seconds: 86_400, messages: 216_000 });
  expectCommandError(await runSimulate(buildFlags("absent_series")), "returned no value");
  expectCommandError(await runSimulate(buildFlags("vector(-1)")), "negative or infinite");
  expectCommandError(await runSimulate(buildFlags("sum(")), "check --query");
});

test.concurrent.each([
  [[], "give one load"],
  [["--load", "smooth", "--column", "a"], "--column has no effect with --load"],
  [["--load", "smooth", "--startup", "30"], "--startup takes a duration"],
  [["--load", "smooth", "--duration", "40d"], "--duration must be from 1s to 31d"],
  [["--load", "smooth", "--rate", "999999999"], "message count"],
  [["--trace", "absent.csv"], "cannot read absent.csv"],
])("%j is refused", async (flags, message) => {
  expectCommandError(await runSimulate(flags), message);
});

test.concurrent("an object without a backlog is refused", async () => {
  const triggers = [{ type: "cpu", metricType: "Utilization", metadata: { value: "50" } }];
  expectCommandError(
    await runSimulate(["--load", "smooth"], { minReplicaCount: 1, triggers }),
    "no trigger measures a backlog",
  );
});
