import pLimit, { type LimitFunction } from "p-limit";

/** Limits concurrent tasks in total and for each namespace, so that one namespace cannot fill the shared queue. */
export class NamespaceLimiter {
  readonly #totalLimit: LimitFunction;
  readonly #namespaces = new Map<string, { limit: LimitFunction; taskCount: number }>();

  constructor(private readonly concurrency: { perNamespace: number; total: number }) {
    this.#totalLimit = pLimit(concurrency.total);
  }

  async run<T>(namespace: string, task: () => T | Promise<T>): Promise<T> {
    const entry = this.#namespaces.getOrInsertComputed(namespace, () => ({
      limit: pLimit(this.concurrency.perNamespace),
      taskCount: 0,
    }));
    entry.taskCount++;
    try {
      return await entry.limit(() => this.#totalLimit(task));
    } finally {
      if (--entry.taskCount === 0) this.#namespaces.delete(namespace);
    }
  }
}
