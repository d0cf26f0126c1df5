// The pollers of one ScaledObject or ScaledJob.

import { findCondition, type Trigger } from "../../api/common.ts";
import type { ScalableObject } from "../../api/scalable.ts";
import type { PodSpec } from "../../api/workloads.ts";
import type { SubscribedReader } from "../../kube/secret-cache.ts";
import type { PollResult } from "../../scaling/decision.ts";
import type { PollingConfig } from "../../scaling/poll-interval.ts";
import type { TriggerConfig } from "../../scaling/trigger-config.ts";
import type { InFlightResult } from "../../triggers/in-flight.ts";
import type { ControllerContext } from "../context.ts";
import type { AnyManagedObject } from "../managed-object.ts";
import { Poller, type PollerHost } from "./poller.ts";
import { ReferenceHistory } from "./reference-history.ts";
import { type MetricReader, TriggerClient, type TriggerHost } from "./trigger-client.ts";

/** Conditions report an error after this long, or after one pollingInterval if that is shorter. */
const ERROR_GRACE_PERIOD_MS = 4000;
/** Conditions report an incomplete sample after this long, which exceeds a broker's failover. */
const INCOMPLETE_GRACE_PERIOD_MS = 20_000;

interface TriggerSetHooks extends Partial<Pick<PollerHost, "beforeRead" | "afterRead">> {
  getPodSpec(): PodSpec | undefined;
  /** Returns undefined for a trigger that uses a TriggerClient. */
  createReader?(trigger: TriggerConfig): MetricReader | undefined;
}

export class TriggerSet implements PollerHost, TriggerHost {
  /** By trigger index, with undefined for an invalid trigger. Empty while stopped. */
  pollers: (Poller | undefined)[] = [];
  pollingConfig: PollingConfig | undefined;
  readonly context: ControllerContext;
  readonly referenceHistory: ReferenceHistory;
  /** Subscribes this set to each Secret and ConfigMap that it reads. */
  readonly secrets: SubscribedReader;
  #generation: number | undefined;
  #isQueued = false;

  constructor(
    private readonly managed: AnyManagedObject,
    private readonly hooks: TriggerSetHooks,
  ) {
    this.context = managed.context;
    this.secrets = managed.context.secrets.createReader((key) => this.refreshCredentials(key));
    this.referenceHistory = new ReferenceHistory(managed);
    this.#generation = managed.object.metadata.generation;
  }

  isMeasuringRates(): boolean {
    return this.context.clock.now() < this.managed.measuresRatesUntil;
  }

  get object(): ScalableObject {
    return this.managed.object;
  }

  get namespace(): string {
    return this.object.metadata.namespace ?? "";
  }

  get podSpec(): PodSpec | undefined {
    return this.hooks.getPodSpec();
  }

  get results(): PollResult[] {
    return this.pollers.map((poller) => poller?.latest);
  }

  get nextPollTimes(): (number | undefined)[] {
    return this.pollers.map((poller) => poller?.nextReadAt);
  }

  /** Whether no trigger's first poll is queued or in flight. */
  get hasPolledAll(): boolean {
    return this.pollers.every((poller) => !poller || poller.latest || !(poller.isPolling || this.#isQueued));
  }

  /** Call after each update of the object. */
  update(): void {
    if (this.#generation !== this.object.metadata.generation) {
      this.#generation = this.object.metadata.generation;
      this.stop();
      this.referenceHistory.resetTriggers();
    }
    void this.referenceHistory.persist();
  }

  /** Idempotent. `activeIntervalMs` is an upper bound on the poll intervals, as an HPA's sync period would be. */
  start(activeIntervalMs?: number): void {
    const isRunning = this.pollers.length > 0;
    if (this.managed.isStopped || (isRunning && activeIntervalMs === this.pollingConfig?.activeIntervalMs)) return;
    const { pollingMs, hasExplicitPollingInterval } = this.managed.config;
    if (this.context.role !== "standby")
      this.pollingConfig = { pollingMs, hasExplicitPollingInterval, activeIntervalMs };
    if (!isRunning) this.#enqueueFirstReads();
    else if (!this.#isQueued) this.#schedulePollers();
  }

  stop(): void {
    for (const poller of this.pollers) poller?.close();
    this.pollers = [];
    this.#isQueued = false;
    this.secrets.unsubscribe();
  }

  beforeRead(poller: Poller): void {
    this.hooks.beforeRead?.(poller);
  }

  afterRead(poller: Poller): void {
    if (!poller.latest?.ok) this.managed.errorCount++;
    this.hooks.afterRead?.(poller);
  }

  refreshCredentials(key: string | undefined): void {
    for (const poller of this.pollers) poller?.refresh(key);
  }

  /** By trigger index. A failing trigger is skipped, because its failure already holds the count or starts the fallback. */
  readInFlight(): Promise<(InFlightResult | undefined)[]> {
    return Promise.all(this.pollers.map((poller) => (poller?.latest?.ok ? poller.reader.readInFlight?.() : undefined)));
  }

  /** Fresh samples for explain, even while the set is stopped. */
  async readWithoutRecording(): Promise<PollResult[]> {
    const isRunning = this.pollers.length > 0;
    const pollers = isRunning
      ? this.pollers
      : this.#createPollers({ context: this.context, namespace: this.namespace, afterRead() {} });
    const results = await Promise.all(pollers.map((poller) => poller?.readWithoutRecording()));
    if (!isRunning) for (const poller of pollers) poller?.close();
    if (this.pollers.length === 0) this.secrets.unsubscribe();
    return results;
  }

  /** The trigger's error, unless the object is Ready and the error is within its grace period. */
  getPersistentError({ index, name, validationError }: TriggerConfig): string | undefined {
    if (validationError) return `${name}: ${validationError}`;
    const { latest, failingSince = 0 } = this.pollers[index] ?? {};
    const error = latest?.ok ? latest.incomplete : latest?.error;
    if (!latest || error === undefined) return undefined;
    const { config, status } = this.managed;
    const isReady = findCondition({ status: status.stored }, "Ready")?.status === "True";
    const graceMs = latest.ok ? INCOMPLETE_GRACE_PERIOD_MS : Math.min(ERROR_GRACE_PERIOD_MS, config.pollingMs) * 0.9;
    return latest.at - failingSince >= graceMs || !(latest.ok || isReady) ? `${name}: ${error}` : undefined;
  }

  #enqueueFirstReads(): void {
    const pollers = this.#createPollers(this);
    this.pollers = pollers;
    this.#isQueued = pollers.some((poller) => poller?.hasSchedule);
    if (!this.#isQueued) return;
    this.context.firstReads.add(this.namespace, () => {
      if (pollers !== this.pollers) return;
      this.#isQueued = false;
      this.#schedulePollers();
    });
  }

  #schedulePollers(): void {
    for (const poller of this.pollers) poller?.schedule();
  }

  #createPollers(host: PollerHost): (Poller | undefined)[] {
    const { triggers, pollingMs } = this.managed.config;
    return triggers.map((trigger) => {
      const createReader = (requestPoll: () => void): MetricReader =>
        this.hooks.createReader?.(trigger) ??
        new TriggerClient(this, this.object.spec.triggers[trigger.index] as Trigger, trigger, pollingMs, requestPoll);
      return trigger.validationError ? undefined : new Poller(host, trigger, createReader);
    });
  }
}
