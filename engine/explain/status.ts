// Summarizes an object from its status alone: for `get`, and for `explain` when no controller responds.
import { ANNOTATIONS } from "../api/annotations.ts";
import { type Condition, findCondition } from "../api/common.ts";
import { describePause, isPaused } from "../api/pause.ts";
import { DEFAULT_COOLDOWN_SECONDS, type ScalableObject } from "../api/scalable.ts";
import type { ScaledObject } from "../api/scaled-object.ts";
import type { Hpa } from "../api/workloads.ts";
import { FIELD_MANAGER } from "../kube/client.ts";
import { redactSecrets } from "../triggers/session.ts";
import { formatTimeLeft } from "./format.ts";

export type StatusState = "Paused" | "Failing" | "Fallback" | "Active" | "Idle" | "Unknown";
type StatusSummary = { state: StatusState; reason: string };

/** Whether KEDA wrote the status last. The finalizer alone is ambiguous, because keda-ts uses the same one. */
export function isManagedByKeda({ metadata }: ScalableObject): boolean {
  const entries = metadata.managedFields?.filter(({ manager }) => manager === FIELD_MANAGER);
  const isManagedByKedaTs = entries?.some(({ fieldsV1 }) => Object(fieldsV1?.["f:status"])["f:conditions"]);
  return !isManagedByKedaTs && (metadata.finalizers?.includes("finalizer.keda.sh") ?? false);
}

/** Removes the preamble of a KEDA message, and any URL that it quotes, which may contain a password. */
export function sanitizeKedaMessage(message = ""): string {
  let cause = redactSecrets(message, []).replace(/parse ".*/s, "parse error in a URL");
  const preamble = /^(ScaledObject doesn't have correct [^:]*|failed to ensure [^:]*|error [^:]*): /i;
  while (preamble.test(cause)) cause = cause.replace(preamble, "");
  return cause;
}

export function getKedaCooldownEnd({ spec, status }: ScaledObject): number | undefined {
  const cooldownMs = (spec.cooldownPeriod ?? DEFAULT_COOLDOWN_SECONDS) * 1000;
  return status?.lastActiveTime ? Date.parse(status.lastActiveTime) + cooldownMs : undefined;
}

const HPA_LIMITS: Record<string, string> = {
  ScaleDownStabilized: "held by the HPA's scale-down window",
  ScaleUpStabilized: "held by the HPA's scale-up window",
  TooManyReplicas: "held at maxReplicaCount",
  ScaleUpLimit: "rising, as fast as the HPA allows",
  ScaleDownLimit: "falling, as fast as the HPA allows",
};

/** The reasons of the HPA's conditions that say something limits it. */
export function getHpaLimits(hpa: Hpa | undefined): string[] {
  const reasons = (hpa?.status?.conditions ?? []).map(({ reason = "" }) => reason);
  return reasons.filter((reason) => Object.hasOwn(HPA_LIMITS, reason));
}

/** KEDA's messages are the same for every object, so this describes its reasons instead. */
function getKedaReason(object: ScalableObject, hpa: Hpa | undefined, now: number): string {
  const active = findCondition(object, "Active");
  if (active?.reason === "ScalerCooldown" && object.kind === "ScaledObject") {
    const until = getKedaCooldownEnd(object);
    return `no trigger is active, but ${until ? `the cooldown has ${formatTimeLeft(until, now)} left` : "it is cooling down"}`;
  }
  if (active?.status !== "True") return "no trigger is active";
  return HPA_LIMITS[getHpaLimits(hpa)[0] ?? ""] ?? "a trigger is active";
}

/** The Ready condition, if it reports a failure. */
export function getFailure(object: Parameters<typeof findCondition>[0]): Condition | undefined {
  const ready = findCondition(object, "Ready");
  return ready?.status === "False" || ready?.reason === "PartialTriggerError" ? ready : undefined;
}

export function summarizeStatus(object: ScalableObject, now: number, hpa?: Hpa): StatusSummary {
  const [ready, active, fallback] = ["Ready", "Active", "Fallback"].map((type) => findCondition(object, type));
  const formatMessage = (message = ""): string => (isManagedByKeda(object) ? sanitizeKedaMessage(message) : message);
  if (isPaused(object)) {
    const count = object.metadata.annotations?.[ANNOTATIONS.pausedReplicas];
    return { state: "Paused", reason: `paused${count === undefined ? "" : ` at ${count}`}${describePause(object)}` };
  }
  const isFailing = getFailure(object) !== undefined;
  const cause = isManagedByKeda(object) ? "" : `: ${(isFailing ? ready : fallback)?.message}`;
  if (fallback?.status === "True") return { state: "Fallback", reason: `on its fallback${cause}` };
  if (isFailing && isManagedByKeda(object) && ready?.reason?.endsWith("TriggerError"))
    return { state: "Failing", reason: "a trigger cannot be read" };
  if (isFailing) return { state: "Failing", reason: formatMessage(ready?.message) || "it is not ready" };
  if (active?.status !== "True" && active?.status !== "False") {
    return { state: "Unknown", reason: formatMessage(active?.message) || "no controller has reported on it yet" };
  }
  const reason = isManagedByKeda(object) || !active.message ? getKedaReason(object, hpa, now) : active.message;
  return { state: active.status === "True" ? "Active" : "Idle", reason };
}
