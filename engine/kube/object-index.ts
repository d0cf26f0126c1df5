import type { KubeObject } from "../api/common.ts";

/** Objects by key, with constant-time updates. Most keys have one object, which is stored without a 300-byte Set. */
export class ObjectIndex<T extends KubeObject> {
  readonly #entries = new Map<string, T | Set<T>>();

  list(key: string): T[] {
    const entry = this.#entries.get(key);
    if (entry === undefined) return [];
    return entry instanceof Set ? [...entry] : [entry];
  }

  add(key: string, object: T): void {
    const entry = this.#entries.get(key);
    if (entry instanceof Set) entry.add(object);
    else this.#entries.set(key, entry === undefined ? object : new Set([entry, object]));
  }

  remove(key: string, object: T): void {
    const entry = this.#entries.get(key);
    const isEmptied = entry instanceof Set ? entry.delete(object) && entry.size === 0 : entry === object;
    if (isEmptied) this.#entries.delete(key);
  }
}
