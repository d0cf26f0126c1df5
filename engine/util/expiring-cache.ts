// Caches tokens and leases: one fetch for concurrent callers, early renewal, and reuse during an outage.
import { LRUCache } from "lru-cache";
import { getCacheKey } from "./client-cache.ts";
import { TriggerError } from "./errors.ts";
import defer * as logging from "./log.ts";
import { getErrorMessage } from "./messages.ts";
import { SingleFlight } from "./single-flight.ts";

export const RETRY_MS = 5000;

export interface ExpiringValue<T> {
  value: T;
  refreshAt: number;
  expiresAt: number;
}

/** Due for renewal after two thirds of `ttlMs`. */
export function withTtl<T>(value: T, ttlMs: number): ExpiringValue<T> {
  const now = Date.now();
  return { value, refreshAt: now + Math.max((ttlMs * 2) / 3, 1000), expiresAt: now + ttlMs };
}

type CacheEntry<T> = ExpiringValue<T> | { error: unknown; refreshAt: number };

export class ExpiringCache<T> {
  readonly #entries = new LRUCache<string, CacheEntry<T>>({ max: 4096 });
  readonly #loads = new SingleFlight<CacheEntry<T>>();

  /** `settings` is everything that `load` depends on, as JSON. It is hashed, so it may hold secrets. */
  async get(
    settings: unknown,
    signal: AbortSignal,
    load: (signal: AbortSignal) => Promise<ExpiringValue<T>>,
  ): Promise<ExpiringValue<T>> {
    const key = getCacheKey(settings);
    let entry = this.#entries.get(key);
    if (!entry || Date.now() >= entry.refreshAt) {
      const previous = entry;
      entry = await this.#loads.run(key, signal, load).catch((error: unknown) => createFailureEntry(previous, error));
      this.#entries.set(key, entry);
    }
    if ("error" in entry) throw entry.error;
    return entry;
  }

  invalidate(settings: unknown): void {
    this.#entries.delete(getCacheKey(settings));
  }
}

/** Failures are cached too, so that triggers that poll every second do not overload a token server. */
function createFailureEntry<T>(previous: CacheEntry<T> | undefined, error: unknown): CacheEntry<T> {
  const now = Date.now();
  const refreshAt = now + ((error instanceof TriggerError && error.retryAfterMs) || RETRY_MS);
  if (!previous || "error" in previous || now >= previous.expiresAt) return { error, refreshAt };
  logging.log.warn({ error: getErrorMessage(error) }, "credentials not renewed; keeping those that are still valid");
  return { ...previous, refreshAt: Math.min(refreshAt, previous.expiresAt) };
}
