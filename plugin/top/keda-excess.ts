// The present excess of the objects that KEDA scales, from their HPAs. It sends no request to KEDA.
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { computeExcess, type Excess } from "../../engine/explain/excess.ts";
import { getHpaMetricValues } from "../../engine/explain/hpa-metrics.ts";
import { buildKedaExplainInput } from "../../engine/explain/keda.ts";
import { getFailure } from "../../engine/explain/status.ts";
import type { KubeClient } from "../../engine/kube/client.ts";
import { listKedaHpas } from "../cluster/hpas.ts";

export async function readKedaExcess(
  kube: KubeClient,
  objects: ScalableObject[],
  namespace: string | undefined,
): Promise<Map<ScalableObject, Excess>> {
  const result = new Map<ScalableObject, Excess>();
  for (const [object, hpa] of await listKedaHpas(kube, objects, namespace)) {
    const replicas = hpa?.status?.currentReplicas;
    if (object.kind !== "ScaledObject" || !replicas || getFailure(object)) continue;
    const snapshot = {
      object,
      hpa,
      at: Date.now(),
      replicas,
      readyReplicas: replicas,
      values: getHpaMetricValues(hpa),
    };
    const { decision } = buildKedaExplainInput({
      ...snapshot,
      failures: [],
      problems: [],
      history: [],
      sourceNotes: [],
    });
    result.set(object, computeExcess(decision));
  }
  return result;
}
