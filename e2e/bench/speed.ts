// How soon the count is right, and what a fleet costs at rest.
import { writeFileSync } from "node:fs";
import { sleep } from "../harness/assertions/wait.ts";
import { getCachePath } from "../harness/paths.ts";
import { startProxy, type TcpProxy } from "../harness/proxy.ts";
import { renderReplicaChart } from "./chart.ts";
import { type BenchEnvironment, type SystemUnderTest, startBenchEnvironment } from "./environment.ts";
import {
  computeMean,
  computePercentile,
  countApiWrites,
  type Measurements,
  prefixKeys,
  readCpuMs,
  readResidentMiB,
} from "./measurements.ts";
import { measureDryRunMs } from "./review.ts";
import { createRabbitSource, type LoadSource, sharedRabbit } from "./sources.ts";
import {
  type Burst,
  createWorkloads,
  type ReplicaChange,
  timeBursts,
  type WorkloadSetOptions,
  waitForCount,
} from "./workloads.ts";

const getMean = (bursts: Burst[], key: "first" | "full"): number => computeMean(bursts.map((burst) => burst[key]));

const AGGRESSIVE_SETTINGS = {
  pollingInterval: 1,
  advanced: {
    horizontalPodAutoscalerConfig: {
      behavior: { scaleUp: { policies: [{ type: "Pods", value: 1000, periodSeconds: 1 }] } },
    },
  },
};

const chartLines = new Map<string, ReplicaChange[]>();

export async function measureBurst(system: SystemUnderTest): Promise<Measurements> {
  await using env = await startBenchEnvironment(system);
  await using plainSource = await createRabbitSource();
  await using eagerSource = await createRabbitSource();
  const runBursts = async (source: LoadSource, spec?: object): Promise<Burst[]> =>
    timeBursts(await createWorkloads(env, source, { size: 40, spec }), source, 40);
  const plain = await runBursts(plainSource);
  const eager = await runBursts(eagerSource, AGGRESSIVE_SETTINGS);
  const times = plain.map(({ full }) => full);
  chartLines.set(system, plain[times.indexOf(computePercentile(times, 50))]?.changes ?? []);
  writeFileSync(getCachePath("burst.svg"), renderReplicaChart(chartLines));
  return {
    "To 30 replicas, default manifest (s)": getMean(plain, "full"),
    "To the first replica (s)": getMean(plain, "first"),
    "To 30 replicas, pollingInterval 1 and no scale-up limit (s)": getMean(eager, "full"),
  };
}

const SETTLE_MS = 30_000;
/** A multiple of KEDA's polling interval, because the polls of objects that were created together stay together. */
const IDLE_MS = 60_000;

/** `counters` are totals, reported per second. */
async function measureIdle(env: BenchEnvironment, counters: Record<string, () => number> = {}): Promise<Measurements> {
  await sleep(SETTLE_MS);
  const meters = Object.entries({ "CPU at rest (millicores)": () => readCpuMs(env.pids), ...counters });
  const writesBefore = await countApiWrites(env.cluster.api);
  const before = meters.map(([, read]) => read());
  const memory: number[] = [];
  for (let sample = 0; sample < 10; sample++)
    memory.push(await sleep(IDLE_MS / 10).then(() => readResidentMiB(env.pids)));
  const rates = meters.map(([label, read], index) => [label, ((read() - (before[index] ?? 0)) * 1000) / IDLE_MS]);
  return {
    "Resident memory (MiB)": computeMean(memory),
    ...Object.fromEntries(rates),
    "API writes at rest (per minute)": (((await countApiWrites(env.cluster.api)) - writesBefore) * 60_000) / IDLE_MS,
  };
}

/** The start of a queue.declare frame's payload: class 50, method 10. */
const QUEUE_DECLARE = Buffer.from([0, 50, 0, 10]);

async function startCountingProxy(): Promise<TcpProxy & { countReads(): number }> {
  let reads = 0;
  const proxy = await startProxy((await sharedRabbit()).amqpPort, (sent) => {
    for (let at = sent.indexOf(QUEUE_DECLARE); at >= 0; at = sent.indexOf(QUEUE_DECLARE, at + 1)) reads++;
  });
  return { ...proxy, countReads: () => reads };
}

export async function measureAtScale(system: SystemUnderTest, size: number): Promise<Measurements> {
  const proxy = await startCountingProxy();
  await using source = await createRabbitSource(({ amqpUrl }) => proxy.route(amqpUrl));
  await using env = await startBenchEnvironment(system);
  const emptyMiB = await sleep(5000).then(() => readResidentMiB(env.pids));
  const cpuMsBefore = readCpuMs(env.pids);
  const created = await createWorkloads(env, source, { size });
  const createCpuMs = readCpuMs(env.pids) - cpuMsBefore;
  const broker = [Number(await (await sharedRabbit()).ctl("eval", "list_to_integer(os:getpid())."))];
  const counters = {
    "Reads of the broker (per second)": proxy.countReads,
    "The broker's CPU (millicores)": () => readCpuMs(broker),
  };
  return {
    "First create to all Ready (s)": created.readySeconds,
    "CPU time until all Ready (s)": createCpuMs / 1000,
    "Resident memory with no objects (MiB)": emptyMiB,
    ...(await measureIdle(env, counters)),
    "Broker connections": proxy.countOpenConnections(),
    "Dry-run create in the fleet, p50 (ms)": await measureDryRunMs(env, created.ns),
    "Burst to 30 replicas (s)": getMean(await timeBursts(created, source, 20), "full"),
  };
}

/** A smaller fleet on another source. */
export async function measureTriggerType(
  system: SystemUnderTest,
  open: () => Promise<LoadSource>,
  options: WorkloadSetOptions,
): Promise<Measurements> {
  await using source = await open();
  await using env = await startBenchEnvironment(system);
  const created = await createWorkloads(env, source, options);
  return prefixKeys(`${options.size} objects`, {
    "all Ready (s)": created.readySeconds,
    ...(await measureIdle(env)),
    "burst to 30 (s)": getMean(await timeBursts(created, source, 10), "full"),
  });
}

export async function measureCron(system: SystemUnderTest, size: number): Promise<Measurements> {
  await using env = await startBenchEnvironment(system);
  const leadMs = size * (system === "KEDA" ? 120 : 40);
  const startTime = new Date(Math.ceil((Date.now() + leadMs) / 60_000) * 60_000);
  const buildDailySchedule = (hours: number): string =>
    `${startTime.getUTCMinutes()} ${(startTime.getUTCHours() + hours) % 24} * * *`;
  const metadata = { timezone: "UTC", start: buildDailySchedule(0), end: buildDailySchedule(2), desiredReplicas: "3" };
  const created = await createWorkloads(env, { prepare: async () => ({ type: "cron", metadata }) }, { size });
  if (Date.now() > startTime.getTime()) throw new Error("the window opened before every object was Ready");
  const delays: number[] = [];
  for (const name of created.names) delays.push(((await waitForCount(created, name, 3)) - startTime.getTime()) / 1000);
  return {
    "From the opening to the count, mean (s)": computeMean(delays),
    "To the last one's (s)": Math.max(...delays),
  };
}
