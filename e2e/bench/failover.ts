// Passing the work on, under load: from a leader to its standby, and between KEDA and keda-ts. A lost replica or a lost
// or doubled Job fails the run.

import { sleep, waitUntil } from "../harness/assertions/wait.ts";
import { type LocalCluster, startCluster } from "../harness/cluster/cluster.ts";
import { type KedaTs, startKedaTs } from "../harness/keda-ts.ts";
import { startLoad } from "../resilience/load.ts";
import { startKeda } from "../servers/keda.ts";
import type { Measurements } from "./measurements.ts";
import { sharedRabbit } from "./sources.ts";

function startReplica({ kubeconfig }: LocalCluster, ...args: string[]): Promise<KedaTs> {
  const flags = ["--no-webhook", "--namespace", "default", ...args];
  return startKedaTs({ kubeconfig, runtime: "compiled", local: false, args: flags });
}

async function measureSecondsUntilScaling(server: KedaTs, end: () => Promise<unknown>): Promise<number> {
  const start = Date.now();
  const isScaling = (): boolean =>
    server.getLogs().some(({ msg, time }) => msg === "scaling" && Date.parse(`${time}`) >= start);
  await Promise.all([end(), waitUntil(isScaling, { interval: 20, timeout: 120_000 })]);
  return (Date.now() - start) / 1000;
}

export async function measureFailover(): Promise<Measurements> {
  const cluster = await startCluster({ controllerManager: false });
  await cluster.installCrds();
  const first = await startReplica(cluster);
  const load = await startLoad(cluster, await cluster.createNamespace(), await sharedRabbit());
  await load.expectNoLostWork();
  const second = await startReplica(cluster);
  const gracefulSeconds = await measureSecondsUntilScaling(second, first.stop);
  await load.expectNoLostWork();
  const third = await startReplica(cluster);
  const afterKill = await measureSecondsUntilScaling(third, second.kill);
  await load.expectNoLostWork();
  load.stop();
  await third.kill();
  await cluster.stop();
  return { "A standby scales after a clean stop (s)": gracefulSeconds, "After kill -9 (s)": afterKill };
}

/** Follows docs/moving-from-keda.md there and back, on KEDA's own CRDs. */
export async function measureTakeover(): Promise<Measurements> {
  const cluster = await startCluster({
    controllerManagerFlags: { controllers: "horizontalpodautoscaling,garbagecollector,serviceaccount,job" },
  });
  const keda = await startKeda(cluster, { leaderElection: true });
  const ns = await cluster.createNamespace();
  const load = await startLoad(cluster, ns, await sharedRabbit());
  await load.expectNoLostWork();
  const kedaTs = await startReplica(cluster);
  await load.expectNoLostWork();

  const toKedaTs = await measureSecondsUntilScaling(kedaTs, keda.stop);
  await load.expectNoLostWork();
  await waitUntil(async () => (await ns.list("HorizontalPodAutoscaler")).length === 0);
  // KEDA deletes the Jobs of an earlier generation, so these must have been stamped again by the time it is back.
  await ns.patch("ScaledJob", "batch", { spec: { maxReplicaCount: 900 } });
  await sleep(5000);

  await kedaTs.stop();
  const start = Date.now();
  const restartedKeda = await startKeda(cluster, { leaderElection: true });
  await load.expectNoLostWork();
  const toKeda = (Date.now() - start) / 1000;
  await sleep(20_000);
  await load.expectNoLostWork();
  console.error(`  replicas went ${load.counts.join(" ")}`);
  load.stop();
  await restartedKeda.stop();
  await cluster.stop();
  return {
    "From stopping KEDA until keda-ts scales (s)": toKedaTs,
    "From stopping keda-ts until KEDA has caught up (s)": toKeda,
  };
}
