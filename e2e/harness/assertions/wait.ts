import { setTimeout as sleep } from "node:timers/promises";

export { sleep };

/** Bun kills the servers that a timed-out test started. This is long enough for a poll to fail first, with its reason. */
export const TEST_TIMEOUT_MS = 300_000;

export interface PollOptions {
  /** Milliseconds; 120 000 by default. */
  timeout?: number;
  /** Milliseconds between attempts; 200 by default. */
  interval?: number;
  /** Names the wait in the error. */
  description?: string;
}

/** Calls `check` until it neither throws nor returns `false`, and returns its result. */
export async function waitUntil<T>(check: () => T | Promise<T>, options: PollOptions = {}): Promise<T> {
  const { timeout = 120_000, interval = 200, description = String(check) } = options;
  const deadline = Date.now() + timeout;
  for (;;) {
    let failure: unknown = "the condition returned false";
    try {
      const result = await check();
      if (result !== false) return result;
    } catch (error) {
      failure = error;
    }
    if (Date.now() >= deadline)
      throw new Error(`Timed out after ${timeout / 1000} s waiting for ${description}: ${failure}`);
    await sleep(interval);
  }
}

/** Fails as soon as `check` throws or returns `false` within the next `duration` milliseconds. */
export async function assertStableFor(
  check: () => unknown,
  { duration = 3000, interval = 200 }: { duration?: number; interval?: number } = {},
): Promise<void> {
  const deadline = Date.now() + duration;
  for (;;) {
    if ((await check()) === false) throw new Error(`Condition became false: ${check}`);
    if (Date.now() >= deadline) return;
    await sleep(interval);
  }
}

/** Runs `start` on the first call and returns that result to every caller. */
export function memoizeStart<T>(start: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  return () => {
    result ??= start();
    return result;
  };
}
