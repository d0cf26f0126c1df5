// The controller's short report on many objects, for `get`, `top` and `diff`.
import { gunzipSync, gzipSync } from "node:zlib";
import type { ScalableObject } from "../api/scalable.ts";
import type { PollResult } from "../scaling/decision.ts";
import type { Excess } from "./excess.ts";
import type { TrackedState } from "./tracked-state.ts";

/** An added optional field keeps this unchanged. */
const SUMMARY_FORMAT = 1;
const MAX_DECODED_BYTES = 256 * 2 ** 20;

export interface ObjectSummary {
  uid: string | undefined;
  currentReplicas: number | null;
  desiredReplicas: number | null;
  readyReplicas?: number;
  /** What the metrics ask for, before the bounds. */
  recommendedReplicas: number;
  /** Of the formula, else the winning trigger, else the first. */
  metric: number | null;
  unit: string;
  /** As in the report of `explain`. */
  reason: string;
  /** The first trigger error, without the trigger's name. */
  error?: string;
  /** Describes a recent external write of spec.replicas. */
  overwrite?: string;
  isCapped?: boolean;
  since?: TrackedState["since"];
  excess?: Excess;
  replicaHours?: Excess;
  /** By trigger index. Only on request. */
  pollResults?: (PollResult | null)[];
}

export type Summaries = Map<ScalableObject["metadata"]["uid"], ObjectSummary>;

/** Compressed, so that thousands of summaries stay within the size limit of one object. */
export function encodeSummaries(items: ObjectSummary[]): string {
  return gzipSync(JSON.stringify({ format: SUMMARY_FORMAT, items }), { level: 1 }).toString("base64");
}

/** Returns no summaries for another format. */
export function decodeSummaries(encoded: string): ObjectSummary[] {
  const json = gunzipSync(Buffer.from(encoded, "base64"), { maxOutputLength: MAX_DECODED_BYTES }).toString();
  const { format, items } = JSON.parse(json);
  return format === SUMMARY_FORMAT ? items : [];
}
