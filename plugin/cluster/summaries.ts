// Requests the summaries of many objects from every shard, with one Explanation or ClusterExplanation.
import { EXPLANATION_FORMAT, type Explanation, type SummaryRequest } from "../../engine/api/explanation.ts";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { decodeSummaries, type Summaries } from "../../engine/explain/summary.ts";
import { hasStatus, type KubeClient } from "../../engine/kube/client.ts";
import { watchEvents } from "../../engine/kube/watch.ts";
import { isObserver } from "./installation.ts";
import { type Controllers, findControllers, getScalingOwner } from "./scaled-by.ts";

const CACHED_TIMEOUT_MS = 5000;
/** Includes the time for reading the sources. */
const SAMPLES_TIMEOUT_MS = 8000;

export interface SummarizedObjects {
  objects: ScalableObject[];
  controllers: Controllers | undefined;
  summaries: Summaries;
  /** Why an object that keda-ts may scale has no summary. */
  note?: string;
}

async function collectSummaries(
  kube: KubeClient,
  path: string,
  { metadata, spec }: Explanation,
  { objects, controllers, summaries }: SummarizedObjects,
): Promise<void> {
  const leases = controllers?.kedaTs.filter((leader) => leader.isLive && !isObserver(leader));
  const query = { fieldSelector: `metadata.name=${metadata.name}`, resourceVersion: metadata.resourceVersion };
  const signal = AbortSignal.timeout(spec.summary?.samples ? SAMPLES_TIMEOUT_MS : CACHED_TIMEOUT_MS);
  for await (const { object } of watchEvents<Explanation>(kube, path, { query, signal })) {
    const responses = object.status?.summaries ?? {};
    for (const summary of Object.values(responses).flatMap(decodeSummaries)) summaries.set(summary.uid, summary);
    if (objects.every(({ metadata }) => summaries.has(metadata.uid))) return;
    if (leases?.every(({ lease }) => Object.hasOwn(responses, lease))) return;
  }
}

function describeUnavailability(error: unknown, resource: string): string {
  if (hasStatus(error, 403)) return `Live values require permission to create, watch and delete ${resource}.`;
  if (hasStatus(error, 404, 422)) return `Live values require the ${resource} CRD of this version of keda-ts.`;
  return 'The controller did not respond, so live values are missing: run "kubectl keda doctor".';
}

/** `namespace` is undefined for all namespaces. The request is sent while `objectsRead` is pending. */
export async function summarizeObjects(
  kube: KubeClient,
  namespace: string | undefined,
  objectsRead: Promise<ScalableObject[]> | ScalableObject[],
  summary: SummaryRequest = {},
): Promise<SummarizedObjects> {
  const api = namespace ? API.Explanation : API.ClusterExplanation;
  const path = buildApiPath(api, namespace);
  const spec = namespace ? { format: EXPLANATION_FORMAT, summary } : { summary };
  const body = { apiVersion: api.apiVersion, kind: api.kind, metadata: { generateName: "summary-" }, spec };
  const creation = kube.create<Explanation>(path, body);
  const created = creation.catch(() => undefined);
  try {
    const [objects, controllers] = await Promise.all([objectsRead, findControllers(kube)]);
    const result: SummarizedObjects = { objects, controllers, summaries: new Map() };
    const now = Date.now();
    const expected = objects.filter((object) => {
      const { scaledBy } = getScalingOwner(object, controllers, now);
      return scaledBy === "keda-ts" || scaledBy === "unknown";
    });
    if (expected.length === 0) return result;
    try {
      await collectSummaries(kube, path, await creation, { ...result, objects: expected });
    } catch (error) {
      result.note = describeUnavailability(error, `${api.plural}.keda-ts.dev`);
    }
    return result;
  } finally {
    const request = await created;
    // The controller garbage-collects a request that this fails to delete.
    if (request?.metadata.name) await kube.delete(buildApiPath(api, namespace, request.metadata.name)).catch(() => {});
  }
}
