// Keeps a cache of each scale target kind that is in use.
import type { KubeObject } from "../api/common.ts";
import type { ApiResource } from "../api/paths.ts";
import { getWorkloadKey, type TargetRef, withTargetDefaults } from "../api/scaled-object.ts";
import type { Container, PodSpec, Workload } from "../api/workloads.ts";
import { systemClock } from "../util/clock.ts";
import type { KubeClient } from "./client.ts";
import { discoverKind, type KindLookup } from "./discovery.ts";
import { Informer, type WatchScope } from "./informer.ts";

export interface CachedWorkload extends Workload {
  /** The field manager that last set spec.replicas. */
  replicasManager?: string;
}

const UNKNOWN_KIND_RETRY_MS = 3000;

function trimContainer({ name, restartPolicy, resources, env, envFrom }: Container): Container {
  return { name, restartPolicy, resources, env, envFrom };
}

export function trimPodSpec(spec: PodSpec): PodSpec {
  // A custom kind may keep anything under these names.
  const trimContainers = (containers: unknown): Container[] | undefined =>
    Array.isArray(containers) ? containers.map(trimContainer) : undefined;
  const { containers, initContainers, resources, serviceAccountName } = spec;
  return {
    containers: trimContainers(containers),
    initContainers: trimContainers(initContainers),
    resources,
    serviceAccountName,
  };
}

export function getReplicasManager({ metadata }: KubeObject): string | undefined {
  return metadata.managedFields?.findLast(({ fieldsV1 }) => Object(fieldsV1?.["f:spec"])["f:replicas"])?.manager;
}

function trimWorkload(workload: Workload): CachedWorkload {
  const { name, namespace, uid, resourceVersion, generation, deletionTimestamp } = workload.metadata;
  const podSpec = workload.spec?.template?.spec;
  return {
    apiVersion: workload.apiVersion,
    kind: workload.kind,
    metadata: { name, namespace, uid, resourceVersion, generation, deletionTimestamp },
    spec: { replicas: workload.spec?.replicas, template: podSpec && { spec: trimPodSpec(podSpec) } },
    status: { readyReplicas: workload.status?.readyReplicas },
    replicasManager: getReplicasManager(workload),
  };
}

export class ScaleTargetInformers {
  readonly #kinds = new Map<string, Promise<KindLookup>>();
  readonly #informers = new Map<string, Informer<CachedWorkload>>();
  readonly #listeners = new Set<(workloadKey: string) => void>();

  constructor(
    private readonly kube: KubeClient,
    private readonly scope: WatchScope,
  ) {}

  /** Rejects if discovery fails. A failure or an unknown kind is cached for UNKNOWN_KIND_RETRY_MS. */
  resolveKind(ref: TargetRef): Promise<KindLookup> {
    const { apiVersion, kind } = withTargetDefaults(ref);
    const key = `${apiVersion}/${kind}`;
    return this.#kinds.getOrInsertComputed(key, () => {
      const lookup = discoverKind(this.kube, ref);
      const { clock = systemClock } = this.scope;
      const scheduleEviction = (): unknown => clock.schedule(UNKNOWN_KIND_RETRY_MS, () => this.#kinds.delete(key));
      lookup.then(({ api }) => api ?? scheduleEviction(), scheduleEviction);
      return lookup;
    });
  }

  /** Starts the watch on first use: check `isWatchHealthy` before trusting an absence. */
  getInformer(api: ApiResource): Informer<CachedWorkload> {
    return this.#informers.getOrInsertComputed(`${api.apiVersion}/${api.plural}`, () => {
      const informer = new Informer<CachedWorkload>(this.kube, api, { ...this.scope, transform: trimWorkload });
      informer.onChange((current, previous) => {
        const { namespace, name } = ((current ?? previous) as CachedWorkload).metadata;
        for (const listener of this.#listeners) listener(getWorkloadKey(namespace, { ...api, name }));
      });
      return informer;
    });
  }

  /** Calls `listener` until `signal` aborts. */
  onChange(listener: (workloadKey: string) => void, signal?: AbortSignal): void {
    this.#listeners.add(listener);
    signal?.addEventListener("abort", () => this.#listeners.delete(listener));
  }
}
