// ScaledObject rules that need no other object.
import { parseQuantity } from "../../api/quantity.ts";
import { DEFAULT_COOLDOWN_SECONDS, DEFAULT_MAX_REPLICAS, isResourceTrigger } from "../../api/scalable.ts";
import {
  getApiGroup,
  getHpaName,
  type ScaledObject,
  type ScaledObjectSpec,
  type ScalingRules,
  withTargetDefaults,
} from "../../api/scaled-object.ts";
import { findClosestMatch } from "../../util/closest-match.ts";
import type { ValidationOptions } from "../cluster-view.ts";
import { type FieldPath, type FindingReporter, sanitizeForMessage } from "../finding.ts";
import { checkModifiers } from "./modifiers.ts";
import { OBJECT_NAME } from "./schema.ts";

export const MAX_LABEL_LENGTH = 63;
export const HPA_CONFIG: FieldPath = ["spec", "advanced", "horizontalPodAutoscalerConfig"];
const SCALABLE_APPS = ["Deployment", "StatefulSet", "ReplicaSet"];

function checkNames(object: ScaledObject, report: FindingReporter): void {
  const { length } = object.metadata.name ?? "";
  const configured = object.spec.advanced?.horizontalPodAutoscalerConfig?.name;
  if (length > MAX_LABEL_LENGTH) {
    const message = `the name has ${length} characters, and must fit a label value of ${MAX_LABEL_LENGTH}: shorten it`;
    report("error", "name-length", ["metadata", "name"], message);
  } else if (!configured && getHpaName(object).length > MAX_LABEL_LENGTH) {
    const message = `with keda-hpa- before it, the name exceeds ${MAX_LABEL_LENGTH} characters: shorten it, or set spec.advanced.horizontalPodAutoscalerConfig.name`;
    report("error", "hpa-name", ["metadata", "name"], message);
  }
  if (configured && (configured.length > MAX_LABEL_LENGTH || !OBJECT_NAME.test(configured))) {
    const message = `an HPA's name has at most ${MAX_LABEL_LENGTH} lower-case letters, digits, dashes and dots`;
    report("error", "hpa-name", [...HPA_CONFIG, "name"], message);
  }
}

/** Only built-in API groups are checked, because any other kind may be installed later. */
function checkTargetKind({ scaleTargetRef }: ScaledObjectSpec, report: FindingReporter): void {
  const { apiVersion, kind } = withTargetDefaults(scaleTargetRef);
  const reportError = (field: string, message: string): void =>
    report("error", "target-kind", ["spec", "scaleTargetRef", field], message);
  const closestMatch = findClosestMatch(kind, SCALABLE_APPS);
  const isScalableApp = closestMatch?.toLowerCase() === kind.toLowerCase();
  const group = getApiGroup(apiVersion);
  if (!/^([a-z0-9][a-z0-9.-]*\/)?[a-z0-9]+$/.test(apiVersion)) {
    reportError("apiVersion", "apiVersion must be a group and a version, such as apps/v1");
  } else if (/^(Cron)?Job$/.test(kind) && (group === "batch" || group === "apps")) {
    reportError("kind", `a ${kind} has no replicas to scale: use a ScaledJob`);
  } else if (group === "apps" && !isScalableApp) {
    const advice =
      kind === "DaemonSet" ? "" : closestMatch ? `; did you mean ${closestMatch}?` : "; set this kind's apiVersion";
    reportError("kind", `${apiVersion} has no kind ${sanitizeForMessage(kind)} that can be scaled${advice}`);
  } else if (group === "" && isScalableApp) {
    reportError("apiVersion", `a ${closestMatch} is in apps/v1, not ${apiVersion}`);
  }
}

function checkBounds(spec: ScaledObjectSpec, report: FindingReporter): void {
  const { minReplicaCount: min = 0, maxReplicaCount: max = DEFAULT_MAX_REPLICAS, idleReplicaCount: idle } = spec;
  if (min > max) {
    const message = `minReplicaCount (${min}) must be less than or equal to maxReplicaCount (${max})`;
    report("error", "replica-bounds", ["spec", "minReplicaCount"], message);
  }
  const path = ["spec", "idleReplicaCount"];
  if (idle === 0 && min === 0) {
    report("note", "unused-setting", path, "idleReplicaCount has no effect while minReplicaCount is 0");
  } else if (idle && idle >= min) {
    report("error", "idle-replicas", path, `idleReplicaCount ${idle} must be below minReplicaCount ${min}`);
  } else if (idle) {
    const message = `keda-ts holds ${idle} while idle, but KEDA's HPA cannot: there the count flips between ${idle} and ${min}`;
    report("warning", "idle-replicas", path, message);
  }
}

function checkResourceOnly(spec: ScaledObjectSpec, report: FindingReporter): void {
  if (spec.triggers.length === 0 || !spec.triggers.every(isResourceTrigger)) return;
  if (!spec.minReplicaCount) {
    // KEDA denies this only for Deployments and StatefulSets, and keeps other kinds at 1 or more.
    const { apiVersion, kind } = withTargetDefaults(spec.scaleTargetRef);
    const isRejected = apiVersion === "apps/v1" && (kind === "Deployment" || kind === "StatefulSet");
    const message =
      "cpu and memory cannot scale a workload from zero: set minReplicaCount to 1, or add another trigger";
    report(isRejected ? "error" : "warning", "resource-only", ["spec", "minReplicaCount"], message);
  }
  if (spec.fallback && !spec.advanced?.scalingModifiers?.formula) {
    const message = "a fallback does not cover cpu and memory triggers, and there is no other: remove it";
    report("error", "fallback", ["spec", "fallback"], message);
  }
}

function checkFallback({ fallback, maxReplicaCount, advanced }: ScaledObjectSpec, report: FindingReporter): void {
  const max = maxReplicaCount ?? DEFAULT_MAX_REPLICAS;
  if (fallback && fallback.replicas > max && fallback.behavior !== "currentReplicas") {
    const message = `the fallback asks for ${fallback.replicas} replicas, and maxReplicaCount allows ${max}`;
    report("warning", "fallback", ["spec", "fallback", "replicas"], message);
  }
  if (fallback?.behavior === "scalingModifiers" && !advanced?.scalingModifiers?.formula) {
    const message = "this behavior needs spec.advanced.scalingModifiers.formula";
    report("error", "fallback-formula", ["spec", "fallback", "behavior"], message);
  }
}

function checkScalingRules(rules: ScalingRules, path: FieldPath, report: FindingReporter): void {
  const reportUnless = (condition: boolean, pathSegments: FieldPath, expectation: string): void => {
    if (!condition)
      report("error", "behavior", [...path, ...pathSegments], `${pathSegments.at(-1)} must be ${expectation}`);
  };
  const { stabilizationWindowSeconds: window = 0, selectPolicy = "Max", policies = [], tolerance = 0 } = rules;
  reportUnless(window >= 0 && window <= 3600, ["stabilizationWindowSeconds"], "from 0 to 3600");
  reportUnless(["Max", "Min", "Disabled"].includes(selectPolicy), ["selectPolicy"], "Max, Min or Disabled");
  reportUnless((parseQuantity(tolerance) ?? -1) >= 0, ["tolerance"], "a fraction such as 0.05");
  for (const [index, { type, value, periodSeconds }] of policies.entries()) {
    reportUnless(type === "Pods" || type === "Percent", ["policies", index, "type"], "Pods or Percent");
    reportUnless(value > 0, ["policies", index, "value"], "above 0");
    reportUnless(periodSeconds > 0 && periodSeconds <= 1800, ["policies", index, "periodSeconds"], "from 1 to 1800");
  }
}

function checkTimers(spec: ScaledObjectSpec, { mode }: ValidationOptions, report: FindingReporter): void {
  const { minReplicaCount: min = 0, idleReplicaCount: idle, cooldownPeriod, triggers } = spec;
  if (min > 0 && idle === undefined) {
    if (cooldownPeriod !== undefined) {
      const message = `cooldownPeriod only delays the step to zero, which minReplicaCount ${min} rules out; behavior.scaleDown.stabilizationWindowSeconds delays scale-down`;
      report("note", "unused-setting", ["spec", "cooldownPeriod"], message);
    }
    if (mode === "hpa" && spec.pollingInterval !== undefined && !triggers.some((item) => item.useCachedMetrics)) {
      const message =
        "above zero replicas the HPA's sync period applies: pollingInterval applies only with useCachedMetrics";
      report("warning", "unused-setting", ["spec", "pollingInterval"], message);
    }
    return;
  }
  const down = spec.advanced?.horizontalPodAutoscalerConfig?.behavior?.scaleDown;
  const cooldown = cooldownPeriod ?? DEFAULT_COOLDOWN_SECONDS;
  const hasPolicy = down?.policies?.length || down?.selectPolicy === "Disabled";
  if ((hasPolicy || (down?.stabilizationWindowSeconds ?? 0) > cooldown) && !triggers.every(isResourceTrigger)) {
    const message = `after ${cooldown}s of cooldown the workload drops to ${idle ?? 0} in one step, whatever scaleDown says; raise cooldownPeriod or minReplicaCount if that is too fast`;
    report("warning", "cooldown-bypass", [...HPA_CONFIG, "behavior", "scaleDown"], message);
  }
}

export function checkScaledObject(object: ScaledObject, options: ValidationOptions, report: FindingReporter): void {
  const { spec } = object;
  checkNames(object, report);
  checkTargetKind(spec, report);
  checkBounds(spec, report);
  checkResourceOnly(spec, report);
  checkFallback(spec, report);
  checkModifiers(spec, report);
  for (const direction of ["scaleUp", "scaleDown"] as const) {
    const rules = spec.advanced?.horizontalPodAutoscalerConfig?.behavior?.[direction];
    if (rules) checkScalingRules(rules, [...HPA_CONFIG, "behavior", direction], report);
  }
  checkTimers(spec, options, report);
}
