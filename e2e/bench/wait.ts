// The wait target beside KEDA, with real consumers on RabbitMQ, and the simulator's error for both. All loads run at once.
import { monitorEventLoopDelay } from "node:perf_hooks";
import amqp, { type Channel } from "amqplib";
import { ANNOTATIONS } from "../../engine/api/annotations.ts";
import type { ScaledObject } from "../../engine/api/scaled-object.ts";
import { resolveScalingConfig } from "../../engine/scaling/config.ts";
import { ServiceTimes } from "../../engine/simulation/service-times.ts";
import { simulateKeda, simulateLoad } from "../../engine/simulation/simulate.ts";
import { sleep, waitUntil } from "../harness/assertions/wait.ts";
import type { KubeObject } from "../harness/cluster/kube-api.ts";
import { podAnnotations } from "../harness/cluster/node.ts";
import { buildQueueTrigger, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { consumeQueue } from "../harness/worker/rabbitmq.ts";
import { type RabbitMqWorkerSettings, WORKER_IMAGE } from "../harness/worker/settings.ts";
import type { LocalRabbitMq } from "../servers/rabbitmq.ts";
import { type BenchEnvironment, hasKeda, type SystemUnderTest, startBenchEnvironment } from "./environment.ts";
import { computeMean, computePercentile, computeSum } from "./measurements.ts";
import { sharedRabbit } from "./sources.ts";
import { BASELINE_VALUE, listWaitCases, RUN_SECONDS, WARM_UP_SECONDS, type WaitCase } from "./wait-cases.ts";
import { computeReplicaSeconds, type ReplicaChange, watchReplicaCounts } from "./workloads.ts";

const PUBLISH_INTERVAL_MS = 200;
/** Messages that still wait this long after the load count with their wait so far. */
const DRAIN_MS = 20_000;
/** Evenly spaced over the HPA's sync period. */
const SYNC_OFFSETS_SECONDS = [0, 5, 10];

/** One case under one policy. Times are in seconds from the start of its load. */
interface Run {
  waitCase: WaitCase;
  system: SystemUnderTest;
  value: number;
  hasTarget: boolean;
  /** Its load starts this long after the others. */
  offsetSeconds: number;
  name: string;
  serviceTimes: ServiceTimes;
  messages: { sentAt: number; startedAt?: number; seconds?: number }[];
  object?: KubeObject;
  changes?: ReplicaChange[];
  problems?: string[];
}

function listRuns(waitCase: WaitCase, caseIndex: number): Run[] {
  const policies = [
    { system: "keda-ts" as const, value: BASELINE_VALUE, hasTarget: true },
    ...(waitCase.comparesValue ? [{ system: "keda-ts" as const, value: BASELINE_VALUE, hasTarget: false }] : []),
    ...(hasKeda ? waitCase.kedaValues : []).map((value) => ({ system: "KEDA" as const, value, hasTarget: false })),
  ];
  const repeated = policies.flatMap((policy) => {
    const isRepeated = waitCase.isBursty && policy.system === "KEDA" && policy.value === BASELINE_VALUE;
    return (isRepeated ? SYNC_OFFSETS_SECONDS : [0]).map((offsetSeconds) => ({ ...policy, offsetSeconds }));
  });
  return repeated.map((policy, index) => {
    const serviceTimes = new ServiceTimes(waitCase.scenario);
    return { ...policy, waitCase, name: `wait-${caseIndex}-${index}`, serviceTimes, messages: [] };
  });
}

function buildObjects(run: Run, rabbit: LocalRabbitMq): KubeObject[] {
  const { name, value, hasTarget, waitCase } = run;
  const { source, startupMs } = waitCase.scenario;
  const annotations = {
    ...(hasTarget && { [ANNOTATIONS.targetWait]: `${waitCase.targetWaitMs}ms` }),
    ...(source === "rabbitmq" && { [ANNOTATIONS.rabbitmqManagementUrl]: new URL(rabbit.httpUrl).origin }),
  };
  const triggers = [buildQueueTrigger(rabbit.amqpUrl, name, { value: `${value}` })];
  run.object = buildScaledObject(name, { minReplicaCount: 1, triggers }, { annotations });
  const worker = { AMQP_URL: rabbit.amqpUrl, QUEUE: name };
  return [
    buildWorkload(name, { replicas: 1, worker, annotations: { [podAnnotations.startupMs]: `${startupMs}` } }),
    run.object,
  ];
}

/** Resolves, once every workload has a consumer, to a function that collects the results. */
async function deployRuns(env: BenchEnvironment, runs: Run[], getSeconds: () => number): Promise<() => Promise<void>> {
  const rabbit = await sharedRabbit();
  env.node?.registerImage(WORKER_IMAGE, (variables, stop, pod, kill) => {
    const settings = variables as unknown as RabbitMqWorkerSettings;
    const { messages, serviceTimes, offsetSeconds } = runs.find(({ name }) => name === settings.QUEUE) as Run;
    const context = { name: pod.metadata.name, localAddress: pod.status.podIP, stop, kill };
    return consumeQueue(settings, context, undefined, (body) => {
      const [startedAt, workBefore] = [getSeconds() - offsetSeconds, serviceTimes.workSeconds];
      const durationMs = (serviceTimes.startMessage(startedAt) - startedAt) * 1000;
      const message = messages[Number(body)];
      if (message) Object.assign(message, { startedAt, seconds: serviceTimes.workSeconds - workBefore });
      return durationMs;
    });
  });
  const ns = await env.cluster.createNamespace("wait");
  const changes = watchReplicaCounts(env, ns);
  for (const { name } of runs) await rabbit.declare(name);
  await ns.apply(...runs.flatMap((run) => buildObjects(run, rabbit)));
  for (const { name } of runs) {
    await waitUntil(async () => (await rabbit.countConsumers(name)) > 0, { timeout: 180_000, interval: 500 });
  }
  return async () => {
    for (const run of runs) {
      run.changes = changes.get(run.name);
      if (!run.waitCase.scenario.throughputCap) continue;
      const { stdout } = await ns.kubectl(["keda", "explain", run.name, "-o", "json"]);
      run.problems = JSON.parse(stdout).problems.map(({ cause }: { cause: string }) => cause);
    }
  };
}

async function publishLoad(
  { name, messages, waitCase, offsetSeconds }: Run,
  channel: Channel,
  getBenchSeconds: () => number,
): Promise<void> {
  const getSeconds = (): number => getBenchSeconds() - offsetSeconds;
  const stepCount = 1000 / PUBLISH_INTERVAL_MS;
  for (let step = 0; step < RUN_SECONDS * stepCount; step++) {
    const arrivals = waitCase.scenario.arrivals[Math.floor(step / stepCount)] ?? 0;
    const countUntil = (part: number): number => Math.round((arrivals * part) / stepCount);
    const count = countUntil((step % stepCount) + 1) - countUntil(step % stepCount);
    if (count === 0) continue;
    await sleep(Math.max(0, (step + 0.5) * PUBLISH_INTERVAL_MS - getSeconds() * 1000));
    for (let sent = 0; sent < count; sent++) {
      channel.sendToQueue(name, Buffer.from(`${messages.push({ sentAt: getSeconds() }) - 1}`));
    }
  }
}

interface RunResult {
  p99: number;
  replicaSeconds: number;
  cost: number;
}

function measureRun({ messages, changes = [], offsetSeconds }: Run, benchStartTime: number, from: number): RunResult {
  const startTime = benchStartTime + offsetSeconds * 1000;
  const end = RUN_SECONDS + DRAIN_MS / 1000;
  const waits = messages
    .filter(({ sentAt }) => sentAt >= from)
    .map(({ sentAt, startedAt = end }) => startedAt - sentAt);
  const work = computeSum(messages.map(({ startedAt = 0, seconds = 0 }) => (startedAt >= from ? seconds : 0)));
  const replicaSeconds = computeReplicaSeconds(changes, startTime + from * 1000, startTime + RUN_SECONDS * 1000);
  return { p99: computePercentile(waits, 99), replicaSeconds, cost: replicaSeconds / work };
}

/** The mean over the sync offsets of one policy. */
function measureRepeats(repeats: Run[], startTime: number, from = 0): RunResult {
  const results = repeats.map((run) => measureRun(run, startTime, from));
  const getMean = (field: keyof RunResult): number => computeMean(results.map((result) => result[field]));
  return { p99: getMean("p99"), replicaSeconds: getMean("replicaSeconds"), cost: getMean("cost") };
}

const HEADINGS = [
  "Load",
  "Policy",
  "p99 wait (s)",
  "After warm-up",
  "Replica-seconds ÷ work",
  "After warm-up",
  `÷ KEDA, value ${BASELINE_VALUE}`,
  "Changes",
  "Peak, last count",
  "Simulator's error",
];

function formatPolicy({ waitCase, system, value, hasTarget }: Run): string {
  return `${system}, ${hasTarget ? `target ${waitCase.targetWaitMs / 1000} s` : `value ${value}`}`;
}

function formatRunLabel(run: Run): string {
  return `${run.waitCase.label} | ${formatPolicy(run)}`;
}

function formatRow(repeats: Run[], baselines: Run[], startTime: number): string[] {
  const run = repeats[0] as Run;
  const { waitCase, system, changes = [] } = run;
  const { scenario } = waitCase;
  const [whole, warm] = [measureRepeats(repeats, startTime), measureRepeats(repeats, startTime, WARM_UP_SECONDS)];
  const costs = repeats.map((repeat) => measureRun(repeat, startTime, 0).cost.toFixed(2));
  const config = resolveScalingConfig(run.object as ScaledObject);
  const simulated =
    system === "KEDA" ? simulateKeda(config, scenario) : simulateLoad(config, scenario, { kind: "manifest" });
  // Under a throughput cap, the peak is that since the cap began.
  const peakFrom = startTime + (scenario.throughputCap?.atSecond ?? 0) * 1000;
  const ownChanges = changes.filter(({ at }) => at < startTime + RUN_SECONDS * 1000);
  const peakIndex = ownChanges.findLastIndex(({ at }) => at <= peakFrom);
  const counts = ownChanges.slice(Math.max(0, peakIndex)).map(({ count }) => count);
  return [
    waitCase.label,
    formatPolicy(run),
    whole.p99.toFixed(1),
    warm.p99.toFixed(1),
    whole.cost.toFixed(2) + (costs.length > 1 ? ` (${costs.join(", ")})` : ""),
    warm.cost.toFixed(2),
    baselines.length > 0 ? (whole.replicaSeconds / measureRepeats(baselines, startTime).replicaSeconds).toFixed(2) : "",
    `${ownChanges.length - 1}`,
    `${Math.max(...counts)}, ${counts.at(-1)}`,
    `${((simulated.replicaSeconds / whole.replicaSeconds - 1) * 100).toFixed(0)}%`,
  ];
}

/** `tracePaths` are CSV files with an `arrivals` column. BENCH_WAIT_FILTER is a regular expression for "LOAD | POLICY". */
export async function reportWaitTarget(tracePaths: string[]): Promise<void> {
  const filter = new RegExp(process.env.BENCH_WAIT_FILTER ?? "");
  const runs = listWaitCases(tracePaths)
    .flatMap(listRuns)
    .filter((run) => filter.test(formatRunLabel(run)));
  let startTime = 0;
  const getSeconds = (): number => (Date.now() - startTime) / 1000;
  await using environments = new AsyncDisposableStack();
  const collectors = await Promise.all(
    [...Map.groupBy(runs, ({ system }) => system)].map(async ([system, own]) =>
      deployRuns(environments.use(await startBenchEnvironment(system, { pods: true })), own, getSeconds),
    ),
  );
  const connection = await amqp.connect((await sharedRabbit()).amqpUrl, { noDelay: true });
  environments.defer(() => connection.close());
  const channel = await connection.createChannel();
  startTime = Date.now();
  const cpuDelays = monitorEventLoopDelay();
  cpuDelays.enable();
  await Promise.all(runs.map((run) => publishLoad(run, channel, getSeconds)));
  await sleep(
    Math.max(0, startTime + (RUN_SECONDS + Math.max(...SYNC_OFFSETS_SECONDS)) * 1000 + DRAIN_MS - Date.now()),
  );
  for (const collect of collectors) await collect();
  if (process.env.BENCH_WAIT_DUMP) await Bun.write(process.env.BENCH_WAIT_DUMP, JSON.stringify({ startTime, runs }));

  const rows = [...Map.groupBy(runs, formatRunLabel).values()].map((repeats) => {
    const isBaseline = ({ waitCase, system, value }: Run): boolean =>
      waitCase === repeats[0]?.waitCase && system === "KEDA" && value === BASELINE_VALUE;
    return formatRow(repeats, runs.filter(isBaseline), startTime);
  });
  const table = [HEADINGS, HEADINGS.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  const notes = runs.flatMap(({ waitCase, problems = [] }) => problems.map((cause) => `\n${waitCase.label}: ${cause}`));
  const delayMs = Math.round(cpuDelays.percentile(99) / 1e6);
  notes.push(
    `\nThe consumers' event loop was ${delayMs} ms late at p99. A delay near the service time invalidates the run.`,
  );
  console.log(`\n${[...table, ...notes].join("\n")}\n`);
}
