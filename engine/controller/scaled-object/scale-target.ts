// Reads and writes the replica count of a ScaledObject's workload.
import { API, type ApiResource, buildApiPath } from "../../api/paths.ts";
import { getBuiltInKind, getWorkloadKey, type TargetRef, withTargetDefaults } from "../../api/scaled-object.ts";
import type { PodSpec, Scale } from "../../api/workloads.ts";
import type { ObjectProblem } from "../../explain/response.ts";
import { hasStatus, ignoreNotFound, type RequestOptions } from "../../kube/client.ts";
import type { Informer } from "../../kube/informer.ts";
import type { CachedWorkload } from "../../kube/scale-target-informers.ts";
import { listAll } from "../../kube/watch.ts";
import { getErrorMessage } from "../../util/messages.ts";
import type { SharedInformers } from "../informers.ts";

export interface ScaleTargetState {
  uid: string | undefined;
  replicas: number;
  readyReplicas: number;
  /** The field manager that last set the replicas. */
  manager?: string;
}

/** The poll interval for a kind that does not exist yet, or that RBAC allows scaling but not watching. */
export const TARGET_RECHECK_MS = 3000;

function isNewer(version: string | undefined, other: string | undefined): boolean {
  return Number(version) > Number(other);
}

export class MissingSelectorError extends Error {}

export class ScaleTarget {
  api: ApiResource | undefined;
  /** Why there is nothing to scale. */
  problem: ObjectProblem | undefined;
  readonly key: string;
  readonly #isBuiltIn: boolean;
  #informer: Informer<CachedWorkload> | undefined;
  /** From our last read or write of /scale, which may be ahead of the cache. */
  #scale: Scale | undefined;
  #loaded = { at: 0, version: "" as string | undefined };

  constructor(
    private readonly informers: SharedInformers,
    private readonly namespace: string | undefined,
    readonly ref: TargetRef,
  ) {
    this.key = getWorkloadKey(namespace, ref);
    this.api = getBuiltInKind(ref);
    this.#isBuiltIn = this.api !== undefined;
    this.#informer = this.api && informers.workloads.getInformer(this.api);
  }

  get label(): string {
    return `${this.api?.kind ?? withTargetDefaults(this.ref).kind} ${this.ref.name}`;
  }

  /** Whether changes to the workload produce watch events. */
  get isWatched(): boolean {
    return this.#informer?.isWatchHealthy ?? false;
  }

  get podSpec(): PodSpec | undefined {
    return this.#cached?.spec?.template?.spec;
  }

  /** Whether `load` has to be awaited before `targetState` can be trusted. Never, for a Deployment that is being watched. */
  get isStale(): boolean {
    if (this.#loaded.at < 0) return true;
    if (!this.isWatched) return this.informers.clock.now() - this.#loaded.at >= TARGET_RECHECK_MS * 0.9;
    return !this.#isBuiltIn && this.#cached?.metadata.resourceVersion !== this.#loaded.version;
  }

  get targetState(): ScaleTargetState | undefined {
    const cached = this.#cached;
    const scale = this.#scale;
    const isAhead =
      !this.#isBuiltIn || !cached || isNewer(scale?.metadata.resourceVersion, cached.metadata.resourceVersion);
    const source = isAhead ? scale : cached;
    if (!source || (this.isWatched && !cached)) return undefined;
    return {
      uid: source.metadata.uid,
      replicas: source.spec?.replicas ?? 0,
      readyReplicas: cached?.status?.readyReplicas ?? (cached && this.#isBuiltIn ? 0 : (scale?.status?.replicas ?? 0)),
      manager: cached?.replicasManager,
    };
  }

  get notFoundProblem(): ObjectProblem {
    const remediation = "create it, or correct spec.scaleTargetRef";
    return (
      this.problem ?? { kind: "target", cause: `${this.label} does not exist`, remedy: remediation, isBlocking: true }
    );
  }

  /** Rejects when the API server request fails. */
  async load(): Promise<void> {
    const { kube, workloads, uncachedReads } = this.informers;
    this.problem = undefined;
    if (!this.api) {
      const lookup = await workloads.resolveKind(this.ref);
      if (!lookup.api) this.problem = { kind: "target", cause: lookup.reason, isBlocking: true };
      this.api = lookup.api;
      this.#informer = lookup.api && workloads.getInformer(lookup.api);
    }
    await this.#informer?.firstAttempt;
    const version = this.#cached?.metadata.resourceVersion;
    if (this.api && !(this.#isBuiltIn && this.isWatched && this.#loaded.at >= 0)) {
      const getScale = (): Promise<Scale> => kube.get(this.#path);
      this.#scale = await uncachedReads.run(this.namespace ?? "", getScale).catch((error) => {
        if (!hasStatus(error, 403)) return ignoreNotFound(error);
        const remediation = `add ${this.api?.kind} to the chart's rbac.scaledRefKinds`;
        this.problem = { kind: "target", cause: getErrorMessage(error), remedy: remediation, isBlocking: true };
        return undefined;
      });
    }
    this.#loaded = { at: this.informers.clock.now(), version };
  }

  /** Returns false, and writes nothing, if the count is no longer `from`. */
  async write(from: number, to: number, options: RequestOptions): Promise<boolean> {
    // A count of 0 is left out of a Scale, so it cannot be tested; raising it does no harm either way.
    const patch =
      from === 0
        ? { spec: { replicas: to } }
        : [
            { op: "test", path: "/spec/replicas", value: from },
            { op: "replace", path: "/spec/replicas", value: to },
          ];
    try {
      this.#scale = await this.informers.kube.patch<Scale>(this.#path, patch, options);
      return true;
    } catch (error) {
      // Even a write that timed out may have been applied.
      this.#loaded.at = -1;
      if (!hasStatus(error, 404, 409, 422)) throw error;
      await this.load();
      if (this.targetState?.replicas === from && !hasStatus(error, 409)) throw error;
      return false;
    }
  }

  /** The workload's pods, or their metrics. */
  async list<T>(api: ApiResource): Promise<T[]> {
    const { kube } = this.informers;
    const known = this.#scale?.metadata.uid === this.targetState?.uid ? this.#scale : undefined;
    const scale = known ?? (await kube.get<Scale>(this.#path));
    this.#scale = scale;
    const labelSelector = scale.status?.selector;
    if (!labelSelector)
      throw new MissingSelectorError(`${this.label} names no selector for its pods in its scale subresource`);
    const query = api === API.Pod ? { labelSelector, resourceVersion: "0" } : { labelSelector };
    return listAll<T>(kube, buildApiPath(api, this.namespace), { query });
  }

  /** Whether `targetState.readyReplicas` is current. A custom kind may omit the field, always or only at 0. */
  get countsReadyPods(): boolean {
    return this.isWatched && (this.#isBuiltIn || this.#cached?.status?.readyReplicas !== undefined);
  }

  get #cached(): CachedWorkload | undefined {
    return this.#informer?.get(this.namespace, this.ref.name);
  }

  get #path(): string {
    return buildApiPath(this.api as ApiResource, this.namespace, this.ref.name, "scale");
  }
}
