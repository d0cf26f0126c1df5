// The status that ScaledObjects and ScaledJobs have in common, in KEDA's fields and reasons. Pure.
// Messages contain no metric values, so that a status is written when something changes and not on each read.
import { type Condition, findCondition } from "../../api/common.ts";
import { isResourceTrigger, type ScalableObject } from "../../api/scalable.ts";
import type { ScaledJobStatus } from "../../api/scaled-job.ts";
import type { TriggerEvaluation } from "../../scaling/decision.ts";
import type { TriggerConfig } from "../../scaling/trigger-config.ts";
import { STALLED_REASON } from "../scaled-object/persisted-state.ts";
import { createNormalEvent, createWarningEvent, type EventSpec } from "./events.ts";

export type CommonStatus = Omit<ScaledJobStatus, "Paused">;

export function buildCondition(type: string, status: boolean | undefined, reason: string, message: string): Condition {
  return { type, status: status === undefined ? "Unknown" : status ? "True" : "False", reason, message };
}

export function formatTimestamp(time: number): string {
  // Rounded up, so that a cooldown that is read back ends late and never early.
  return new Date(Math.ceil(time / 1000) * 1000).toISOString().replace(".000", "");
}

export function describeTrigger({ metric, name }: TriggerConfig): string {
  return metric?.description ?? name;
}

export interface Readiness {
  /** Why the object as a whole is not scaled. */
  blockedBy?: string;
  /** One message for each thing that cannot be read. */
  errors: string[];
  /** Something that can be read still drives the count. */
  isPartial: boolean;
  note: string;
}

export function buildReadyCondition(kind: ScalableObject["kind"], readiness: Readiness): Condition {
  const { blockedBy, errors, isPartial, note } = readiness;
  if (blockedBy) return buildCondition("Ready", false, `${kind}CheckFailed`, blockedBy);
  if (errors.length === 0) return buildCondition("Ready", true, `${kind}Ready`, note);
  const reason = isPartial ? "PartialTriggerError" : "TriggerError";
  return buildCondition("Ready", isPartial ? undefined : false, reason, errors.join("; "));
}

export function buildPausedCondition(kind: ScalableObject["kind"], pause: string | undefined): Condition {
  return buildCondition("Paused", Boolean(pause), pause ? `${kind}Paused` : `${kind}Unpaused`, pause || "Not paused");
}

export function describeActiveTriggers(
  triggers: readonly TriggerConfig[],
  evaluations: readonly TriggerEvaluation[],
): string[] {
  return [...new Set(triggers.filter(({ index }) => evaluations[index]?.isActive).map(describeTrigger))];
}

export function buildCommonStatus(
  { spec }: ScalableObject,
  triggers: readonly TriggerConfig[],
  evaluations: readonly TriggerEvaluation[],
  stored: CommonStatus | undefined,
): CommonStatus {
  const external = triggers.filter((trigger) => !isResourceTrigger(trigger));
  const joinUnique = (names: string[]): string => [...new Set(names)].join(",");
  const activity = external.map(({ index, metricName }) => {
    const isActive = evaluations[index]?.isActive ?? stored?.triggersActivity?.[metricName]?.isActive ?? false;
    return [metricName, { isActive }];
  });
  return {
    externalMetricNames: external.length > 0 ? external.map(({ metricName }) => metricName) : undefined,
    triggersActivity: external.length > 0 ? Object.fromEntries(activity) : undefined,
    triggersTypes: joinUnique(triggers.map(({ type }) => type)),
    authenticationsTypes: joinUnique(spec.triggers.flatMap(({ authenticationRef }) => authenticationRef?.name ?? [])),
  };
}

/** The Events to record for a change of conditions. */
export function getTransitionEvents(
  kind: ScalableObject["kind"],
  before: CommonStatus | undefined,
  after: CommonStatus,
): EventSpec[] {
  const events: EventSpec[] = [];
  for (const { type, status, reason = "", message = "" } of after.conditions ?? []) {
    const was = findCondition({ status: before }, type);
    const isOn = status === "True";
    if (type === "Ready" && !isOn && message !== was?.message) {
      events.push(createWarningEvent(reason.endsWith("TriggerError") ? "KEDAScalerFailed" : reason, message));
    }
    if (reason === STALLED_REASON && was?.reason !== reason) events.push(createWarningEvent(reason, message));
    if (isOn === (was?.status === "True")) continue;
    if (type === "Paused" || (type === "Ready" && isOn)) events.push(createNormalEvent(reason, message));
    if (type === "Ready" && isOn && !was?.reason?.endsWith("TriggerError")) {
      events.push(createNormalEvent("KEDAScalersStarted", "The triggers are being read"));
    }
    if (type === "Paused" && isOn && findCondition({ status: after }, "Active")?.status === "Unknown") {
      events.push(createNormalEvent("KEDAScalersStopped", "The triggers are no longer read"));
    }
    if (type === "Fallback" && isOn) events.push(createWarningEvent(`${kind}FallbackActivated`, message));
    if (type === "Fallback" && !isOn) events.push(createNormalEvent(`${kind}FallbackDeactivated`, message));
    if (type === "Active" && kind === "ScaledJob")
      events.push(createNormalEvent(`${kind}${isOn ? "Active" : "Inactive"}`, message));
  }
  return events;
}

/**
 * Whether a status must be written at once. A fall to inactive may wait, as may wording: a queue that keeps running
 * empty would otherwise cost a write each second. A rise may not, since a new leader times the cooldown by it.
 */
export function isUrgent(before: CommonStatus | undefined, after: CommonStatus): boolean {
  return (after.conditions ?? []).some(({ type, status, reason }) => {
    const was = findCondition({ status: before }, type);
    if (type === "Active" && status === "False" && was?.status === "True") return false;
    return status !== was?.status || reason !== was.reason;
  });
}
