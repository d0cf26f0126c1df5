// The cost of Prometheus queries that could make faster scaling run away. Each series is computed from its workload's
// replica history, so no pod runs, and none becomes ready.
import { sleep } from "../harness/assertions/wait.ts";
import { buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { type BenchEnvironment, type SystemUnderTest, startBenchEnvironment } from "./environment.ts";
import { computeMean, type Measurements } from "./measurements.ts";
import { getSharedPrometheus, PER_REPLICA } from "./sources.ts";
import { computeReplicaSeconds, type ReplicaChange, watchReplicaCounts } from "./workloads.ts";

const RUN_SECONDS = 600;
const STARTUP_MS = 30_000;
const BASE_REPLICAS = 2;
/** Their steps are spread evenly over the HPA's sync period. */
const WORKLOADS_PER_LOAD = 6;

interface LoadState {
  /** Since the step; negative before it. */
  seconds: number;
  readyCount: number;
  startingCount: number;
  previous: number;
}

/** Each returns the next second's value, in replicas. */
const LOADS: Record<string, { labels?: string; getValue(state: LoadState): number }> = {
  "Total CPU, which each starting pod raises": {
    getValue: ({ seconds, startingCount }) => (seconds < 0 ? BASE_REPLICAS : 10) + startingCount,
  },
  "A queue that grows while pods start": {
    getValue: ({ seconds, readyCount, previous }) => Math.max(0, previous + ((seconds < 0 ? 1 : 8) - readyCount) / 10),
  },
  "A latency quantile with a 30 s spike": {
    labels: ',quantile="0.99"',
    getValue: ({ seconds }) => (seconds >= 0 && seconds < 30 ? 30 : BASE_REPLICAS),
  },
  "A plain gauge with a 30 s spike": { getValue: ({ seconds }) => (seconds >= 0 && seconds < 30 ? 30 : BASE_REPLICAS) },
  "A plain gauge with a 5 s spike": { getValue: ({ seconds }) => (seconds >= 0 && seconds < 5 ? 30 : BASE_REPLICAS) },
};

function countPods(history: ReplicaChange[], now: number): Pick<LoadState, "readyCount" | "startingCount"> {
  const firstIndex = history.findLastIndex(({ at }) => at <= now - STARTUP_MS);
  const counts = history.slice(Math.max(0, firstIndex)).map(({ count }) => count);
  const readyCount = Math.min(...counts);
  return { readyCount, startingCount: (counts.at(-1) ?? 0) - readyCount };
}

async function runLoad(env: BenchEnvironment, { labels = "", getValue }: (typeof LOADS)[string]): Promise<number> {
  const { url, series } = await getSharedPrometheus();
  const ns = await env.cluster.createNamespace("runaway");
  const changes = watchReplicaCounts(env, ns);
  const runWorkload = async (index: number): Promise<number> => {
    const name = `app-${index}`;
    const query = `load{id="${crypto.randomUUID()}"${labels}}`;
    series.set(query, 0);
    const triggers = [{ type: "prometheus", metadata: { serverAddress: url, query, threshold: `${PER_REPLICA}` } }];
    await ns.apply(
      buildWorkload(name, { replicas: BASE_REPLICAS }),
      buildScaledObject(name, { minReplicaCount: BASE_REPLICAS, maxReplicaCount: 60, triggers }),
    );
    await ns.waitForCondition(name, "Ready");
    const start = Date.now();
    const stepAt = start + 30_000 + (index * 15_000) / WORKLOADS_PER_LOAD;
    let previous = 0;
    for (let second = 0; second < RUN_SECONDS; second++) {
      await sleep(Math.max(0, start + second * 1000 - Date.now()));
      const now = Date.now();
      previous = getValue({ seconds: (now - stepAt) / 1000, previous, ...countPods(changes.get(name) ?? [], now) });
      series.set(query, previous * PER_REPLICA);
    }
    return computeReplicaSeconds(changes.get(name) ?? [], start, Date.now());
  };
  return computeMean(await Promise.all(Array.from({ length: WORKLOADS_PER_LOAD }, (_, index) => runWorkload(index))));
}

export async function measureRunaway(system: SystemUnderTest): Promise<Measurements> {
  await using env = await startBenchEnvironment(system);
  const rows = Object.entries(LOADS).map(async ([label, load]) => [
    `${label}: replica-seconds`,
    await runLoad(env, load),
  ]);
  return Object.fromEntries(await Promise.all(rows));
}
