// The bounded record of one ScaledObject's or ScaledJob's changes of count and of health.
import defer * as crypto from "node:crypto";
import { z } from "zod";
import type { KedaObject } from "./common.ts";
import type { ScalableObject } from "./scalable.ts";

export const MAX_HISTORY_ENTRIES = 300;
export const MAX_HISTORY_BYTES = 64 * 1024;

/** Holds a `TrackedState` as JSON. It is an annotation so that a metadata-only list returns it without the entries. */
export const TRACKED_STATE_ANNOTATION = "keda-ts.dev/tracked-state";

const readingSchema = z.object({
  index: z.int32().describe("The index in spec.triggers at that time."),
  name: z.string(),
  value: z.number().optional().describe("Absent if the trigger could not be read."),
  target: z.number().optional(),
  unit: z.string().optional(),
});

const historyEntrySchema = z.object({
  at: z.string().meta({ format: "date-time" }),
  type: z.string().describe("scale, externalWrite, failure, recovery, fallback, fallbackEnd, pause or resume."),
  from: z.int32().optional().describe("The replica count or unfinished Jobs before the change."),
  to: z.int32().optional(),
  reason: z.string(),
  manager: z.string().optional().describe("The field manager of an external write or a pause."),
  readings: z.array(readingSchema).optional(),
});

export const scalingHistorySpec = z.object({
  entries: z.array(historyEntrySchema).max(MAX_HISTORY_ENTRIES).describe("Oldest first."),
  isTruncated: z.boolean().optional().describe("Older entries were dropped."),
});

export type HistoryEntry = z.infer<typeof historyEntrySchema>;
export type HistoryReading = z.infer<typeof readingSchema>;
export type ScalingHistorySpec = z.infer<typeof scalingHistorySpec>;
export type ScalingHistory = KedaObject<"ScalingHistory", ScalingHistorySpec, never>;

const MAX_NAME_LENGTH = 253;

export function getHistoryName({ kind, metadata }: ScalableObject): string {
  const prefix = `${kind.toLowerCase()}.`;
  const isTooLong = prefix.length + metadata.name.length > MAX_NAME_LENGTH;
  return prefix + (isTooLong ? crypto.createHash("sha256").update(metadata.name).digest("hex") : metadata.name);
}

/** The entries of `stored` and `added` without duplicates, less the oldest that exceed the limits. */
export function appendEntries(stored: ScalingHistorySpec | undefined, added: ScalingHistorySpec): ScalingHistorySpec {
  // A write that timed out may have stored some of `added`.
  const all = [...new Set([...(stored?.entries ?? []), ...added.entries].map(serializeEntry))];
  let remainingBytes = MAX_HISTORY_BYTES;
  const lastDroppedIndex = all.findLastIndex((json, index) => {
    remainingBytes -= Buffer.byteLength(json) + 1;
    return remainingBytes < 0 || all.length - index > MAX_HISTORY_ENTRIES;
  });
  return {
    entries: all.slice(lastDroppedIndex + 1).map((json) => JSON.parse(json)),
    isTruncated: stored?.isTruncated || added.isTruncated || lastDroppedIndex >= 0 || undefined,
  };
}

const ENTRY_KEYS = [...Object.keys(historyEntrySchema.shape), ...Object.keys(readingSchema.shape)];

/** With a fixed key order, because the API server sorts keys. */
function serializeEntry(entry: HistoryEntry): string {
  return JSON.stringify(entry, ENTRY_KEYS);
}
