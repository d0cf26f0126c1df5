// Ranks objects by their replica-hours above demand.
import { type Excess, sumExcess } from "../../engine/explain/excess.ts";
import { getIdentity } from "../../engine/explain/identity.ts";
import { isManagedByKeda } from "../../engine/explain/status.ts";
import type { KubeClient } from "../../engine/kube/client.ts";
import type { SummarizedObjects } from "../cluster/summaries.ts";

export interface RankedItem extends ReturnType<typeof getIdentity> {
  /** Null where KEDA scales the object. */
  replicaHours: number | null;
  replicaHoursByCause: Excess;
  /** The replicas above demand now. */
  excessReplicas: number;
  excessReplicasByCause: Excess;
}

export interface Ranking {
  items: RankedItem[];
  /** What the data lacks. */
  notes: string[];
}

const KEDA_NOTE =
  "KEDA stores no history, so its ScaledObjects show only the present excess, as of the HPA's last sync.";

export async function rankObjects(
  kube: KubeClient,
  { objects, summaries, note }: SummarizedObjects,
  namespace: string | undefined,
): Promise<Ranking> {
  const unsummarized = objects.filter(({ metadata }) => !summaries.has(metadata.uid));
  const kedaObjects = unsummarized.filter(isManagedByKeda);
  const kedaExcess =
    kedaObjects.length > 0
      ? await (await import("./keda-excess.ts")).readKedaExcess(kube, kedaObjects, namespace)
      : undefined;
  const items = objects.map((object): RankedItem => {
    const summary = summaries.get(object.metadata.uid);
    const [hours, excess] = [summary?.replicaHours ?? {}, summary?.excess ?? kedaExcess?.get(object) ?? {}];
    return {
      ...getIdentity(object),
      replicaHours: summary ? sumExcess(hours) : null,
      replicaHoursByCause: hours,
      excessReplicas: sumExcess(excess),
      excessReplicasByCause: excess,
    };
  });
  const omittedCount = unsummarized.length - kedaObjects.length;
  const omission = omittedCount > 0 && (note ?? `No controller reported on ${omittedCount} of the objects.`);
  return {
    items: items
      .filter(({ replicaHours, excessReplicas }) => replicaHours || excessReplicas)
      .sort((a, b) => (b.replicaHours ?? 0) - (a.replicaHours ?? 0) || b.excessReplicas - a.excessReplicas),
    notes: [omission, kedaExcess && KEDA_NOTE].flatMap((text) => text || []),
  };
}
