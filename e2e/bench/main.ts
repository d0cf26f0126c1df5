// `make bench ARGS="SCENARIO..."`: runs each scenario on keda-ts and, with KEDA_BIN and KEDA_CRDS set, on KEDA, and
// prints a table with the ratios. docs/performance.md has the method.
import { measureBusyPods } from "./busy.ts";
import { measureChurn } from "./churn.ts";
import { measureCost } from "./cost.ts";
import { hasKeda, type SystemUnderTest } from "./environment.ts";
import { measureFailover, measureTakeover } from "./failover.ts";
import { createKafkaFleetSource, createRedisSource, measureFleetBurst } from "./fleets.ts";
import { measureIsolation } from "./isolation.ts";
import type { Measurements } from "./measurements.ts";
import { measurePlugin } from "./plugin.ts";
import { measureQueries } from "./queries.ts";
import { measureReview } from "./review.ts";
import { measureRunaway } from "./runaway.ts";
import { createKafkaSource, createPrometheusSource, createRabbitSource, createTemporalSource } from "./sources.ts";
import { measureAtScale, measureBurst, measureCron, measureTriggerType } from "./speed.ts";
import { reportWaitTarget } from "./wait.ts";

interface Scenario {
  run(system: SystemUnderTest): Promise<Measurements>;
  /** Default: keda-ts, and KEDA where it is at hand. */
  only?: SystemUnderTest;
  /** The systems run at the same time, for a long scenario that mostly waits. */
  together?: boolean;
}

const size = 200;
const SCENARIOS: Record<string, Scenario> = {
  burst: { run: measureBurst },
  fleet: { run: (system) => measureAtScale(system, 1000) },
  review: { run: measureReview, together: true },
  cost: { run: measureCost, together: true },
  busy: { run: measureBusyPods, together: true },
  http: { run: (system) => measureTriggerType(system, () => createRabbitSource(({ httpUrl }) => httpUrl), { size }) },
  temporal: { run: (system) => measureTriggerType(system, createTemporalSource, { size }) },
  kafka: { run: (system) => measureTriggerType(system, createKafkaSource, { size }) },
  prometheus: { run: (system) => measureTriggerType(system, createPrometheusSource, { size }) },
  queries: { run: measureQueries, together: true },
  runaway: { run: measureRunaway, together: true },
  jobs: { run: (system) => measureTriggerType(system, createRabbitSource, { size, kind: "ScaledJob" }) },
  cron: { run: (system) => measureCron(system, 1000) },
  deno: { run: (system) => measureTriggerType(system, createRabbitSource, { size }), only: "keda-ts on Deno" },
  growth: { run: (system) => measureAtScale(system, 10_000), only: "keda-ts" },
  "kafka-fleet": { run: (system) => measureFleetBurst(system, createKafkaFleetSource, 2000), only: "keda-ts" },
  "redis-fleet": { run: (system) => measureFleetBurst(system, createRedisSource, 2000), only: "keda-ts" },
  churn: { run: measureChurn, only: "keda-ts" },
  plugin: { run: measurePlugin, only: "keda-ts" },
  isolation: { run: measureIsolation, only: "keda-ts" },
  failover: { run: measureFailover, only: "keda-ts" },
  takeover: { run: measureTakeover, only: "keda-ts" },
};

function formatNumber(value: number | undefined): string {
  return value === undefined ? "" : Number(value.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 2 });
}

function formatTable(name: string, systems: SystemUnderTest[], [kedaTs = {}, baseline]: Measurements[]): string {
  const formatRow = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  const headings = [name, ...systems, ...(baseline ? ["KEDA ÷ keda-ts"] : [])];
  const rows = Object.entries(kedaTs).map(([label, value]) => {
    const other = baseline?.[label];
    const comparison = other === undefined ? [] : [formatNumber(other), value > 0 ? formatNumber(other / value) : ""];
    return formatRow([label, formatNumber(value), ...comparison]);
  });
  return [formatRow(headings), `|${"---|".repeat(headings.length)}`, ...rows].join("\n");
}

/** Scenarios that compare more than two systems, and so print their own table. */
const REPORTS: Record<string, (csvPaths: string[]) => Promise<void>> = { wait: reportWaitTarget };
const NAMES = [...Object.keys(SCENARIOS), ...Object.keys(REPORTS)];

const csvPaths = process.argv.slice(2).filter((argument) => argument.endsWith(".csv"));
const requested = process.argv.slice(2).filter((argument) => !csvPaths.includes(argument));
const names = requested.includes("all") ? NAMES : requested.length > 0 ? requested : ["burst", "fleet", "plugin"];
const unknown = names.filter((name) => !NAMES.includes(name));
if (unknown.length > 0) {
  console.error(`No such scenario: ${unknown.join(", ")}. They are: all, ${NAMES.join(", ")}.`);
  process.exit(2);
}
if (!hasKeda) console.error("Set KEDA_BIN and KEDA_CRDS to compare with KEDA.");

for (const name of names.filter((item) => hasKeda || item !== "takeover")) {
  const printReport = REPORTS[name];
  if (printReport) {
    await printReport(csvPaths);
    continue;
  }
  const { run, only, together } = SCENARIOS[name] as Scenario;
  const systems: SystemUnderTest[] = only ? [only] : hasKeda ? ["keda-ts", "KEDA"] : ["keda-ts"];
  const running: Promise<Measurements>[] = [];
  for (const system of systems) {
    console.error(`${name}: ${system}...`);
    running.push(run(system));
    if (!together) await running.at(-1);
  }
  console.log(`\n${formatTable(name, systems, await Promise.all(running))}\n`);
}
process.exit(0);
