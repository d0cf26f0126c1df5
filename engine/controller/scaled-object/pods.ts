// The cpu and memory usage of a workload's pods.
import { API } from "../../api/paths.ts";
import type { Pod } from "../../api/workloads.ts";
import { hasStatus } from "../../kube/client.ts";
import { measurePods, type PodMetrics } from "../../scaling/pod-usage.ts";
import type { MetricType } from "../../scaling/trigger-config.ts";
import type { MetricSpec } from "../../triggers/definition.ts";
import type { Clock } from "../../util/clock.ts";
import { getErrorMessage } from "../../util/messages.ts";
import type { CompletedPollResult } from "../polling/trigger-client.ts";
import type { ScaleTarget } from "./scale-target.ts";

export async function readPodUsage(
  target: ScaleTarget,
  resource: NonNullable<MetricSpec["resource"]>,
  metricType: MetricType,
  clock: Clock,
): Promise<CompletedPollResult> {
  const createFailure = (error: string, remediation?: string): CompletedPollResult => ({
    ok: false,
    at: clock.now(),
    error,
    remediation,
  });
  if (!target.targetState?.replicas) return createFailure("there is no pod to measure");
  try {
    const [pods, samples] = await Promise.all([target.list<Pod>(API.Pod), target.list<PodMetrics>(API.PodMetrics)]);
    const measured = measurePods(pods, samples, resource, metricType === "Utilization", clock.now());
    if (typeof measured === "string") return createFailure(measured);
    const { ready, unready, missing } = measured.pods;
    const details = [
      { label: "pods measured", value: ready.count },
      { label: "unready", value: unready.count },
      { label: "without metrics", value: missing.count },
    ];
    return { ok: true, at: clock.now(), ...measured, details: details.filter(({ value }) => value > 0) };
  } catch (error) {
    return hasStatus(error, 404, 503)
      ? createFailure("metrics.k8s.io is unavailable", "check that metrics-server is installed and running")
      : createFailure(getErrorMessage(error));
  }
}
