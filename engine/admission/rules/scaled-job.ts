// ScaledJob rules that need no other object.
import { DEFAULT_MAX_REPLICAS } from "../../api/scalable.ts";
import type { ScaledJob, ScaledJobSpec } from "../../api/scaled-job.ts";
import { parseDecimal } from "../../util/decimal.ts";
import { getRolloutDeprecation } from "../deprecations.ts";
import { type FieldPath, type FindingReporter, getValueAtPath, isRecord } from "../finding.ts";
import { checkJobFields } from "./job-fields.ts";
import { MAX_LABEL_LENGTH } from "./scaled-object.ts";

const POD_SPEC_PATH: FieldPath = ["spec", "jobTargetRef", "template", "spec"];

/** The CRD does not validate the template, so its fields may have any type. */
function checkTemplate(object: ScaledJob, report: FindingReporter): void {
  const reportError = (pathSegments: FieldPath, message: string): void =>
    report("error", "job-template", [...POD_SPEC_PATH, ...pathSegments], message);
  const restartPolicy = getValueAtPath(object, [...POD_SPEC_PATH, "restartPolicy"]);
  if (restartPolicy && restartPolicy !== "Never" && restartPolicy !== "OnFailure") {
    reportError(["restartPolicy"], "a Job's restartPolicy must be Never or OnFailure");
  }
  const containers = getValueAtPath(object, [...POD_SPEC_PATH, "containers"]);
  if (!Array.isArray(containers) || containers.length === 0) {
    reportError(["containers"], "a Job needs a list of at least one container");
    return;
  }
  for (const [index, container] of containers.entries()) {
    const { name, image, env } = isRecord(container) ? container : ({} as Record<string, unknown>);
    if (!name || typeof name !== "string") reportError(["containers", index, "name"], "a container needs a name");
    // Another webhook may set the image on the pod.
    if (!image)
      report("warning", "job-template", [...POD_SPEC_PATH, "containers", index, "image"], "the container has no image");
    for (const [envIndex, variable] of (Array.isArray(env) ? env : []).entries()) {
      if (typeof (getValueAtPath(variable, ["value"]) ?? "") === "string") continue;
      reportError(["containers", index, "env", envIndex, "value"], "a variable's value must be a string: quote it");
    }
  }
}

function checkStrategy({ scalingStrategy = {} }: ScaledJobSpec, report: FindingReporter): void {
  const reportWarning = (field: string, message: string): void =>
    report("warning", "job-strategy", ["spec", "scalingStrategy", field], message);
  if (scalingStrategy.strategy !== "custom") {
    for (const field of ["customScalingQueueLengthDeduction", "customScalingRunningJobPercentage"] as const) {
      if (scalingStrategy[field]) reportWarning(field, `${field} is ignored unless strategy is custom`);
    }
    return;
  }
  const field = "customScalingRunningJobPercentage";
  const fraction = parseDecimal(scalingStrategy[field] ?? "");
  if (fraction === undefined)
    reportWarning(field, `without a fraction such as "0.5" here, the default strategy runs instead`);
  else if (fraction > 1)
    reportWarning(field, `this is a fraction, so each running Job counts ${fraction} times: half is "0.5"`);
}

export function checkScaledJob(object: ScaledJob, report: FindingReporter): void {
  const { spec } = object;
  const { length } = object.metadata.name ?? "";
  if (length > MAX_LABEL_LENGTH) {
    const message = `the name has ${length} characters, and must fit its Jobs' label value of ${MAX_LABEL_LENGTH}: shorten it`;
    report("error", "job-name", ["metadata", "name"], message);
  }
  const { minReplicaCount: min = 0, maxReplicaCount: max = DEFAULT_MAX_REPLICAS } = spec;
  if (min > max) {
    const message = `minReplicaCount (${min}) must be less than or equal to maxReplicaCount (${max})`;
    report("warning", "replica-bounds", ["spec", "minReplicaCount"], message);
  }
  checkTemplate(object, report);
  checkJobFields(object, report);
  checkStrategy(spec, report);
  const rollout = getRolloutDeprecation(spec.rolloutStrategy);
  if (rollout) report("warning", "old-form", ["spec", "rolloutStrategy"], rollout.message);
}
