// Finds the controllers of a cluster by their Leases.
import type { KubeObject } from "../../engine/api/common.ts";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import { ApiError, hasStatus, ignoreNotFound, type KubeClient } from "../../engine/kube/client.ts";
import { type ControllerSettings, parseControllerSettings } from "../../engine/kube/controller-settings.ts";
import {
  type ApiService,
  DEFAULT_KEDA_NAMESPACE,
  EXTERNAL_METRICS_API_SERVICE,
  getLeaseDurationMs,
  getTrustedNamespaces,
  KEDA_LEASE,
  LEASE_NAMESPACES_ANNOTATION,
} from "../../engine/kube/keda-lease.ts";
import type { Lease } from "../../engine/kube/leader-election.ts";
import { listAll } from "../../engine/kube/watch.ts";

export const KEDA_TS_LABEL = "app.kubernetes.io/name=keda-ts";
const KEDA_TS_QUERY = { labelSelector: KEDA_TS_LABEL };
const VERSION_LABEL = "app.kubernetes.io/version";

export interface Leader {
  namespace: string;
  lease: string;
  holder?: string;
  isLive: boolean;
  renewedAt?: number;
  version?: string;
  settings?: ControllerSettings;
}

export interface Leaders {
  kedaTs: Leader[];
  keda: Leader[];
}

export function toLeader(lease: Lease, now: number): Leader {
  const { metadata, spec } = lease;
  const renewedAt = Date.parse(spec?.renewTime ?? "") || undefined;
  const holder = spec?.holderIdentity || undefined;
  const isLive = holder !== undefined && now - (renewedAt ?? 0) < getLeaseDurationMs(lease);
  const version = metadata.labels?.[VERSION_LABEL];
  return {
    namespace: metadata.namespace ?? "",
    lease: metadata.name,
    holder,
    isLive,
    renewedAt,
    version,
    settings: parseControllerSettings(lease),
  };
}

export function isObserver({ lease }: Leader): boolean {
  return /^keda-ts-observer(-|$)/.test(lease);
}

interface WebhookConfiguration extends KubeObject {
  webhooks?: { clientConfig: { service?: { namespace: string } } }[];
}

/** Reads only cluster-scoped objects, which a tenant cannot create. */
export async function fetchTrustedNamespaces(kube: KubeClient): Promise<Set<string>> {
  const [configurations, apiService] = await Promise.all([
    listAll<WebhookConfiguration>(kube, buildApiPath(API.ValidatingWebhooks), { query: KEDA_TS_QUERY }),
    kube.get<ApiService>(buildApiPath(API.ApiService, undefined, EXTERNAL_METRICS_API_SERVICE)).catch(ignoreNotFound),
  ]);
  const configured = configurations.flatMap(({ metadata, webhooks = [] }) => [
    ...(metadata.annotations?.[LEASE_NAMESPACES_ANNOTATION]?.split(",") ?? []),
    ...webhooks.map(({ clientConfig }) => clientConfig.service?.namespace),
  ]);
  return getTrustedNamespaces(configured, apiService);
}

async function listLeaders(kube: KubeClient, query: Record<string, string>): Promise<Leader[]> {
  const leases = await listAll<Lease>(kube, buildApiPath(API.Lease), { query });
  return leases.map((lease) => toLeader(lease, Date.now()));
}

/** Omits Leases outside the trusted namespaces. Rejects with 403 if the user can verify none of the Leases found. */
async function filterTrustedLeaders(kube: KubeClient, leaders: Leader[]): Promise<Leader[]> {
  const inDefaultNamespace = leaders.filter(({ namespace }) => namespace === DEFAULT_KEDA_NAMESPACE);
  if (inDefaultNamespace.length === leaders.length) return leaders;
  try {
    const trusted = await fetchTrustedNamespaces(kube);
    return leaders.filter(({ namespace }) => trusted.has(namespace));
  } catch (error) {
    if (hasStatus(error, 403) && inDefaultNamespace.length > 0) return inDefaultNamespace;
    throw error;
  }
}

/**
 * Like the two below, it rejects for a user who may not list Leases across the cluster. It also rejects with 403 if
 * every Lease is untrusted: a server without a webhook configuration may hold one, so the state is unknown.
 */
export async function listKedaTsLeaders(kube: KubeClient): Promise<Leader[]> {
  const leaders = await listLeaders(kube, KEDA_TS_QUERY);
  const trusted = await filterTrustedLeaders(kube, leaders);
  if (leaders.length > 0 && trusted.length === 0) throw new ApiError(403, "no keda-ts Lease is in a trusted namespace");
  return trusted;
}

export async function listKedaLeaders(kube: KubeClient): Promise<Leader[]> {
  return filterTrustedLeaders(kube, await listLeaders(kube, { fieldSelector: `metadata.name=${KEDA_LEASE}` }));
}

export async function findLeaders(kube: KubeClient): Promise<Leaders> {
  const [kedaTs, keda] = await Promise.all([listLeaders(kube, KEDA_TS_QUERY), listKedaLeaders(kube)]);
  return { kedaTs: await filterTrustedLeaders(kube, kedaTs), keda };
}
