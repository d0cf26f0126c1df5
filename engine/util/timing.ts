export interface BackoffPolicy {
  /** The delay after the first failure. */
  baseMs: number;
  maxMs: number;
  /** Scales each delay by a random factor from 0.5 to 1.5, so that clients do not retry together. */
  jitter?: boolean;
}

/** Exponential backoff after `failureCount` consecutive failures, counted from 1. */
export function computeBackoff(failureCount: number, { baseMs, maxMs, jitter }: BackoffPolicy): number {
  return Math.min(baseMs * 2 ** (failureCount - 1), maxMs) * (jitter ? 0.5 + Math.random() : 1);
}

/** A timer whose time runs only while no suspension is pending. */
class SuspendableTimer {
  #timer: ReturnType<typeof setTimeout>;
  #resumedAt = performance.now();
  #suspensionCount = 0;
  #isCancelled = false;

  constructor(
    private remainingMs: number,
    private readonly onFire: () => void,
  ) {
    this.#timer = setTimeout(onFire, remainingMs);
  }

  async suspendUntil(resumed: Promise<void>): Promise<void> {
    clearTimeout(this.#timer);
    if (this.#suspensionCount++ === 0) this.remainingMs -= performance.now() - this.#resumedAt;
    await resumed;
    if (--this.#suspensionCount > 0 || this.#isCancelled) return;
    this.#resumedAt = performance.now();
    this.#timer = setTimeout(this.onFire, Math.max(0, this.remainingMs));
  }

  cancel(): void {
    this.#isCancelled = true;
    clearTimeout(this.#timer);
  }
}

const pendingTimers = new Map<AbortSignal, SuspendableTimer>();

/** If `signal` is from `runWithTimeout`, the time until `resumed` resolves does not count towards its timeout. */
export function suspendTimeout(signal: AbortSignal, resumed: Promise<void>): void {
  void pendingTimers.get(signal)?.suspendUntil(resumed);
}

/**
 * After `timeoutMs`, aborts the signal given to `work` and settles with the result of `onTimeout`, which returns a
 * fallback value or throws. It settles even if `work` ignores the signal.
 */
export function runWithTimeout<T>(
  timeoutMs: number,
  work: (signal: AbortSignal) => Promise<T>,
  onTimeout: () => T,
): Promise<T> {
  const controller = new AbortController();
  const { signal } = controller;
  const { promise, resolve, reject } = Promise.withResolvers<T>();
  const cancelTimer = (): void => {
    pendingTimers.get(signal)?.cancel();
    pendingTimers.delete(signal);
  };
  const timer = new SuspendableTimer(timeoutMs, () => {
    cancelTimer();
    try {
      resolve(onTimeout());
      controller.abort();
    } catch (error) {
      reject(error);
      controller.abort(error);
    }
  });
  pendingTimers.set(signal, timer);
  Promise.try(work, signal).then(resolve, reject).then(cancelTimer);
  return promise;
}
