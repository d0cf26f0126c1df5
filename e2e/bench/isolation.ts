// A healthy namespace's time to scale, alone and beside every noisy tenant after a failover.
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { parseQuantity } from "../../engine/api/quantity.ts";
import { type KedaTs, startKedaTs } from "../harness/keda-ts.ts";
import { getRepoPath } from "../harness/paths.ts";
import { FAKE_RESOLVER_ENV, startNoisyTenants } from "../resilience/noisy-tenants.ts";
import { startBenchCluster } from "./environment.ts";
import { computeMean, type Measurements, readResidentMiB } from "./measurements.ts";
import { createRabbitSource, sharedRabbit } from "./sources.ts";
import { createWorkloads, timeBursts, type WorkloadSet } from "./workloads.ts";

const BURST_COUNT = 20;

function readMemoryLimitMiB(): number {
  const { resources } = parse(readFileSync(getRepoPath("manifests/chart/values.yaml"), "utf8"));
  return Number(parseQuantity(resources.limits.memory)) / 2 ** 20;
}

export async function measureIsolation(): Promise<Measurements> {
  await using cleanup = new AsyncDisposableStack();
  const [cluster, rabbit] = await Promise.all([startBenchCluster(), sharedRabbit()]);
  cleanup.defer(() => cluster.stop());
  await cluster.installCrds();
  const source = cleanup.use(await createRabbitSource());
  const startReplica = async (): Promise<KedaTs> => {
    const options = { kubeconfig: cluster.kubeconfig, env: FAKE_RESOLVER_ENV, args: ["--no-webhook"] };
    return cleanup.adopt(
      await startKedaTs({ ...options, runtime: "compiled" }),
      async (replica) => void (await replica.kill()),
    );
  };
  const leader = await startReplica();
  const workloads = await createWorkloads({ cluster }, source, { size: 2 * BURST_COUNT });
  const timeMeanBurst = async (names: WorkloadSet["names"]): Promise<number> =>
    computeMean((await timeBursts({ ...workloads, names }, source, BURST_COUNT)).map(({ full }) => full));
  const quietSeconds = await timeMeanBurst(workloads.names.slice(0, BURST_COUNT));

  const tenants = await startNoisyTenants(cluster, rabbit);
  const [standby] = await Promise.all([startReplica(), tenants.waitUntilActive()]);
  const leaderPeakMiB = readResidentMiB([leader.pid], "VmHWM");
  await leader.stop();
  const noisySeconds = await timeMeanBurst(workloads.names.slice(BURST_COUNT));
  const peakMiB = Math.max(leaderPeakMiB, readResidentMiB([standby.pid], "VmHWM"));
  const logs = [leader, standby].flatMap((replica) => replica.getLogs());
  return {
    "Burst to 30 replicas, alone (s)": quietSeconds,
    "Beside the noisy tenants, from a failover (s)": noisySeconds,
    "The ratio of those": noisySeconds / quietSeconds,
    "Peak resident memory (MiB)": peakMiB,
    "The same, of the chart's limit (%)": (100 * peakMiB) / readMemoryLimitMiB(),
    "Leases lost": logs.filter(({ msg }) => msg === "lost leadership").length,
  };
}
