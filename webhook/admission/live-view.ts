// The cluster state for one admission request. Reads return cached objects synchronously, and start an API lookup
// for an object that is missing or may be stale. `awaitLookups` waits for those lookups.
import type { ClusterView, Lookup, ValidationOptions } from "../../engine/admission/cluster-view.ts";
import { getExclusiveKeys } from "../../engine/admission/rules/conflicts.ts";
import type { KubeObject } from "../../engine/api/common.ts";
import { API, type ApiResource, buildApiPath } from "../../engine/api/paths.ts";
import { getBuiltInKind, getWorkloadKey, type ScaledObject, type TargetRef } from "../../engine/api/scaled-object.ts";
import type { TriggerAuthentication } from "../../engine/api/trigger-authentication.ts";
import type { Hpa, LimitRange, Workload } from "../../engine/api/workloads.ts";
import type { SharedInformers } from "../../engine/controller/informers.ts";
import { ignoreNotFound } from "../../engine/kube/client.ts";
import type { KindLookup } from "../../engine/kube/discovery.ts";
import {
  type DataKind,
  describeRestriction,
  getReferenceKey,
  type SecretReader,
} from "../../engine/kube/secret-reader.ts";

export interface ViewOptions extends ValidationOptions {
  informers: SharedInformers;
  secrets: SecretReader;
  clusterObjectNamespace: string;
  provisional: boolean;
}

const MAX_LOOKUPS = 40;
const NOT_FOUND = { notFoundReason: "does not exist yet" };

function getKey(kind: string | undefined, namespace: string | undefined, name: string): string {
  return `${kind}/${namespace ?? ""}/${name}`;
}

export class LiveView implements ClusterView {
  readonly mode: ValidationOptions["mode"];
  readonly activeController: ValidationOptions["activeController"];
  readonly provisional: boolean;
  readonly clusterObjectNamespace: string;
  readonly #requestedKeys = new Set<string>();
  /** Lookup results, newer than the caches. An undefined value means that the object does not exist. */
  readonly #results = new Map<string, unknown>();
  #pending: Promise<unknown>[] = [];

  constructor(private readonly options: ViewOptions) {
    this.mode = options.mode;
    this.activeController = options.activeController;
    this.provisional = options.provisional;
    this.clusterObjectNamespace = options.clusterObjectNamespace;
  }

  /** Resolves when all pending lookups finish; undefined if there are none. Failed lookups are not retried. */
  awaitLookups(): Promise<unknown> | undefined {
    const pending = this.#pending;
    this.#pending = [];
    return pending.length > 0 ? Promise.allSettled(pending) : undefined;
  }

  /** Starts a lookup of an object that a finding depends on. */
  markStale({ apiVersion, kind, metadata }: KubeObject): void {
    const api = Object.values<ApiResource>(API).find((item) => item.kind === kind && item.apiVersion === apiVersion);
    if (api) this.#fetch(api, metadata.namespace, metadata.name);
  }

  /** Records an object that the caller has fetched. */
  addObject(object: KubeObject): void {
    const key = getKey(object.kind, object.metadata.namespace, object.metadata.name);
    this.#requestedKeys.add(key);
    this.#results.set(key, object);
  }

  getScaledObjects(key: string): readonly ScaledObject[] {
    const cached = this.options.informers.scaledObjects.byIndex(key);
    return this.#mergeFetched(API.ScaledObject, cached, (object) => getExclusiveKeys(object).includes(key));
  }

  getHpas(key: string): readonly Hpa[] {
    const targetsWorkload = ({ metadata, spec }: Hpa): boolean =>
      getWorkloadKey(metadata.namespace, spec.scaleTargetRef) === key;
    return this.#mergeFetched(API.Hpa, this.options.informers.hpas.byIndex(key), targetsWorkload);
  }

  /** Called only when a container lacks a resource request, which would deny the object. */
  getLimitRanges(namespace: string): readonly LimitRange[] {
    const cached = this.options.informers.limitRanges.byIndex(namespace);
    if (cached.length > 0) return cached;
    const path = buildApiPath(API.LimitRange, namespace);
    return (
      this.#startLookup(path, () => this.options.informers.kube.get<{ items: LimitRange[] }>(path)).found?.items ?? []
    );
  }

  getWorkload(namespace: string, ref: TargetRef): Lookup<Workload> {
    const { workloads } = this.options.informers;
    const builtIn = getBuiltInKind(ref);
    if (builtIn)
      return this.#getOrFetch(builtIn, namespace, ref.name, workloads.getInformer(builtIn).get(namespace, ref.name));
    // No informer is started for a custom kind, because the object may still be denied.
    const kind = this.#startLookup<KindLookup>("kind", () => workloads.resolveKind(ref)).found;
    if (!kind) return {};
    if (kind.api) return this.#fetch(kind.api, namespace, ref.name);
    return { notFoundReason: `cannot be scaled yet: ${kind.reason}` };
  }

  getAuthentication(
    kind: TriggerAuthentication["kind"],
    namespace: string,
    name: string,
  ): Lookup<TriggerAuthentication> {
    const cached = this.options.informers.getAuthentication(kind, namespace, name);
    return this.#getOrFetch(API[kind], kind === "TriggerAuthentication" ? namespace : undefined, name, cached);
  }

  getDataKeys(kind: DataKind, namespace: string, name: string): Lookup<string[]> {
    const restriction = describeRestriction(this.options.secrets, kind, namespace);
    if (restriction) return { notFoundReason: `cannot be read: ${restriction}` };
    return this.#startLookup(getReferenceKey(kind, namespace, name), async () => {
      const data = await this.options.secrets[kind === "Secret" ? "getSecret" : "getConfigMap"](namespace, name);
      return data && Object.keys(data);
    });
  }

  #mergeFetched<T extends KubeObject>(api: ApiResource, cached: readonly T[], matches: (item: T) => boolean): T[] {
    const isFetched = ({ metadata }: T): boolean =>
      this.#results.has(getKey(api.kind, metadata.namespace, metadata.name));
    const fresh = ([...this.#results.values()] as (T | undefined)[]).filter((item) => item?.kind === api.kind) as T[];
    return [...cached.filter((item) => !isFetched(item)), ...fresh.filter(matches)];
  }

  #getOrFetch<T>(api: ApiResource, namespace: string | undefined, name: string, cached: T | undefined): Lookup<T> {
    const isFetched = this.#results.has(getKey(api.kind, namespace, name));
    return cached && !isFetched ? { found: cached } : this.#fetch(api, namespace, name);
  }

  #fetch<T>(api: ApiResource, namespace: string | undefined, name: string): Lookup<T> {
    const getObject = async (): Promise<T | undefined> =>
      this.options.informers.kube.get<T>(buildApiPath(api, namespace, name)).catch(ignoreNotFound);
    return this.#startLookup(getKey(api.kind, namespace, name), getObject);
  }

  #startLookup<T>(key: string, fetchObject: () => Promise<T | undefined>): Lookup<T> {
    if (this.#results.has(key)) {
      const found = this.#results.get(key) as T | undefined;
      return found === undefined ? NOT_FOUND : { found };
    }
    if (!this.#requestedKeys.has(key) && this.#requestedKeys.size < MAX_LOOKUPS) {
      this.#requestedKeys.add(key);
      this.#pending.push(fetchObject().then((found) => this.#results.set(key, found)));
    }
    return {};
  }
}
