// Trigger rules that need no other object.
import type { Trigger } from "../../api/common.ts";
import { isResourceTrigger, type ScalableObject } from "../../api/scalable.ts";
import { parseUrl } from "../../net/url.ts";
import type { TriggerDefinition, TriggerProblem } from "../../triggers/definition.ts";
import { KEDA_TRIGGER_TYPES } from "../../triggers/keda-types.ts";
import { getOwnerSettings } from "../../triggers/owner-settings.ts";
import { migrateDeprecatedFields, parseTrigger } from "../../triggers/parse.ts";
import { findTrigger, TRIGGER_TYPES } from "../../triggers/registry.ts";
import { findClosestMatch } from "../../util/closest-match.ts";
import type { ValidationOptions } from "../cluster-view.ts";
import { getDeprecations } from "../deprecations.ts";
import { containsPassword, type FindingReporter, sanitizeForMessage } from "../finding.ts";
import { describeUnknownKey, getKeys } from "./trigger-keys.ts";

const MAX_TRIGGER_COUNT = 200;
const ALL_TYPES: ReadonlySet<string> = new Set([...TRIGGER_TYPES, ...KEDA_TRIGGER_TYPES]);

function checkType({ type }: Trigger, options: ValidationOptions, report: FindingReporter): void {
  if (ALL_TYPES.has(type)) {
    report("unsupported", "trigger-unsupported", ["type"], `trigger type ${type} is not supported by keda-ts`);
    return;
  }
  const closestMatch =
    findClosestMatch(type, ALL_TYPES) ?? [...ALL_TYPES].find((item) => item.split("-").includes(type.toLowerCase()));
  // A newer KEDA may have a type that is not in KEDA_TRIGGER_TYPES.
  const severity = options.activeController === "keda" && !closestMatch ? "warning" : "error";
  const advice = closestMatch ? `; did you mean ${closestMatch}?` : "";
  report(severity, "trigger-type", ["type"], `there is no trigger type "${sanitizeForMessage(type)}"${advice}`);
}

/** An "@" in the path or query of a valid HTTP URL does not end a password. */
function hasInlinePassword(value: string): boolean {
  const url = parseUrl(value, ["http", "https"]);
  return containsPassword(url && !url.password ? value.replaceAll("@", "") : value);
}

type TriggerContext = { object: ScalableObject; options: ValidationOptions; report: FindingReporter };

function checkParameters(definition: TriggerDefinition, trigger: Trigger, { object, report }: TriggerContext): void {
  const deprecations = getDeprecations(trigger);
  let { problems } = parseTrigger(definition, trigger, getOwnerSettings(object));
  const known = getKeys(definition);
  const { metadata } = migrateDeprecatedFields(definition, trigger);

  for (const [key, value] of Object.entries(metadata)) {
    const parameter = known.get(key);
    if (parameter?.secret && !key.endsWith("FromEnv") && hasInlinePassword(value)) {
      const message = `anyone who can read this ${object.kind} sees the password in ${key}: move it to a Secret`;
      report("note", "inline-secret", ["metadata", key], message);
    }
    const isExplained =
      deprecations.some((deprecation) => deprecation.key === key) || problems.some(({ path }) => path[1] === key);
    if (parameter?.deprecated && !isExplained) {
      report("warning", "old-form", ["metadata", key], `${key} is deprecated: ${parameter.deprecated}`);
    }
    if (parameter || isExplained || definition.openMetadata) continue;
    if (definition.keyPrefix && key.startsWith(definition.keyPrefix)) continue;
    const { advice, closestMatch } = describeUnknownKey(definition, key, object.kind);
    // A misspelled key and the missing parameter are one mistake, reported at the key.
    const isMissing = (problem: TriggerProblem): boolean =>
      problem.severity === "error" &&
      closestMatch !== undefined &&
      problem.path[1] === closestMatch &&
      !(closestMatch in metadata);
    const severity = problems.some(isMissing) ? "error" : "warning";
    problems = problems.filter((problem) => !isMissing(problem));
    const prefix = severity === "error" ? `${closestMatch} is required, and ` : "";
    report(severity, "trigger-key", ["metadata", key], `${prefix}${sanitizeForMessage(key)} is ignored${advice}`);
  }

  for (const problem of problems) {
    const parameterRule = problem.severity === "unsupported" ? "trigger-unsupported" : "trigger-parameter";
    const rule = problem.path[0] === "metricType" ? "metric-type" : parameterRule;
    report(problem.severity, rule, problem.path, problem.message);
  }
  for (const { key, message } of deprecations) {
    const isRejected = problems.some(({ severity, path }) => severity === "error" && path[1] === key);
    // An unused metricName changes nothing, on KEDA or here.
    if (!isRejected) report(key === "metricName" ? "note" : "warning", "old-form", ["metadata", key], message);
  }
}

function checkTrigger(trigger: Trigger, context: TriggerContext): void {
  const { object, options, report } = context;
  const { type, metricType, useCachedMetrics } = trigger;
  const definition = findTrigger(type);
  if (definition) checkParameters(definition, trigger, context);
  else checkType(trigger, options, report);

  if (metricType && !isResourceTrigger(trigger) && metricType !== "AverageValue" && metricType !== "Value") {
    const reason = metricType === "Utilization" ? "is for cpu and memory only" : "is not a metricType";
    const message = `${sanitizeForMessage(metricType)} ${reason}: write AverageValue or Value`;
    report("error", "metric-type", ["metricType"], message);
  }
  if (useCachedMetrics && (isResourceTrigger(trigger) || type === "cron")) {
    report("error", "cached-metrics", ["useCachedMetrics"], `a ${type} trigger has no reads to cache: remove this`);
  }
  if (object.kind !== "ScaledJob") return;
  if (isResourceTrigger(trigger)) {
    report("warning", "resource-only", ["type"], `a ${type} trigger never starts a Job: use it in a ScaledObject`);
  } else if (useCachedMetrics && type !== "cron") {
    report("note", "unused-setting", ["useCachedMetrics"], "a ScaledJob ignores useCachedMetrics");
  }
}

/** A `FindingReporter` whose paths start at the trigger. */
export function createTriggerReporter(index: number, report: FindingReporter): FindingReporter {
  return (severity, rule, pathSegments, ...rest) =>
    report(severity, rule, ["spec", "triggers", index, ...pathSegments], ...rest);
}

/** Returns whether the other rules should run. Their cost grows with the number of triggers. */
export function checkTriggerCount({ spec: { triggers } }: ScalableObject, report: FindingReporter): boolean {
  if (triggers.length <= MAX_TRIGGER_COUNT) return true;
  const message = `${triggers.length} triggers exceed the limit of ${MAX_TRIGGER_COUNT}: combine them with a pattern or a query`;
  report("error", "trigger-count", ["spec", "triggers"], message);
  return false;
}

export function checkTriggers(object: ScalableObject, options: ValidationOptions, report: FindingReporter): void {
  const firstByName = new Map<string, number>();
  for (const [index, trigger] of object.spec.triggers.entries()) {
    const reportTrigger = createTriggerReporter(index, report);
    checkTrigger(trigger, { object, options, report: reportTrigger });
    if (!trigger.name) continue;
    const first = firstByName.getOrInsert(trigger.name, index);
    const message = `trigger ${first} is named ${sanitizeForMessage(trigger.name)} too: rename one`;
    if (first !== index) reportTrigger("error", "trigger-name", ["name"], message);
  }
}
