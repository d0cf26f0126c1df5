import { API, buildApiPath } from "../api/paths.ts";
import type { ScalableObject } from "../api/scalable.ts";
import { getHistoryName, type ScalingHistory } from "../api/scaling-history.ts";
import type { KubeClient } from "./client.ts";

export function getHistoryPath(object: ScalableObject): string {
  return buildApiPath(API.ScalingHistory, object.metadata.namespace, getHistoryName(object));
}

/** False for the record of a deleted object of the same name that has not been garbage-collected yet. */
export function isHistoryOf(history: ScalingHistory, { metadata }: ScalableObject): boolean {
  return history.metadata.ownerReferences?.[0]?.uid === metadata.uid;
}

/** Rejects with 404 if the record or its CRD does not exist. */
export async function readHistory(kube: KubeClient, object: ScalableObject): Promise<ScalingHistory | undefined> {
  const history = await kube.get<ScalingHistory>(getHistoryPath(object));
  return isHistoryOf(history, object) ? history : undefined;
}
