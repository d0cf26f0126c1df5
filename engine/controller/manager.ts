// Runs a reconciler for each object of this shard until the role changes, and routes watch events to them.
import type { LabelSelector } from "../api/label-selector.ts";
import { getAuthenticationKey, getHpaNameKey, type ScalableObject } from "../api/scalable.ts";
import { getHpaName, getWorkloadKey, type ScaledObject } from "../api/scaled-object.ts";
import type { TriggerAuthentication } from "../api/trigger-authentication.ts";
import type { Hpa } from "../api/workloads.ts";
import { getKey, getObjectKey, type Informer } from "../kube/informer.ts";
import { log } from "../util/log.ts";
import { getErrorMessage } from "../util/messages.ts";
import { type ControllerContext, type ControllerRole, isReservedForKeda } from "./context.ts";
import type { AnyManagedObject } from "./managed-object.ts";
import { expirePauses } from "./pause-expiry.ts";
import { JobInformers } from "./scaled-job/job-informers.ts";
import { ScaledJobReconciler } from "./scaled-job/reconciler.ts";
import { ScaledObjectReconciler } from "./scaled-object/reconciler.ts";
import { hasKedaReadyCondition, SecondWriterGuard } from "./second-writer-guard.ts";
import { createNormalEvent } from "./status/events.ts";

export type Reconciler = ScaledObjectReconciler | ScaledJobReconciler;
type ObjectIdentity = Pick<ScalableObject, "kind" | "metadata">;

function stopReconciler({ managed, loop, triggers }: Reconciler): void {
  managed.isStopped = true;
  loop.timer.set(undefined);
  triggers.stop();
}

export class ReconcilerManager {
  readonly scaledObjects = new Map<string, ScaledObjectReconciler>();
  readonly scaledJobs = new Map<string, ScaledJobReconciler>();
  readonly #abortController = new AbortController();
  /** Aborted when the role ends. */
  readonly signal: AbortSignal = this.#abortController.signal;
  readonly #secondWriterGuard: SecondWriterGuard;
  /** By kind. Each updates, replaces or removes the reconciler of one object. */
  readonly #changeHandlers = new Map<string, (object: ScalableObject) => void>();
  #jobInformers: JobInformers | undefined;

  constructor(
    readonly context: ControllerContext,
    private readonly matchesLabels: LabelSelector,
  ) {
    const { informers } = context;
    this.#secondWriterGuard = new SecondWriterGuard(this);
    this.#manage(informers.scaledObjects, this.scaledObjects, (...args) => new ScaledObjectReconciler(...args));
    this.#manage(
      informers.scaledJobs,
      this.scaledJobs,
      (...args) => new ScaledJobReconciler(...args, this.#getJobInformers()),
    );
    informers.scaledObjects.onChange(this.#enqueueConflicting.bind(this), this.signal);
    informers.hpas.onChange(this.#onHpaChange.bind(this), this.signal);
    informers.workloads.onChange((key) => this.#enqueueByIndex(key), this.signal);
    informers.onAuthenticationChange(this.#onAuthenticationChange.bind(this), this.signal);
  }

  listReconcilers(): Reconciler[] {
    return [...this.scaledObjects.values(), ...this.scaledJobs.values()];
  }

  getReconciler(kind: string, namespace: string | undefined, name: string): Reconciler | undefined {
    return (kind === "ScaledJob" ? this.scaledJobs : this.scaledObjects).get(getObjectKey(namespace, name));
  }

  getManagedObject(kind: string, namespace: string | undefined, name: string): AnyManagedObject | undefined {
    return this.getReconciler(kind, namespace, name)?.managed;
  }

  /** Replaces the reconciler of `object` if its role has changed. */
  syncRole(object: ScalableObject): void {
    const cached = this.#getCached(object);
    const managed = this.getManagedObject(object.kind, object.metadata.namespace, object.metadata.name);
    if (cached && managed && !this.#isContextCurrent(managed, cached)) this.#changeHandlers.get(object.kind)?.(cached);
  }

  syncRoles(namespaces: readonly string[]): void {
    for (const { managed } of this.listReconcilers())
      if (namespaces.includes(managed.object.metadata.namespace ?? "")) this.syncRole(managed.object);
  }

  stop(): void {
    this.#abortController.abort();
    this.listReconcilers().forEach(stopReconciler);
  }

  /** Jobs and pods are watched only once a ScaledJob exists. */
  #getJobInformers(): JobInformers {
    if (this.#jobInformers) return this.#jobInformers;
    this.#jobInformers = new JobInformers(this.context.informers, this.signal, (key, job) =>
      this.scaledJobs.get(key)?.onJobChange(job),
    );
    this.#secondWriterGuard.watchJobs(this.#jobInformers.jobs);
    return this.#jobInformers;
  }

  #getCached({ kind, metadata }: ObjectIdentity): ScalableObject | undefined {
    const { scaledJobs, scaledObjects } = this.context.informers;
    return (kind === "ScaledJob" ? scaledJobs : scaledObjects).get(metadata.namespace, metadata.name);
  }

  #getRole(object: ObjectIdentity): ControllerRole {
    const isYielded = this.#secondWriterGuard.getEvidence(object) !== undefined;
    return isYielded || isReservedForKeda(this.context, object.metadata.namespace) ? "observe" : this.context.role;
  }

  #isContextCurrent({ context }: AnyManagedObject, object: ScalableObject): boolean {
    const evidence = this.#secondWriterGuard.getEvidence(object);
    return context.role === this.#getRole(object) && context.secondWriterEvidence === evidence;
  }

  #createObjectContext(object: ScalableObject, isReplacement: boolean, isAddedInRole: boolean): ControllerContext {
    const { context } = this;
    this.#secondWriterGuard.startProbing(object);
    // The closure below must not retain the whole of this version of the object.
    const { namespace, name, uid, annotations } = object.metadata;
    const identity = { kind: object.kind, metadata: { namespace, name, uid, annotations } };
    return {
      ...context,
      isAddedInRole,
      role: this.#getRole(object),
      secondWriterEvidence: this.#secondWriterGuard.getEvidence(object),
      // The previous leader did not read the sources of an object that KEDA scaled.
      leaseReleasedAt: isReplacement || hasKedaReadyCondition(object) ? undefined : context.leaseReleasedAt,
      writes: context.writes.restrict(
        namespace,
        () => this.#getRole(this.#getCached(identity) ?? identity) === "active",
      ),
    };
  }

  #manage<T extends ScalableObject, R extends Reconciler & { update(object: T): void }>(
    informer: Informer<T>,
    reconcilers: Map<string, R>,
    createReconciler: (context: ControllerContext, object: T) => R,
  ): void {
    const { kind } = informer.api;
    const onChange = (current: T | undefined, previous?: T, isAdded = false): void => {
      const key = getKey((current ?? previous) as T);
      const existing = reconcilers.get(key);
      const selected = current && this.matchesLabels(current.metadata.labels) ? current : undefined;
      const removeExisting = (): void => {
        if (existing) stopReconciler(existing);
        reconcilers.delete(key);
      };
      try {
        const isSameObject = existing !== undefined && existing.managed.object.metadata.uid === selected?.metadata.uid;
        if (selected && isSameObject && this.#isContextCurrent(existing.managed, selected)) existing.update(selected);
        else {
          removeExisting();
          if (!current)
            existing?.managed.recordEvent(createNormalEvent(`${kind}Deleted`, "Deleted, so no longer scaled"));
          if (selected)
            reconcilers.set(
              key,
              createReconciler(this.#createObjectContext(selected, isSameObject, isAdded), selected),
            );
        }
        reconcilers.get(key)?.loop.enqueue();
      } catch (error) {
        // A malformed object must not interrupt the watch that the other objects depend on.
        removeExisting();
        log.error({ kind, key, error: getErrorMessage(error) }, "cannot run this object");
      }
    };
    this.#changeHandlers.set(kind, (object) => onChange(object as T));
    for (const object of informer.values()) onChange(object);
    informer.onChange((current, previous) => onChange(current, previous, !previous), this.signal);
    expirePauses(this.context, informer, (object) => reconcilers.get(getKey(object))?.managed, this.signal);
  }

  #enqueueByIndex(indexKey: string, isHpaDeleted = false): void {
    for (const object of this.context.informers.scaledObjects.byIndex(indexKey)) {
      const reconciler = this.scaledObjects.get(getKey(object));
      if (isHpaDeleted) reconciler?.hpas.reset();
      reconciler?.loop.enqueue();
    }
  }

  #enqueueConflicting(...versions: (ScaledObject | undefined)[]): void {
    for (const object of versions.filter((version) => version !== undefined)) {
      const { namespace } = object.metadata;
      this.#enqueueByIndex(getWorkloadKey(namespace, object.spec.scaleTargetRef));
      if (this.context.mode === "hpa") this.#enqueueByIndex(getHpaNameKey(namespace, getHpaName(object)));
    }
  }

  #onHpaChange(current: Hpa | undefined, previous: Hpa | undefined): void {
    const { namespace, name } = ((current ?? previous) as Hpa).metadata;
    this.#enqueueByIndex(getHpaNameKey(namespace, name), !current);
    for (const hpa of [current, previous])
      if (hpa) this.#enqueueByIndex(getWorkloadKey(namespace, hpa.spec.scaleTargetRef));
  }

  #onAuthenticationChange(current?: TriggerAuthentication, previous?: TriggerAuthentication): void {
    const [after, before] = [current?.metadata, previous?.metadata];
    if (after?.generation === before?.generation && after?.uid === before?.uid) return;
    const authentication = (current ?? previous) as TriggerAuthentication;
    const key = getAuthenticationKey(
      authentication.kind,
      authentication.metadata.namespace,
      authentication.metadata.name,
    );
    const { scaledObjects, scaledJobs } = this.context.informers;
    for (const { kind, metadata } of [...scaledObjects.byIndex(key), ...scaledJobs.byIndex(key)]) {
      this.getReconciler(kind, metadata.namespace, metadata.name)?.triggers.refreshCredentials(key);
    }
  }
}
