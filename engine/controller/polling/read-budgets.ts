// Divides each endpoint's read budget among namespaces.

interface EndpointUsage {
  triggerCounts: Map<string, number>;
  totalCount: number;
}

export class ReadBudgets {
  readonly #endpoints = new Map<string, EndpointUsage>();

  /** A negative `count` removes triggers. */
  addTriggers(endpoint: string, namespace: string, count: number): void {
    const usage = this.#endpoints.getOrInsertComputed(endpoint, () => ({ triggerCounts: new Map(), totalCount: 0 }));
    const namespaceCount = (usage.triggerCounts.get(namespace) ?? 0) + count;
    if (namespaceCount > 0) usage.triggerCounts.set(namespace, namespaceCount);
    else usage.triggerCounts.delete(namespace);
    usage.totalCount += count;
    if (usage.totalCount === 0) this.#endpoints.delete(endpoint);
  }

  /**
   * One trigger gets the budget divided by this: the larger of an equal share for each trigger, and its part of an
   * equal share for each namespace. The shares add up to less than twice the budget.
   */
  getDivisor(endpoint: string, namespace: string): number {
    const usage = this.#endpoints.get(endpoint);
    if (!usage) return 1;
    return Math.min(usage.totalCount, (usage.triggerCounts.get(namespace) ?? 1) * usage.triggerCounts.size);
  }
}
