// Divides DNS look-ups among namespaces. getaddrinfo cannot be cancelled, and runs on a small thread pool.
import dns, { type LookupAddress, type LookupOptions } from "node:dns";
import process from "node:process";
import { promisify } from "node:util";
import { LRUCache } from "lru-cache";
import { type Clock, systemClock } from "../util/clock.ts";
import { NamespaceLimiter } from "../util/namespace-limiter.ts";
import { getReadingNamespace } from "../util/read-context.ts";

export type SystemLookup = (host: string, options: LookupOptions & { all: true }) => Promise<LookupAddress[]>;

/** The resolver retransmits a query after 5 s by default, so one lost packet does not exceed this. */
const UNRESPONSIVE_MS = 6000;
const MAX_UNRESPONSIVE_HOSTS = 2000;
const DEFAULT_THREAD_COUNT = 4;

export class HostResolver {
  readonly #limiter: NamespaceLimiter;
  /** Hosts whose last look-up exceeded UNRESPONSIVE_MS share a quarter of the threads. */
  readonly #unresponsiveLimiter: NamespaceLimiter;
  readonly #unresponsiveHosts = new LRUCache<string, true>({ max: MAX_UNRESPONSIVE_HOSTS });
  readonly #pendingLookups = new Map<string, Promise<LookupAddress[]>>();

  constructor(
    private readonly systemLookup: SystemLookup,
    threadCount: number,
    private readonly clock: Clock = systemClock,
  ) {
    const getShare = (fraction: number): number => Math.max(1, Math.floor(threadCount * fraction));
    this.#limiter = new NamespaceLimiter({ perNamespace: getShare(1 / 16), total: getShare(3 / 4) });
    this.#unresponsiveLimiter = new NamespaceLimiter({ perNamespace: 1, total: getShare(1 / 4) });
  }

  /** Equal look-ups of one namespace that overlap in time are sent once, so retries do not lengthen its queue. */
  resolve(namespace: string, host: string, options: LookupOptions = {}): Promise<LookupAddress[]> {
    const key = JSON.stringify([namespace, host, options.family, options.hints, options.order]);
    return this.#pendingLookups.getOrInsertComputed(key, () => {
      const limiter = this.#unresponsiveHosts.has(host) ? this.#unresponsiveLimiter : this.#limiter;
      return limiter.run(namespace, () => this.#lookUp(host, options)).finally(() => this.#pendingLookups.delete(key));
    });
  }

  async #lookUp(host: string, options: LookupOptions): Promise<LookupAddress[]> {
    const startedAt = this.clock.monotonicNow();
    try {
      return await this.systemLookup(host, { ...options, all: true });
    } finally {
      if (this.clock.monotonicNow() - startedAt > UNRESPONSIVE_MS) this.#unresponsiveHosts.set(host, true);
      else this.#unresponsiveHosts.delete(host);
    }
  }
}

const threadCount = Number(process.env.UV_THREADPOOL_SIZE) || DEFAULT_THREAD_COUNT;
const resolver = new HostResolver((host, options) => promisify(dns.lookup)(host, options), threadCount);

/** All the addresses of `host`, looked up within the share of the namespace that is reading. */
export function resolveHost(host: string, options?: LookupOptions): Promise<LookupAddress[]> {
  return resolver.resolve(getReadingNamespace(), host, options);
}
