// The order in which a ReplicaSet or StatefulSet removes its pods, and the deletion costs that change it.

export interface WorkloadPod {
  name: string;
  addresses: string[];
  /** The UID of the ReplicaSet or StatefulSet that controls it. */
  ownerUid?: string;
  /** Set only for a pod of a StatefulSet. */
  ordinal?: number;
  /** A ReplicaSet removes the lowest first, before it considers cost: unscheduled 0, not running 1, unready 2, ready 3. */
  readinessRank: number;
  deletionCost?: number;
  /** keda-ts set `deletionCost`. */
  isMarked: boolean;
  /** It is terminating or has finished, so it no longer counts as a replica. */
  isTerminating: boolean;
  /** From the keda-ts.dev/busy-until annotation. */
  busyUntil?: number;
  createdAt: number;
}

type PodNames = ReadonlySet<string>;

function groupByOwner(pods: readonly WorkloadPod[]): WorkloadPod[][] {
  return [...Map.groupBy(pods, ({ ownerUid }) => ownerUid).values()];
}

/** Ties go against the busy pods, because the ReplicaSet controller may break them either way. */
export function sortByRemoval(pods: readonly WorkloadPod[], busy: PodNames): WorkloadPod[] {
  return pods.toSorted(
    (a, b) =>
      (b.ordinal ?? 0) - (a.ordinal ?? 0) ||
      a.readinessRank - b.readinessRank ||
      (a.deletionCost ?? 0) - (b.deletionCost ?? 0) ||
      Number(busy.has(b.name)) - Number(busy.has(a.name)),
  );
}

/** How many pods can be removed before a busy one is. During a rollout, any one ReplicaSet may lose them all. */
export function countRemovable(pods: readonly WorkloadPod[], busy: PodNames): number {
  const indexes = groupByOwner(pods).map((group) => sortByRemoval(group, busy).findIndex(({ name }) => busy.has(name)));
  return Math.min(pods.length, ...indexes.filter((index) => index >= 0));
}

/** The pods that should have our low deletion cost, so that removing `count` spares the busy ones. */
export function selectPodsToMark(pods: readonly WorkloadPod[], busy: PodNames, count: number): string[] {
  return groupByOwner(pods)
    .filter((group) => group.some(({ name, ordinal }) => busy.has(name) && ordinal === undefined))
    .flatMap((group) =>
      group
        .filter(({ name, deletionCost, isMarked }) => !busy.has(name) && (deletionCost === undefined || isMarked))
        .toSorted(
          (a, b) =>
            a.readinessRank - b.readinessRank || Number(b.isMarked) - Number(a.isMarked) || b.createdAt - a.createdAt,
        )
        .slice(0, count),
    )
    .map(({ name }) => name);
}
