// Batches the changes of all objects into ScalingHistory writes, at a bounded rate. An unchanged object has no entry here.
import type { ScalableObject } from "../../api/scalable.ts";
import type { HistoryEntry, ScalingHistorySpec } from "../../api/scaling-history.ts";
import { parseTrackedState, type TrackedState } from "../../explain/tracked-state.ts";
import { hasStatus } from "../../kube/client.ts";
import { sleep } from "../../util/clock.ts";
import { log } from "../../util/log.ts";
import { getErrorMessage } from "../../util/messages.ts";
import { computeBackoff } from "../../util/timing.ts";
import type { SharedInformers } from "../informers.ts";
import { WriteCancelledError } from "../write-queue.ts";
import { listStoredStates, type RecordOwner, writeRecord } from "./history-record.ts";

const BATCH_DELAY_MS = 1000;
/** The minimum time between the writes of any two records. */
const WRITE_SPACING_MS = 200;
/** The minimum time between the writes of one record. It doubles with each write that adds no entry. */
const RECORD_INTERVAL = { baseMs: 4000, maxMs: 300_000 };
const RETRY_MS = 15_000;
const MAX_PENDING_ENTRIES = 50;

interface PendingWrite extends ScalingHistorySpec {
  dueAt: number;
}

export class HistoryWriter {
  /** In the order of the first unwritten change. */
  readonly #pending = new Map<RecordOwner, PendingWrite>();
  readonly #lastWrites = new WeakMap<RecordOwner, { at: number; stateOnlyCount: number }>();
  /** What the previous leader stored, by owner uid, until that object takes it. */
  readonly #storedStates = new Map<string | undefined, string>();
  /** The latest deferred call of each object. Undefined once the stored states are loaded. */
  #deferred: Map<RecordOwner, () => void> | undefined = new Map();
  #currentWrite: Promise<number> | undefined;
  #isRunning = false;
  #hasLoggedError = false;

  constructor(
    private readonly informers: SharedInformers,
    private readonly canWrite: () => boolean,
  ) {}

  /** Calls `callback` once `takeStoredState` is usable. Until then a later callback of `owner` replaces it. */
  runWhenLoaded(owner: RecordOwner, callback: () => void): void {
    if (!this.#deferred) callback();
    else {
      if (this.#deferred.size === 0) void this.#loadStoredStates();
      this.#deferred.set(owner, callback);
    }
  }

  takeStoredState({ metadata: { uid } }: ScalableObject): TrackedState | undefined {
    const json = this.#storedStates.get(uid);
    return this.#storedStates.delete(uid) ? parseTrackedState(json) : undefined;
  }

  /** Schedules a write of the record of `owner`. Without `entry`, only its TrackedState has changed. */
  enqueue(owner: RecordOwner, entry?: HistoryEntry): void {
    const { at = 0, stateOnlyCount = 0 } = this.#lastWrites.get(owner) ?? {};
    const intervalMs = computeBackoff(entry ? 1 : stateOnlyCount + 1, RECORD_INTERVAL);
    const dueAt = Math.max(this.informers.clock.now() + BATCH_DELAY_MS, at + intervalMs);
    this.#addPending(owner, { entries: entry ? [entry] : [], dueAt });
  }

  /** Writes every pending change at once. Never rejects. */
  async flush(): Promise<void> {
    await this.#currentWrite;
    await Promise.all([...this.#pending].map(([owner, pending]) => this.#write(owner, pending)));
  }

  #addPending(owner: RecordOwner, added: PendingWrite): void {
    const pending = this.#pending.getOrInsert(owner, { entries: [], dueAt: added.dueAt });
    const entries = [...pending.entries, ...added.entries].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
    pending.entries = entries.slice(-MAX_PENDING_ENTRIES);
    pending.isTruncated ||= added.isTruncated || entries.length > MAX_PENDING_ENTRIES;
    pending.dueAt = Math.min(pending.dueAt, added.dueAt);
    if (!this.#isRunning) void this.#run();
  }

  async #run(): Promise<void> {
    const { clock } = this.informers;
    this.#isRunning = true;
    while (this.#pending.size > 0) {
      const due = this.#pending.entries().find(([owner, { dueAt }]) => owner.isStopped || dueAt <= clock.now());
      if (due?.[0].isStopped) this.#pending.delete(due[0]);
      else {
        this.#currentWrite = due && this.#write(...due);
        await sleep(clock, (await this.#currentWrite) ?? BATCH_DELAY_MS);
      }
    }
    this.#isRunning = false;
  }

  /** Resolves to the delay before the next write of any record. */
  async #write(owner: RecordOwner, pending: PendingWrite): Promise<number> {
    const { clock } = this.informers;
    this.#pending.delete(owner);
    const previous = this.#lastWrites.get(owner);
    const isConsecutive = previous && clock.now() - previous.at < 2 * RECORD_INTERVAL.maxMs;
    const stateOnlyCount = isConsecutive && pending.entries.length === 0 ? previous.stateOnlyCount + 1 : 0;
    this.#lastWrites.set(owner, { at: clock.now(), stateOnlyCount });
    try {
      await writeRecord(owner, pending);
      this.#hasLoggedError = false;
      return WRITE_SPACING_MS;
    } catch (error) {
      const isTransient = error instanceof WriteCancelledError || hasStatus(error, 409);
      if (!isTransient && !owner.isStopped) this.#logError(error);
      this.#addPending(owner, { ...pending, dueAt: clock.now() + (isTransient ? BATCH_DELAY_MS : RETRY_MS) });
      // Without the CRD, the write of every other record would fail too.
      return hasStatus(error, 404) && !owner.isStopped ? RETRY_MS : WRITE_SPACING_MS;
    }
  }

  async #loadStoredStates(): Promise<void> {
    const { kube, scope, clock } = this.informers;
    for (const namespace of scope.namespaces?.length ? scope.namespaces : [undefined]) {
      for (;;) {
        try {
          for await (const [uid, json] of listStoredStates(kube, namespace)) this.#storedStates.set(uid, json);
          break;
        } catch (error) {
          if (hasStatus(error, 403, 404) || !this.canWrite()) break;
          await sleep(clock, RECORD_INTERVAL.baseMs);
        }
      }
    }
    const callbacks = this.#deferred?.values() ?? [];
    this.#deferred = undefined;
    for (const callback of callbacks) callback();
  }

  #logError(error: unknown): void {
    if (this.#hasLoggedError) return;
    this.#hasLoggedError = true;
    const remedy = hasStatus(error, 403, 404) ? "apply the ScalingHistory CRD and the RBAC of this version" : undefined;
    log.warn({ error: getErrorMessage(error), remedy }, "could not write history");
  }
}
