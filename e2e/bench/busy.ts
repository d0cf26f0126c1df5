// Scale-down with work in flight. All loads run concurrently, and the workers' own records give the counts.
import { memoizeStart, sleep } from "../harness/assertions/wait.ts";
import { createRabbitMqTaskSource, createRedisTaskSource, createTemporalTaskSource } from "../harness/tasks/sources.ts";
import { APP, createTaskWorkload, type TaskWorkload, type TaskWorkloadOptions } from "../harness/tasks/workload.ts";
import { startRedis } from "../servers/redis.ts";
import { type BenchEnvironment, type SystemUnderTest, startBenchEnvironment } from "./environment.ts";
import { computeSum, createSeededRandom, type Measurements, prefixKeys } from "./measurements.ts";
import { sharedRabbit } from "./sources.ts";
import { computeReplicaSeconds, watchReplicaCounts } from "./workloads.ts";

const RUN_MS = 330_000;
const TIMERS = { gracePeriodSeconds: 30, scaleDownSeconds: 15 };
const QUEUES_PER_PROTOCOL = 3;
const BATCH_SIZE = 12;
const BUSY_TIMEOUT = "keda-ts.dev/busy-timeout";

const MIXED = { arrivalsPerSecond: 1 / 3, longFraction: 0.2, shortMs: 2000 };

/** The replica counts that the stream of short messages requires, each for `STEP_MS`. */
const STEP_REPLICAS = [8, 6, 4, 2];
const STEP_MS = 60_000;
const SHORT_MS = 200;
const TICK_MS = 250;

type LoadOptions = Omit<TaskWorkloadOptions, keyof typeof TIMERS>;

const getSources = memoizeStart(async () => {
  const [rabbit, redis, temporal] = await Promise.all([
    sharedRabbit(),
    startRedis(),
    import("../servers/temporal.ts").then(({ startTemporal }) => startTemporal()),
  ]);
  // The broker is not on its standard ports, so its management API cannot be discovered.
  const annotations = { "keda-ts.dev/rabbitmq-management-url": new URL(rabbit.httpUrl).origin };
  return {
    amqp: { source: await createRabbitMqTaskSource(rabbit, "amqp"), annotations },
    http: { source: await createRabbitMqTaskSource(rabbit, "http") },
    redis: { source: createRedisTaskSource(redis.address) },
    temporal: { source: await createTemporalTaskSource(temporal) },
  };
});

function createWorkload(env: BenchEnvironment, options: LoadOptions): Promise<TaskWorkload> {
  return createTaskWorkload(env.cluster, { ...TIMERS, spec: { maxReplicaCount: 30 }, ...options });
}

const drawLongMs = (random: () => number): number => (random() < 0.5 ? 50_000 : 150_000);
const sleepUntil = (time: number): Promise<void> => sleep(Math.max(0, time - Date.now()));

/** Publishes the tasks of one workload. */
type Producer = (workload: TaskWorkload, random: () => number) => Promise<void>;

const publishBatch: Producer = (workload, random) =>
  workload.publish(Array.from({ length: BATCH_SIZE }, () => drawLongMs(random)));

const publishMixed: Producer = async (workload, random) => {
  const start = Date.now();
  const drawGapMs = (): number => (-Math.log(1 - random()) * 1000) / MIXED.arrivalsPerSecond;
  for (let offsetMs = drawGapMs(); offsetMs < RUN_MS; offsetMs += drawGapMs()) {
    await sleepUntil(start + offsetMs);
    await workload.publish([random() < MIXED.longFraction ? drawLongMs(random) : MIXED.shortMs]);
  }
};

/** Returns totals over `queueCount` workloads, each taken RUN_MS after its producer starts. */
async function measureInterruptions(
  env: BenchEnvironment,
  label: string,
  options: LoadOptions,
  produce: Producer,
  queueCount = 1,
): Promise<Measurements> {
  const results = await Promise.all(
    Array.from({ length: queueCount }, async (_, index) => {
      const workload = await createWorkload(env, options);
      await Promise.all([produce(workload, createSeededRandom(`${label} ${index}`)), sleep(RUN_MS)]);
      const interrupted = workload.deliveries.list("interrupted");
      for (const { pod, startedAt } of env.system === "KEDA" ? [] : interrupted) {
        const time = new Date(startedAt).toISOString();
        console.error(`${label}: ${workload.namespace.name}/${pod} was interrupted in a delivery from ${time}`);
      }
      return {
        interruptedCount: interrupted.length,
        publishedCount: workload.countPublished(),
        completedCount: workload.deliveries.countCompleted(),
        replicas: await workload.getReplicas(),
      };
    }),
  );
  const getTotal = (key: keyof (typeof results)[number]): number => computeSum(results.map((result) => result[key]));
  return prefixKeys(label, {
    interruptions: getTotal("interruptedCount"),
    [`unfinished of ${getTotal("publishedCount")} messages`]: getTotal("publishedCount") - getTotal("completedCount"),
    "final replicas": getTotal("replicas"),
  });
}

interface ShortLoad {
  options: LoadOptions;
  /** The number of messages to publish in this tick, so that the trigger requires `replicas`. */
  countArrivals(replicas: number, queue: string): Promise<number>;
}

async function measureShortLoad(
  env: BenchEnvironment,
  load: ShortLoad,
  overrides: Partial<LoadOptions>,
): Promise<number> {
  const annotations = { ...load.options.annotations, ...overrides.annotations };
  const workload = await createWorkload(env, { ...load.options, ...overrides, annotations });
  const changes = watchReplicaCounts(env, workload.namespace);
  // The first step is repeated as a warm-up, so that the measurement excludes the scale-up.
  const steps = [...STEP_REPLICAS.slice(0, 1), ...STEP_REPLICAS];
  const start = Date.now();
  let dueCount = 0;
  for (let offsetMs = 0; offsetMs < steps.length * STEP_MS; offsetMs += TICK_MS) {
    await sleepUntil(start + offsetMs);
    dueCount += await load.countArrivals(steps[Math.floor(offsetMs / STEP_MS)] as number, workload.namespace.name);
    await workload.publish(Array.from({ length: Math.floor(dueCount) }, () => SHORT_MS));
    dueCount %= 1;
  }
  return computeReplicaSeconds(changes.get(APP) ?? [], start + STEP_MS, start + steps.length * STEP_MS);
}

async function measureShortMessages(env: BenchEnvironment): Promise<Measurements[]> {
  const [{ amqp, http }, rabbit] = await Promise.all([getSources(), sharedRabbit()]);
  const loads: Record<string, ShortLoad> = {
    // The producer maintains the backlog, so every pod is always busy.
    backlog: {
      options: { ...amqp, metadata: { value: "100" } },
      countArrivals: async (replicas, queue) => Math.max(0, (replicas - 0.3) * 100 - (await rabbit.getDepth(queue))),
    },
    // A replica can process 5 messages a second.
    rate: {
      options: { ...http, metadata: { mode: "MessageRate", value: "4" } },
      countArrivals: async (replicas) => ((replicas - 0.3) * 4 * TICK_MS) / 1000,
    },
  };
  return Promise.all(
    Object.entries(loads).flatMap(([name, load]) =>
      [1, 100].map(async (PREFETCH) => {
        const [enabled, disabled] = await Promise.all([
          measureShortLoad(env, load, { worker: { PREFETCH } }),
          measureShortLoad(env, load, { worker: { PREFETCH }, annotations: { [BUSY_TIMEOUT]: "0s" } }),
        ]);
        return prefixKeys(`Short, ${name}, prefetch ${PREFETCH}`, {
          "replica-seconds": enabled,
          "replica-seconds with busy-timeout 0s": disabled,
          "increase (%)": 100 * (enabled / disabled - 1),
        });
      }),
    ),
  );
}

async function measureTimeout(env: BenchEnvironment): Promise<Measurements> {
  const { amqp } = await getSources();
  const annotations = { ...amqp.annotations, [BUSY_TIMEOUT]: "2m" };
  const workload = await createWorkload(env, { ...amqp, annotations, worker: { NEVER_ACK: "true" } });
  const changes = watchReplicaCounts(env, workload.namespace);
  await workload.publish([0]);
  await sleep(RUN_MS);
  const deliveredAt = workload.deliveries.list()[0]?.startedAt ?? Number.NaN;
  const removedAt = changes.get(APP)?.find(({ at, count }) => at > deliveredAt && count === 0)?.at ?? Number.NaN;
  return { "Never acknowledged, busy-timeout 2m: delivery to removal (s)": (removedAt - deliveredAt) / 1000 };
}

export async function measureBusyPods(system: SystemUnderTest): Promise<Measurements> {
  const { amqp, http, redis, temporal } = await getSources();
  await using env = await startBenchEnvironment(system, { pods: true });
  const measurements = await Promise.all([
    measureInterruptions(env, "Batch, AMQP", amqp, publishBatch, QUEUES_PER_PROTOCOL),
    measureInterruptions(env, "Batch, HTTP", http, publishBatch, QUEUES_PER_PROTOCOL),
    measureInterruptions(env, "Batch, Redis streams", redis, publishBatch),
    measureInterruptions(env, "Batch, Temporal", temporal, publishBatch),
    measureInterruptions(env, "Batch, StatefulSet", { ...amqp, kind: "StatefulSet" }, publishBatch),
    measureInterruptions(env, "Mixed, AMQP", amqp, publishMixed, QUEUES_PER_PROTOCOL),
    measureInterruptions(env, "Mixed, HTTP", http, publishMixed, QUEUES_PER_PROTOCOL),
    ...(system === "KEDA" ? [] : [measureShortMessages(env), measureTimeout(env)]),
  ]);
  return Object.assign({}, ...measurements.flat());
}
