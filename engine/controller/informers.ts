// The informers that the webhook and the controller share.
import type { KubeObject } from "../api/common.ts";
import { API } from "../api/paths.ts";
import { getAuthenticationKeys, getHpaNameKey } from "../api/scalable.ts";
import type { ScaledJob } from "../api/scaled-job.ts";
import { getHpaName, getWorkloadKey, type ScaledObject } from "../api/scaled-object.ts";
import type { TriggerAuthentication } from "../api/trigger-authentication.ts";
import type { Hpa, LimitRange } from "../api/workloads.ts";
import { hasStatus, type KubeClient } from "../kube/client.ts";
import { Informer, type Listener, type WatchScope } from "../kube/informer.ts";
import { ScaleTargetInformers } from "../kube/scale-target-informers.ts";
import { type Clock, sleep, systemClock } from "../util/clock.ts";
import { NamespaceLimiter } from "../util/namespace-limiter.ts";

const MISSING_CRD_CHECK_MS = 100;

/** Resolves once `cache` has synced or its CRD is found to be missing. The cache syncs if the CRD is created later. */
async function waitUntilSyncedOrMissing<T extends KubeObject>(
  cache: Informer<T>,
  { signal, clock = systemClock }: WatchScope,
): Promise<void> {
  await cache.firstAttempt;
  while (cache.error !== undefined && !hasStatus(cache.error, 404)) {
    if (signal.aborted) return cache.synced;
    await sleep(clock, MISSING_CRD_CHECK_MS);
  }
}

export class SharedInformers {
  /** `byIndex` takes a `getWorkloadKey`, a `getHpaNameKey` or a `getAuthenticationKey`. */
  readonly scaledObjects: Informer<ScaledObject>;
  /** `byIndex` takes a `getAuthenticationKey`. */
  readonly scaledJobs: Informer<ScaledJob>;
  readonly authentications: Informer<TriggerAuthentication>;
  readonly clusterAuthentications: Informer<TriggerAuthentication>;
  /** `byIndex` takes a `getWorkloadKey`. */
  readonly hpas: Informer<Hpa>;
  /** `byIndex` takes a namespace. */
  readonly limitRanges: Informer<LimitRange>;
  readonly workloads: ScaleTargetInformers;
  readonly synced: Promise<void>;
  readonly clock: Clock;
  /** For the GET that each object sends while a watch is down, which would otherwise open a connection each. */
  readonly uncachedReads = new NamespaceLimiter({ perNamespace: 8, total: 16 });
  /** Cached ScaledObjects whose latest update changed the workload. */
  readonly retargeted = new WeakSet<ScaledObject>();

  constructor(
    readonly kube: KubeClient,
    readonly scope: WatchScope,
  ) {
    const getTargetKey = ({ metadata, spec }: ScaledObject): string =>
      getWorkloadKey(metadata.namespace, spec.scaleTargetRef);
    this.clock = scope.clock ?? systemClock;
    this.scaledObjects = new Informer<ScaledObject>(kube, API.ScaledObject, {
      ...scope,
      index: (object) => [
        getTargetKey(object),
        getHpaNameKey(object.metadata.namespace, getHpaName(object)),
        ...getAuthenticationKeys(object),
      ],
    });
    this.scaledObjects.onChange((current, previous) => {
      if (current && previous && getTargetKey(current) !== getTargetKey(previous)) this.retargeted.add(current);
    });
    this.scaledJobs = new Informer<ScaledJob>(kube, API.ScaledJob, { ...scope, index: getAuthenticationKeys });
    this.authentications = new Informer(kube, API.TriggerAuthentication, scope);
    this.clusterAuthentications = new Informer(kube, API.ClusterTriggerAuthentication, {
      ...scope,
      namespaces: undefined,
    });
    this.hpas = new Informer<Hpa>(kube, API.Hpa, {
      ...scope,
      index: ({ metadata, spec }) => [getWorkloadKey(metadata.namespace, spec.scaleTargetRef)],
    });
    this.limitRanges = new Informer<LimitRange>(kube, API.LimitRange, {
      ...scope,
      index: ({ metadata }) => [metadata.namespace ?? ""],
    });
    this.workloads = new ScaleTargetInformers(kube, scope);
    const { scaledObjects, scaledJobs, authentications, clusterAuthentications, hpas, limitRanges } = this;
    // Uninstalling KEDA deletes the CRDs that have no objects, which must not stop the other kinds from scaling.
    this.synced = Promise.all([
      hpas.synced,
      limitRanges.synced,
      Promise.race([scaledObjects.synced, scaledJobs.synced]),
      waitUntilSyncedOrMissing(scaledObjects, scope),
      waitUntilSyncedOrMissing(scaledJobs, scope),
      waitUntilSyncedOrMissing(authentications, scope),
      waitUntilSyncedOrMissing(clusterAuthentications, scope),
    ]).then(() => {});
  }

  listAuthentications(): TriggerAuthentication[] {
    return [...this.authentications.values(), ...this.clusterAuthentications.values()];
  }

  onAuthenticationChange(listener: Listener<TriggerAuthentication>, signal?: AbortSignal): void {
    for (const informer of [this.authentications, this.clusterAuthentications]) informer.onChange(listener, signal);
  }

  getAuthentication(
    kind: string | undefined,
    namespace: string | undefined,
    name: string,
  ): TriggerAuthentication | undefined {
    return kind === "ClusterTriggerAuthentication"
      ? this.clusterAuthentications.get(undefined, name)
      : this.authentications.get(namespace, name);
  }
}
