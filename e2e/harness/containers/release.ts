import { runHelm } from "../../install/helm.ts";
import { waitUntil } from "../assertions/wait.ts";
import type { Cluster } from "../cluster/cluster-client.ts";
import { getApiPath, type KubeObject } from "../cluster/kube-api.ts";
import { createNamespaceClient, type Namespace } from "../cluster/namespace.ts";
import { createKedaTsView, type KedaTsView } from "../keda-ts.ts";
import { reservePort } from "../process/ports.ts";
import { type ManagedProcess, startProcess } from "../process/process.ts";
import { ensureTool } from "../process/tools.ts";
import type { Version, VersionName } from "./versions.ts";

export const RELEASE_NAME = "keda-ts";
const RELEASE_NAMESPACE = "keda";
const ROLLOUT_TIMEOUT_MS = 180_000;

export interface InstallOptions {
  /** `current` by default. */
  version?: VersionName;
  /** Chart values. Those of an earlier `install` are not kept. */
  values?: KubeObject;
}

/** The Helm release of keda-ts on a cluster that runs containers. The log of each of its pods is saved. */
export class Release {
  readonly namespace: Namespace;
  readonly #cluster: Cluster;
  readonly #versions: Record<VersionName, Version>;

  constructor(cluster: Cluster, versions: Record<VersionName, Version>) {
    this.#cluster = cluster;
    this.#versions = versions;
    this.namespace = createNamespaceClient(cluster.api, cluster.kubectl, RELEASE_NAMESPACE);
    const followedPods = new Set<string>();
    cluster.api.watch(getApiPath("Pod", RELEASE_NAMESPACE), ({ metadata: { name }, status }) => {
      if (status.phase === "Pending" || followedPods.has(name)) return;
      followedPods.add(name);
      void this.#startKubectl(name, ["logs", "--follow", name]);
    });
  }

  /** Installs or upgrades the release, and waits until every pod is ready and the replaced pods are gone. */
  async install({ version = "current", values }: InstallOptions = {}): Promise<void> {
    const { chartDirectory, image } = this.#versions[version];
    await runHelm(
      ["upgrade", "--install", "--create-namespace", "--reset-values", RELEASE_NAME, chartDirectory],
      { image: { ...image, pullPolicy: "Never" }, ...values },
      this.#cluster.kubeconfig,
    );
    await this.waitForRollout();
  }

  async uninstall(): Promise<void> {
    await runHelm(["uninstall", RELEASE_NAME], undefined, this.#cluster.kubeconfig);
  }

  /** Lists the server's pods, terminating ones included. */
  async listPods(): Promise<KubeObject[]> {
    const pods = await this.namespace.list("Pod");
    return pods.filter(({ metadata }) => metadata.ownerReferences?.[0].kind === "ReplicaSet");
  }

  async waitForRollout(): Promise<void> {
    await waitUntil(
      async () => {
        const { metadata, spec, status } = await this.namespace.get("Deployment", RELEASE_NAME);
        const pods = await this.listPods();
        const counts = [status.updatedReplicas, status.readyReplicas, pods.length];
        const isComplete =
          status.observedGeneration === metadata.generation &&
          counts.every((count) => count === spec.replicas) &&
          pods.every((pod) => !pod.metadata.deletionTimestamp);
        if (!isComplete) throw new Error(JSON.stringify(pods.map((pod) => pod.status.containerStatuses ?? pod.status)));
      },
      { timeout: ROLLOUT_TIMEOUT_MS, interval: 500, description: `the rollout of ${RELEASE_NAME}` },
    );
  }

  /** Waits until a pod that is not terminating holds the Lease, and returns that pod. */
  waitForLeader(): Promise<KubeObject> {
    return waitUntil(
      async () => {
        const { holderIdentity } = (await this.namespace.get("Lease", RELEASE_NAME)).spec;
        const leader = (await this.listPods()).find(
          ({ metadata }) => !metadata.deletionTimestamp && holderIdentity.startsWith(`${metadata.name}_`),
        );
        if (!leader) throw new Error(`holderIdentity "${holderIdentity}" names no running pod`);
        return leader;
      },
      { description: "a leader" },
    );
  }

  /** Forwards a loopback port to the port of `pod` that serves health checks and metrics. */
  async connectToPod(pod: KubeObject): Promise<KedaTsView> {
    const localPort = await reservePort();
    const ports = `${localPort}:${pod.spec.containers[0].readinessProbe.httpGet.port}`;
    const forwarder = await this.#startKubectl("port-forward", ["port-forward", pod.metadata.name, ports]);
    const view = createKedaTsView(localPort);
    await forwarder.waitForReady(async () => (await view.fetchPath("/readyz")).ok);
    return view;
  }

  async #startKubectl(logName: string, args: string[]): Promise<ManagedProcess> {
    const flags = [`--kubeconfig=${this.#cluster.kubeconfig}`, `--namespace=${RELEASE_NAMESPACE}`];
    return startProcess(logName, [(await ensureTool("kubernetes")).bin("kubectl"), ...flags, ...args]);
  }
}
