// Why pods are Pending. Pure.
import type { Pod } from "../api/workloads.ts";
import type { ObjectProblem } from "./response.ts";

const SLOW_START_MS = 10_000;

export function getUnschedulableMessage({ status }: Pod): string | undefined {
  return status?.conditions?.find(({ type, status }) => type === "PodScheduled" && status === "False")?.message;
}

/** Pending, and either unschedulable or older than SLOW_START_MS. */
export function isPodStuck(pod: Pod, now: number): boolean {
  if (pod.status?.phase !== "Pending" || pod.metadata.deletionTimestamp) return false;
  return (
    Boolean(getUnschedulableMessage(pod)) || now - Date.parse(pod.metadata.creationTimestamp ?? "") > SLOW_START_MS
  );
}

export function getPendingPodProblems(pods: readonly Pod[], now: number): ObjectProblem[] {
  const stuck = pods.filter((pod) => isPodStuck(pod, now));
  if (!stuck[0]) return [];
  const reason = stuck.map(getUnschedulableMessage).find(Boolean);
  const cause = `${stuck.length === 1 ? "1 pod is" : `${stuck.length} pods are`} Pending${reason ? `: ${reason}` : ""}`;
  return [
    { kind: "pendingPods", cause, remedy: `see kubectl describe pod ${stuck[0].metadata.name}`, isBlocking: false },
  ];
}
