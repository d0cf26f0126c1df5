// Decides which samples of a live object remain valid for a new version of it. Pure.
import { isDeepStrictEqual } from "node:util";
import type { Trigger } from "../api/common.ts";
import { isResourceTrigger, type ScalableObject } from "../api/scalable.ts";
import type { PollResult } from "../scaling/decision.ts";
import { getOwnerSettings } from "../triggers/owner-settings.ts";
import { parseTrigger } from "../triggers/parse.ts";
import { findTrigger } from "../triggers/registry.ts";

/** Whether `updated` differs from `live` only in its target, its activation threshold and parameters without effect. */
function readsSameMetric(object: ScalableObject, live: Trigger, updated: Trigger): boolean {
  if (live.type !== updated.type || live.authenticationRef?.name !== updated.authenticationRef?.name) return false;
  if (isResourceTrigger(live) && live.metricType !== updated.metricType) return false;
  const keys = Object.keys({ ...live.metadata, ...updated.metadata });
  const changedKeys = keys.filter((key) => live.metadata[key] !== updated.metadata[key]);
  const definition = findTrigger(live.type);
  if (changedKeys.length === 0 || !definition) return changedKeys.length === 0;
  const owner = getOwnerSettings(object);
  const before = parseTrigger(definition, live, owner);
  return changedKeys.every((key) => {
    const { [key]: _, ...metadata } = live.metadata;
    if (updated.metadata[key] !== undefined) metadata[key] = updated.metadata[key];
    const { values, metric } = parseTrigger(definition, { ...live, metadata }, owner);
    if (!metric || !before.metric) return false;
    if (isDeepStrictEqual(values, before.values)) return true;
    const isThreshold = metric.target !== before.metric.target || metric.activation !== before.metric.activation;
    return isThreshold && metric.name === before.metric.name && metric.unit === before.metric.unit;
  });
}

/** `pollResults` of `live`, by the trigger indexes of `updated`. A trigger that reads another metric gets none. */
export function reuseSamples(
  live: ScalableObject,
  updated: ScalableObject,
  pollResults: readonly PollResult[],
): PollResult[] {
  return updated.spec.triggers.map(
    (trigger) => pollResults[live.spec.triggers.findIndex((candidate) => readsSameMetric(live, candidate, trigger))],
  );
}
