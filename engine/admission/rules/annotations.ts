import { ANNOTATIONS, parseBoolean, parseReplicaCount, parseTimestamp } from "../../api/annotations.ts";
import type { ScalableObject } from "../../api/scalable.ts";
import { parseBaseUrl } from "../../net/url.ts";
import { parseBusyTimeout } from "../../scaling/config.ts";
import { splitList } from "../../triggers/parameters/types.ts";
import { findClosestMatch, formatSuggestion } from "../../util/closest-match.ts";
import { type FindingReporter, sanitizeForMessage } from "../finding.ts";
import { RULES } from "./registry.ts";
import { checkWaitTarget } from "./wait-target.ts";

const { paused, pausedReplicas, pausedScaleIn, pausedScaleOut, forceActivation, transferHpaOwnership } = ANNOTATIONS;

const FLAGS: readonly string[] = [paused, pausedScaleIn, pausedScaleOut, forceActivation];
const EXACT_FLAGS: readonly string[] = [transferHpaOwnership, ANNOTATIONS.normalize];
const ANNOTATION_KINDS: Record<string, string> = {
  [pausedReplicas]: "ScaledObject",
  [pausedScaleIn]: "ScaledObject",
  [pausedScaleOut]: "ScaledObject",
  [forceActivation]: "ScaledObject",
  [transferHpaOwnership]: "ScaledObject",
  [ANNOTATIONS.replaces]: "ScaledObject",
  [ANNOTATIONS.busyTimeout]: "ScaledObject",
  [ANNOTATIONS.targetWait]: "ScaledObject",
  [ANNOTATIONS.busyUntil]: "Pod",
  [ANNOTATIONS.rabbitmqManagementUrl]: "ScaledObject",
  [ANNOTATIONS.hpaExcludedLabels]: "ScaledObject",
  [ANNOTATIONS.jobExcludedLabels]: "ScaledJob",
  [ANNOTATIONS.hpaOwnership]: "HorizontalPodAutoscaler",
};

export const KNOWN_ANNOTATIONS: ReadonlySet<string> = new Set(Object.values(ANNOTATIONS));

function getAnnotationName(key: string): string {
  return key.slice(key.indexOf("/") + 1);
}

const keysByName = new Map([...KNOWN_ANNOTATIONS].map((key) => [getAnnotationName(key), key]));

/** Has every rule on an annotation, because an update that leaves the spec unchanged is checked by no other. */
export function checkAnnotations(object: ScalableObject, report: FindingReporter): void {
  const { kind, metadata } = object;
  for (const [key, value] of Object.entries(metadata.annotations ?? {})) {
    const path = ["metadata", "annotations", key];
    const reportWarning = (message: string): void => report("warning", "annotation", path, message);
    if (!KNOWN_ANNOTATIONS.has(key)) {
      const name = /keda[^/]*\//i.test(key) ? findClosestMatch(getAnnotationName(key), keysByName.keys()) : undefined;
      if (name) reportWarning(`this annotation is ignored; did you mean ${keysByName.get(name)}?`);
    } else if ((ANNOTATION_KINDS[key] ?? kind) !== kind) {
      reportWarning(`this annotation is ignored on a ${kind}: it works on a ${ANNOTATION_KINDS[key]}`);
    } else if (key === pausedReplicas && parseReplicaCount(value) === undefined) {
      report("error", "annotation", path, `must be a replica count such as "0", not "${sanitizeForMessage(value)}"`);
    } else if (FLAGS.includes(key) && parseBoolean(value) === undefined) {
      reportWarning(`"${sanitizeForMessage(value)}" is not a boolean, and counts as true: write "true" or "false"`);
    } else if (key === ANNOTATIONS.rabbitmqManagementUrl && !parseBaseUrl(value)) {
      report(
        "error",
        "annotation",
        path,
        "must be a URL such as http://HOST:15672, without credentials, query or fragment",
      );
    } else if (EXACT_FLAGS.includes(key) && value !== "true" && value !== "false") {
      reportWarning(`"${sanitizeForMessage(value)}" is ignored: write "true" or "false"`);
    } else if (key === paused && !parseBoolean(value) && metadata.annotations?.[pausedReplicas] !== undefined) {
      if (kind === "ScaledObject")
        reportWarning(`the object stays paused while it has ${pausedReplicas}: remove that too`);
    } else if (key === ANNOTATIONS.busyTimeout && parseBusyTimeout(value) === undefined) {
      report(
        "error",
        "annotation",
        path,
        `must be a duration such as 30m, or 0s to disable it, not "${sanitizeForMessage(value)}"`,
      );
    } else if (key === ANNOTATIONS.pausedUntil && parseTimestamp(value) === undefined) {
      report("error", "annotation", path, "must be a time with its zone, such as 2027-03-01T09:00:00Z");
    } else if (key === ANNOTATIONS.lintIgnore) {
      for (const rule of splitList(value).filter((item) => !Object.hasOwn(RULES, item)))
        reportWarning(`there is no rule "${sanitizeForMessage(rule)}"${formatSuggestion(rule, Object.keys(RULES))}`);
    } else if (key === ANNOTATIONS.replaces && (value === metadata.name || value === "")) {
      reportWarning("must name the ScaledObject that this one takes over from");
    }
  }
  if (object.kind === "ScaledObject") checkWaitTarget(object, report);
}
