// Shares clients among triggers whose endpoint, credentials and TLS settings are all equal.
import defer * as crypto from "node:crypto";

export function getCacheKey(settings: unknown): string {
  return crypto.hash("sha256", JSON.stringify(settings), "base64");
}

export interface ClientHandle<T> {
  value: T;
  /** Safe to call twice. */
  release(): void;
}

interface CacheEntry<T> {
  key: string;
  value: T;
  referenceCount: number;
}

/** Releasing the last handle closes the client. */
export class ClientCache<T extends { close(): unknown }> {
  readonly #entries = new Map<string, CacheEntry<T>>();

  /** `settings` is everything that `create` depends on, as JSON. It is hashed, so it may hold secrets. */
  acquire(settings: unknown, create: () => T): ClientHandle<T> {
    return this.#createHandle(
      this.#entries.getOrInsertComputed(getCacheKey(settings), (key) => ({ key, value: create(), referenceCount: 0 })),
    );
  }

  /** A separate method, so that the handle does not retain `create` and what it captures. */
  #createHandle(entry: CacheEntry<T>): ClientHandle<T> {
    entry.referenceCount++;
    let isHeld = true;
    return {
      value: entry.value,
      release: () => {
        if (!isHeld) return;
        isHeld = false;
        if (--entry.referenceCount > 0) return;
        this.#entries.delete(entry.key);
        Promise.try(() => entry.value.close()).catch(() => {});
      },
    };
  }
}
