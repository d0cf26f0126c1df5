import { once } from "node:events";
import { createServer } from "node:https";
import { waitUntil } from "../assertions/wait.ts";
import { LOOPBACK, reservePort } from "../process/ports.ts";
import type { LocalCluster } from "./cluster.ts";
import { getApiPath, type KubeObject } from "./kube-api.ts";

/** Quantities, such as `{ cpu: "250m", memory: "64Mi" }`. */
export interface ResourceUsage {
  cpu?: string;
  memory?: string;
}

/** One value for every container, or a function of the pod and container name. `undefined` means no sample. */
export type UsageSource =
  ResourceUsage | undefined | ((pod: KubeObject, container: string) => ResourceUsage | undefined);

export interface PodMetrics {
  /** Sets what metrics.k8s.io reports for the running pods of a namespace. */
  setUsage(namespace: string, usage: UsageSource): void;
  stop(): Promise<void>;
}

const [group, version] = ["metrics.k8s.io", "v1beta1"];
const apiVersion = `${group}/${version}`;
const service = { name: "metrics-server", namespace: "kube-system" };

function buildSample(pod: KubeObject, source: UsageSource): KubeObject[] {
  const containers = pod.spec.containers.flatMap(({ name }: KubeObject) => {
    const usage = typeof source === "function" ? source(pod, name) : source;
    return usage ? [{ name, usage: { cpu: "0", memory: "0", ...usage } }] : [];
  });
  if (pod.status.phase !== "Running" || containers.length === 0) return [];
  const { name, namespace, labels } = pod.metadata;
  return [{ metadata: { name, namespace, labels }, timestamp: new Date().toISOString(), window: "1s", containers }];
}

/** Serves metrics.k8s.io through the API server's aggregation layer, as metrics-server does. */
export async function servePodMetrics(cluster: LocalCluster): Promise<PodMetrics> {
  const sources = new Map<string, UsageSource>();

  async function buildResponse({ pathname, searchParams }: URL): Promise<KubeObject | undefined> {
    if (pathname === `/apis/${apiVersion}`) {
      const pods = { name: "pods", singularName: "", namespaced: true, kind: "PodMetrics", verbs: ["get", "list"] };
      return { kind: "APIResourceList", apiVersion: "v1", groupVersion: apiVersion, resources: [pods] };
    }
    const match = pathname.match(/\/v1beta1(?:\/namespaces\/([^/]+))?\/pods(?:\/([^/]+))?$/);
    if (!match) return undefined;
    const [, namespace, name] = match;
    const selector = encodeURIComponent(searchParams.get("labelSelector") ?? "");
    const pods: KubeObject[] = (await cluster.api.get(`${getApiPath("Pod", namespace)}?labelSelector=${selector}`))
      .items;
    const items = pods.flatMap((pod) => buildSample(pod, sources.get(pod.metadata.namespace)));
    if (!name) return { kind: "PodMetricsList", apiVersion, metadata: {}, items };
    const item = items.find(({ metadata }) => metadata.name === name);
    return item && { kind: "PodMetrics", apiVersion, ...item };
  }

  const { cert, key } = await cluster.ca.issueServer([`${service.name}.${service.namespace}.svc`]);
  const server = createServer({ cert, key }, (request, response) => {
    const sendResponse = (code: number, body?: KubeObject): void => {
      response.writeHead(code, { "content-type": "application/json" });
      response.end(JSON.stringify(body ?? { kind: "Status", apiVersion: "v1", status: "Failure", code }));
    };
    buildResponse(new URL(request.url ?? "/", "https://localhost")).then(
      (body) => sendResponse(body ? 200 : 404, body),
      () => sendResponse(500),
    );
  });
  const port = await reservePort();
  await once(server.listen(port, LOOPBACK), "listening");

  const spec = { type: "ExternalName", externalName: "localhost" };
  await cluster.api.apply({ apiVersion: "v1", kind: "Service", metadata: service, spec });
  await cluster.api.apply({
    apiVersion: "apiregistration.k8s.io/v1",
    kind: "APIService",
    metadata: { name: `${version}.${group}` },
    spec: {
      group,
      version,
      service: { ...service, port },
      caBundle: btoa(cluster.ca.cert),
      groupPriorityMinimum: 100,
      versionPriority: 100,
    },
  });
  await waitUntil(() => cluster.api.get(`/apis/${apiVersion}`));

  return {
    setUsage: (namespace, usage) => void sources.set(namespace, usage),
    async stop() {
      // A dead APIService would stall namespace deletion. The cluster may be gone already.
      await cluster.api.delete(getApiPath("APIService", undefined, `${version}.${group}`)).catch(() => {});
      server.close().closeAllConnections();
    },
  };
}
