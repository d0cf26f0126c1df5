// The history of one object: from its ScalingHistory, or else from Events.
import type { ScalableObject } from "../../engine/api/scalable.ts";
import type { HistoryEntry } from "../../engine/api/scaling-history.ts";
import { formatTimestamp } from "../../engine/explain/format.ts";
import { isManagedByKeda, sanitizeKedaMessage } from "../../engine/explain/status.ts";
import { hasStatus, type KubeClient } from "../../engine/kube/client.ts";
import { readHistory } from "../../engine/kube/scaling-history.ts";
import { type EventSummary, getReplicaChanges, listEvents, readEvents } from "../cluster/events.ts";
import { readHpa } from "../cluster/hpas.ts";

/** `from` and `to` are null for an entry that is not a change of count, and `from` also where it is unknown. */
export interface HistoryItem extends Omit<HistoryEntry, "from" | "to"> {
  from: number | null;
  to: number | null;
}

export interface ObjectHistory {
  /** Oldest first. */
  items: HistoryItem[];
  source: "record" | "events";
  /** What the source lacks. */
  notes: string[];
}

const EVENTS_LACK = "Events expire after about an hour, and lack readings and other clients' writes.";

const TYPE_BY_EVENT_REASON = new Map([
  ["KEDAScalerFailed", "failure"],
  ["ScaledObjectCheckFailed", "failure"],
  ["ScaledJobCheckFailed", "failure"],
  ["ScaledObjectPaused", "pause"],
  ["ScaledJobPaused", "pause"],
  ["ScaledObjectUnpaused", "resume"],
  ["ScaledJobUnpaused", "resume"],
  ["ScaledObjectFallbackActivated", "fallback"],
  ["ScaledObjectFallbackDeactivated", "fallbackEnd"],
  ["KEDAJobsCreated", "scale"],
]);

function toHistoryItems(events: EventSummary[]): HistoryItem[] {
  const others = events.flatMap(({ at, reason, message }) => {
    const type = TYPE_BY_EVENT_REASON.get(reason);
    return type ? { at: formatTimestamp(at), type, from: null, to: null, reason: sanitizeKedaMessage(message) } : [];
  });
  const changes = getReplicaChanges(events).map((change) => ({ ...change, type: "scale" }));
  const items = [...changes, ...others].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  // KEDA records an Event for each failed poll.
  return items.filter(({ type, reason }, index) => type !== "failure" || reason !== items[index - 1]?.reason);
}

/** Rejects if the user may not list Events, so that a missing permission is not shown as an empty history. */
async function readEventHistory(kube: KubeClient, object: ScalableObject, note: string): Promise<ObjectHistory> {
  const hpaRead = object.kind === "ScaledObject" && object.status?.hpaName ? readHpa(kube, object) : undefined;
  const events = await Promise.all([readEvents(kube, object), hpaRead?.then((hpa) => hpa && listEvents(kube, hpa))]);
  return { items: toHistoryItems(events.flatMap((list) => list ?? [])), source: "events", notes: [note, EVENTS_LACK] };
}

export async function readObjectHistory(kube: KubeClient, object: ScalableObject): Promise<ObjectHistory> {
  if (isManagedByKeda(object)) return readEventHistory(kube, object, "From Events, because KEDA stores no history.");
  try {
    const { entries, isTruncated } = (await readHistory(kube, object))?.spec ?? {};
    const items = entries?.map((entry) => ({ ...entry, from: entry.from ?? null, to: entry.to ?? null }));
    const notes = isTruncated ? ["The record is bounded, and older entries were dropped."] : [];
    if (items) return { items, source: "record", notes };
  } catch (error) {
    const note = "From Events: the full history requires permission to get scalinghistories.keda-ts.dev.";
    if (hasStatus(error, 403)) return readEventHistory(kube, object, note);
    if (!hasStatus(error, 404)) throw error;
  }
  return readEventHistory(kube, object, "From Events, because this object has no ScalingHistory yet.");
}
