import type { ScalableObject } from "../api/scalable.ts";
import {
  type ClusterView,
  isCloudEventSource,
  isScalable,
  type KedaResource,
  type ValidationOptions,
} from "./cluster-view.ts";
import { collectFindings, type Finding, type FindingReporter } from "./finding.ts";
import { checkAnnotations } from "./rules/annotations.ts";
import { checkAuthentication, checkAuthenticationRefs } from "./rules/authentication.ts";
import { checkEventSource } from "./rules/cloud-event-source.ts";
import { checkConflicts } from "./rules/conflicts.ts";
import { checkPods } from "./rules/pods.ts";
import { RULES } from "./rules/registry.ts";
import { checkScaledJob } from "./rules/scaled-job.ts";
import { checkScaledObject } from "./rules/scaled-object.ts";
import { checkSchema, type ObjectOrigin } from "./rules/schema.ts";
import { checkTriggerCount, checkTriggers } from "./rules/triggers.ts";

function checkSpecRules(object: ScalableObject, options: ValidationOptions, report: FindingReporter): void {
  checkAnnotations(object, report);
  if (object.kind === "ScaledObject") checkScaledObject(object, options, report);
  else checkScaledJob(object, report);
  checkTriggers(object, options, report);
}

/** All findings for an object, errors first. */
export function validateObject(object: KedaResource, view: ClusterView, origin: ObjectOrigin = "stored"): Finding[] {
  return collectFindings((report) => {
    if (!checkSchema(object, origin, report)) return;
    if (isCloudEventSource(object)) return checkEventSource(object, view, report);
    if (!isScalable(object)) return checkAuthentication(object, view, report);
    if (!checkTriggerCount(object, report)) return;
    checkSpecRules(object, view, report);
    if (object.kind === "ScaledObject") checkConflicts(object, view, report);
    checkPods(object, view, report);
    checkAuthenticationRefs(object, view, report);
  }, view.activeController);
}

/**
 * Validates an object that keda-ts is to run, without other objects. An error stops the trigger that its path names, or
 * else the object, so an admission error that does not prevent scaling becomes a warning.
 */
export function validateSpec(object: ScalableObject, { mode }: Pick<ValidationOptions, "mode">): Finding[] {
  return collectFindings((report) => {
    if (!checkSchema(object, "stored", report) || !checkTriggerCount(object, report)) return;
    checkSpecRules(object, { mode, activeController: "keda-ts" }, (severity, rule, ...rest) => {
      const { runs } = RULES[rule];
      report(severity === "error" && (runs === "always" || runs === mode) ? "warning" : severity, rule, ...rest);
    });
  });
}
