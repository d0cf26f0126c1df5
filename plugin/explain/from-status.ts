// The report from status alone, used when no controller responds.
import { findCondition } from "../../engine/api/common.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { formatAge, formatDuration, formatTimestamp } from "../../engine/explain/format.ts";
import { getIdentity } from "../../engine/explain/identity.ts";
import type { Report, ReportProblem } from "../../engine/explain/report.ts";
import { isManagedByKeda, sanitizeKedaMessage, summarizeStatus } from "../../engine/explain/status.ts";
import { buildTriggerRow } from "../../engine/explain/triggers.ts";
import type { KubeClient } from "../../engine/kube/client.ts";
import { resolveTriggerConfigs } from "../../engine/scaling/trigger-config.ts";
import { getReplicaChanges, listEvents } from "../cluster/events.ts";
import { readHpa } from "../cluster/hpas.ts";
import { getReplicaCount } from "../cluster/replica-counts.ts";
import { RESPONSE_TIMEOUT_MS, type UnavailableReason } from "./request.ts";

const REMEDIATION = 'run "kubectl keda doctor", and check the controller\'s pod';

const OUTAGES: Partial<Record<UnavailableReason, ReportProblem>> = {
  down: { cause: "the controller is not running, so nothing scales this", remedy: REMEDIATION },
  timeout: {
    cause: `the controller did not respond within ${formatDuration(RESPONSE_TIMEOUT_MS)}`,
    remedy: `it may be down, or not watch this namespace: ${REMEDIATION}`,
  },
};

const MISSING_METRICS_NOTES: Partial<Record<UnavailableReason, string>> = {
  serverOutdated: "The keda-ts server is older than this plugin: upgrade the server for live values.",
  pluginOutdated: "This plugin is older than the keda-ts server: upgrade the plugin for live values.",
  forbidden: "Live values require permission to create, watch and delete explanations.keda-ts.dev here.",
  notInstalled: "keda-ts is not installed, and KEDA does not manage this object.",
};

function describeMissingMetrics(object: ScalableObject, reason: UnavailableReason): string {
  if (!isManagedByKeda(object)) return MISSING_METRICS_NOTES[reason] ?? "";
  if (object.kind === "ScaledJob") return "KEDA publishes no metrics for a ScaledJob.";
  return "Live values require external.metrics.k8s.io, and permission to list it and to get the scale target.";
}

/** `unavailableReason` is a problem if no controller has the object in scope. */
export async function buildStatusReport(
  kube: KubeClient,
  object: ScalableObject,
  unavailableReason: UnavailableReason | ReportProblem,
): Promise<Report> {
  const at = Date.now();
  const [count, events, hpa] = await Promise.all([
    getReplicaCount(kube, object),
    listEvents(kube, object),
    object.kind === "ScaledObject" && object.status?.hpaName ? readHpa(kube, object) : undefined,
  ]);
  const { state, reason } = summarizeStatus(object, at, hpa);
  const isOutOfScope = typeof unavailableReason !== "string";
  const outage = isOutOfScope ? unavailableReason : isManagedByKeda(object) ? undefined : OUTAGES[unavailableReason];
  const event =
    state === "Failing" && isManagedByKeda(object) && events.findLast((item) => item.reason === "KEDAScalerFailed");
  const cause = count.missing ?? outage?.cause ?? (event ? sanitizeKedaMessage(event.message) : reason);
  const writtenAt = object.metadata.managedFields?.findLast(({ subresource }) => subresource === "status")?.time;
  const active = findCondition(object, "Active")?.status;
  const activity = Object.entries(object.status?.triggersActivity ?? {});
  return {
    ...getIdentity(object),
    currentReplicas: count.replicas ?? null,
    desiredReplicas: null,
    reason: cause,
    isActive: active === "True" || active === "False" ? active === "True" : null,
    triggers: resolveTriggerConfigs(object, []).map((trigger) => {
      const isActive = activity.find(([name]) => name.startsWith(`s${trigger.index}-`))?.[1].isActive;
      return buildTriggerRow(trigger, { isActive, target: trigger.metric?.target });
    }),
    steps: [],
    next: [],
    problems: outage ? [outage] : [],
    findings: [],
    history: getReplicaChanges(events),
    chart: [],
    at: formatTimestamp(at),
    source: "status",
    sourceNotes: [
      `From status alone${writtenAt ? `, last written ${formatAge(Date.parse(writtenAt), at)}` : ""}${outage && writtenAt ? `: ${reason}` : ""}.`,
      isOutOfScope ? "" : describeMissingMetrics(object, unavailableReason),
    ].filter(Boolean),
  };
}
