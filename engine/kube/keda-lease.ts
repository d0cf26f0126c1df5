// Which KEDA Leases are trusted, and how long one counts. Any tenant can create a Lease with KEDA's name.
import type { KubeObject } from "../api/common.ts";
import type { Lease } from "./leader-election.ts";

export const KEDA_LEASE = "operator.keda.sh";
export const DEFAULT_KEDA_NAMESPACE = "keda";
export const EXTERNAL_METRICS_API_SERVICE = "v1beta1.external.metrics.k8s.io";
/** On a webhook configuration of keda-ts, for the plugin: its own namespace and `--keda-namespace`, comma-separated. */
export const LEASE_NAMESPACES_ANNOTATION = "keda-ts.dev/lease-namespaces";

const KEDA_LEASE_SECONDS = 15;
/** Bounds how long a Lease that is no longer renewed can suspend scaling. */
const MAX_LEASE_SECONDS = 300;

export interface ApiService extends KubeObject {
  spec?: { service?: { namespace?: string } | null };
}

/** `configured` holds the namespace of keda-ts and the value of `--keda-namespace`. */
export function getTrustedNamespaces(
  configured: readonly (string | undefined)[],
  apiService: ApiService | undefined,
): Set<string> {
  const namespaces = [DEFAULT_KEDA_NAMESPACE, ...configured, apiService?.spec?.service?.namespace];
  return new Set(namespaces.flatMap((namespace) => namespace || []));
}

export function getLeaseDurationMs({ spec }: Lease): number {
  return Math.min(spec?.leaseDurationSeconds ?? KEDA_LEASE_SECONDS, MAX_LEASE_SECONDS) * 1000;
}

/** KEDA's Lease expires briefly whenever its operator restarts, which must not cause a takeover. */
export const RESTART_GRACE_MS = 15_000;

/**
 * Returns the time until which `lease` counts as a running KEDA, or undefined if this change is not a renewal.
 * `previous` is undefined when the Lease is first seen.
 */
export function computeLeaseExpiry(lease: Lease, previous: Lease | undefined, now: number): number | undefined {
  if (!lease.spec?.holderIdentity) return undefined;
  if (previous?.spec?.holderIdentity && previous.spec.renewTime === lease.spec.renewTime) return undefined;
  // An observed renewal uses the local clock, so that clock skew cannot hide a running KEDA.
  const renewedAt = previous ? now : Math.min(Date.parse(lease.spec.renewTime ?? "") || 0, now);
  return renewedAt + getLeaseDurationMs(lease) + RESTART_GRACE_MS;
}
