/** A bounded queue in which each namespace has its own order and an equal turn. */
export class FairQueue<T> {
  /** In the order of their next turn. */
  readonly #byNamespace = new Map<string, T[]>();
  #size = 0;

  constructor(private readonly capacity: number) {}

  /** When full, it removes and returns the oldest item of the namespace that has the most. */
  push(namespace: string, item: T): T | undefined {
    this.#byNamespace.getOrInsert(namespace, []).push(item);
    if (++this.#size <= this.capacity) return undefined;
    const [largest] = this.#byNamespace.entries().reduce((a, b) => (b[1].length > a[1].length ? b : a));
    return this.#removeAt(largest, 0);
  }

  /** Removes the oldest item that `isReady` accepts, from the first namespace that has one. */
  take(isReady: (item: T) => boolean): T | undefined {
    for (const [namespace, items] of this.#byNamespace) {
      const index = items.findIndex(isReady);
      if (index >= 0) return this.#removeAt(namespace, index);
    }
    return undefined;
  }

  values(): T[] {
    return [...this.#byNamespace.values()].flat();
  }

  #removeAt(namespace: string, index: number): T | undefined {
    const items = this.#byNamespace.get(namespace) ?? [];
    const [item] = items.splice(index, 1);
    this.#size--;
    this.#byNamespace.delete(namespace);
    if (items.length > 0) this.#byNamespace.set(namespace, items);
    return item;
  }
}
