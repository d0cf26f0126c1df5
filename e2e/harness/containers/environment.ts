// A cluster that runs real containers. The providers differ only in how they build an image and create the cluster.

import { memoizeStart } from "../assertions/wait.ts";
import { type Cluster, createClusterClient } from "../cluster/cluster-client.ts";
import { provider } from "../provider.ts";
import type { ContainerProvider } from "./provider.ts";
import { Release } from "./release.ts";
import { buildVersion } from "./versions.ts";
import { buildIdleImage, buildWorkerImage } from "./workload-images.ts";

export interface ContainerEnvironment {
  cluster: Cluster;
  /** Not installed until `release.install()` is called. */
  release: Release;
}

async function loadProvider(): Promise<ContainerProvider> {
  if (provider === "node") return (await import("../real-node/cluster.ts")).nodeProvider;
  if (provider === "k3d") return (await import("../cluster/k3d.ts")).k3dProvider;
  throw new Error(`Provider "${provider}" runs no containers: use make e2e-node or make e2e-k3d`);
}

/** Returns the cluster that every file of this test process shares. */
export const getContainerEnvironment: () => Promise<ContainerEnvironment> = memoizeStart(async () => {
  const { buildImage, createCluster } = await loadProvider();
  const [current, baseline, ...workloadImages] = await Promise.all([
    buildVersion("current", buildImage),
    buildVersion("baseline", buildImage),
    buildIdleImage(),
    buildWorkerImage(),
  ]);
  const cluster = createClusterClient(
    await createCluster([current.imageArchive, baseline.imageArchive, ...workloadImages]),
  );
  return { cluster, release: new Release(cluster, { current, baseline }) };
});
