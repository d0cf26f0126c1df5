// The part of each trigger that a decision reads, as plain data.
import type { ScalableObject } from "../api/scalable.ts";
import type { MetricSpec } from "../triggers/definition.ts";
import { getOwnerSettings } from "../triggers/owner-settings.ts";
import { getExternalMetricName, parseTrigger } from "../triggers/parse.ts";
import { findTrigger } from "../triggers/registry.ts";
import { findBlockingProblem } from "../util/severity.ts";

export type MetricType = "AverageValue" | "Value" | "Utilization";

export interface TriggerConfig {
  index: number;
  /** The configured name, or else the type. */
  name: string;
  /** The configured name, by which a formula refers to it. */
  variable?: string;
  type: string;
  metricType: MetricType;
  /** KEDA's name for its metric. */
  metricName: string;
  /** Absent if a validation error leaves it unknown. */
  metric?: MetricSpec;
  validationError?: string;
  cached: boolean;
}

/** An error that admission finds in an object. */
export interface ValidationError {
  path: string;
  pathSegments: readonly (string | number)[];
  message: string;
}

export function getTriggerIndex({ pathSegments: [root, field, index] }: ValidationError): number | undefined {
  return root === "spec" && field === "triggers" && typeof index === "number" ? index : undefined;
}

export function resolveTriggerConfigs(object: ScalableObject, errors: readonly ValidationError[]): TriggerConfig[] {
  const owner = getOwnerSettings(object);
  return object.spec.triggers.map((trigger, index) => {
    const definition = findTrigger(trigger.type);
    const parsed = definition && parseTrigger(definition, trigger, owner);
    const metric = parsed?.metric;
    const validationError =
      errors.find((error) => getTriggerIndex(error) === index)?.message ??
      findBlockingProblem(parsed?.problems ?? [])?.message;
    const metricType =
      metric?.fixedMetricType ?? ((metric?.resource && trigger.metadata.type) || trigger.metricType || "AverageValue");
    return {
      index,
      name: trigger.name || trigger.type,
      variable: trigger.name || undefined,
      type: trigger.type,
      metricType: metricType.trim() as MetricType,
      metricName:
        metric?.resource?.name ?? (metric ? getExternalMetricName(index, metric) : `s${index}-${trigger.type}`),
      metric,
      validationError: validationError ?? (definition ? undefined : `trigger type ${trigger.type} is not supported`),
      cached: trigger.useCachedMetrics ?? false,
    };
  });
}

/** The first error outside spec.triggers. */
export function findObjectError(validationErrors: readonly ValidationError[]): string | undefined {
  const validationError = validationErrors.find((item) => getTriggerIndex(item) === undefined);
  return validationError && `${validationError.path}: ${validationError.message}`;
}
