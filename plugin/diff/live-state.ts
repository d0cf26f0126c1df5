// The stored version, replica count and samples of the objects in a manifest file.
import pLimit from "p-limit";
import { MAX_SUMMARY_NAMES } from "../../engine/api/explanation.ts";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { getWorkloadKey } from "../../engine/api/scaled-object.ts";
import { isManagedByKeda } from "../../engine/explain/status.ts";
import type { ObjectSummary } from "../../engine/explain/summary.ts";
import { ignoreNotFound, type KubeClient } from "../../engine/kube/client.ts";
import type { PollResult } from "../../engine/scaling/decision.ts";
import { listObjects } from "../cluster/objects.ts";
import { getReplicaCounts } from "../cluster/replica-counts.ts";
import { summarizeObjects } from "../cluster/summaries.ts";

export interface LiveState {
  /** The version in the file. */
  object: ScalableObject;
  /** Undefined for a new object. */
  stored?: ScalableObject;
  /** Of the workload that `object` targets. */
  replicas?: number;
  /** Why that workload was not found. */
  missing?: string;
  /** By the trigger indexes of `stored`. */
  pollResults: readonly PollResult[];
}

const MAX_CONCURRENT_READS = 8;

function getKey({ kind, metadata }: ScalableObject): string {
  return `${kind}/${metadata.name}`;
}

export function hasSameTarget(a: ScalableObject, b: ScalableObject): boolean {
  const getTargetKey = (object: ScalableObject): string =>
    object.kind === "ScaledObject" ? getWorkloadKey(object.metadata.namespace, object.spec.scaleTargetRef) : "";
  return getTargetKey(a) === getTargetKey(b);
}

async function readStoredObjects(
  kube: KubeClient,
  namespace: string,
  objects: ScalableObject[],
): Promise<ScalableObject[]> {
  if (objects.length > MAX_SUMMARY_NAMES) {
    const keys = new Set(objects.map(getKey));
    return (await listObjects(kube, { namespace })).filter((stored) => keys.has(getKey(stored)));
  }
  const reads = objects.map(({ kind, metadata }) =>
    kube.get<ScalableObject>(buildApiPath(API[kind], namespace, metadata.name)).catch(ignoreNotFound),
  );
  return (await Promise.all(reads)).flatMap((stored) => stored ?? []);
}

async function readSamples(
  kube: KubeClient,
  stored?: ScalableObject,
  summary?: ObjectSummary,
): Promise<readonly PollResult[]> {
  if (summary) return summary.pollResults?.map((result) => result ?? undefined) ?? [];
  if (stored?.kind !== "ScaledObject" || !isManagedByKeda(stored)) return [];
  const { readKedaExplainInput } = await import("../explain/from-keda.ts");
  return (await readKedaExplainInput(kube, stored, []))?.observed.pollResults ?? [];
}

/** `objects` are all in `namespace`. */
export async function readLiveStates(
  kube: KubeClient,
  namespace: string,
  objects: ScalableObject[],
): Promise<{ states: LiveState[]; note?: string }> {
  const names = objects.length > MAX_SUMMARY_NAMES ? undefined : objects.map(({ metadata }) => metadata.name);
  const storedRead = readStoredObjects(kube, namespace, objects);
  const { summaries, note, ...summarized } = await summarizeObjects(kube, namespace, storedRead, {
    names,
    samples: true,
  });
  const storedByKey = new Map(summarized.objects.map((stored) => [getKey(stored), stored]));
  const getSummarizedReplicas = (object: ScalableObject): number | undefined => {
    const stored = storedByKey.get(getKey(object));
    return (
      (stored && hasSameTarget(stored, object) ? summaries.get(stored.metadata.uid) : undefined)?.currentReplicas ??
      undefined
    );
  };
  const uncounted = objects.filter((object) => getSummarizedReplicas(object) === undefined);
  const counts = await getReplicaCounts(kube, uncounted, namespace);
  const states = await pLimit(MAX_CONCURRENT_READS).map(objects, async (object): Promise<LiveState> => {
    const stored = storedByKey.get(getKey(object));
    const { replicas = getSummarizedReplicas(object), missing } = counts.get(object) ?? {};
    const pollResults = await readSamples(kube, stored, stored && summaries.get(stored.metadata.uid));
    return { object, stored, replicas, missing, pollResults };
  });
  return { states, note };
}
