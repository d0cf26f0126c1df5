import { z } from "zod";
import { countSchema, type KedaObject, scalableStatus, triggerSchema } from "./common.ts";
import { API, type ApiResource } from "./paths.ts";

const scalingPolicy = z.object({
  type: z.string().describe("Pods or Percent."),
  value: z.int32().describe("Maximum change per period."),
  periodSeconds: z.int32().describe("Length of the period."),
});
// The API server has no type for "number or string", so the CRD leaves this one open.
const quantity = z.union([z.number(), z.string()]);
const scalingRules = z.object({
  stabilizationWindowSeconds: z.int32().optional().describe("Default 0 for scaleUp, 300 for scaleDown."),
  selectPolicy: z.string().optional().describe("Max (default), Min or Disabled."),
  policies: z.array(scalingPolicy).optional().describe("Rate limits."),
  tolerance: quantity.optional().describe("Relative deviation from the target that is ignored. Default 0.1."),
});
export type ScalingRules = z.infer<typeof scalingRules>;

const scaleTargetRef = z.object({
  name: z.string().min(1).describe("Name of the workload."),
  apiVersion: z.string().optional().describe("Default apps/v1."),
  kind: z.string().optional().describe("Default Deployment. Any kind with a scale subresource works."),
  envSourceContainerName: z.string().optional().describe("Container for FromEnv parameters. Default: the first."),
});
const fallback = z.object({
  failureThreshold: countSchema.describe("Consecutive failures that are tolerated."),
  replicas: countSchema.describe("Fallback replica count."),
  behavior: z
    .enum(["static", "currentReplicas", "currentReplicasIfHigher", "currentReplicasIfLower", "scalingModifiers"])
    .meta({ default: "static" })
    .optional()
    .describe("How replicas combines with the current replica count. Default static."),
});
const behavior = z.object({
  scaleUp: scalingRules.optional().describe("Scale-up rules."),
  scaleDown: scalingRules.optional().describe("Scale-down rules."),
});
const hpaConfig = z.object({
  name: z.string().optional().describe("Default keda-hpa-NAME."),
  behavior: behavior.optional().describe("As in an HPA."),
});
const scalingModifiers = z.object({
  formula: z.string().optional().describe("Expression over the trigger names."),
  target: z.string().optional().describe("Target value of the formula."),
  activationTarget: z.string().optional().describe("Active above this value. Default 0."),
  metricType: z.enum(["AverageValue", "Value"]).optional().describe("Default AverageValue."),
});
const advanced = z.object({
  restoreToOriginalReplicaCount: z
    .boolean()
    .optional()
    .describe("Restore the replica count on deletion. Default false."),
  horizontalPodAutoscalerConfig: hpaConfig.optional().describe("HPA settings."),
  scalingModifiers: scalingModifiers.optional().describe("Combines the triggers into one metric."),
});

const REPLICA_BOUNDS_RULE = {
  rule: "(has(self.minReplicaCount) ? self.minReplicaCount : 0) <= (has(self.maxReplicaCount) ? self.maxReplicaCount : 100)",
  message: "spec.minReplicaCount is above spec.maxReplicaCount (default 100): lower the minimum or raise the maximum",
  fieldPath: ".minReplicaCount",
};

export const scaledObjectSpec = z
  .object({
    scaleTargetRef: scaleTargetRef.describe("The workload to scale, in the same namespace."),
    pollingInterval: z
      .int32()
      .min(1)
      .optional()
      .describe("Seconds between polls. The default depends on the trigger type."),
    cooldownPeriod: countSchema.optional().describe("Seconds of inactivity before scaling to idle. Default 300."),
    initialCooldownPeriod: countSchema.optional().describe("Seconds after creation before scaling to idle. Default 0."),
    idleReplicaCount: countSchema.optional().describe("Replica count while inactive; below minReplicaCount."),
    minReplicaCount: countSchema.optional().describe("Minimum replica count. Default 0."),
    maxReplicaCount: z.int32().min(1).optional().describe("Maximum replica count. Default 100."),
    fallback: fallback
      .optional()
      .describe("Applies after more than failureThreshold consecutive failures of a trigger."),
    advanced: advanced.optional().describe("Advanced settings."),
    triggers: z.array(triggerSchema).min(1).describe("The metric sources."),
  })
  .meta({ "x-kubernetes-validations": [REPLICA_BOUNDS_RULE] });

const resourceType = z.object({ group: z.string(), version: z.string(), kind: z.string(), resource: z.string() });
const metricHealth = z.object({ numberOfFailures: z.int32().optional(), status: z.string().optional() });

export const scaledObjectStatus = z.object({
  ...scalableStatus,
  scaleTargetKind: z.string().optional(),
  scaleTargetGVKR: resourceType.optional(),
  originalReplicaCount: z.int32().optional(),
  pausedReplicaCount: z.int32().optional(),
  resourceMetricNames: z.array(z.string()).optional(),
  compositeScalerName: z.string().optional(),
  hpaName: z.string().optional(),
  health: z.record(z.string(), metricHealth).optional(),
});

export type ScaledObjectSpec = z.infer<typeof scaledObjectSpec>;
export type ScaledObjectStatus = z.infer<typeof scaledObjectStatus>;
export type ScaledObject = KedaObject<"ScaledObject", ScaledObjectSpec, ScaledObjectStatus>;

export type TargetRef = Pick<ScaledObjectSpec["scaleTargetRef"], "name" | "apiVersion" | "kind">;

export function withTargetDefaults(ref: TargetRef): Required<TargetRef> {
  return { name: ref.name, apiVersion: ref.apiVersion || "apps/v1", kind: ref.kind || "Deployment" };
}

export function getApiGroup(apiVersion: string): string {
  return apiVersion.includes("/") ? apiVersion.slice(0, apiVersion.indexOf("/")) : "";
}

/** Deployments and StatefulSets, whose replicas can be read without requesting their scale subresource. */
export function getBuiltInKind(ref: TargetRef): ApiResource | undefined {
  const { apiVersion, kind } = withTargetDefaults(ref);
  if (getApiGroup(apiVersion) !== "apps") return undefined;
  return [API.Deployment, API.StatefulSet].find((api) => api.kind.toLowerCase() === kind.toLowerCase());
}

/** One key per workload, whichever defaults or version of its group a reference spells out. */
export function getWorkloadKey(namespace: string | undefined, ref: TargetRef): string {
  const { name, apiVersion, kind } = withTargetDefaults(ref);
  return `${namespace}/${getApiGroup(apiVersion)}/${kind.toLowerCase()}/${name}`;
}

export function getHpaName(object: ScaledObject): string {
  return object.spec.advanced?.horizontalPodAutoscalerConfig?.name || `keda-hpa-${object.metadata.name}`;
}
