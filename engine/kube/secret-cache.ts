// Secrets and ConfigMaps, fetched individually on demand. A metadata-only watch reports changes.
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { API, buildApiPath } from "../api/paths.ts";
import { systemClock } from "../util/clock.ts";
import { hasStatus, ignoreNotFound, type KubeClient } from "./client.ts";
import type { WatchScope } from "./informer.ts";
import { MultiMap } from "./multi-map.ts";
import { listAndWatch } from "./reflector.ts";
import {
  type DataKind,
  decodeData,
  describeRestriction,
  getReferenceKey,
  type SecretData,
  type SecretReader,
} from "./secret-reader.ts";
import type { ObjectList } from "./watch.ts";

const getMetadataAcceptHeader = (kind: string): string => `application/json;as=${kind};g=meta.k8s.io;v=v1`;

/** Callers keep the values that they need, so an object stays only long enough to serve a burst of them. */
const CACHE_OPTIONS = { max: 256, ttl: 30_000, ttlAutopurge: true };
const POLL_MS = 5000;
/** A start with a thousand Secrets must not open a thousand connections. */
const MAX_CONCURRENT_GETS = 16;

/** `key` is `Secret/ns/name` or `ConfigMap/ns/name`. Undefined: anything may have changed. */
export type ChangeListener = (key: string | undefined) => void;

/** Subscribes `listener` to each object that it reads, including one that does not exist. */
export class SubscribedReader implements SecretReader {
  #keys: readonly string[] | undefined;

  constructor(
    private readonly cache: SecretReader,
    private readonly listeners: MultiMap<string, ChangeListener>,
    private readonly listener: ChangeListener,
  ) {}

  get secretNamespace(): string | undefined {
    return this.cache.secretNamespace;
  }

  getSecret(namespace: string, name: string): Promise<SecretData | undefined> {
    this.#subscribe(getReferenceKey("Secret", namespace, name));
    return this.cache.getSecret(namespace, name);
  }

  getConfigMap(namespace: string, name: string): Promise<SecretData | undefined> {
    this.#subscribe(getReferenceKey("ConfigMap", namespace, name));
    return this.cache.getConfigMap(namespace, name);
  }

  /** Removes the subscriptions so far. A later read subscribes again. */
  unsubscribe(): void {
    for (const key of this.#keys ?? []) this.listeners.remove(key, this.listener);
    this.#keys = undefined;
  }

  #subscribe(key: string): void {
    if (!this.#keys?.includes(key)) this.#keys = [...(this.#keys ?? []), key];
    this.listeners.add(key, this.listener);
  }
}

export class SecretCache implements SecretReader {
  readonly #fetched = new LRUCache<string, Promise<SecretData | undefined>>(CACHE_OPTIONS);
  readonly #watches = new Map<string, Promise<void>>();
  readonly #listeners = new MultiMap<string, ChangeListener>();
  readonly #limit = pLimit(MAX_CONCURRENT_GETS);
  #invalidatedAt = 0;

  constructor(
    private readonly kube: KubeClient,
    /** With no `namespaces`, one watch per kind covers the cluster. Otherwise each namespace in use has its own. */
    private readonly options: WatchScope,
    readonly secretNamespace?: string,
  ) {}

  getSecret(namespace: string, name: string): Promise<SecretData | undefined> {
    return this.#get("Secret", namespace, name);
  }

  getConfigMap(namespace: string, name: string): Promise<SecretData | undefined> {
    return this.#get("ConfigMap", namespace, name);
  }

  createReader(listener: ChangeListener): SubscribedReader {
    return new SubscribedReader(this, this.#listeners, listener);
  }

  #get(kind: DataKind, namespace: string, name: string): Promise<SecretData | undefined> {
    const key = getReferenceKey(kind, namespace, name);
    const known = this.#fetched.get(key);
    if (known) return known;
    const fetching = this.#fetch(kind, namespace, name);
    this.#fetched.set(key, fetching);
    fetching.catch(() => this.#fetched.peek(key) === fetching && this.#fetched.delete(key));
    return fetching;
  }

  async #fetch(kind: DataKind, namespace: string, name: string): Promise<SecretData | undefined> {
    const restriction = describeRestriction(this, kind, namespace);
    if (restriction) throw new Error(restriction);
    const isNamespaced = this.options.namespaces?.length || (kind === "Secret" && this.secretNamespace);
    // The watch comes first, or a change just after the GET could be missed.
    await this.#watch(kind, isNamespaced ? namespace : undefined);
    const path = buildApiPath(API[kind], namespace, name);
    const object = await this.#limit(() => this.kube.get<{ data?: SecretData }>(path)).catch(ignoreNotFound);
    return object && decodeData(kind, object);
  }

  #watch(kind: DataKind, namespace: string | undefined): Promise<void> {
    const path = buildApiPath(API[kind], namespace);
    return this.#watches.getOrInsertComputed(path, () => new Promise((start) => this.#listAndWatch(kind, path, start)));
  }

  #listAndWatch(kind: DataKind, path: string, onStarted: () => void): void {
    const { signal, clock = systemClock } = this.options;
    let isFirstTry = true;
    const reportStarted = (): void => {
      isFirstTry = false;
      onStarted();
    };
    const request = { signal, clock, accept: getMetadataAcceptHeader("PartialObjectMetadata") };
    listAndWatch(this.kube, path, request, {
      list: async () => {
        const probe = { signal, accept: getMetadataAcceptHeader("PartialObjectMetadataList"), query: { limit: 1 } };
        const { metadata } = await this.kube.get<ObjectList<unknown>>(path, probe);
        if (!isFirstTry) this.#invalidate(undefined);
        return metadata.resourceVersion;
      },
      onEvent: ({ object: { metadata } }) =>
        this.#invalidate(getReferenceKey(kind, metadata.namespace ?? "", metadata.name)),
      onWatchHealthy: reportStarted,
      onWatchError: (error) => {
        // A role that may get but not list still sees changes, by polling.
        if (!isFirstTry && hasStatus(error, 403) && clock.now() - this.#invalidatedAt > POLL_MS)
          this.#invalidate(undefined);
        reportStarted();
      },
    }).finally(reportStarted);
  }

  #invalidate(key: string | undefined): void {
    if (key) this.#fetched.delete(key);
    else {
      this.#fetched.clear();
      this.#invalidatedAt = (this.options.clock ?? systemClock).now();
    }
    const listeners = key
      ? this.#listeners.get(key)
      : new Set([...this.#listeners.values()].flatMap((set) => [...set]));
    for (const listener of listeners ?? []) listener(key);
  }
}
