// One item per object. The number of requests does not grow with the objects.
import { findCondition } from "../../engine/api/common.ts";
import { getHpaMetricValues } from "../../engine/explain/hpa-metrics.ts";
import { getIdentity } from "../../engine/explain/identity.ts";
import { getPendingPodProblems } from "../../engine/explain/pending-pods.ts";
import { getFailure, type StatusState, summarizeStatus } from "../../engine/explain/status.ts";
import type { KubeClient } from "../../engine/kube/client.ts";
import { listKedaHpas } from "../cluster/hpas.ts";
import { findStuckPods } from "../cluster/pending-pods.ts";
import { getReadyReplicas, getReplicaCounts, type ReplicaCount } from "../cluster/replica-counts.ts";
import { getScalingOwner, type ScalingOwner } from "../cluster/scaled-by.ts";
import type { SummarizedObjects } from "../cluster/summaries.ts";
import { findProblems, OUTAGE_CAUSE, type Problem, type ProblemInput } from "./problems.ts";

interface ItemValues {
  currentReplicas: number | null;
  desiredReplicas: number | null;
  readyReplicas: number | null;
  metric: number | null;
  unit: string;
}

export interface ListItem extends ReturnType<typeof getIdentity>, ItemValues {
  state: StatusState;
  reason: string;
  scaledBy: ScalingOwner["scaledBy"];
  triggers: string[];
  problems: Problem[];
}

export interface Listing {
  /** In the order of the objects. */
  items: ListItem[];
  /** What the data lacks. */
  notes: string[];
}

function getValues({ object, summary, hpa }: ProblemInput, count: ReplicaCount = {}): ItemValues {
  if (summary) {
    const { currentReplicas, desiredReplicas, readyReplicas = null, metric, unit } = summary;
    return { currentReplicas, desiredReplicas, readyReplicas, metric, unit };
  }
  // An HPA does not update its status at zero replicas.
  const runningHpa = count.replicas ? hpa : undefined;
  const isFailing = getFailure(object) !== undefined || findCondition(object, "Fallback")?.status === "True";
  const [metric = null, ...others] = Object.values(getHpaMetricValues(runningHpa));
  return {
    currentReplicas: count.replicas ?? null,
    desiredReplicas: hpa ? runningHpa?.status?.desiredReplicas || (count.replicas ?? null) : null,
    readyReplicas: getReadyReplicas(count) ?? null,
    // During a failure the HPA has a stale value, or the fallback's substitute.
    metric: others.length === 0 && !isFailing ? metric : null,
    unit: "",
  };
}

function getStateAndReason(input: ProblemInput): Pick<ListItem, "state" | "reason"> {
  const { object, now, owner, outage, summary, hpa, missing, stuckPods = [] } = input;
  const failure = missing ?? owner?.problem?.cause;
  if (failure) return { state: "Failing", reason: failure };
  if (outage) return { state: "Unknown", reason: OUTAGE_CAUSE };
  const { state, reason } = summarizeStatus(object, now, hpa);
  const pending = getPendingPodProblems(stuckPods, now).map(({ cause }) => cause);
  return { state, reason: [summary?.reason ?? reason, ...pending].join("; ") };
}

/** `namespace` is that of the objects, or undefined for all namespaces. */
export async function buildListing(
  kube: KubeClient,
  { objects, controllers, summaries, note }: SummarizedObjects,
  namespace: string | undefined,
): Promise<Listing> {
  const unsummarized = objects.filter(({ metadata }) => !summaries.has(metadata.uid));
  const [counts, hpas] = await Promise.all([
    getReplicaCounts(kube, unsummarized, namespace),
    listKedaHpas(kube, unsummarized, namespace),
  ]);
  const now = Date.now();
  const leaders = [...(controllers?.kedaTs ?? []), ...(controllers?.keda ?? [])];
  const stoppedAt = Math.max(0, ...leaders.map(({ isLive, renewedAt = 0 }) => (isLive ? 0 : renewedAt)));
  const rows = objects.map((object) => {
    const owner = getScalingOwner(object, controllers, now);
    const input: ProblemInput = {
      ...{ object, now, owner, summary: summaries.get(object.metadata.uid), hpa: hpas.get(object) },
      outage: leaders.length > 0 && owner.scaledBy === "none" ? { since: stoppedAt } : undefined,
      missing: counts.get(object)?.missing,
    };
    return { input, owner, values: getValues(input, counts.get(object)) };
  });
  const starting = rows.filter(({ values }) => (values.readyReplicas ?? 0) < (values.currentReplicas ?? 0));
  const stuckPods = await findStuckPods(
    kube,
    starting.map(({ input }) => input.object),
    namespace,
  );
  const items = rows.map(({ input, owner: { scaledBy }, values }): ListItem => {
    const { object } = input;
    input.stuckPods = stuckPods?.get(object);
    const triggers = object.spec.triggers.map(({ type }) => type);
    const problems = findProblems(input);
    return { ...getIdentity(object), ...values, ...getStateAndReason(input), scaledBy, triggers, problems };
  });
  const notes = [note, !stuckPods && "Pending pods are not shown: that requires permission to list pods."];
  return { items, notes: notes.flatMap((text) => text || []) };
}
