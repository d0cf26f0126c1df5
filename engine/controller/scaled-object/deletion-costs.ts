// Sets and removes the deletion cost that makes a ReplicaSet remove a pod first.
import { ANNOTATIONS } from "../../api/annotations.ts";
import { API, buildApiPath } from "../../api/paths.ts";
import { isPodReady, type Pod } from "../../api/workloads.ts";
import { hasStatus, ignoreNotFound } from "../../kube/client.ts";
import { listAll } from "../../kube/watch.ts";
import type { WorkloadPod } from "../../scaling/protection/pod-order.ts";
import { sleep } from "../../util/clock.ts";
import { log } from "../../util/log.ts";
import { getErrorMessage } from "../../util/messages.ts";
import type { SharedInformers } from "../informers.ts";
import type { WriteQueue } from "../write-queue.ts";

const COST_ANNOTATION = "controller.kubernetes.io/pod-deletion-cost";
const LOW_COST = "-1000000";
/** Identifies the pods whose cost we set, so that a new leader finds them with one list. Its value is the shard. */
const MARK_LABEL = "keda-ts.dev/deletion-cost";
/** The time that the ReplicaSet controller's caches get to see a write. */
export const PROPAGATION_MS = 1000;

export function hasMarkLabel({ metadata }: Pod): boolean {
  return metadata.labels?.[MARK_LABEL] !== undefined;
}

export function toWorkloadPod(pod: Pod): WorkloadPod {
  const { name, annotations = {}, ownerReferences, deletionTimestamp, creationTimestamp = "" } = pod.metadata;
  const { phase = "Pending", podIP, podIPs = [] } = pod.status ?? {};
  const owner = ownerReferences?.find(({ controller }) => controller);
  const cost = annotations[COST_ANNOTATION];
  return {
    name,
    addresses: [...new Set([podIP, ...podIPs.map(({ ip }) => ip)])].filter((address) => address !== undefined),
    ownerUid: owner?.uid,
    ordinal: owner?.kind === "StatefulSet" ? Number(name.slice(name.lastIndexOf("-") + 1)) : undefined,
    readinessRank: isPodReady(pod) ? 3 : phase === "Running" ? 2 : Number(Boolean(pod.spec?.nodeName)),
    deletionCost: cost === undefined ? undefined : Number(cost) || 0,
    isMarked: hasMarkLabel(pod) && cost === LOW_COST,
    isTerminating: deletionTimestamp !== undefined || phase === "Succeeded" || phase === "Failed",
    busyUntil: Date.parse(annotations[ANNOTATIONS.busyUntil] ?? "") || undefined,
    createdAt: Date.parse(creationTimestamp) || 0,
  };
}

export class DeletionCosts {
  #cleanup: Promise<void> | undefined;

  constructor(
    private readonly informers: SharedInformers,
    private readonly writes: WriteQueue,
    private readonly shard = "true",
  ) {}

  /** Leaves a cost that another writer has put in place of ours. */
  async set({ metadata: { namespace, name, annotations } }: Pod, isMarked: boolean): Promise<void> {
    const changesCost = isMarked || annotations?.[COST_ANNOTATION] === LOW_COST;
    const metadata = {
      labels: { [MARK_LABEL]: isMarked ? this.shard : null },
      ...(changesCost && { annotations: { [COST_ANNOTATION]: isMarked ? LOW_COST : null } }),
    };
    const path = buildApiPath(API.Pod, namespace, name);
    await this.writes
      .enqueueStatus((options) => this.informers.kube.patch(path, { metadata }, options))
      .catch(ignoreNotFound);
  }

  /** Removes the costs that a previous leader left. Runs once, and never rejects. */
  removeStale(): Promise<void> {
    this.#cleanup ??= this.#removeAll().catch((error) => {
      if (!hasStatus(error, 403)) log.warn({ error: getErrorMessage(error) }, "could not remove stale deletion costs");
    });
    return this.#cleanup;
  }

  async #removeAll(): Promise<void> {
    const { kube, scope, clock } = this.informers;
    const query = { labelSelector: `${MARK_LABEL}=${this.shard}`, resourceVersion: "0" };
    const namespaces = scope.namespaces?.length ? scope.namespaces : [undefined];
    const lists = namespaces.map((namespace) => listAll<Pod>(kube, buildApiPath(API.Pod, namespace), { query }));
    const pods = (await Promise.all(lists)).flat().filter(hasMarkLabel);
    // The previous leader's last write to /scale may still depend on them.
    if (pods.length > 0) await sleep(clock, PROPAGATION_MS);
    await Promise.all(pods.map((pod) => this.set(pod, false)));
  }
}
