// Chooses which items to check when a round cannot check them all.

export interface RotationItem {
  namespace: string;
  /** The item's share of a round's budget. */
  cost: number;
}

/** Sets and maps iterate in insertion order, so each one here is a queue with the least recently selected first. */
export class FairRotation<T extends RotationItem> {
  readonly #items = new Set<T>();
  readonly #itemsByNamespace = new Map<string, Set<T>>();

  get size(): number {
    return this.#items.size;
  }

  has(item: T): boolean {
    return this.#items.has(item);
  }

  list(): T[] {
    return [...this.#items];
  }

  add(item: T): void {
    this.#items.add(item);
    this.#itemsByNamespace.getOrInsertComputed(item.namespace, () => new Set()).add(item);
  }

  /** Returns whether the item was present. */
  delete(item: T): boolean {
    const siblings = this.#itemsByNamespace.get(item.namespace);
    siblings?.delete(item);
    if (siblings?.size === 0) this.#itemsByNamespace.delete(item.namespace);
    return this.#items.delete(item);
  }

  /** Half of `budget` is divided equally among namespaces, and the rest among items. The last item may exceed it. */
  select(budget: number): T[] {
    const items = this.list();
    if (items.reduce((sum, { cost }) => sum + cost, 0) <= budget) return items;
    const selected = new Set<T>();
    let totalCost = 0;
    const selectItem = (item: T): void => {
      selected.add(item);
      totalCost += item.cost;
      this.delete(item);
      this.add(item);
    };
    // A namespace that is inserted again is visited again, until all its items are selected.
    for (const [namespace, siblings] of this.#itemsByNamespace) {
      if (totalCost >= budget / 2) break;
      const [oldest] = siblings;
      if (!oldest || selected.has(oldest)) continue;
      selectItem(oldest);
      const queue = this.#itemsByNamespace.get(namespace) as Set<T>;
      this.#itemsByNamespace.delete(namespace);
      this.#itemsByNamespace.set(namespace, queue);
    }
    for (const item of items) {
      if (totalCost >= budget) break;
      if (!selected.has(item)) selectItem(item);
    }
    return [...selected];
  }
}
