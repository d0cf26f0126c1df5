import type { KubeObject } from "../api/common.ts";
import { type ApiResource, buildApiPath } from "../api/paths.ts";
import type { Clock } from "../util/clock.ts";
import type { KubeClient } from "./client.ts";
import { ObjectIndex } from "./object-index.ts";
import { listAndWatch } from "./reflector.ts";
import { listPages } from "./watch.ts";

export interface WatchScope {
  /** Empty or unset: the whole cluster. */
  namespaces?: readonly string[];
  signal: AbortSignal;
  clock?: Clock;
}

export interface InformerOptions<T> extends WatchScope {
  labelSelector?: string;
  fieldSelector?: string;
  /** Keeps only what is needed of each object. */
  transform?: (object: T) => T;
  /** The keys under which `byIndex` returns an object. */
  index?: (object: T) => string[];
}

/** `current` is undefined after a deletion, and `previous` after a creation. */
export type Listener<T> = (current: T | undefined, previous: T | undefined) => void;

export function getObjectKey(namespace: string | undefined, name: string): string {
  return `${namespace ?? ""}/${name}`;
}

export function getKey({ metadata }: KubeObject): string {
  return getObjectKey(metadata.namespace, metadata.name);
}

/** A live, indexed copy of one kind of object. */
export class Informer<T extends KubeObject> {
  /** Settles once every namespace has been listed. */
  readonly synced: Promise<void>;
  /** Settles once every namespace has been listed, or a request has failed. */
  readonly firstAttempt: Promise<void>;
  /** Why the copy is not current, if a request failed. */
  error: unknown;
  readonly #objects = new Map<string, T>();
  readonly #index = new ObjectIndex<T>();
  readonly #listeners = new Set<Listener<T>>();
  readonly #failure = Promise.withResolvers<void>();
  readonly #staleNamespaces = new Set<string | undefined>();

  constructor(
    private readonly kube: KubeClient,
    readonly api: ApiResource,
    private readonly options: InformerOptions<T>,
  ) {
    const scopes = options.namespaces?.length ? options.namespaces : [undefined];
    this.synced = Promise.all(scopes.map((namespace) => this.#listAndWatch(namespace))).then(() => {});
    this.firstAttempt = Promise.race([this.synced, this.#failure.promise]);
  }

  /** False before the first list and while the connection is lost. */
  get isWatchHealthy(): boolean {
    return this.#staleNamespaces.size === 0;
  }

  get(namespace: string | undefined, name: string): T | undefined {
    return this.#objects.get(getObjectKey(namespace, name));
  }

  byIndex(indexKey: string): readonly T[] {
    return this.#index.list(indexKey);
  }

  values(): Iterable<T> {
    return this.#objects.values();
  }

  /** Calls `listener` until `signal` aborts. */
  onChange(listener: Listener<T>, signal?: AbortSignal): void {
    this.#listeners.add(listener);
    signal?.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  #listAndWatch(namespace: string | undefined): Promise<void> {
    const { labelSelector, fieldSelector, signal, clock } = this.options;
    const request = { query: { labelSelector, fieldSelector }, signal };
    const path = buildApiPath(this.api, namespace);
    this.#staleNamespaces.add(namespace);
    return new Promise((resolve) => {
      void listAndWatch<T>(
        this.kube,
        path,
        { ...request, clock },
        {
          list: async (versionQuery) => {
            const listed = new Set<string>();
            let resourceVersion = "";
            const query = { ...request.query, ...versionQuery };
            for await (const page of listPages<T>(this.kube, path, { signal, query })) {
              resourceVersion = page.metadata.resourceVersion;
              for (const item of page.items) {
                listed.add(getKey(item));
                this.#store(getKey(item), item);
              }
            }
            for (const [key, { metadata }] of this.#objects) {
              if (!listed.has(key) && (!namespace || metadata.namespace === namespace)) this.#store(key, undefined);
            }
            return resourceVersion;
          },
          onEvent: ({ type, object }) => this.#store(getKey(object), type === "DELETED" ? undefined : object),
          onWatchError: (error) => {
            this.error = error;
            this.#failure.resolve();
            this.#staleNamespaces.add(namespace);
          },
          onWatchHealthy: () => {
            this.#staleNamespaces.delete(namespace);
            if (this.isWatchHealthy) this.error = undefined;
            resolve();
          },
        },
      );
    });
  }

  #store(key: string, received: T | undefined): void {
    const previous = this.#objects.get(key);
    if (previous?.metadata.resourceVersion === received?.metadata.resourceVersion) return;
    const current = received && this.#transform(received);
    if (current) this.#objects.set(key, current);
    else this.#objects.delete(key);
    if (previous) for (const indexKey of this.options.index?.(previous) ?? []) this.#index.remove(indexKey, previous);
    if (current) for (const indexKey of this.options.index?.(current) ?? []) this.#index.add(indexKey, current);
    for (const listener of this.#listeners) listener(current, previous);
  }

  #transform(received: T): T {
    // Lists of built-in kinds leave these out of their items.
    received.kind = this.api.kind;
    received.apiVersion = this.api.apiVersion;
    const object = this.options.transform?.(received) ?? received;
    const { managedFields: _, annotations, ...metadata } = object.metadata;
    const { "kubectl.kubernetes.io/last-applied-configuration": __, ...retained } = annotations ?? {};
    const hasAnnotations = Object.keys(retained).length > 0;
    return { ...object, metadata: hasAnnotations ? { ...metadata, annotations: retained } : metadata };
  }
}
