// Adds a scheduler, containerd and a kubelet to the harness's control plane.
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type LocalCluster, startCluster } from "../cluster/cluster.ts";
import { getApiPath, type KubeObject } from "../cluster/kube-api.ts";
import type { ContainerProvider } from "../containers/provider.ts";
import { createScratchDir } from "../process/cleanup.ts";
import { buildPackageEnv } from "../process/debian.ts";
import { LOOPBACK } from "../process/ports.ts";
import { type ManagedProcess, runOk, startProcess } from "../process/process.ts";
import { ensureTool } from "../process/tools.ts";
import { buildWithBuildah } from "./buildah.ts";
import { CONFIG_FILES, MOUNT_POINTS } from "./config.ts";
import { API_SERVICE_ADDRESS, buildEnterCommand, getInitPid, NODE_ADDRESS, NODE_NAME } from "./namespaces.ts";
import { unpackNodePackages } from "./packages.ts";

function startControlPlane(): Promise<LocalCluster> {
  return startCluster({
    port: 443,
    serverNames: [LOOPBACK, API_SERVICE_ADDRESS],
    apiServerFlags: {
      "bind-address": "0.0.0.0",
      "advertise-address": NODE_ADDRESS,
      "disable-admission-plugins": "",
      // Calls a webhook at an endpoint of its Service, because no kube-proxy serves the cluster IP.
      "enable-aggregator-routing": true,
      "kubelet-preferred-address-types": "InternalIP",
    },
    controllerManagerFlags: { controllers: "*", "kube-api-qps": 200, "kube-api-burst": 400 },
  });
}

/** Runs a command in the node's mount namespace as the host's root, which can read the repository and the cache. */
async function runWithNodeMounts(command: string[]): Promise<string> {
  const env = buildPackageEnv(await unpackNodePackages());
  return runOk(["nsenter", `--target=${getInitPid()}`, "--mount", ...command], { env, timeout: 600_000 });
}

/** Makes programs and configuration visible to the node's root, which may be unable to traverse their host paths. */
async function mountNodeFiles(kubeconfig: string): Promise<void> {
  const config = createScratchDir("node-config");
  chmodSync(config, 0o755);
  for (const [name, content] of Object.entries({ ...CONFIG_FILES, kubeconfig: readFileSync(kubeconfig, "utf8") })) {
    writeFileSync(join(config, name), content);
    chmodSync(join(config, name), 0o644);
  }
  const sources: typeof MOUNT_POINTS = {
    packages: await unpackNodePackages(),
    kubernetes: (await ensureTool("kubernetes")).prefix,
    config,
  };
  await runOk([...buildEnterCommand(getInitPid()), "mkdir", "--parents", ...Object.values(MOUNT_POINTS)]);
  for (const name of Object.keys(sources) as (keyof typeof sources)[]) {
    await runWithNodeMounts(["mount", "--no-mtab", "--bind", sources[name], MOUNT_POINTS[name]]);
  }
}

function startOnNode(name: string, command: string[]): ManagedProcess {
  return startProcess(name, [...buildEnterCommand(getInitPid()), ...command], {
    env: { ...buildPackageEnv(MOUNT_POINTS.packages), HOME: "/run", TMPDIR: "/run", XDG_RUNTIME_DIR: undefined },
  });
}

async function createCluster(imageArchives: string[]): Promise<string> {
  // Throws outside the node's network namespace, where the API server must not bind 0.0.0.0.
  getInitPid();
  const { kubeconfig, api } = await startControlPlane();
  const schedulerFlags = [`--kubeconfig=${kubeconfig}`, "--leader-elect=false", "--secure-port=0"];
  startProcess("kube-scheduler", [(await ensureTool("kubernetes")).bin("kube-scheduler"), ...schedulerFlags]);

  await mountNodeFiles(kubeconfig);
  const containerd = startOnNode("containerd", ["containerd", `--config=${MOUNT_POINTS.config}/containerd.toml`]);
  await containerd.waitForReady(() => runWithNodeMounts(["ctr", "version"]));
  for (const archive of imageArchives)
    await runWithNodeMounts(["ctr", "--namespace=k8s.io", "images", "import", archive]);

  const kubelet = startOnNode("kubelet", [
    `${MOUNT_POINTS.kubernetes}/bin/kubelet`,
    `--config=${MOUNT_POINTS.config}/kubelet.yaml`,
    `--kubeconfig=${MOUNT_POINTS.config}/kubeconfig`,
    `--node-ip=${NODE_ADDRESS}`,
  ]);
  await kubelet.waitForReady(async () => {
    const { status } = await api.get(getApiPath("Node", undefined, NODE_NAME));
    return status.conditions.some((condition: KubeObject) => condition.type === "Ready" && condition.status === "True");
  });
  return kubeconfig;
}

export const nodeProvider: ContainerProvider = { buildImage: buildWithBuildah, createCluster };
