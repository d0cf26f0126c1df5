// ScaledObjects that were admitted but are not yet in the cache. The API server does not tell a webhook the result
// of a write, so a conflicting request waits for it.
import { LRUCache } from "lru-cache";
import { areConflicting, getExclusiveKeys } from "../../engine/admission/rules/conflicts.ts";
import type { ScaledObject } from "../../engine/api/scaled-object.ts";
import type { Informer } from "../../engine/kube/informer.ts";

/** A write that is not in the cache after this timeout is looked up on the API server. */
const WRITE_TIMEOUT_MS = 3000;
/** Kept for longer, to cover a cache that has fallen behind. */
const CACHE_OPTIONS = { max: 20_000, ttl: 120_000 };

export interface Reservation {
  key: string;
  object: ScaledObject;
  endsAt: number;
  /** Resolves when the write shows in the cache, or is known to have failed. */
  ended: PromiseWithResolvers<void>;
}

export class Reservations {
  readonly #byKey = new LRUCache<string, Reservation[]>(CACHE_OPTIONS);

  constructor(private readonly stored: Pick<Informer<ScaledObject>, "byIndex" | "onChange">) {
    stored.onChange((current) => {
      if (!current) return;
      for (const key of getExclusiveKeys(current)) {
        for (const reservation of this.#byKey.peek(key) ?? []) {
          if (reservation.object.metadata.name === current.metadata.name) this.release(reservation);
        }
      }
    });
  }

  add(object: ScaledObject): void {
    const { name, uid } = object.metadata;
    for (const key of getExclusiveKeys(object)) {
      if (this.stored.byIndex(key).some(({ metadata }) => metadata.name === name && metadata.uid === uid)) continue;
      const others = (this.#byKey.peek(key) ?? []).filter((reservation) => reservation.object.metadata.name !== name);
      const endsAt = Date.now() + WRITE_TIMEOUT_MS;
      this.#byKey.set(key, [...others, { key, object, endsAt, ended: Promise.withResolvers() }]);
    }
  }

  /** Returns a reservation that conflicts with `object` if its write succeeds. */
  findConflict(object: ScaledObject): Reservation | undefined {
    return getExclusiveKeys(object)
      .flatMap((key) => this.#byKey.peek(key) ?? [])
      .find((reservation) => areConflicting(object, reservation.object));
  }

  release(reservation: Reservation): void {
    const rest = (this.#byKey.peek(reservation.key) ?? []).filter((item) => item !== reservation);
    if (rest.length > 0) this.#byKey.set(reservation.key, rest);
    else this.#byKey.delete(reservation.key);
    reservation.ended.resolve();
  }
}
