import type { KubeObject } from "../../engine/api/common.ts";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import { SCALE_EVENT_ANNOTATION, scaleEventSchema } from "../../engine/api/scale-event.ts";
import { formatTimestamp } from "../../engine/explain/format.ts";
import type { Report } from "../../engine/explain/report.ts";
import type { KubeClient } from "../../engine/kube/client.ts";
import { listAll } from "../../engine/kube/watch.ts";
import { ignoreForbiddenOrNotFound } from "./optional.ts";

interface StoredEvent extends KubeObject {
  reason?: string;
  message?: string;
  lastTimestamp?: string | null;
  eventTime?: string | null;
  series?: { lastObservedTime?: string };
}

export interface EventSummary {
  at: number;
  reason: string;
  message: string;
  scaleEvent?: string;
}

/** Like `readEvents`, but empty if the user may not list Events. */
export async function listEvents(kube: KubeClient, object: KubeObject): Promise<EventSummary[]> {
  return (await readEvents(kube, object).catch(ignoreForbiddenOrNotFound)) ?? [];
}

/** Oldest first. Filtering by UID excludes the Events of a deleted object of the same name. */
export async function readEvents(kube: KubeClient, { metadata }: KubeObject): Promise<EventSummary[]> {
  const query = { fieldSelector: `involvedObject.uid=${metadata.uid}` };
  const path = buildApiPath(API.Event, metadata.namespace);
  const events = await listAll<StoredEvent>(kube, path, { query });
  const summaries = events.map(({ reason = "", message = "", series, lastTimestamp, eventTime, metadata }) => {
    const at = Date.parse(series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? metadata.creationTimestamp ?? "");
    return { at, reason, message, scaleEvent: metadata.annotations?.[SCALE_EVENT_ANNOTATION] };
  });
  return summaries.sort((a, b) => a.at - b.at);
}

function parseScaleEvent(json = ""): Omit<Report["history"][number], "at"> | undefined {
  try {
    return scaleEventSchema.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}

/** Our Events carry the change as an annotation. Those of KEDA and the HPA have it only in their message. */
export function getReplicaChanges(events: EventSummary[]): Report["history"] {
  const changes: Report["history"] = [];
  for (const { at, reason, message, scaleEvent } of events.toSorted((a, b) => a.at - b.at)) {
    const change = parseScaleEvent(scaleEvent);
    const kedaMatch = reason.endsWith("Failed") ? null : / from (\d+) to (\d+)\b[:,;]? ?(.*)/s.exec(message);
    const hpaMatch = /^New size: (\d+); reason: (.*)/s.exec(message);
    if (change) changes.push({ at: formatTimestamp(at), ...change });
    else if (kedaMatch) {
      const reason =
        kedaMatch[3] || (Number(kedaMatch[2]) > Number(kedaMatch[1]) ? "activated" : "no trigger is active");
      changes.push({ at: formatTimestamp(at), from: Number(kedaMatch[1]), to: Number(kedaMatch[2]), reason });
    } else if (hpaMatch) {
      const reason = (hpaMatch[2] as string).replace(/^external metric |\(&LabelSelector.*\)/gs, "");
      const from = changes.at(-1)?.to ?? null;
      changes.push({ at: formatTimestamp(at), from, to: Number(hpaMatch[1]), reason: `the HPA: ${reason}` });
    }
  }
  return changes;
}
