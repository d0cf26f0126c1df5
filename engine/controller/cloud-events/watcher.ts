// Watches for CloudEventSources, and loads the dispatcher once one exists.
import { type CloudEventSource, EVENT_TYPES_BY_REASON, SCALED_EVENT_TYPE } from "../../api/cloud-event-source.ts";
import type { KubeObject } from "../../api/common.ts";
import { API, type ApiResource, buildApiPath } from "../../api/paths.ts";
import { SCALE_EVENT_ANNOTATION, scaleEventSchema } from "../../api/scale-event.ts";
import { getKey, Informer } from "../../kube/informer.ts";
import { sleep } from "../../util/clock.ts";
import { computeBackoff } from "../../util/timing.ts";
import type { ControllerContext } from "../context.ts";
import type { EventSpec } from "../status/events.ts";
import type { CloudEvent } from "./destination.ts";
import type { CloudEventDispatcher } from "./dispatcher.ts";

const MISSING_CRD_BACKOFF = { baseMs: 1000, maxMs: 30_000 };
const MAX_BACKLOG = 1000;
const MAX_MESSAGE_LENGTH = 1000;

function buildCloudEvent({ kind = "", metadata }: KubeObject, spec: EventSpec, now: number): CloudEvent | undefined {
  const change = spec.annotations?.[SCALE_EVENT_ANNOTATION];
  const type = change ? SCALED_EVENT_TYPE : EVENT_TYPES_BY_REASON.get(spec.reason);
  if (!type) return undefined;
  const { from, to } = change ? scaleEventSchema.parse(JSON.parse(change)) : {};
  const data = { reason: spec.reason, message: spec.message.slice(0, MAX_MESSAGE_LENGTH), from, to };
  const { namespace = "", name } = metadata;
  return { id: crypto.randomUUID(), type, time: new Date(now).toISOString(), namespace, kind, name, data };
}

/** Returns a function that reconciles every source again. */
export function watchCloudEventSources(context: ControllerContext, signal: AbortSignal): () => void {
  const { kube, scope, clock } = context.informers;
  let dispatcher: CloudEventDispatcher | undefined;
  /** Holds events until the first list of both kinds, and while the dispatcher loads. */
  const backlog: CloudEvent[] = [];
  let pendingCount = 0;

  async function bufferEventsDuring<T>(work: Promise<T>): Promise<T> {
    pendingCount++;
    try {
      return await work;
    } finally {
      if (--pendingCount === 0) for (const event of backlog.splice(0)) dispatcher?.emit(event);
    }
  }

  async function syncSource(key: string, source: CloudEventSource | undefined): Promise<void> {
    const { CloudEventDispatcher } = await import("./dispatcher.ts");
    if (signal.aborted) return;
    dispatcher ??= new CloudEventDispatcher(context, signal);
    dispatcher.setSource(key, source);
  }

  /** False if the CRD or the permission is missing, for which an informer would retry every two seconds. */
  async function tryStartInformer(api: ApiResource, namespaces: readonly string[] | undefined): Promise<boolean> {
    const probe = kube.get(buildApiPath(api, namespaces?.[0]), { query: { limit: 1 }, signal });
    if (!(await probe.catch(() => undefined))) return false;
    const informer = new Informer<CloudEventSource>(kube, api, { namespaces, signal, clock });
    informer.onChange((current, previous) => {
      void bufferEventsDuring(syncSource(getKey((current ?? previous) as CloudEventSource), current));
    });
    await informer.firstAttempt;
    return true;
  }

  async function watchKind(api: ApiResource, namespaces?: readonly string[]): Promise<void> {
    let failureCount = 0;
    while (!signal.aborted && !(await bufferEventsDuring(tryStartInformer(api, namespaces)))) {
      await sleep(clock, computeBackoff(++failureCount, MISSING_CRD_BACKOFF));
    }
  }

  context.events.onRecord = (object, spec) => {
    const event = dispatcher || pendingCount > 0 ? buildCloudEvent(object, spec, clock.now()) : undefined;
    if (!event) return;
    if (pendingCount === 0 || (dispatcher && backlog.length >= MAX_BACKLOG)) dispatcher?.emit(event);
    else if (backlog.length < MAX_BACKLOG) backlog.push(event);
  };
  void watchKind(API.CloudEventSource, scope.namespaces);
  void watchKind(API.ClusterCloudEventSource);
  return () => dispatcher?.resync();
}
