// Limits the concurrent requests to one server. A request's timeout does not run while it waits for a socket.
import pLimit, { type LimitFunction } from "p-limit";
import { SingleFlight } from "../util/single-flight.ts";
import { suspendTimeout } from "../util/timing.ts";

/** The timeout resumes after this wait, so that every read ends. */
const MAX_WAIT_MS = 30_000;
const MAX_TIMED_OUT_KEYS = 10_000;

type SendRequest<T> = (signal: AbortSignal) => Promise<T>;

export class SocketQueue<T> {
  readonly #limit: LimitFunction;
  readonly #reads = new SingleFlight<T>();
  /** By key, for the requests that have no socket yet. Each resolves when that wait ends. */
  readonly #waits = new Map<string, Promise<void>>();
  /**
   * The requests that have timed out since the server's last response. Their timeouts run while they wait, or a
   * server that is down would be reported for only `maxSockets` triggers in each timeout.
   */
  readonly #timedOutKeys = new Set<string>();
  #unmergedCount = 0;

  constructor(maxSockets: number) {
    this.#limit = pLimit(maxSockets);
  }

  /** With `canMerge`, requests with an equal `key` that overlap in time are sent once. */
  run(key: string, signal: AbortSignal, send: SendRequest<T>, { canMerge }: { canMerge: boolean }): Promise<T> {
    const callKey = canMerge ? key : String(this.#unmergedCount++);
    const response = this.#reads.run(callKey, signal, (shared) => this.#enqueue(key, callKey, shared, send));
    const wait = this.#waits.get(callKey);
    if (wait) suspendTimeout(signal, wait);
    return response;
  }

  #enqueue(key: string, callKey: string, signal: AbortSignal, send: SendRequest<T>): Promise<T> {
    const { activeCount, pendingCount, concurrency } = this.#limit;
    const isWaiting = activeCount + pendingCount >= concurrency && !this.#timedOutKeys.has(key);
    const endWait = isWaiting ? this.#startWait(callKey) : undefined;
    signal.addEventListener("abort", () => {
      endWait?.();
      if (this.#timedOutKeys.size < MAX_TIMED_OUT_KEYS) this.#timedOutKeys.add(key);
    });
    return this.#limit(async () => {
      endWait?.();
      signal.throwIfAborted();
      const response = await send(signal);
      this.#timedOutKeys.clear();
      return response;
    });
  }

  /** Returns an idempotent function that ends the wait. */
  #startWait(key: string): () => void {
    const { promise, resolve } = Promise.withResolvers<void>();
    const endWait = (): void => {
      clearTimeout(timer);
      if (this.#waits.get(key) === promise) this.#waits.delete(key);
      resolve();
    };
    const timer = setTimeout(endWait, MAX_WAIT_MS);
    this.#waits.set(key, promise);
    return endWait;
  }
}
