// Finds the stuck Pending pods of many objects with one list request.
import { SCALED_JOB_LABEL } from "../../engine/api/annotations.ts";
import { type LabelSelector, parseSelector } from "../../engine/api/label-selector.ts";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import type { Pod, Workload } from "../../engine/api/workloads.ts";
import { isPodStuck } from "../../engine/explain/pending-pods.ts";
import type { KubeClient } from "../../engine/kube/client.ts";
import { listAll } from "../../engine/kube/watch.ts";
import { ignoreForbiddenOrNotFound } from "./optional.ts";
import { getReplicaCounts } from "./replica-counts.ts";

interface SelectorFields {
  spec?: {
    selector?: {
      matchLabels?: Record<string, string>;
      matchExpressions?: { key: string; operator: string; values?: string[] }[];
    };
  };
  /** Of a scale subresource. */
  status?: { selector?: string };
}

function getPodSelector(object: ScalableObject, workload: Workload | undefined): LabelSelector {
  if (object.kind === "ScaledJob") return (labels) => labels?.[SCALED_JOB_LABEL] === object.metadata.name;
  const { spec, status } = (workload ?? {}) as SelectorFields;
  const requirements = [
    ...Object.entries(spec?.selector?.matchLabels ?? {}).map(([key, value]) => `${key}=${value}`),
    ...(spec?.selector?.matchExpressions ?? []).map(({ key, operator, values = [] }) => {
      if (values.length > 0) return `${key} ${operator.toLowerCase()} (${values.join()})`;
      return operator === "Exists" ? key : `!${key}`;
    }),
  ];
  const selector = status?.selector ?? requirements.join();
  return selector ? parseSelector(selector) : () => false;
}

/** Resolves to undefined if the user may not list pods. */
export async function findStuckPods(
  kube: KubeClient,
  objects: ScalableObject[],
  namespace: string | undefined,
): Promise<Map<ScalableObject, Pod[]> | undefined> {
  if (objects.length === 0) return new Map();
  const options = { query: { fieldSelector: "status.phase=Pending", limit: 1000 } };
  const pods = await listAll<Pod>(kube, buildApiPath(API.Pod, namespace), options).catch(ignoreForbiddenOrNotFound);
  if (!pods) return undefined;
  const stuck = pods.filter((pod) => isPodStuck(pod, Date.now()));
  const byNamespace = Map.groupBy(stuck, ({ metadata }) => metadata.namespace);
  const candidates = objects.filter(({ metadata }) => byNamespace.has(metadata.namespace));
  const scaledObjects = candidates.filter(({ kind }) => kind === "ScaledObject");
  const counts = await getReplicaCounts(kube, scaledObjects, namespace);
  const entries = candidates.map((object): [ScalableObject, Pod[]] => {
    const matches = getPodSelector(object, counts.get(object)?.workload);
    return [object, byNamespace.get(object.metadata.namespace)?.filter((pod) => matches(pod.metadata.labels)) ?? []];
  });
  return new Map(entries);
}
