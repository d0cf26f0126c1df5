// HPA mode: a ScaledObject's HPA manifest, the writes left to the HPA, and its metric values. Pure.
import { ANNOTATIONS, SCALED_OBJECT_LABEL } from "../../api/annotations.ts";
import { API } from "../../api/paths.ts";
import { isResourceTrigger } from "../../api/scalable.ts";
import { getHpaName, type ScaledObject, type ScalingRules, type TargetRef } from "../../api/scaled-object.ts";
import type { Hpa } from "../../api/workloads.ts";
import { COMPOSITE_METRIC, isRateLimitedTrigger, type ScalingConfig } from "../../scaling/config.ts";
import type { ScalingDecision, ScalingInput } from "../../scaling/decision.ts";
import { hasScaleUpLimit } from "../../scaling/rate-limits.ts";
import type { MetricType, TriggerConfig } from "../../scaling/trigger-config.ts";
import { getCappedValue } from "../../scaling/trigger-evaluation.ts";
import { getDefaultWindowMs } from "../../scaling/wait-target/proposal.ts";
import { buildChildLabels, buildOwnerReferences, getInheritedAnnotations } from "../child-metadata.ts";

function buildMetricTarget(type: MetricType, target: number): object {
  if (type === "Utilization") return { type, averageUtilization: target };
  return { type, [type === "Value" ? "value" : "averageValue"]: `${Math.max(1, Math.round(target * 1000))}m` };
}

function buildExternalMetric(object: ScaledObject, name: string, type: MetricType, target: number): object {
  const selector = { matchLabels: { [SCALED_OBJECT_LABEL]: object.metadata.name } };
  return { type: "External", external: { metric: { name, selector }, target: buildMetricTarget(type, target) } };
}

function buildTriggerMetric(
  object: ScaledObject,
  { metric, metricName, metricType, validationError }: TriggerConfig,
): object {
  // An invalid trigger stays as a metric that fails, which stops the HPA from scaling down without it.
  if (validationError || !metric) return buildExternalMetric(object, metricName, "AverageValue", 1);
  if (!metric.resource) return buildExternalMetric(object, metricName, metricType, metric.target);
  const { name, container } = metric.resource;
  const target = buildMetricTarget(metricType, metric.target);
  return container
    ? { type: "ContainerResource", containerResource: { name, container, target } }
    : { type: "Resource", resource: { name, target } };
}

type Behavior = { scaleUp?: ScalingRules; scaleDown?: ScalingRules };

/** A wait target replaces the HPA's default scale-down window, and its default limit on a scale-up. */
function addWaitDefaults(config: ScalingConfig, behavior: Behavior | undefined): Behavior | undefined {
  if (config.targetWaitMs === undefined) return behavior;
  const stabilizationWindowSeconds = Math.ceil(getDefaultWindowMs(config, config.targetWaitMs) / 1000);
  const isLimited = hasScaleUpLimit(config) || config.triggers.some((trigger) => isRateLimitedTrigger(config, trigger));
  const policies = [{ type: "Pods", value: config.maxReplicas, periodSeconds: 15 }];
  return {
    scaleUp: isLimited ? behavior?.scaleUp : { ...behavior?.scaleUp, policies },
    scaleDown: { stabilizationWindowSeconds, ...behavior?.scaleDown },
  };
}

function buildBehavior({ spec }: ScaledObject, config: ScalingConfig): object | undefined {
  const { pause } = config;
  const configured = addWaitDefaults(config, spec.advanced?.horizontalPodAutoscalerConfig?.behavior);
  if (!pause.scaleIn && !pause.scaleOut) return configured;
  return {
    ...configured,
    ...(pause.scaleOut && { scaleUp: { ...configured?.scaleUp, selectPolicy: "Disabled" } }),
    ...(pause.scaleIn && { scaleDown: { ...configured?.scaleDown, selectPolicy: "Disabled" } }),
  };
}

/** An HPA leaves a workload at 0 alone, but raises any other count to its minimum, so `idleAt` pins both bounds. */
export function buildHpaManifest(
  object: ScaledObject,
  config: ScalingConfig,
  target: Required<TargetRef>,
  idleAt?: number,
): Hpa {
  const { formula } = config;
  const name = getHpaName(object);
  const metrics = config.triggers
    .filter((trigger) => !formula || isResourceTrigger(trigger))
    .map((trigger) => buildTriggerMetric(object, trigger));
  if (formula) metrics.unshift(buildExternalMetric(object, COMPOSITE_METRIC, formula.metricType, formula.target));
  return {
    apiVersion: API.Hpa.apiVersion,
    kind: API.Hpa.kind,
    metadata: {
      name,
      namespace: object.metadata.namespace,
      labels: {
        ...buildChildLabels(object, name, ANNOTATIONS.hpaExcludedLabels),
        [SCALED_OBJECT_LABEL]: object.metadata.name,
      },
      annotations: getInheritedAnnotations(object),
      ownerReferences: buildOwnerReferences(object),
    },
    spec: {
      scaleTargetRef: target,
      minReplicas: idleAt || config.minActiveReplicas,
      maxReplicas: idleAt || config.maxReplicas,
      metrics,
      behavior: buildBehavior(object, config),
    },
  };
}

/** A pause deletes the HPA, and the controller writes the replica count. */
export function usesHpa(config: ScalingConfig): boolean {
  return config.mode === "hpa" && !config.pause.all;
}

/**
 * Beside an HPA, only a move to or from 0 is ours. Its bounds make it take every other step itself, and if we went first
 * it could undo our write from its copy of the old bounds.
 */
export function isControllerWrite(config: ScalingConfig, from: number, to: number): boolean {
  return from !== to && (!usesHpa(config) || from === 0 || to === 0);
}

/** The value of one of the HPA's metrics, or why there is none. Undefined: it has no such metric. */
export function getExternalMetricValue(
  config: ScalingConfig,
  scalingInput: ScalingInput,
  decision: ScalingDecision,
  metricName: string,
): number | string | undefined {
  const trigger = config.triggers.find((item) => item.metricName.toLowerCase() === metricName.toLowerCase());
  const isComposite = metricName === COMPOSITE_METRIC;
  const evaluation = isComposite ? decision.formula : decision.triggers[trigger?.index ?? -1];
  if (!evaluation) return undefined;
  const target = isComposite
    ? (config.formula?.target ?? 1)
    : trigger?.validationError
      ? 1
      : (trigger?.metric?.target ?? 1);
  // An HPA does not scale down while one of its metrics fails.
  if (evaluation.incomplete && (evaluation.proposal?.replicas ?? 0) <= scalingInput.replicas)
    return evaluation.incomplete;
  const { proposal, wait } = evaluation;
  const kind = proposal?.calculation.kind;
  // These counts do not follow from the metric, so the HPA gets the value that leads it to the same count.
  if (proposal && (kind === "fallback" || kind === "stalled" || wait?.requiredReplicas !== undefined)) {
    const type = isComposite ? config.formula?.metricType : trigger?.validationError ? undefined : trigger?.metricType;
    const pods = type === "Value" ? scalingInput.readyReplicas : 1;
    if (!pods) return "a substitute for a Value metric needs a ready pod";
    // Rounded down to the thousandths that are served, or the HPA would round up to one replica more.
    return Math.floor((target * proposal.replicas * 1000) / pods) / 1000;
  }
  if (evaluation.value === undefined) {
    return evaluation.error ?? decision.triggers.find(({ error }) => error)?.error ?? "it has not been read";
  }
  const result = scalingInput.pollResults[trigger?.index ?? -1];
  const own = evaluation.target ?? target;
  return Math.max(0, result?.ok ? (getCappedValue(result, own) * target) / own : evaluation.value);
}
