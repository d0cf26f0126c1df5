// A manual clock and an in-memory API server, for unit tests.
import type { IncomingMessage } from "node:http";
import { PassThrough } from "node:stream";
import { setImmediate as flushTasks } from "node:timers/promises";
import type { KubeObject } from "../../api/common.ts";
import type { Clock } from "../../util/clock.ts";
import { ApiError, KubeClient, type RequestOptions } from "../client.ts";
import { ClusterConfig } from "../cluster-config.ts";

export class FakeClock implements Clock {
  #time = Date.parse("2027-01-01T12:00:00Z");
  readonly #timers = new Set<{ at: number; callback: () => void }>();

  now(): number {
    return this.#time;
  }

  monotonicNow(): number {
    return this.#time;
  }

  schedule(delayMs: number, callback: () => void): () => void {
    const timer = { at: this.#time + delayMs, callback };
    this.#timers.add(timer);
    return () => this.#timers.delete(timer);
  }

  /** Fires the due timers in order, and runs pending I/O callbacks after each. */
  async advance(durationMs = 0): Promise<void> {
    const end = this.#time + durationMs;
    for (;;) {
      for (let iteration = 0; iteration < 5; iteration++) await flushTasks();
      const [next] = [...this.#timers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at);
      this.#time = next?.at ?? end;
      if (!next) return;
      this.#timers.delete(next);
      next.callback();
    }
  }
}

type StoredObject = KubeObject & { spec?: object; status?: object };

/** The all-namespaces collection path of an object or a collection. */
function getCollectionPath(path: string): string {
  return path.replace(/\/namespaces\/[^/]+(\/[^/]+).*/, "$1");
}

export class FakeKubeClient extends KubeClient {
  readonly objects = new Map<string, StoredObject>();
  /** `METHOD path` of each write. */
  readonly writes: string[] = [];
  /** While set, every request rejects with it. */
  error: Error | undefined;
  readonly #watches = new Map<PassThrough, string>();
  #version = 0;

  constructor() {
    super(new ClusterConfig({ server: "http://fake.invalid" }));
  }

  put(path: string, object: StoredObject): StoredObject {
    const stored = { ...object, metadata: { uid: path, ...object.metadata, resourceVersion: String(++this.#version) } };
    this.objects.set(path, stored);
    this.#emit(path, "MODIFIED", stored);
    return structuredClone(stored);
  }

  remove(path: string): void {
    this.#emit(path, "DELETED", this.objects.get(path));
    this.objects.delete(path);
  }

  override async open(_method: string, path: string): Promise<IncomingMessage> {
    const stream = new PassThrough();
    this.#watches.set(stream, path);
    return stream as unknown as IncomingMessage;
  }

  override async request<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    options.guard?.();
    if (this.error) throw this.error;
    if (method !== "GET") this.writes.push(`${method} ${path}`);
    if (options.query?.limit || options.query?.labelSelector) {
      const items = [...this.objects].filter(([key]) => getCollectionPath(key) === path).map(([, item]) => item);
      return structuredClone({ metadata: { resourceVersion: String(this.#version) }, items }) as T;
    }
    const body = options.body as StoredObject;
    if (method === "POST") {
      if (this.objects.has(`${path}/${body.metadata.name}`)) throw new ApiError(409, "already exists");
      return this.put(`${path}/${body.metadata.name}`, body) as T;
    }
    const key = path.replace(/\/(status|scale)$/, "");
    const existing = this.objects.get(key);
    if (!existing) throw new ApiError(404, "not found");
    if (method === "GET") return structuredClone(existing) as T;
    if (method === "PUT" && body.metadata.resourceVersion === existing.metadata.resourceVersion)
      return this.put(key, body) as T;
    if (method === "PUT") throw new ApiError(409, "conflict");
    const value = Array.isArray(body) ? body.at(-1).value : undefined;
    if (path.endsWith("/status")) return this.put(key, { ...existing, status: value }) as T;
    if (path.endsWith("/scale")) return this.put(key, { ...existing, spec: body.spec ?? { replicas: value } }) as T;
    throw new Error(`FakeKubeClient does not implement ${method} ${path}`);
  }

  #emit(path: string, type: string, object: StoredObject | undefined): void {
    for (const [stream, watchedPath] of this.#watches) {
      if (watchedPath === getCollectionPath(path)) stream.write(`${JSON.stringify({ type, object })}\n`);
    }
  }
}
