// Reads which consumers of a stream's group hold pending entries.
import { ANNOTATIONS } from "../../../api/annotations.ts";
import { parseDuration } from "../../../util/duration.ts";
import type { Consumer, InFlightUnavailable, InFlightWork } from "../../in-flight.ts";
import { ErrorResponse, parseCount, parseFields, parseItems, type SendCommand } from "./commands.ts";

const MIN_ABANDONED_AFTER_MS = 2 * 3_600_000;
/** Redis never deletes a consumer, so a group may have one for every pod that ever ran. */
const MAX_IDLE_CONSUMERS = 1000;
const MAX_SCANNED_ENTRIES = 1000;

/**
 * Redis cannot distinguish a dead consumer from a slow one, so an entry is abandoned once it is this old. At twice the
 * busy timeout, an entry that is younger than the timeout when a scale-down becomes due is protected to the end.
 */
export function getAbandonedAfterMs(annotations: Record<string, string>): number {
  return Math.max(MIN_ABANDONED_AFTER_MS, 2 * (parseDuration(annotations[ANNOTATIONS.busyTimeout] ?? "") ?? 0));
}

export async function readPendingByConsumer(
  send: SendCommand,
  stream: string,
  group: string,
  abandonedAfterMs: number,
): Promise<InFlightWork | InFlightUnavailable> {
  async function listEntries(name: string, limit: number): Promise<{ id: string; isAbandoned: boolean }[]> {
    const entries = parseItems(await send("XPENDING", stream, group, "-", "+", String(limit), name)).map(parseItems);
    return entries.map(([id, , idleMs]) => ({ id: String(id), isAbandoned: Number(idleMs) >= abandonedAfterMs }));
  }

  async function readBusyConsumer(name: string, pendingCount: number): Promise<Consumer> {
    let entries = await listEntries(name, 1);
    if (entries[0]?.isAbandoned) entries = await listEntries(name, MAX_SCANNED_ENTRIES);
    const count = Math.max(0, pendingCount - entries.filter(({ isAbandoned }) => isAbandoned).length);
    return { id: name, name, count, progress: entries.find(({ isAbandoned }) => !isAbandoned)?.id ?? "" };
  }

  try {
    const members = parseItems(await send("XINFO", "CONSUMERS", stream, group))
      .map(parseFields)
      .map((fields) => {
        const idleMs = Number(fields.get("idle"));
        const pendingCount = idleMs >= abandonedAfterMs ? 0 : parseCount(fields.get("pending"));
        return { name: String(fields.get("name")), idleMs, pendingCount };
      })
      .toSorted((a, b) => a.idleMs - b.idleMs);
    const busy = await Promise.all(
      members
        .filter(({ pendingCount }) => pendingCount > 0)
        .map(({ name, pendingCount }) => readBusyConsumer(name, pendingCount)),
    );
    const idle = members.filter(({ pendingCount }) => pendingCount === 0).slice(0, MAX_IDLE_CONSUMERS);
    return {
      count: busy.reduce((sum, { count }) => sum + count, 0),
      consumers: [...busy, ...idle.map(({ name }) => ({ id: name, name, count: 0, progress: "" }))],
    };
  } catch (error) {
    if (!(error instanceof ErrorResponse)) throw error;
    if (/^NOGROUP|no such key/i.test(error.message)) return { count: 0, consumers: [] };
    if (!/^NOPERM|unknown (sub)?command/i.test(error.message)) throw error;
    return { unavailable: "Redis rejects XINFO CONSUMERS or XPENDING: allow both in the user's ACL" };
  }
}
