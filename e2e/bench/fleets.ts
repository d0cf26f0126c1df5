// A burst among many objects on one server, beside the same burst with no other objects.
import { sleep } from "../harness/assertions/wait.ts";
import { startRedis } from "../servers/redis.ts";
import { type SystemUnderTest, startBenchEnvironment } from "./environment.ts";
import { computeMean, type Measurements, prefixKeys, readResidentMiB } from "./measurements.ts";
import { BURST_VALUE, type LoadSource, PER_REPLICA } from "./sources.ts";
import { createWorkloads, timeBursts, type WorkloadSet } from "./workloads.ts";

/** Below the number of triggers at which a server's idle triggers are checked in batches. */
const BASELINE_SIZE = 12;
const SETTLE_MS = 30_000;
const SPREAD_MS = 15_000;

export async function createRedisSource(): Promise<LoadSource> {
  const redis = await startRedis();
  return {
    prepare: async (listName) => ({
      type: "redis",
      metadata: { address: redis.address, listName, listLength: `${PER_REPLICA}` },
    }),
    burst: (listName) => redis.cli("RPUSH", listName, ...Array<string>(BURST_VALUE).fill("work")),
    [Symbol.asyncDispose]: async () => void (await redis.process.kill()),
  };
}

/** Creates the topics in bulk. Their groups have no commits, which under `earliest` is no lag. */
export async function createKafkaFleetSource(size: number): Promise<LoadSource> {
  const kafka = await (await import("../servers/kafka.ts")).getSharedKafka();
  const prefix = crypto.randomUUID().slice(0, 8);
  const topics = Array.from({ length: size + BASELINE_SIZE }, (_, index) => `${prefix}-${index}`);
  for (let start = 0; start < topics.length; start += 200) {
    await kafka.admin.createTopics({ topics: topics.slice(start, start + 200), partitions: 1, replicas: 1 });
  }
  const unusedTopics = [...topics];
  const topicsByName = new Map<string, string>();
  const metadata = {
    bootstrapServers: kafka.address.plain,
    lagThreshold: `${PER_REPLICA}`,
    allowIdleConsumers: "true",
    offsetResetPolicy: "earliest",
  };
  return {
    async prepare(name) {
      const topic = unusedTopics.shift() as string;
      topicsByName.set(name, topic);
      return { type: "kafka", metadata: { ...metadata, topic, consumerGroup: topic } };
    },
    burst: (name) => kafka.produce(topicsByName.get(name) as string, [BURST_VALUE]),
    [Symbol.asyncDispose]: async () => void (await kafka.admin.deleteTopics({ topics })),
  };
}

/** Gives each name a prefix, so that two sets of workloads use different queues. */
function withPrefix(source: LoadSource, prefix: string): LoadSource {
  return { ...source, prepare: (name) => source.prepare(prefix + name), burst: (name) => source.burst(prefix + name) };
}

export async function measureFleetBurst(
  system: SystemUnderTest,
  createSource: (size: number) => Promise<LoadSource>,
  size: number,
): Promise<Measurements> {
  await using source = await createSource(size);
  await using env = await startBenchEnvironment(system);
  const measureBurstSeconds = async (workloads: WorkloadSet, target: LoadSource, count: number): Promise<number> =>
    computeMean((await timeBursts(workloads, target, count, SPREAD_MS)).map(({ full }) => full));
  const baselineSource = withPrefix(source, "baseline-");
  const baseline = await createWorkloads(env, baselineSource, { size: BASELINE_SIZE });
  const baselineSeconds = await measureBurstSeconds(baseline, baselineSource, BASELINE_SIZE);
  const fleet = await createWorkloads(env, source, { size });
  await sleep(SETTLE_MS);
  const fleetSeconds = await measureBurstSeconds(fleet, source, 20);
  return {
    [`${BASELINE_SIZE} objects: burst to 30 (s)`]: baselineSeconds,
    ...prefixKeys(`${size} objects`, {
      "burst to 30 (s)": fleetSeconds,
      "resident memory (MiB)": readResidentMiB(env.pids),
    }),
    "Burst in the fleet ÷ burst among few": fleetSeconds / baselineSeconds,
  };
}
