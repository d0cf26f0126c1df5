// Runs one reconcile of an object at a time, and retries a failed one with backoff.
import { sleep } from "../util/clock.ts";
import { CoalescingTimer } from "../util/coalescing-timer.ts";
import { log } from "../util/log.ts";
import { getErrorMessage } from "../util/messages.ts";
import { computeBackoff } from "../util/timing.ts";
import type { AnyManagedObject } from "./managed-object.ts";
import { WriteCancelledError } from "./write-queue.ts";

const BACKOFF = { baseMs: 1000, maxMs: 10_000 };

export class ReconcileLoop {
  /** Enqueues a reconcile when it fires. */
  readonly timer: CoalescingTimer;
  #failureCount = 0;
  #isRunning = false;
  #isDirty = false;

  constructor(
    private readonly managed: AnyManagedObject,
    private readonly reconcile: () => Promise<void>,
    private readonly onFailure?: (message: string) => void,
  ) {
    this.timer = new CoalescingTimer(managed.context.timers, () => this.enqueue());
  }

  enqueue(): void {
    this.#isDirty = true;
    if (!this.#isRunning) void this.#run();
  }

  async #run(): Promise<void> {
    const { managed } = this;
    this.#isRunning = true;
    // Coalesces the enqueues of one batch of watch events.
    await undefined;
    while (this.#isDirty && !managed.isStopped) {
      this.#isDirty = false;
      try {
        await this.reconcile();
        managed.failure = undefined;
        this.#failureCount = 0;
      } catch (error) {
        if (error instanceof WriteCancelledError) this.timer.set(managed.context.clock.now() + BACKOFF.baseMs);
        else await this.#backOff(getErrorMessage(error));
      }
    }
    this.#isRunning = false;
  }

  async #backOff(error: string): Promise<void> {
    const { managed } = this;
    const { namespace, name } = managed.object.metadata;
    if (error !== managed.failure)
      log.warn({ kind: managed.object.kind, namespace, name, error }, "could not reconcile");
    managed.errorCount++;
    this.onFailure?.(error);
    managed.failure = error;
    await sleep(managed.context.clock, computeBackoff(++this.#failureCount, BACKOFF));
    this.#isDirty = true;
  }
}
