// Spreads the first reads of many objects over time, as when a new leader starts, with namespaces taking turns.
import { MultiMap } from "../../kube/multi-map.ts";
import type { Clock } from "../../util/clock.ts";

/** A busy event loop delays the timer, and so lowers the rate. */
const BATCH_INTERVAL_MS = 20;
const BATCH_SIZE = 10;

export class FirstReadQueue {
  /** The namespace at the front has the next turn. */
  readonly #waiting = new MultiMap<string, () => void>();
  #startedCount = 0;

  constructor(private readonly clock: Clock) {}

  /** Calls `startReads` synchronously unless the current batch is full. */
  add(namespace: string, startReads: () => void): void {
    this.#waiting.add(namespace, startReads);
    this.#fillBatch();
  }

  #fillBatch(): void {
    for (const [namespace, callbacks] of this.#waiting) {
      if (this.#startedCount === BATCH_SIZE) return;
      if (this.#startedCount++ === 0) this.clock.schedule(BATCH_INTERVAL_MS, () => this.#startNextBatch());
      const startReads = callbacks.values().next().value as () => void;
      callbacks.delete(startReads);
      this.#waiting.delete(namespace);
      if (callbacks.size > 0) this.#waiting.set(namespace, callbacks);
      startReads();
    }
  }

  #startNextBatch(): void {
    this.#startedCount = 0;
    this.#fillBatch();
  }
}
