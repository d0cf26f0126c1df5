// Writes one object's status when it changes, and records the Events of its transitions.
import { hash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { API, buildApiPath } from "../../api/paths.ts";
import type { ScalableObject } from "../../api/scalable.ts";
import { hasStatus, type RequestOptions } from "../../kube/client.ts";
import { CoalescingTimer } from "../../util/coalescing-timer.ts";
import { log } from "../../util/log.ts";
import { getErrorMessage } from "../../util/messages.ts";
import type { ControllerContext } from "../context.ts";
import { WriteCancelledError } from "../write-queue.ts";
import { type CommonStatus, getTransitionEvents, isUrgent } from "./conditions.ts";

interface StatusHost {
  readonly context: ControllerContext;
  readonly object: ScalableObject;
  readonly isStopped: boolean;
}

const RETRY_MS = 2000;

export class StatusWriter<Status extends CommonStatus> {
  /** As last written: the cache lags behind our own writes. */
  stored: Status | undefined;
  /** Of the last argument of `set`. Its JSON would take more memory than the status itself. */
  #desiredDigest: string | undefined;
  #next: Status | undefined;
  #writtenAt = 0;
  #pendingWrite: Promise<void> | undefined;
  /** The latest resourceVersion whose status is known to be `stored`. */
  #storedVersion = 0;
  /** Set while a write is deferred. */
  #timer: CoalescingTimer | undefined;

  constructor(private readonly host: StatusHost) {
    this.stored = host.object.status as Status | undefined;
  }

  /** The pending status, or else the stored one. */
  get latest(): Status | undefined {
    return this.#next ?? this.stored;
  }

  /** A change that is not urgent waits until `minIntervalMs` have passed since the last write. */
  set(status: Status, minIntervalMs: number): void {
    const desired = JSON.stringify(status);
    const digest = hash("sha256", desired, "base64");
    const isUnchanged = digest === this.#desiredDigest;
    if (isUnchanged && !this.#next && this.#isOverwritten()) {
      this.#next = this.stored;
      // Rate-limited, in case the other writer restores its status too.
      this.#writeAt(this.#writtenAt + RETRY_MS);
      return;
    }
    if (isUnchanged && (minIntervalMs > 0 || !this.#next || this.#next === this.stored)) return;
    this.#desiredDigest = digest;
    this.#next = JSON.parse(desired) as Status;
    this.#writeAt(isUrgent(this.stored, this.#next) ? 0 : this.#writtenAt + minIntervalMs);
  }

  /** Writes the pending status. Never rejects: check `stored` afterwards. */
  flush(): Promise<void> {
    this.#timer?.set(undefined);
    this.#timer = undefined;
    // A queued write sends the status that is pending when it starts.
    const writing = (this.#pendingWrite ?? Promise.resolve())
      .then(() => this.#write())
      .finally(() => {
        if (this.#pendingWrite === writing) this.#pendingWrite = undefined;
      });
    this.#pendingWrite = writing;
    return writing;
  }

  #writeAt(time: number): void {
    if (time <= this.host.context.clock.now()) return void this.flush();
    this.#timer ??= new CoalescingTimer(this.host.context.timers, () => void this.flush());
    this.#timer.set(time, 100);
  }

  /** Whether another client changed the status after the last write. */
  #isOverwritten(): boolean {
    const { metadata, status } = this.host.object;
    const version = Number(metadata.resourceVersion);
    if (version < this.#storedVersion || status === this.stored) return false;
    if (!isDeepStrictEqual(status, this.stored)) return version > this.#storedVersion;
    this.#storedVersion = version;
    // Shares the informer's copy, to save memory.
    this.stored = status as Status | undefined;
    return false;
  }

  async #write(): Promise<void> {
    if (isDeepStrictEqual(this.#next, this.stored) && !this.#isOverwritten()) this.#next = undefined;
    if (!this.#next || this.host.isStopped) return;
    const { context, object } = this.host;
    const { namespace, name, uid } = object.metadata;
    const sendPatch = async (options: RequestOptions): Promise<void> => {
      const status = this.#next as Status;
      const patch = [
        { op: "test", path: "/metadata/uid", value: uid },
        { op: "add", path: "/status", value: status },
      ];
      const path = buildApiPath(API[object.kind], namespace, name, "status");
      const { metadata } = await context.informers.kube.patch<ScalableObject>(path, patch, options);
      for (const event of getTransitionEvents(object.kind, this.stored, status)) context.events.record(object, event);
      this.stored = status;
      this.#storedVersion = Number(metadata.resourceVersion);
      this.#writtenAt = context.clock.now();
      if (this.#next === status) this.#next = undefined;
    };
    try {
      await context.writes.enqueueStatus(sendPatch, () => !this.host.isStopped);
    } catch (error) {
      if (error instanceof WriteCancelledError || hasStatus(error, 404)) return;
      log.warn({ namespace, name, error: getErrorMessage(error) }, "could not write status");
      this.#writeAt(context.clock.now() + RETRY_MS);
    }
  }
}
