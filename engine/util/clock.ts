/** The source of time and timers. Tests substitute a FakeClock. */
export interface Clock {
  now(): number;
  /** Unaffected by clock steps. */
  monotonicNow(): number;
  /** Returns a function that cancels the call. */
  schedule(delayMs: number, callback: () => void): () => void;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonicNow: () => performance.now(),
  schedule(delayMs, callback) {
    const timer = setTimeout(callback, delayMs);
    return () => clearTimeout(timer);
  },
};

/** Resolves after `delayMs`, or as soon as `signal` aborts. */
export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const endSleep = (): void => resolve();
  const cancel = clock.schedule(signal?.aborted ? 0 : delayMs, endSleep);
  signal?.addEventListener("abort", endSleep);
  return promise.then(cancel).then(() => signal?.removeEventListener("abort", endSleep));
}
