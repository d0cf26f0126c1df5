// The outcomes that the queries of monitoring services have in common.
import { TriggerError } from "../../util/errors.ts";
import type { MetricSample } from "../definition.ts";

export function createNoDataError(source: string, remediation = "check the query and its time range"): TriggerError {
  return new TriggerError("unavailable", `${source} has no data for the query`, { remediation });
}

/** For a source that returns nothing when there is no load. */
export function buildEmptySample(): MetricSample {
  return { value: 0, empty: true, details: [], warning: "the result is empty, treated as 0" };
}

export function createMultipleSeriesError(seriesCount: number, remediation: string): TriggerError {
  return new TriggerError("invalid-config", `the query returned ${seriesCount} series, not one`, { remediation });
}

/** Parses a number that a source sends as text. Returns undefined unless it is finite. */
export function parseFiniteNumber(value: unknown): number | undefined {
  const number = typeof value === "string" && value.trim() ? Number(value) : value;
  return typeof number === "number" && Number.isFinite(number) ? number : undefined;
}
