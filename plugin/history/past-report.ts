// `explain --at` a past time: the report that an object's history supports. Pure.
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { formatTimestamp } from "../../engine/explain/format.ts";
import { getIdentity } from "../../engine/explain/identity.ts";
import type { Report } from "../../engine/explain/report.ts";
import { buildTriggerRow } from "../../engine/explain/triggers.ts";
import { formatClockTime, formatTimeZone } from "../cli/clock-time.ts";
import type { HistoryItem, ObjectHistory } from "./read.ts";
import { formatReason } from "./render.ts";

function formatItemTime({ at }: HistoryItem): string {
  return formatClockTime(Date.parse(at));
}

function describeCount(previous: HistoryItem | undefined, next: HistoryItem | undefined): string {
  if (previous)
    return `changed${previous.from === null ? "" : ` from ${previous.from}`} at ${formatItemTime(previous)}: ${previous.reason}`;
  return next ? `the first recorded change is at ${formatItemTime(next)}` : "no change of count is recorded";
}

function buildTriggerRows(change: HistoryItem | undefined): Report["triggers"] {
  return (change?.readings ?? []).map(({ index, name, value, target, unit = "" }) => {
    const trigger = { index, name, type: "", metricType: "Value", metricName: name, cached: false } as const;
    return { ...buildTriggerRow(trigger, { value, target }), unit, metricType: "", readAt: change?.at };
  });
}

export function buildPastReport(object: ScalableObject, { items, notes }: ObjectHistory, at: number): Report {
  const earlier = items.filter((item) => Date.parse(item.at) <= at);
  const changes = earlier.flatMap(({ at, from, to, reason }) => (to === null ? [] : { at, from, to, reason }));
  const previous = earlier.findLast(({ to }) => to !== null);
  const next = items.slice(earlier.length).find(({ to }) => to !== null);
  // Jobs finish without an entry, so their count is known only at each batch.
  const replicas = object.kind === "ScaledJob" ? null : (previous?.to ?? null);
  const problems = [
    ["failure", "recovery"],
    ["fallback", "fallbackEnd"],
    ["pause", "resume"],
  ].flatMap((types) => {
    const last = earlier.findLast(({ type }) => types.includes(type));
    return last && last.type === types[0] ? { cause: `since ${formatItemTime(last)}: ${formatReason(last)}` } : [];
  });
  const time = `${formatClockTime(at)} ${formatTimeZone(at)}`;
  return {
    ...getIdentity(object),
    currentReplicas: replicas,
    desiredReplicas: replicas,
    reason: describeCount(previous, next),
    isActive: null,
    triggers: buildTriggerRows(previous),
    steps: [],
    next: next ? [`at ${formatItemTime(next)}, it went to ${next.to}: ${next.reason}`] : [],
    problems,
    findings: [],
    history: changes,
    chart: [],
    at: formatTimestamp(at),
    source: "history",
    sourceNotes: [`As of ${time}. Readings are those of the last change; min and max are today's.`, ...notes],
  };
}
