// Polls one trigger on its schedule, and holds its latest result.
import type { PollResult } from "../../scaling/decision.ts";
import {
  computeNextPollDelay,
  computePollInterval,
  estimateReadCost,
  getTimerResolution,
  type PollInterval,
  type PollingConfig,
} from "../../scaling/poll-interval.ts";
import type { TriggerConfig } from "../../scaling/trigger-config.ts";
import { CoalescingTimer } from "../../util/coalescing-timer.ts";
import { log } from "../../util/log.ts";
import type { PollerContext } from "../context.ts";
import type { CompletedPollResult, MetricReader } from "./trigger-client.ts";

export interface PollerHost {
  readonly context: PollerContext;
  readonly namespace: string;
  /** Undefined: poll only on demand. */
  readonly pollingConfig?: PollingConfig;
  beforeRead?(poller: Poller): void;
  afterRead(poller: Poller): void;
}

// A timer fires slightly late, which must not move each next poll into a later bucket.
const TIMER_SLACK_MS = 20;
const MIN_POLL_GAP_MS = 200;
/** The polls of watched triggers are not urgent, so they are aligned to share wake-ups and requests. */
const WATCHED_RESOLUTION_MS = 1000;
/** They move to an earlier multiple of `intervalMs`, until so many share it that they would delay urgent reads. */
const WATCHED_GROUP = { intervalMs: 5000, maxSize: 64 };
/** The poll interval under an exhaustive watch, while no replica count depends on the samples. */
const EXHAUSTIVE_WATCH_INTERVAL_MS = 300_000;
/** How long on-demand reads reuse a result, which limits their rate. */
const MAX_AGE_MS = { cheap: 500, costly: 3000 };

export class Poller {
  latest: PollResult;
  startedAt = 0;
  /** Consecutive failed reads. */
  failures = 0;
  /** When the first of the consecutive failed or incomplete reads ended; 0 after a complete one. */
  failingSince = 0;
  readonly totals = { errors: 0, empty: 0, latencyMs: 0, lateMs: 0 };
  readonly reader: MetricReader;
  readonly #timer: CoalescingTimer;
  #pendingRead: Promise<CompletedPollResult> | undefined;
  #pendingPoll: Promise<void> | undefined;
  #unrecordedResult: PollResult;
  #endpoint: string | undefined;
  #pollDeadline: number | undefined;
  #readCostMs: number | undefined;
  /** Set while the source watches for a change. The trigger then keeps KEDA's interval and uses no read budget. */
  #cancelWatch: (() => void) | undefined;
  #jitter = Math.random();
  #isClosed = false;

  constructor(
    private readonly host: PollerHost,
    readonly trigger: TriggerConfig,
    createReader: (requestPoll: () => void) => MetricReader,
  ) {
    this.#timer = new CoalescingTimer(host.context.timers, (dueAt) => {
      this.totals.lateMs = Math.max(0, this.host.context.clock.now() - dueAt);
      void this.poll();
    });
    this.reader = createReader(() => this.#scheduleReadBy(this.host.context.clock.now()));
  }

  get nextReadAt(): number | undefined {
    return this.#timer.at;
  }

  get isPolling(): boolean {
    return this.#pendingPoll !== undefined;
  }

  /** False if it polls only on demand. */
  get hasSchedule(): boolean {
    return this.#getPollInterval() !== undefined;
  }

  /** Reads now, for scaling. */
  poll(): Promise<void> {
    this.#pendingPoll ??= this.#poll();
    return this.#pendingPoll;
  }

  /** Polls unless `latest` is younger than both MAX_AGE_MS and `maxAgeMs`. */
  async pollIfStale(maxAgeMs: number): Promise<void> {
    const isCached = this.trigger.cached && this.host.pollingConfig && this.latest;
    if (!isCached && !this.#isFresh(this.latest, maxAgeMs)) await this.poll();
  }

  /** A fresh result for explain. It is not stored in `latest`, so it cannot affect scaling. */
  async readWithoutRecording(): Promise<PollResult> {
    if (this.#isFresh(this.latest)) return this.latest;
    if (!this.#isFresh(this.#unrecordedResult)) this.#unrecordedResult = await this.#read();
    return this.#unrecordedResult;
  }

  /** Advances the next poll, unless the user configured the interval. */
  pollNoLaterThan(time: number): void {
    const isTimed = this.latest?.ok && this.latest.changesAt !== undefined;
    if (isTimed || (this.latest?.ok && this.#getPollInterval()?.isTriggerDefault)) this.#scheduleReadBy(time);
  }

  /** Call when the host's pollingConfig has changed. */
  schedule(): void {
    if (this.#pendingPoll || this.#isClosed) return;
    // A backward clock step must not postpone the next read.
    this.startedAt = Math.min(this.startedAt, this.host.context.clock.now());
    const interval = this.#getPollInterval();
    const { latest } = this;
    if (!interval) this.#timer.set(undefined);
    else if (!latest) void this.poll();
    else {
      // Jitter applies once, to spread the polls of triggers that started together.
      const share = interval.isTriggerDefault && latest.ok ? this.#jitter : 1;
      const delayMs = Math.max(MIN_POLL_GAP_MS, computeNextPollDelay(latest, this.failures, interval) * share);
      const due = this.startedAt + delayMs - TIMER_SLACK_MS;
      const exact = Math.min(this.#pollDeadline ?? due, (latest.ok ? latest.changesAt : undefined) ?? due);
      if (exact < due) this.#timer.set(Math.max(exact, this.startedAt + MIN_POLL_GAP_MS));
      else if (this.#cancelWatch) this.#scheduleWatchedPoll(due);
      else this.#timer.set(due, getTimerResolution(interval.intervalMs));
    }
  }

  /** A change of credentials may mean another source altogether, so the old one's schedule no longer counts. */
  refresh(key: string | undefined): void {
    void this.reader.refresh?.(key)?.then((changed) => changed && this.#scheduleReadBy(this.host.context.clock.now()));
  }

  close(): void {
    this.#isClosed = true;
    this.#timer.set(undefined);
    this.#stopWatch();
    this.#trackEndpoint(undefined);
    this.reader.close?.();
  }

  async #poll(): Promise<void> {
    this.#timer.set(undefined);
    this.#stopWatch();
    this.#pollDeadline = undefined;
    if (this.latest) this.#jitter = 1;
    // A read that is already in flight predates what `beforeRead` records, so its result is not used.
    await this.#pendingRead;
    this.startedAt = this.host.context.clock.now();
    const result = await Promise.try(() => {
      this.host.beforeRead?.(this);
      return this.#read();
    }).catch((error) => this.#toFailure(error));
    this.#pendingPoll = undefined;
    if (this.#isClosed) return;
    this.#record(result);
    this.#watchIfIdle(result);
    this.#trackEndpoint(this.#cancelWatch ? undefined : this.reader.endpoint);
    this.schedule();
    this.host.afterRead(this);
  }

  #scheduleWatchedPoll(due: number): void {
    const { intervalMs, maxSize } = WATCHED_GROUP;
    const groupAt = Math.floor((due + TIMER_SLACK_MS) / intervalMs) * intervalMs;
    const canJoin = groupAt - this.startedAt > intervalMs && this.host.context.timers.countTimers(groupAt) < maxSize;
    this.#timer.set(canJoin ? groupAt : due, WATCHED_RESOLUTION_MS);
  }

  #watchIfIdle(result: CompletedPollResult): void {
    if (!result.ok || result.value !== 0 || result.incomplete || !this.#getPollInterval()?.isTriggerDefault) return;
    this.#cancelWatch = this.reader.watchForChange?.(() => {
      this.#cancelWatch = undefined;
      this.#trackEndpoint(this.reader.endpoint);
      // Deferred, so that the interval reflects all the triggers that changed in the same batch.
      queueMicrotask(() => this.schedule());
    });
  }

  #stopWatch(): void {
    this.#cancelWatch?.();
    this.#cancelWatch = undefined;
  }

  #record(result: CompletedPollResult): void {
    this.latest = result;
    this.#unrecordedResult = undefined;
    this.totals.latencyMs = result.at - this.startedAt;
    this.#readCostMs = estimateReadCost(this.#readCostMs, this.totals.latencyMs);
    this.failures = result.ok ? 0 : this.failures + 1;
    if (!result.ok) this.totals.errors++;
    else if (result.empty) this.totals.empty++;
    this.failingSince = result.ok && !result.incomplete ? 0 : this.failingSince || result.at;
  }

  #read(): Promise<CompletedPollResult> {
    this.#pendingRead ??= Promise.try(() => this.reader.read())
      .catch((error) => this.#toFailure(error))
      .finally(() => {
        this.#pendingRead = undefined;
      });
    return this.#pendingRead;
  }

  /** Readers should not reject. The error's message may contain a secret, so only its name is logged. */
  #toFailure(error: unknown): CompletedPollResult {
    log.error({ trigger: this.trigger.name, error: (error as Error | undefined)?.name }, "poll failed unexpectedly");
    return { ok: false, at: this.host.context.clock.now(), error: "internal error while polling the trigger" };
  }

  #scheduleReadBy(time: number): void {
    this.#pollDeadline = Math.min(this.#pollDeadline ?? time, time);
    this.schedule();
  }

  #isFresh(result: PollResult, maxAgeMs = MAX_AGE_MS.costly): boolean {
    if (!result) return false;
    const isCheap = (this.reader.metric ?? this.trigger.metric)?.defaultPollIntervalMs !== undefined;
    const minIntervalMs = result.ok ? 0 : (result.retryAfterMs ?? 0);
    const ttlMs = Math.min(isCheap ? MAX_AGE_MS.cheap : MAX_AGE_MS.costly, maxAgeMs);
    return this.host.context.clock.now() - result.at < Math.max(ttlMs, minIntervalMs);
  }

  #getPollInterval(): PollInterval | undefined {
    const { pollingConfig } = this.host;
    const metric = this.reader.metric ?? this.trigger.metric;
    // Where an HPA sets the count, it measures the pods itself.
    if (!pollingConfig || (metric?.resource && pollingConfig.activeIntervalMs === undefined)) return undefined;
    if (this.#cancelWatch && this.reader.isWatchExhaustive && pollingConfig.activeIntervalMs === undefined)
      return { intervalMs: EXHAUSTIVE_WATCH_INTERVAL_MS, isTriggerDefault: true };
    const budgetDivisor = this.#cancelWatch
      ? Number.POSITIVE_INFINITY
      : this.host.context.readBudgets.getDivisor(this.#endpoint ?? "", this.host.namespace);
    return computePollInterval(pollingConfig, this.trigger.cached, metric, budgetDivisor, this.#readCostMs);
  }

  #trackEndpoint(endpoint: string | undefined): void {
    if (endpoint === this.#endpoint) return;
    const { context, namespace } = this.host;
    if (this.#endpoint !== undefined) context.readBudgets.addTriggers(this.#endpoint, namespace, -1);
    if (endpoint !== undefined) context.readBudgets.addTriggers(endpoint, namespace, 1);
    this.#endpoint = endpoint;
  }
}
