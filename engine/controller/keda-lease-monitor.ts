// Whether KEDA's own operator is running, known by its Lease in a trusted namespace.
import { API } from "../api/paths.ts";
import type { KubeClient } from "../kube/client.ts";
import { Informer } from "../kube/informer.ts";
import {
  type ApiService,
  computeLeaseExpiry,
  EXTERNAL_METRICS_API_SERVICE,
  getTrustedNamespaces,
  KEDA_LEASE,
  RESTART_GRACE_MS,
} from "../kube/keda-lease.ts";
import type { Lease } from "../kube/leader-election.ts";
import { type Clock, systemClock } from "../util/clock.ts";

export interface KedaLeaseMonitor {
  readonly synced: Promise<void>;
  readonly isLive: boolean;
  /** The namespaces of the live Leases, as of the last read of `isLive`. */
  readonly liveNamespaces: readonly string[];
}

/** `configuredNamespaces` holds the namespace of keda-ts and the value of `--keda-namespace`. */
export function watchKedaLease(
  kube: KubeClient,
  configuredNamespaces: readonly (string | undefined)[],
  signal: AbortSignal,
  clock: Clock = systemClock,
): KedaLeaseMonitor {
  const leases = new Informer<Lease>(kube, API.Lease, { fieldSelector: `metadata.name=${KEDA_LEASE}`, signal, clock });
  const fieldSelector = `metadata.name=${EXTERNAL_METRICS_API_SERVICE}`;
  const apiServices = new Informer<ApiService>(kube, API.ApiService, { fieldSelector, signal, clock });
  /** Has an entry only while the namespace's Lease is in the cache. */
  const expiryByNamespace = new Map<string, number>();
  let liveNamespaces: string[] = [];

  /** A namespace stays trusted while its Lease is live, because an uninstall can delete the APIService first. */
  function updateLiveNamespaces(): void {
    const apiService = apiServices.get(undefined, EXTERNAL_METRICS_API_SERVICE);
    const trusted = getTrustedNamespaces([...configuredNamespaces, ...liveNamespaces], apiService);
    const now = clock.now();
    liveNamespaces = [...trusted].filter((namespace) => (expiryByNamespace.get(namespace) ?? 0) > now);
  }

  leases.onChange((lease, previous) => {
    const namespace = (lease ?? previous)?.metadata.namespace ?? "";
    const expiry = lease && computeLeaseExpiry(lease, previous, clock.now());
    if (!lease) expiryByNamespace.delete(namespace);
    else if (expiry !== undefined) expiryByNamespace.set(namespace, expiry);
    updateLiveNamespaces();
  });
  apiServices.onChange(updateLiveNamespaces);

  return {
    synced: Promise.all([leases.synced, apiServices.synced]).then(() => {}),
    get liveNamespaces() {
      return liveNamespaces;
    },
    get isLive() {
      updateLiveNamespaces();
      // Renewals cannot be observed while the watch is down, so a live Lease does not expire.
      for (const namespace of leases.isWatchHealthy ? [] : liveNamespaces) {
        const expiry = expiryByNamespace.get(namespace) ?? 0;
        expiryByNamespace.set(namespace, Math.max(expiry, clock.now() + RESTART_GRACE_MS));
      }
      return liveNamespaces.length > 0;
    },
  };
}
