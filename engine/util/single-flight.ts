interface InFlightCall<T> {
  result: Promise<T>;
  abort: AbortController;
  waiters: number;
}

/** Merges equal reads that overlap in time into one. Keep one per pooled client, so that credentials are never mixed. */
export class SingleFlight<T> {
  readonly #calls = new Map<string, InFlightCall<T>>();

  /** The signal given to `read` aborts once every caller has aborted; the next caller starts a new call. */
  run(key: string, signal: AbortSignal, read: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (signal.aborted) return Promise.reject(signal.reason);
    const call = this.#calls.getOrInsertComputed(key, () => this.#start(key, read));
    call.waiters++;
    return new Promise((resolve, reject) => {
      const onAbort = (): void => {
        reject(signal.reason);
        if (--call.waiters > 0) return;
        this.#remove(key, call.abort);
        call.abort.abort(signal.reason);
      };
      signal.addEventListener("abort", onAbort, { once: true });
      call.result.then(resolve, reject).finally(() => signal.removeEventListener("abort", onAbort));
    });
  }

  #start(key: string, read: (signal: AbortSignal) => Promise<T>): InFlightCall<T> {
    const abort = new AbortController();
    return { abort, waiters: 0, result: read(abort.signal).finally(() => this.#remove(key, abort)) };
  }

  #remove(key: string, abort: AbortController): void {
    if (this.#calls.get(key)?.abort === abort) this.#calls.delete(key);
  }
}
