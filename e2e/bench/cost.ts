// What users feel and pay: real consumers that are slow to start, under three seeded loads.

import { sleep, waitUntil } from "../harness/assertions/wait.ts";
import { podAnnotations } from "../harness/cluster/node.ts";
import { buildQueueTrigger, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { consumeQueue } from "../harness/worker/rabbitmq.ts";
import { type RabbitMqWorkerSettings, WORKER_IMAGE } from "../harness/worker/settings.ts";
import { type BenchEnvironment, type SystemUnderTest, startBenchEnvironment } from "./environment.ts";
import { computeMean, computePercentile, createSeededRandom, type Measurements, prefixKeys } from "./measurements.ts";
import { BURST_REPLICAS, sharedRabbit } from "./sources.ts";
import { computeReplicaSeconds, watchReplicaCounts } from "./workloads.ts";

const RUN_SECONDS = 900;
const STARTUP_MS = 5000;
const WORKLOADS_PER_LOAD = 4;

interface LoadProfile {
  minReplicaCount: number;
  workMs: number;
  /** The messages that arrive in each second. */
  arrivals(random: () => number): (second: number) => number;
}

const LOADS: Record<string, LoadProfile> = {
  "Bursts from idle": {
    minReplicaCount: 0,
    workMs: 1000,
    arrivals(random) {
      const times = [0, 500].map((from) => from + Math.floor(random() * 30));
      return (second) => (times.includes(second) ? 300 : 0);
    },
  },
  // About four a second, which keeps four replicas busy.
  "Steady noise": {
    minReplicaCount: 1,
    workMs: 1000,
    arrivals: (random) => () => Array.from({ length: 40 }, random).filter((draw) => draw < 0.1).length,
  },
  // Two replicas clear a spike in about a second.
  "One-second spikes": {
    minReplicaCount: 2,
    workMs: 20,
    arrivals: (random) => () => (random() < 1 / 30 ? 100 : 1),
  },
};

async function runLoad(
  env: BenchEnvironment,
  label: string,
  load: LoadProfile,
  latencies: Map<string, number[]>,
): Promise<Measurements> {
  const rabbit = await sharedRabbit();
  const ns = await env.cluster.createNamespace("load");
  const names = Array.from({ length: WORKLOADS_PER_LOAD }, (_, index) => `${ns.name}-${index}`);
  const changes = watchReplicaCounts(env, ns);
  const { minReplicaCount, workMs } = load;
  for (const name of names) {
    await rabbit.declare(name);
    latencies.set(name, []);
    const worker = { AMQP_URL: rabbit.amqpUrl, QUEUE: name, WORK_MS: workMs };
    await ns.apply(
      buildWorkload(name, {
        replicas: minReplicaCount,
        worker,
        annotations: { [podAnnotations.startupMs]: `${STARTUP_MS}` },
      }),
      buildScaledObject(name, {
        minReplicaCount,
        maxReplicaCount: BURST_REPLICAS,
        triggers: [buildQueueTrigger(rabbit.amqpUrl, name)],
      }),
    );
    await ns.waitForCondition(name, "Ready");
  }
  await sleep(2 * STARTUP_MS);

  const start = Date.now();
  await Promise.all(
    names.map(async (name, index) => {
      const random = createSeededRandom(`${label} ${index}`);
      const arrivals = load.arrivals(random);
      for (let second = 0; second < RUN_SECONDS; second++) {
        await sleep(Math.max(0, start + (second + random()) * 1000 - Date.now()));
        const count = arrivals(second);
        if (count > 0) await rabbit.publish(name, count, () => `${Date.now()}`);
      }
    }),
  );
  const end = Date.now();
  for (const name of names) await waitUntil(async () => (await rabbit.getDepth(name)) === 0, { timeout: 300_000 });
  const histories = names.map((name) => changes.get(name) ?? []);
  return prefixKeys(label, {
    "p99 wait in the queue (s)":
      computePercentile(
        names.flatMap((name) => latencies.get(name) ?? []),
        99,
      ) / 1000,
    "replica-seconds": computeMean(histories.map((history) => computeReplicaSeconds(history, start, end))),
    "scale changes": computeMean(histories.map((history) => history.filter(({ at }) => at > start && at < end).length)),
  });
}

export async function measureCost(system: SystemUnderTest): Promise<Measurements> {
  await using env = await startBenchEnvironment(system, { pods: true });
  const latencies = new Map<string, number[]>();
  env.node?.registerImage(WORKER_IMAGE, (env, stop, pod, kill) => {
    const settings = env as unknown as RabbitMqWorkerSettings;
    return consumeQueue(settings, { name: pod.metadata.name, localAddress: pod.status.podIP, stop, kill }, (sentAt) =>
      latencies.get(settings.QUEUE)?.push(Date.now() - Number(sentAt)),
    );
  });
  const measurements = await Promise.all(
    Object.entries(LOADS).map(([label, load]) => runLoad(env, label, load, latencies)),
  );
  return Object.assign({}, ...measurements);
}
