// Lists each TriggerAuthentication's referrers in its status, and removes KEDA's finalizer from it.
import type { KubeObject } from "../../api/common.ts";
import { API, buildApiPath } from "../../api/paths.ts";
import { getAuthenticationKey, getAuthenticationKeys, type ScalableObject } from "../../api/scalable.ts";
import type { TriggerAuthentication } from "../../api/trigger-authentication.ts";
import { hasStatus } from "../../kube/client.ts";
import { hasFinalizer, setFinalizer } from "../../kube/finalizer.ts";
import { CoalescingTimer } from "../../util/coalescing-timer.ts";
import { log } from "../../util/log.ts";
import { getErrorMessage } from "../../util/messages.ts";
import { type ControllerContext, isReservedForKeda } from "../context.ts";
import { createNormalEvent } from "../status/events.ts";
import { WriteCancelledError } from "../write-queue.ts";

/** Batches the status writes when many referrers are created together. */
const DEBOUNCE_MS = 1000;

function getNames(referrers: readonly KubeObject[]): string {
  return [...new Set(referrers.map(({ metadata }) => metadata.name))].sort().join(",");
}

async function reconcileAuthentication(context: ControllerContext, key: string): Promise<void> {
  const [kind, namespace, name = ""] = key.split("/");
  const { informers } = context;
  const writes = context.writes.restrict(namespace, () => !isReservedForKeda(context, namespace));
  const object = informers.getAuthentication(kind, namespace, name);
  if (!object) return;
  if (hasFinalizer(object))
    await writes.enqueueStatus((options) => setFinalizer(informers.kube, object, false, options));
  const scaledobjects = getNames(informers.scaledObjects.byIndex(key));
  const scaledjobs = getNames(informers.scaledJobs.byIndex(key));
  if (scaledobjects === (object.status?.scaledobjects ?? "") && scaledjobs === (object.status?.scaledjobs ?? ""))
    return;
  const status = { scaledobjects: scaledobjects || null, scaledjobs: scaledjobs || null };
  const path = buildApiPath(API[object.kind], namespace, name, "status");
  await writes.enqueueStatus((options) => informers.kube.patch(path, { status }, options));
}

/** Returns a function that enqueues every authentication again. */
export function startAuthenticationController(context: ControllerContext, signal: AbortSignal): () => void {
  const { informers } = context;
  const due = new Set<string>();
  const timer = new CoalescingTimer(context.timers, () => {
    for (const key of due) {
      reconcileAuthentication(context, key).catch((error) => {
        if (error instanceof WriteCancelledError || hasStatus(error, 404)) return;
        if (!hasStatus(error, 409))
          log.warn({ key, error: getErrorMessage(error) }, "could not update an authentication");
        if (!hasStatus(error, 403)) enqueueKey(key);
      });
    }
    due.clear();
  });

  function enqueueKey(key: string): void {
    due.add(key);
    if (!signal.aborted) timer.set(timer.at ?? context.clock.now() + DEBOUNCE_MS);
  }

  function onReferrerChange(current?: ScalableObject, previous?: ScalableObject): void {
    if (current?.metadata.generation === previous?.metadata.generation) return;
    for (const referrer of [current, previous]) if (referrer) getAuthenticationKeys(referrer).forEach(enqueueKey);
  }

  function onAuthentication(current?: TriggerAuthentication, previous?: TriggerAuthentication): void {
    const object = (current ?? previous) as TriggerAuthentication;
    const isChanged = current?.metadata.generation !== previous?.metadata.generation;
    // Not on a change of status alone: shards that watch different namespaces would overwrite each other in a loop.
    if (isChanged || hasFinalizer(object))
      enqueueKey(getAuthenticationKey(object.kind, object.metadata.namespace, object.metadata.name));
    const change = current && previous ? "Updated" : current ? "Added" : "Deleted";
    if (isChanged && !isReservedForKeda(context, object.metadata.namespace))
      context.events.record(object, createNormalEvent(object.kind + change, `${object.kind} ${change.toLowerCase()}`));
  }

  function enqueueAll(): void {
    for (const { kind, metadata } of informers.listAuthentications())
      enqueueKey(getAuthenticationKey(kind, metadata.namespace, metadata.name));
  }

  enqueueAll();
  informers.scaledObjects.onChange(onReferrerChange, signal);
  informers.scaledJobs.onChange(onReferrerChange, signal);
  informers.onAuthenticationChange(onAuthentication, signal);
  signal.addEventListener("abort", () => timer.set(undefined));
  return enqueueAll;
}
