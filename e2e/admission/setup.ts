import { type LocalCluster, startCluster } from "../harness/cluster/cluster.ts";
import { type ApiResponse, getApiPath, type KubeObject } from "../harness/cluster/kube-api.ts";
import type { Namespace } from "../harness/cluster/namespace.ts";
import { type KedaTs, startKedaTs } from "../harness/keda-ts.ts";

// With no controller, nothing reads the sources that these manifests name.
export const cluster: LocalCluster = await startCluster({ controllerManager: false });
export const server: KedaTs = await startKedaTs({ kubeconfig: cluster.kubeconfig, args: ["--no-controller"] });

export function createObject(ns: Namespace, object: KubeObject, query = ""): Promise<ApiResponse> {
  return cluster.api.request("POST", getApiPath(object.kind, ns.name) + query, object);
}

export function patchObject(ns: Namespace, kind: string, name: string, change: KubeObject): Promise<ApiResponse> {
  return cluster.api.request("PATCH", getApiPath(kind, ns.name, name), change, "application/merge-patch+json");
}
