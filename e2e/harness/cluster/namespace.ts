import { parseAllDocuments } from "yaml";
import { type PollOptions, waitUntil } from "../assertions/wait.ts";
import { getApiPath, type KubeApi, type KubeObject } from "./kube-api.ts";
import type { Kubectl } from "./kubectl.ts";

/** One test's own namespace. Kinds are written as for `getApiPath`. */
export interface Namespace {
  name: string;
  /** kubectl with `--namespace` set. */
  kubectl: Kubectl;
  /** Applies objects or YAML text in order, through the API, and throws if one is rejected. */
  apply(...manifests: (string | KubeObject | KubeObject[])[]): Promise<KubeObject[]>;
  get(kind: string, name: string): Promise<KubeObject>;
  exists(kind: string, name: string): Promise<boolean>;
  list(kind: string, labelSelector?: string): Promise<KubeObject[]>;
  /** A JSON merge patch. */
  patch(kind: string, name: string, patch: KubeObject): Promise<KubeObject>;
  delete(kind: string, name: string): Promise<void>;
  /** `spec.replicas`, of a Deployment unless `kind` is given. */
  getReplicas(name: string, kind?: string): Promise<number>;
  getReadyReplicas(name: string, kind?: string): Promise<number>;
  scale(name: string, replicas: number, kind?: string): Promise<void>;
  waitForReplicas(name: string, replicas: number, options?: PollOptions & { kind?: string }): Promise<void>;
  /** Watches a Deployment. The result grows by each new value of `spec.replicas`, starting with the present one. */
  recordReplicas(name: string): Promise<number[]>;
  /** A status condition, of a ScaledObject unless `kind` is given. */
  getCondition(name: string, type: string, kind?: string): Promise<KubeObject | undefined>;
  waitForCondition(name: string, type: string, status?: string, kind?: string): Promise<KubeObject>;
  /** The events about objects of this name. */
  listEvents(name: string): Promise<KubeObject[]>;
}

export async function createNamespace(
  api: KubeApi,
  kubectl: Kubectl,
  prefix: string,
  labels?: Record<string, string>,
): Promise<Namespace> {
  const created = await api.post(getApiPath("Namespace"), { metadata: { generateName: `${prefix}-`, labels } });
  return createNamespaceClient(api, kubectl, created.metadata.name);
}

export function createNamespaceClient(api: KubeApi, kubectl: Kubectl, namespace: string): Namespace {
  const getPath = (kind: string, name?: string): string => getApiPath(kind, namespace, name);
  const getScalePath = (name: string, kind = "Deployment"): string => `${getPath(kind, name)}/scale`;
  const parseObjects = (manifest: string | KubeObject): KubeObject[] =>
    typeof manifest === "string"
      ? parseAllDocuments(manifest).flatMap((document) => document.toJS() ?? [])
      : [manifest];

  const self: Namespace = {
    name: namespace,
    kubectl: (args, options) => kubectl([...args, "--namespace", namespace], options),
    async apply(...manifests) {
      const applied = [];
      for (const object of manifests.flat().flatMap(parseObjects)) {
        applied.push(await api.apply({ ...object, metadata: { ...object.metadata, namespace } }));
      }
      return applied;
    },
    get: (kind, name) => api.get(getPath(kind, name)),
    exists: (kind, name) =>
      self.get(kind, name).then(
        () => true,
        (error) => (error.status === 404 ? false : Promise.reject(error)),
      ),
    list: async (kind, selector = "") =>
      (await api.get(`${getPath(kind)}?labelSelector=${encodeURIComponent(selector)}`)).items,
    patch: (kind, name, patch) => api.patch(getPath(kind, name), patch),
    delete: async (kind, name) => void (await api.delete(`${getPath(kind, name)}?propagationPolicy=Background`)),
    getReplicas: async (name, kind) => (await api.get(getScalePath(name, kind))).spec.replicas ?? 0,
    getReadyReplicas: async (name, kind = "Deployment") => (await self.get(kind, name)).status?.readyReplicas ?? 0,
    scale: async (name, replicas, kind) => void (await api.patch(getScalePath(name, kind), { spec: { replicas } })),
    waitForReplicas: (name, expected, { kind, ...options } = {}) =>
      waitUntil(
        async () => {
          const replicas = await self.getReplicas(name, kind);
          if (replicas !== expected) throw new Error(`it has ${replicas}`);
        },
        { description: `${namespace}/${name} to have ${expected} replicas`, ...options },
      ),
    async recordReplicas(name) {
      const history: number[] = [];
      api.watch(`${getPath("Deployment")}?fieldSelector=metadata.name=${name}`, ({ spec }) => {
        if (history.at(-1) !== spec.replicas) history.push(spec.replicas);
      });
      await waitUntil(() => history.length > 0, { interval: 20, description: `a first sight of ${namespace}/${name}` });
      return history;
    },
    getCondition: async (name, type, kind = "ScaledObject") =>
      (await self.get(kind, name)).status?.conditions?.find((condition: KubeObject) => condition.type === type),
    waitForCondition: (name, type, status = "True", kind) =>
      waitUntil(
        async () => {
          const condition = await self.getCondition(name, type, kind);
          if (condition?.status !== status) throw new Error(`it is ${JSON.stringify(condition)}`);
          return condition;
        },
        { description: `${namespace}/${name} to have ${type}=${status}` },
      ),
    listEvents: async (name) => (await api.get(`${getPath("Event")}?fieldSelector=involvedObject.name=${name}`)).items,
  };
  return self;
}
