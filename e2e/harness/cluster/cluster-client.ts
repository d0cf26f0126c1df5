import { readdirSync, readFileSync } from "node:fs";
import { parse } from "yaml";
import { waitUntil } from "../assertions/wait.ts";
import { getRepoPath } from "../paths.ts";
import type { Runtime } from "../process/programs.ts";
import { createKubeApi, getApiPath, type KubeApi } from "./kube-api.ts";
import { type Kubectl, runKubectl } from "./kubectl.ts";
import { createNamespace, type Namespace } from "./namespace.ts";

/** A cluster client for scenarios, on every provider. It acts as the cluster's administrator. */
export interface Cluster {
  /** The path of the kubeconfig. */
  kubeconfig: string;
  api: KubeApi;
  kubectl: Kubectl;
  /** Creates a namespace named `prefix` and a random suffix. */
  createNamespace(prefix?: string, labels?: Record<string, string>): Promise<Namespace>;
  /** Installs manifests/crds, for tests that run no server. */
  installCrds(): Promise<void>;
  createServiceAccountToken(namespace: string, name: string): Promise<string>;
}

export function createClusterClient(kubeconfig: string, runtime?: Runtime): Cluster {
  const api = createKubeApi(kubeconfig);
  const runBoundKubectl: Kubectl = (args, options) => runKubectl(args, { kubeconfig, runtime, ...options });
  return {
    kubeconfig,
    api,
    kubectl: runBoundKubectl,
    createNamespace: (prefix = "test", labels) => createNamespace(api, runBoundKubectl, prefix, labels),
    async installCrds() {
      for (const file of readdirSync(getRepoPath("manifests/crds"))) {
        const { spec } = await api.apply(parse(readFileSync(getRepoPath("manifests/crds", file), "utf8")));
        await waitUntil(() => api.get(`/apis/${spec.group}/${spec.versions[0].name}/${spec.names.plural}`));
      }
    },
    async createServiceAccountToken(namespace, name) {
      const request = await api.post(`${getApiPath("ServiceAccount", namespace, name)}/token`, { spec: {} });
      return request.status.token;
    },
  };
}
