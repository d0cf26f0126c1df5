// What a run is measured with. Linux only.
import { readFileSync } from "node:fs";
import pLimit from "p-limit";
import type { KubeApi } from "../harness/cluster/kube-api.ts";

/** By label, which ends with the unit. Less is better in every one. */
export type Measurements = Record<string, number>;

export const computeSum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
export const computeMean = (values: number[]): number => computeSum(values) / values.length;

export function computePercentile(values: number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1] ?? Number.NaN;
}

/** The same numbers from 0 to 1 for each system. */
export function createSeededRandom(seed: string): () => number {
  let drawCount = 0;
  return () => Bun.hash.xxHash32(`${seed} ${drawCount++}`) / 2 ** 32;
}

/** `field` is VmHWM for the peak. */
export function readResidentMiB(pids: number[], field: "VmRSS" | "VmHWM" = "VmRSS"): number {
  const readKib = (pid: number): number =>
    Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
  return computeSum(pids.map(readKib)) / 1024;
}

const TICK_MS = 10;

export function readCpuMs(pids: number[]): number {
  const readFields = (pid: number): string[] =>
    readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ") ?? [];
  // User and system time, of the process itself.
  return computeSum(pids.flatMap((pid) => readFields(pid).slice(11, 13).map(Number))) * TICK_MS;
}

/** Writes to autoscalers' objects, workloads and events so far, by the API server's own count. Leases are left out. */
export async function countApiWrites(api: KubeApi): Promise<number> {
  const { message } = await api.get("/metrics");
  const series =
    (message as string).match(/^apiserver_request_total\{.*verb="(POST|PUT|PATCH|APPLY|DELETE)".*$/gm) ?? [];
  const writeSeries = series.filter((line) => /resource="(scaled|horizontalpod|deployments|events|jobs)/.test(line));
  return computeSum(writeSeries.map((line) => Number(line.split(" ").at(-1))));
}

/** The median of `runs` calls in milliseconds, after a tenth as many to warm up. */
export async function measureMedianMs(runs: number, call: () => Promise<unknown>, limit = pLimit(1)): Promise<number> {
  const times: number[] = [];
  for (let run = -Math.ceil(runs / 10); run < runs; run++) {
    await limit(async () => {
      const start = performance.now();
      await call();
      if (run >= 0) times.push(performance.now() - start);
    });
  }
  return computePercentile(times, 50);
}

export function prefixKeys(prefix: string, measurements: Measurements): Measurements {
  return Object.fromEntries(Object.entries(measurements).map(([label, value]) => [`${prefix}: ${label}`, value]));
}
