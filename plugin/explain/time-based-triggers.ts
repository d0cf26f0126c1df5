// Reads the triggers whose value depends on the time alone, such as cron, with no source.
import type { ScalableObject } from "../../engine/api/scalable.ts";
import type { PollResult } from "../../engine/scaling/decision.ts";
import type { MetricSample } from "../../engine/triggers/definition.ts";
import { getOwnerSettings } from "../../engine/triggers/owner-settings.ts";
import { parseTrigger } from "../../engine/triggers/parse.ts";
import { findTrigger } from "../../engine/triggers/registry.ts";

/** The reader returns undefined for a trigger that needs a source, or whose parameters are invalid. */
export function createTimeBasedReader(object: ScalableObject): (index: number, at: number) => PollResult {
  const readers = object.spec.triggers.map((trigger) => {
    const definition = findTrigger(trigger.type);
    const readAt = definition?.readAt;
    if (!readAt) return undefined;
    const { values, metric } = parseTrigger(definition, trigger, getOwnerSettings(object));
    if (!metric) return undefined;
    let latest: { at: number; sample: MetricSample } | undefined;
    return (at: number): PollResult => {
      // Each policy of a simulation restarts the clock.
      if (!latest || at < latest.at || at >= (latest.sample.changesAt ?? at))
        latest = { at, sample: readAt(values, at) };
      return { ok: true, at, ...latest.sample };
    };
  });
  return (index, at) => readers[index]?.(at);
}
