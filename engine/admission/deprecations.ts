// Deprecated spellings: each trigger type's own, and those that belong to no type.
import type { Trigger } from "../api/common.ts";
import type { Deprecation } from "../triggers/definition.ts";
import { findTrigger } from "../triggers/registry.ts";
import { containsPassword } from "./finding.ts";

function appendValue({ value, ...deprecation }: Deprecation): Deprecation {
  if (value === undefined) return deprecation;
  return { ...deprecation, message: `${deprecation.message} ${JSON.stringify(containsPassword(value) ? "…" : value)}` };
}

export function getDeprecations(trigger: Trigger): Deprecation[] {
  const definition = findTrigger(trigger.type);
  // For some types, such as aws-cloudwatch, metricName is a real parameter.
  if (!definition) return [];
  const deprecations = (definition.getDeprecations?.(trigger) ?? []).map(appendValue);
  const isRead = definition.openMetadata || "metricName" in definition.parameters;
  if (isRead || !("metricName" in trigger.metadata) || deprecations.some(({ key }) => key === "metricName"))
    return deprecations;
  const message = "metricName has no effect since KEDA 2.12: delete it (a trigger's name labels its metrics)";
  return [...deprecations, { key: "metricName", message, rewrite: { remove: ["metricName"] } }];
}

/** A ScaledJob's `rolloutStrategy` overrides the new field, so it overwrites it. */
export function getRolloutDeprecation(strategy: unknown): { strategy: string; message: string } | undefined {
  if (strategy !== "gradual" && strategy !== "immediate") return undefined;
  return { strategy, message: `rolloutStrategy is deprecated: write rollout.strategy: ${strategy}` };
}
