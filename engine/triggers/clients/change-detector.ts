// Checks the idle triggers of one server in batches, which costs far less than reading each. A check only tells a
// poller to resume its usual interval. It never produces a value or an error, so it cannot fail a trigger.
import { ClientCache } from "../../util/client-cache.ts";
import { type Clock, systemClock } from "../../util/clock.ts";
import { computeBackoff, runWithTimeout } from "../../util/timing.ts";
import type { ScalerContext } from "../definition.ts";
import { FairRotation, type RotationItem } from "./fair-rotation.ts";
import { needsCounters } from "./flow.ts";

export interface RoundLimits {
  /** The total cost of the targets that one round checks. */
  budget: number;
  intervalMs: number;
}

/** How to check one kind of source. A target describes what one trigger read while it was idle. */
export interface ChangeProbe<T> {
  /** The most targets in one call of `findChanged`. */
  batchSize: number;
  /** Undefined if checking `triggerCount` triggers would cost the server more than reading them. */
  getLimits(triggerCount: number): RoundLimits | undefined;
  /** Default: 1. */
  getCost?(target: T): number;
  /** By index in `targets`: true unless it is certainly unchanged. Rejects only for a failure of the whole batch. */
  findChanged(targets: T[], signal: AbortSignal): Promise<boolean[]>;
}

type Watch<T> = RotationItem & { target: T; onChange(): void };

/** Fewer triggers than this are within every read budget, and cost too little to batch. */
export const MIN_TRIGGER_COUNT = 16;
export const ROUND_INTERVAL_MS = 1000;
const MIN_ROUND_GAP_MS = 100;
/** How long triggers are read individually after a failed batch. */
const BACKOFF = { baseMs: 2000, maxMs: 300_000 };

export class ChangeDetector<T> {
  triggerCount = 0;
  readonly #watches = new FairRotation<Watch<T>>();
  /** Set while a round is scheduled or running. */
  #cancelRound: (() => void) | undefined;
  #failureCount = 0;
  #retryAt = 0;

  constructor(
    private readonly probe: ChangeProbe<T>,
    private readonly timeoutMs: number,
    private readonly clock: Clock = systemClock,
  ) {}

  /** As `Scaler.watchForChange`. Cancelling returns whether the watch was still open. */
  watch(namespace: string, target: T, onChange: () => void): (() => boolean) | undefined {
    if (!this.#getLimits()) return undefined;
    const watch = { namespace, cost: this.probe.getCost?.(target) ?? 1, target, onChange };
    this.#watches.add(watch);
    if (!this.#cancelRound) this.#scheduleRound(ROUND_INTERVAL_MS);
    return () => this.#watches.delete(watch);
  }

  close(): void {
    this.#cancelRound?.();
  }

  #getLimits(): RoundLimits | undefined {
    const isEnabled = this.triggerCount >= MIN_TRIGGER_COUNT && this.clock.monotonicNow() >= this.#retryAt;
    return isEnabled ? this.probe.getLimits(this.triggerCount) : undefined;
  }

  #scheduleRound(delayMs: number): void {
    this.#cancelRound = this.clock.schedule(Math.max(MIN_ROUND_GAP_MS, delayMs), () => void this.#runRound());
  }

  async #runRound(): Promise<void> {
    const startedAt = this.clock.monotonicNow();
    try {
      await this.#checkWatches(this.#watches.select(this.#getLimits()?.budget ?? 0));
      this.#failureCount = 0;
    } catch {
      this.#retryAt = this.clock.monotonicNow() + computeBackoff(++this.#failureCount, BACKOFF);
    }
    const limits = this.#getLimits();
    if (!limits) this.#endWatches(this.#watches.list());
    this.#cancelRound = undefined;
    if (limits && this.#watches.size > 0)
      this.#scheduleRound(startedAt + limits.intervalMs - this.clock.monotonicNow());
  }

  async #checkWatches(watches: Watch<T>[]): Promise<void> {
    const { batchSize } = this.probe;
    const throwTimeout = (): never => {
      throw new Error(`the batch timed out after ${this.timeoutMs} ms`);
    };
    for (let start = 0; start < watches.length; start += batchSize) {
      const batch = watches.slice(start, start + batchSize).filter((watch) => this.#watches.has(watch));
      if (batch.length === 0) continue;
      const targets = batch.map(({ target }) => target);
      const changed = await runWithTimeout(
        this.timeoutMs,
        (signal) => this.probe.findChanged(targets, signal),
        throwTimeout,
      );
      this.#endWatches(batch.filter((_, index) => changed[index] !== false));
    }
  }

  #endWatches(watches: Watch<T>[]): void {
    for (const watch of watches) {
      if (this.#watches.delete(watch)) watch.onChange();
    }
  }
}

export type WatchContext = Pick<ScalerContext, "owner" | "timeoutMs" | "getOwnerAnnotations" | "isMeasuringRates">;

const detectors = new ClientCache<ChangeDetector<unknown>>();

/** One trigger's handle on the detector that it shares with every trigger that has equal `settings`. */
export class ChangeSubscription<T> {
  #detector: ChangeDetector<T> | undefined;
  readonly #release: () => void;
  #watch: { cancel(): boolean; onChange(): void } | undefined;

  /** `settings` has the server, credentials and TLS settings. The probe outlives the trigger that creates it. */
  constructor(
    settings: unknown,
    private readonly context: WatchContext,
    createProbe: () => ChangeProbe<T>,
  ) {
    const { value, release } = detectors.acquire(settings, () => new ChangeDetector(createProbe(), context.timeoutMs));
    this.#detector = value as ChangeDetector<T>;
    this.#detector.triggerCount++;
    this.#release = release;
  }

  /** As `Scaler.watchForChange`. Rates need evenly spaced samples, so a trigger that measures them is not watched. */
  watch(target: T, onChange: () => void): (() => void) | undefined {
    if (needsCounters(this.context)) return undefined;
    this.#watch?.cancel();
    const cancel = this.#detector?.watch(this.context.owner.namespace, target, onChange);
    this.#watch = cancel && { cancel, onChange };
    return cancel;
  }

  /** A watch that is still open ends as if it had found a change. */
  close(): void {
    if (!this.#detector) return;
    if (this.#watch?.cancel()) this.#watch.onChange();
    this.#detector.triggerCount--;
    this.#detector = undefined;
    this.#release();
  }
}
