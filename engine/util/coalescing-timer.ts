// Timers with the same due time share one timeout, because a process wake-up costs more than most polls.
import type { Clock } from "./clock.ts";

// setTimeout overflows after 24 days. Callers check the time again when a timer fires, so firing early is safe.
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export class TimerQueue {
  readonly #buckets = new Map<number, { timers: Set<CoalescingTimer>; cancel: () => void }>();

  constructor(private readonly clock: Clock) {}

  countTimers(at: number): number {
    return this.#buckets.get(at)?.timers.size ?? 0;
  }

  add(at: number, timer: CoalescingTimer): void {
    const bucket = this.#buckets.getOrInsertComputed(at, () => {
      const timers = new Set<CoalescingTimer>();
      // One millisecond late, because a timeout may fire a fraction early by the wall clock.
      const cancel = this.clock.schedule(Math.min(Math.max(0, at - this.clock.now() + 1), MAX_TIMEOUT_MS), () => {
        this.#buckets.delete(at);
        for (const dueTimer of timers) dueTimer.fireIfSetTo(at);
      });
      return { timers, cancel };
    });
    bucket.timers.add(timer);
  }

  remove(at: number, timer: CoalescingTimer): void {
    const bucket = this.#buckets.get(at);
    if (!bucket?.timers.delete(timer) || bucket.timers.size > 0) return;
    bucket.cancel();
    this.#buckets.delete(at);
  }
}

export class CoalescingTimer {
  at: number | undefined;

  constructor(
    private readonly queue: TimerQueue,
    private readonly onFire: (dueAt: number) => void,
  ) {}

  /** Fires at the first multiple of `resolutionMs` at or after `time`. Undefined cancels the timer. */
  set(time: number | undefined, resolutionMs = 10): void {
    const at = time === undefined ? undefined : Math.ceil(time / resolutionMs) * resolutionMs;
    if (at === this.at) return;
    if (this.at !== undefined) this.queue.remove(this.at, this);
    this.at = at;
    if (at !== undefined) this.queue.add(at, this);
  }

  /** For the queue. The callback of an earlier timer in the same bucket may have moved this one. */
  fireIfSetTo(at: number): void {
    if (this.at !== at) return;
    this.set(undefined);
    this.onFire(at);
  }
}
