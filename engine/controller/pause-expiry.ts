// Resumes each object at its keda-ts.dev/paused-until, by removing the pause annotations.
import { API, buildApiPath } from "../api/paths.ts";
import { planPauseExpiry } from "../api/pause.ts";
import type { ScalableObject } from "../api/scalable.ts";
import { getKey, type Informer } from "../kube/informer.ts";
import { CoalescingTimer } from "../util/coalescing-timer.ts";
import { log } from "../util/log.ts";
import { getErrorMessage } from "../util/messages.ts";
import type { ControllerContext } from "./context.ts";
import type { AnyManagedObject } from "./managed-object.ts";
import { WriteCancelledError } from "./write-queue.ts";

const RETRY_MS = 5000;

export function expirePauses<T extends ScalableObject>(
  { clock, timers, informers }: ControllerContext,
  informer: Informer<T>,
  getManagedObject: (object: T) => AnyManagedObject | undefined,
  signal: AbortSignal,
): void {
  const timersByKey = new Map<string, CoalescingTimer>();

  async function resume(object: T, keys: readonly string[]): Promise<void> {
    const { namespace, name, resourceVersion } = object.metadata;
    // The version rejects the patch if someone has just extended the pause.
    const patch = { metadata: { resourceVersion, annotations: Object.fromEntries(keys.map((key) => [key, null])) } };
    const path = buildApiPath(API[object.kind], namespace, name);
    try {
      await getManagedObject(object)?.context.writes.enqueueStatus((options) =>
        informers.kube.patch(path, patch, options),
      );
    } catch (error) {
      if (error instanceof WriteCancelledError) return;
      log.warn({ kind: object.kind, namespace, name, error: getErrorMessage(error) }, "cannot end the pause");
    }
  }

  function schedule(current: T | undefined, previous?: T, earliest = 0): void {
    const key = getKey((current ?? previous) as T);
    timersByKey.get(key)?.set(undefined);
    timersByKey.delete(key);
    const expiry = current && planPauseExpiry(current);
    if (!current || !expiry) return;
    const onDue = (): void => {
      // The watch event of a successful patch cancels the retry.
      schedule(current, undefined, clock.now() + RETRY_MS);
      if (clock.now() >= expiry.at) void resume(current, expiry.keys);
    };
    const timer = new CoalescingTimer(timers, onDue);
    timer.set(Math.max(expiry.at, earliest, clock.now()));
    timersByKey.set(key, timer);
  }

  for (const object of informer.values()) schedule(object);
  informer.onChange((current, previous) => schedule(current, previous), signal);
  signal.addEventListener("abort", () => {
    for (const timer of timersByKey.values()) timer.set(undefined);
  });
}
