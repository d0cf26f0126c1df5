// Whether a Job can be deleted without interrupting work. Pure.
import type { V1ContainerStatus, V1JobStatus, V1Pod } from "@kubernetes/client-node";
import type { Job, Pod } from "../../api/workloads.ts";

/** A scheduled pod that is Pending for this long, as with a missing volume, is not about to start. */
const POD_START_TIMEOUT_MS = 600_000;
const START_FAILURE_REASONS = new Set([
  "ErrImagePull",
  "ImagePullBackOff",
  "ErrImageNeverPull",
  "InvalidImageName",
  "CreateContainerConfigError",
  "CreateContainerError",
]);

function hasContainerRun({ restartCount, state, lastState }: V1ContainerStatus): boolean {
  return Boolean(restartCount || state?.running || state?.terminated || lastState?.terminated);
}

function isPodBlocked(pod: Pod, now: number): boolean {
  const { spec, status } = pod as Pick<V1Pod, "spec" | "status">;
  const { phase = "Pending", containerStatuses = [], initContainerStatuses = [] } = status ?? {};
  if (phase !== "Pending" || containerStatuses.some(hasContainerRun)) return false;
  const hasTimedOut = now - Date.parse(pod.metadata.creationTimestamp ?? "") > POD_START_TIMEOUT_MS;
  const hasStartFailure = [...initContainerStatuses, ...containerStatuses].some(({ state }) =>
    START_FAILURE_REASONS.has(state?.waiting?.reason ?? ""),
  );
  // An init container may have received the message.
  if (initContainerStatuses.some(hasContainerRun)) return hasStartFailure && hasTimedOut;
  // A scheduled pod's status lags its containers, so Pending alone does not show that none runs.
  return !spec?.nodeName || hasStartFailure || hasTimedOut;
}

/** True if no pod of `job` has run or is about to. Both arguments must be untrimmed objects from the API server. */
export function isJobReplaceable(job: Job, pods: readonly Pod[], now: number): boolean {
  const { ready, failed, succeeded, terminating, uncountedTerminatedPods } = (job.status ?? {}) as V1JobStatus;
  const uncounted = uncountedTerminatedPods?.failed?.length || uncountedTerminatedPods?.succeeded?.length;
  if (ready || failed || succeeded || terminating || uncounted) return false;
  return pods.every((pod) => isPodBlocked(pod, now));
}
