// The loads of the `wait` scenario, and the policies that each runs under.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { generateLoad, type LoadShape } from "../../engine/simulation/loads.ts";
import type { Scenario } from "../../engine/simulation/scenario.ts";
import { computeMean } from "./measurements.ts";

export const RUN_SECONDS = 900;
/** The results are given for the whole run, and for the part after this time, in which the rates are first learned. */
export const WARM_UP_SECONDS = 180;
export const BASELINE_VALUE = 10;
const OTHER_VALUES = [30, 100];
/** Every load keeps this many replicas busy on average. */
const BUSY_REPLICAS = 8;
const SEED = Number(process.env.BENCH_SEED ?? 2027);

export interface WaitCase {
  label: string;
  scenario: Scenario;
  targetWaitMs: number;
  /** The values that KEDA runs with. */
  kedaValues: number[];
  /** KEDA's cost on it depends on when the HPA samples, so the baseline value runs at several offsets. */
  isBursty: boolean;
  /** Whether keda-ts also runs with the baseline value and no wait target. */
  comparesValue?: boolean;
}

/** The start of a CSV file's `arrivals` column, one row for each second, scaled to this mean. */
function readTrace(path: string, rate: number): number[] {
  const [header = [], ...rows] = readFileSync(path, "utf8")
    .trim()
    .split(/\r?\n/)
    .map((line) => line.split(","));
  if (!header.includes("arrivals")) throw new Error(`${path} has no arrivals column`);
  const counts = rows.slice(0, RUN_SECONDS).map((row) => Number(row[header.indexOf("arrivals")]));
  const scale = rate / computeMean(counts);
  let total = 0;
  return Array.from({ length: RUN_SECONDS }, (_, second) => {
    const before = Math.floor(total);
    total += (counts[second] ?? 0) * scale;
    return Math.floor(total) - before;
  });
}

/** The target is twice the start-up time. */
function buildCase(name: string, arrivals: number[], serviceTimeMs: number, startupSeconds: number): WaitCase {
  const startupMs = startupSeconds * 1000;
  return {
    label: `${name}, ${serviceTimeMs / 1000} s each, ${startupSeconds} s start-up`,
    scenario: { arrivals, serviceTimeMs, startupMs, seed: SEED, source: "rabbitmq" },
    targetWaitMs: 2 * startupMs,
    kedaValues: [BASELINE_VALUE],
    isBursty: arrivals.filter((count) => count === 0).length > arrivals.length / 2 && serviceTimeMs < 1000,
  };
}

function generateCase(shape: LoadShape, serviceTimeMs: number, startupSeconds: number): WaitCase {
  const arrivals = generateLoad(shape, {
    rate: (BUSY_REPLICAS * 1000) / serviceTimeMs,
    seconds: RUN_SECONDS,
    seed: SEED,
  });
  return buildCase(shape, arrivals, serviceTimeMs, startupSeconds);
}

function varyCase(base: WaitCase, variation: string, changes: Partial<Scenario>): WaitCase {
  return { ...base, label: `${base.label}, ${variation}`, scenario: { ...base.scenario, ...changes }, kedaValues: [] };
}

export function listWaitCases(tracePaths: string[]): WaitCase[] {
  const kedaValues = [BASELINE_VALUE, ...OTHER_VALUES];
  const traces = tracePaths.flatMap((path) => {
    const arrivals = readTrace(path, BUSY_REPLICAS * 2);
    return [5, 30].map((seconds) => ({
      ...buildCase(basename(path).split(".")[0] ?? "", arrivals, 500, seconds),
      kedaValues,
    }));
  });
  const smooth = generateCase("smooth", 500, 30);
  const atSecond = WARM_UP_SECONDS + 30;
  return [
    ...traces,
    { ...smooth, kedaValues, comparesValue: true },
    { ...generateCase("bursty", 500, 5), kedaValues, comparesValue: true },
    generateCase("step", 500, 5),
    generateCase("daily", 500, 30),
    generateCase("smooth", 50, 5),
    generateCase("step", 20_000, 30),
    varyCase(smooth, "depth only", { source: "depth" }),
    varyCase(smooth, "service time doubles", { slowdown: { atSecond, factor: 2 } }),
    varyCase(smooth, "capped at 5 replicas' throughput", { throughputCap: { atSecond, perSecond: 10 } }),
  ];
}
