// Lists and watches one collection, and recovers from server restarts, expired versions and half-open connections.
import type { KubeObject } from "../api/common.ts";
import { type Clock, sleep, systemClock } from "../util/clock.ts";
import { log } from "../util/log.ts";
import { getErrorMessage } from "../util/messages.ts";
import { computeBackoff } from "../util/timing.ts";
import { ApiError, hasStatus, type KubeClient, type RequestOptions } from "./client.ts";
import { type WatchEvent, watchEvents } from "./watch.ts";

export interface ReflectorHandler<T> {
  /**
   * Catches up with the whole collection, at the start and after events were lost. Returns its resourceVersion.
   * `versionQuery` lets the server respond from its watch cache.
   */
  list(versionQuery: RequestOptions["query"]): Promise<string>;
  onEvent(event: WatchEvent<T>): void;
  /** The connection failed, so the cache may be stale until `onWatchHealthy`. */
  onWatchError?(error: unknown): void;
  onWatchHealthy?(): void;
}

// The server ends each watch after this long. One that outlives it by the grace period is half-open.
const WATCH_SECONDS = 30;
const GRACE_SECONDS = 5;
const BACKOFF = { baseMs: 75, maxMs: 2000, jitter: true };
const OVERLOAD_BACKOFF = { baseMs: 800, maxMs: 30_000, jitter: true };
const OVERLOAD_STATUSES = [429, 500, 502, 503, 504];
const MAX_RETRY_AFTER_MS = 300_000;
/** A resumed watch first replays the missed events, or fails with 410. It is healthy once it has been open this long. */
const REPLAY_MS = 500;

/** After a lost connection or an overloaded server, the last version is still valid. 504 can mean that it is too new. */
function canResume(error: unknown): boolean {
  return !(error instanceof ApiError) || hasStatus(error, 429, 500, 502, 503);
}

/** A relist must not return an older state than the cache has. Undefined requests a consistent read. */
function buildVersionQuery(minVersion: string | undefined): RequestOptions["query"] {
  if (minVersion === undefined) return undefined;
  return { resourceVersion: minVersion, resourceVersionMatch: minVersion === "0" ? undefined : "NotOlderThan" };
}

export async function listAndWatch<T extends KubeObject>(
  kube: KubeClient,
  path: string,
  {
    clock = systemClock,
    ...options
  }: Pick<RequestOptions, "query" | "accept"> & { signal: AbortSignal; clock?: Clock },
  handler: ReflectorHandler<T>,
): Promise<void> {
  let resourceVersion: string | undefined = "0";
  let needsList = true;
  let failures = 0;
  let overloadFailures = 0;
  const markHealthy = (): void => {
    failures = 0;
    overloadFailures = 0;
    handler.onWatchHealthy?.();
  };
  while (!options.signal.aborted) {
    const started = clock.monotonicNow();
    const session = new AbortController();
    const endSession = (): void => session.abort();
    options.signal.addEventListener("abort", endSession);
    let cancelDeadline: (() => void) | undefined;
    let cancelReplayTimer: (() => void) | undefined;
    const onOpen = (): void => {
      if (failures > 0) cancelReplayTimer = clock.schedule(REPLAY_MS, markHealthy);
    };
    try {
      if (needsList) {
        resourceVersion = await handler.list(buildVersionQuery(resourceVersion));
        needsList = false;
        handler.onWatchHealthy?.();
      }
      cancelDeadline = clock.schedule((WATCH_SECONDS + GRACE_SECONDS) * 1000, endSession);
      const query: RequestOptions["query"] = {
        ...options.query,
        resourceVersion,
        allowWatchBookmarks: "true",
        timeoutSeconds: WATCH_SECONDS,
      };
      for await (const event of watchEvents<T>(kube, path, { ...options, query, signal: session.signal }, onOpen)) {
        resourceVersion = event.object.metadata.resourceVersion;
        if (event.type !== "BOOKMARK") handler.onEvent(event);
      }
      if (clock.monotonicNow() - started < 1000) await sleep(clock, 200);
    } catch (error) {
      if (options.signal.aborted) return;
      cancelReplayTimer?.();
      // The server cannot list at this version, as after a restore of etcd.
      if (needsList && hasStatus(error, 410, 504)) resourceVersion = undefined;
      needsList ||= !canResume(error);
      handler.onWatchError?.(error);
      if (session.signal.aborted) kube.dropIdleConnections();
      if (failures === 0 && !hasStatus(error, 410))
        log.warn({ path, error: getErrorMessage(error) }, "watch interrupted");
      const backoffMs = computeBackoff(++failures, BACKOFF);
      const overloadMs = hasStatus(error, ...OVERLOAD_STATUSES)
        ? computeBackoff(++overloadFailures, OVERLOAD_BACKOFF)
        : 0;
      const retryAfterMs = error instanceof ApiError ? Math.min(error.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS) : 0;
      await sleep(clock, Math.max(backoffMs, overloadMs, retryAfterMs));
    } finally {
      cancelDeadline?.();
      cancelReplayTimer?.();
      options.signal.removeEventListener("abort", endSession);
    }
  }
}
