// What admission adds to a create.
import pLimit from "p-limit";
import { memoizeStart, sleep } from "../harness/assertions/wait.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import type { Namespace } from "../harness/cluster/namespace.ts";
import { buildQueueTrigger, buildScaledObject, buildWorkload } from "../harness/cluster/objects.ts";
import { type BenchEnvironment, type SystemUnderTest, startBenchEnvironment } from "./environment.ts";
import { type Measurements, measureMedianMs } from "./measurements.ts";

async function createDryRunner({ cluster }: BenchEnvironment, ns: Namespace): Promise<() => Promise<unknown>> {
  await ns.apply(buildWorkload("probe"));
  const object = buildScaledObject("probe", { triggers: [buildQueueTrigger("amqp://127.0.0.1:5672", "probe")] });
  return () => cluster.api.post(`${getApiPath("ScaledObject", ns.name)}?dryRun=All`, object);
}

export async function measureDryRunMs(env: BenchEnvironment, ns: Namespace): Promise<number> {
  return measureMedianMs(500, await createDryRunner(env, ns));
}

const waitForStartup = memoizeStart(() => sleep(40_000));
// The difference is smaller than the machine's drift, so the systems alternate, one request at a time.
const limit = pLimit(1);

export async function measureReview(system: SystemUnderTest): Promise<Measurements> {
  const started = waitForStartup();
  await using env = await startBenchEnvironment(system);
  const dryRun = await createDryRunner(env, await env.cluster.createNamespace());
  await started;
  const rounds: number[] = [];
  for (let round = 0; round < 8; round++) rounds.push(await measureMedianMs(500, dryRun, limit));
  return {
    "Dry-run create with no objects, just after start-up, p50 (ms)": rounds[0] ?? 0,
    "The same after 4,000 reviews (ms)": rounds.at(-1) ?? 0,
  };
}
