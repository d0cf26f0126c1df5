// The current replica or Job count of objects, read with the user's credentials.
import { SCALED_JOB_LABEL } from "../../engine/api/annotations.ts";
import { API, type ApiResource, buildApiPath } from "../../engine/api/paths.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import type { ScaledObject } from "../../engine/api/scaled-object.ts";
import { isUnfinished, type Job, type Workload } from "../../engine/api/workloads.ts";
import { hasStatus, type KubeClient } from "../../engine/kube/client.ts";
import { discoverKind } from "../../engine/kube/discovery.ts";
import { listAll } from "../../engine/kube/watch.ts";
import { ignoreForbiddenOrNotFound } from "./optional.ts";

export interface ReplicaCount {
  /** Unset when it cannot be read. */
  replicas?: number;
  workload?: Workload;
  /** Why the scale target was not found. */
  missing?: string;
}

const LARGE_PAGE = { limit: 1000 };
/** Up to this many workloads are fetched by name, which is cheaper than listing a large namespace. */
const MAX_INDIVIDUAL_GETS = 8;

async function countJobs(kube: KubeClient, jobs: ScalableObject[], namespace?: string): Promise<ReplicaCount[]> {
  const labelSelector = jobs.length === 1 ? `${SCALED_JOB_LABEL}=${jobs[0]?.metadata.name}` : SCALED_JOB_LABEL;
  const query = { ...LARGE_PAGE, labelSelector };
  const all = await listAll<Job>(kube, buildApiPath(API.Job, namespace), { query }).catch(ignoreForbiddenOrNotFound);
  const getOwnerKey = ({ metadata }: Job): string => `${metadata.namespace}/${metadata.labels?.[SCALED_JOB_LABEL]}`;
  const byOwner = Map.groupBy(all?.filter(isUnfinished) ?? [], getOwnerKey);
  return jobs.map(({ metadata }) => ({
    replicas: all && (byOwner.get(`${metadata.namespace}/${metadata.name}`)?.length ?? 0),
  }));
}

function createNotFoundCount(api: ApiResource, { spec }: ScaledObject): ReplicaCount {
  return { missing: `${api.kind} ${spec.scaleTargetRef.name} does not exist` };
}

async function readReplicaCount(kube: KubeClient, api: ApiResource, object: ScaledObject): Promise<ReplicaCount> {
  const path = buildApiPath(api, object.metadata.namespace, object.spec.scaleTargetRef.name);
  try {
    // A custom kind exposes its replica count only through /scale.
    const workload = await kube.get<Workload>(api.apiVersion === "apps/v1" ? path : `${path}/scale`);
    return { replicas: workload.spec?.replicas ?? 0, workload };
  } catch (error) {
    return hasStatus(error, 404) ? createNotFoundCount(api, object) : (ignoreForbiddenOrNotFound(error) ?? {});
  }
}

/** The objects all target one kind. */
async function countReplicas(kube: KubeClient, objects: ScaledObject[], namespace?: string): Promise<ReplicaCount[]> {
  const lookup = await discoverKind(kube, (objects[0] as ScaledObject).spec.scaleTargetRef).catch((error: Error) => {
    return { api: undefined, reason: hasStatus(error, 403, 503) ? undefined : error.message };
  });
  const { api } = lookup;
  if (!api) return objects.map(() => ({ missing: "reason" in lookup ? lookup.reason : undefined }));
  if (objects.length <= MAX_INDIVIDUAL_GETS || api.apiVersion !== "apps/v1") {
    const { default: pLimit } = await import("p-limit");
    return pLimit(MAX_INDIVIDUAL_GETS).map(objects, (object) => readReplicaCount(kube, api, object));
  }
  const path = buildApiPath(api, namespace);
  const all = await listAll<Workload>(kube, path, { query: LARGE_PAGE }).catch(ignoreForbiddenOrNotFound);
  const byName = new Map(all?.map((item) => [`${item.metadata.namespace}/${item.metadata.name}`, item]));
  return objects.map((object) => {
    const workload = byName.get(`${object.metadata.namespace}/${object.spec.scaleTargetRef.name}`);
    if (workload) return { replicas: workload.spec?.replicas ?? 0, workload };
    return all ? createNotFoundCount(api, object) : {};
  });
}

/** `namespace` is that of the objects, or undefined for all namespaces. */
export async function getReplicaCounts(
  kube: KubeClient,
  objects: ScalableObject[],
  namespace?: string,
): Promise<Map<ScalableObject, ReplicaCount>> {
  const groups = Map.groupBy(objects, (object) =>
    object.kind === "ScaledJob" ? "" : `${object.spec.scaleTargetRef.apiVersion} ${object.spec.scaleTargetRef.kind}`,
  );
  const result = new Map<ScalableObject, ReplicaCount>();
  const reads = [...groups].map(async ([key, group]) => {
    const counts = await (key ? countReplicas : countJobs)(kube, group as ScaledObject[], namespace);
    for (const [index, object] of group.entries()) result.set(object, counts[index] ?? {});
  });
  await Promise.all(reads);
  return result;
}

export async function getReplicaCount(kube: KubeClient, object: ScalableObject): Promise<ReplicaCount> {
  return (await getReplicaCounts(kube, [object], object.metadata.namespace)).get(object) ?? {};
}

/** Undefined for Jobs and for a custom kind, whose scale subresource does not count ready pods. */
export function getReadyReplicas({ workload }: ReplicaCount): number | undefined {
  return workload && workload.kind !== "Scale" ? (workload.status?.readyReplicas ?? 0) : undefined;
}
