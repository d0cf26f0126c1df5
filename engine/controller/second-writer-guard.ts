// Yields an object to a KEDA that scales it despite the Lease or --keda-namespaces, until that KEDA stops.
import { ANNOTATIONS, SCALED_JOB_LABEL } from "../api/annotations.ts";
import { findCondition, type KubeObject } from "../api/common.ts";
import { API, buildApiPath } from "../api/paths.ts";
import { DEFAULT_POLLING_SECONDS, type ScalableObject } from "../api/scalable.ts";
import type { Hpa, Job } from "../api/workloads.ts";
import { hasStatus } from "../kube/client.ts";
import type { Informer } from "../kube/informer.ts";
import { getHpaOwnerName } from "../scaling/ownership.ts";
import { log } from "../util/log.ts";
import { getErrorMessage } from "../util/messages.ts";
import { type ControllerContext, isReservedForKeda } from "./context.ts";
import type { AnyManagedObject } from "./managed-object.ts";
import { createNormalEvent, createWarningEvent } from "./status/events.ts";
import { WriteCancelledError } from "./write-queue.ts";

/** KEDA rewrites the Ready condition on every poll, so this reason persists only once KEDA has stopped. */
const PROBE_REASON = "YieldedToKeda";
/** Added to two polling intervals, so that a restart of KEDA's operator does not expire a probe. */
const PROBE_GRACE_MS = 30_000;
const RETRY_MS = 2000;

interface GuardHost {
  readonly context: ControllerContext;
  readonly signal: AbortSignal;
  getManagedObject(kind: string, namespace: string | undefined, name: string): AnyManagedObject | undefined;
  syncRole(object: ScalableObject): void;
}

export function hasKedaReadyCondition(object: ScalableObject): boolean {
  return findCondition(object, "Ready")?.message?.includes("is defined correctly") ?? false;
}

function getStoredEvidence({ metadata }: KubeObject): string | undefined {
  return metadata.annotations?.[ANNOTATIONS.yieldedToKeda];
}

export class SecondWriterGuard {
  /** The evidence by object uid, until the cache shows the annotation. */
  readonly #unstoredEvidence = new Map<string | undefined, string>();
  /** Cancels the next check of a yielded object, by its uid. */
  readonly #scheduledChecks = new Map<string | undefined, () => void>();
  /** The objects whose KEDA HPA was deleted or overwritten in their current role. */
  readonly #withRemovedHpa = new WeakSet<AnyManagedObject>();

  constructor(private readonly host: GuardHost) {
    const { context, signal } = host;
    if (context.role !== "active") return;
    const { hpas, scaledObjects, scaledJobs } = context.informers;
    hpas.onChange(this.#onHpaChange.bind(this), signal);
    for (const informer of [scaledObjects, scaledJobs]) informer.onChange(this.#onObjectChange.bind(this), signal);
    signal.addEventListener("abort", () => {
      for (const cancel of this.#scheduledChecks.values()) cancel();
    });
  }

  /** What showed that KEDA scales `object`. Undefined unless it is yielded. */
  getEvidence(object: KubeObject): string | undefined {
    return getStoredEvidence(object) ?? this.#unstoredEvidence.get(object.metadata.uid);
  }

  watchJobs(jobs: Informer<Job>): void {
    jobs.onChange((job, previous) => {
      // A list also returns the Jobs that KEDA created before the takeover.
      if (!job || previous || !jobs.isWatchHealthy) return;
      const { namespace, name, labels = {}, annotations = {} } = job.metadata;
      if (!annotations[ANNOTATIONS.jobGeneration] || annotations[ANNOTATIONS.jobTemplateHash]) return;
      const managed = this.host.getManagedObject("ScaledJob", namespace, labels[SCALED_JOB_LABEL] ?? "");
      this.#yield(managed, `KEDA created Job ${name}`);
    }, this.host.signal);
  }

  /** Starts probing a yielded object, unless that has started. */
  startProbing(object: ScalableObject): void {
    if (this.host.context.role !== "active" || this.getEvidence(object) === undefined) return;
    if (!this.#scheduledChecks.has(object.metadata.uid)) this.#scheduleCheck(object, 0, false);
  }

  #onObjectChange(current: ScalableObject | undefined, previous: ScalableObject | undefined): void {
    const { kind, metadata } = (current ?? previous) as ScalableObject;
    if (!current || getStoredEvidence(current) !== undefined) this.#unstoredEvidence.delete(metadata.uid);
    if (!current || this.getEvidence(current) === undefined) {
      this.#scheduledChecks.get(metadata.uid)?.();
      this.#scheduledChecks.delete(metadata.uid);
    }
    if (current && previous && hasKedaReadyCondition(current) && !hasKedaReadyCondition(previous))
      this.#yield(this.host.getManagedObject(kind, metadata.namespace, metadata.name), "KEDA overwrote its status");
  }

  #onHpaChange(current: Hpa | undefined, previous: Hpa | undefined): void {
    // Direct mode creates no HPA. The label alone is insufficient, because a ScaledObject's labels override it.
    const isKedaHpa = (hpa: Hpa | undefined): hpa is Hpa =>
      hpa !== undefined &&
      (this.host.context.mode === "direct" ||
        hpa.metadata.labels?.["app.kubernetes.io/managed-by"] === "keda-operator");
    const getOwner = (hpa: Hpa): AnyManagedObject | undefined =>
      this.host.getManagedObject("ScaledObject", hpa.metadata.namespace, getHpaOwnerName(hpa) ?? "");
    if (isKedaHpa(current) && isKedaHpa(previous) && current.metadata.uid === previous.metadata.uid) return;
    const previousOwner = isKedaHpa(previous) && getOwner(previous);
    if (previousOwner) this.#withRemovedHpa.add(previousOwner);
    const owner = isKedaHpa(current) && getOwner(current);
    if (owner && this.#withRemovedHpa.has(owner)) this.#yield(owner, `KEDA recreated HPA ${current.metadata.name}`);
  }

  #yield(managed: AnyManagedObject | undefined, evidence: string): void {
    if (!managed?.isActive || isReservedForKeda(this.host.context, managed.object.metadata.namespace)) return;
    const { object } = managed;
    const { namespace, name, uid } = object.metadata;
    this.#unstoredEvidence.set(uid, evidence);
    log.warn({ kind: object.kind, namespace, name, evidence }, "yielding to KEDA");
    managed.recordEvent(createWarningEvent(PROBE_REASON, `keda-ts stopped scaling this object: ${evidence}`));
    this.host.syncRole(object);
  }

  #scheduleCheck(
    { kind, metadata: { namespace, name, uid } }: ScalableObject,
    delayMs: number,
    isProbed: boolean,
  ): void {
    const cancel = this.host.context.clock.schedule(delayMs, async () => {
      const object = this.host.getManagedObject(kind, namespace, name)?.object;
      if (!object || object.metadata.uid !== uid) return void this.#scheduledChecks.delete(uid);
      const isSent = await this.#check(object, isProbed).catch((error) => {
        if (!(error instanceof WriteCancelledError || hasStatus(error, 404, 409)))
          log.warn({ kind, namespace, name, error: getErrorMessage(error) }, "could not probe for KEDA");
        return false;
      });
      if (this.host.signal.aborted || this.#scheduledChecks.get(uid) !== cancel) return;
      const timeoutMs = 2000 * (object.spec.pollingInterval ?? DEFAULT_POLLING_SECONDS) + PROBE_GRACE_MS;
      this.#scheduleCheck(object, isSent ? timeoutMs : RETRY_MS, isSent);
    });
    this.#scheduledChecks.set(uid, cancel);
  }

  /** Stores the annotation, sends a probe, or resumes after an expired one. Resolves to whether a probe was sent. */
  async #check(object: ScalableObject, isProbed: boolean): Promise<boolean> {
    const { context } = this.host;
    const { namespace, name, uid, resourceVersion } = object.metadata;
    const patchObject = (body: object, subresource?: string): Promise<unknown> =>
      context.writes.enqueueStatus(
        (options) =>
          context.informers.kube.patch(buildApiPath(API[object.kind], namespace, name, subresource), body, options),
        () => !isReservedForKeda(context, namespace),
      );
    const evidence = this.getEvidence(object);
    if (getStoredEvidence(object) === undefined) {
      await patchObject({ metadata: { uid, annotations: { [ANNOTATIONS.yieldedToKeda]: evidence } } });
      return false;
    }
    const ready = findCondition(object, "Ready");
    if (isProbed && ready?.reason === PROBE_REASON) {
      // resourceVersion rejects the write if the cache has missed an update by KEDA.
      await patchObject({ metadata: { resourceVersion, annotations: { [ANNOTATIONS.yieldedToKeda]: null } } });
      log.info({ kind: object.kind, namespace, name }, "resuming from KEDA");
      context.events.record(
        object,
        createNormalEvent("ResumedFromKeda", "KEDA stopped, so keda-ts scales this object"),
      );
      return false;
    }
    const message = `keda-ts does not scale this object while KEDA does: ${evidence}`;
    const probe = { type: "Ready", status: ready?.status ?? "Unknown", reason: PROBE_REASON, message };
    const others = (object.status?.conditions ?? []).filter((condition) => condition !== ready);
    await patchObject({ metadata: { resourceVersion }, status: { conditions: [probe, ...others] } }, "status");
    return true;
  }
}
