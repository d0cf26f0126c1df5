/** A map from a key to a set of values, with constant-time updates. An empty set is removed. */
export class MultiMap<Key, Value> extends Map<Key, Set<Value>> {
  add(key: Key, value: Value): void {
    this.getOrInsertComputed(key, () => new Set()).add(value);
  }

  remove(key: Key, value: Value): void {
    const values = this.get(key);
    if (values?.delete(value) && values.size === 0) this.delete(key);
  }
}
