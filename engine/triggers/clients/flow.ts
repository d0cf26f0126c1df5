// Helpers for `MetricSample.flow`.
import { ANNOTATIONS } from "../../api/annotations.ts";
import type { ScalerContext } from "../definition.ts";

/** Only a wait target or a recent `recommend` justifies an extra or costlier request for counters. */
export function needsCounters(context: Pick<ScalerContext, "getOwnerAnnotations" | "isMeasuringRates">): boolean {
  return (
    context.getOwnerAnnotations?.()?.[ANNOTATIONS.targetWait] !== undefined || context.isMeasuringRates?.() === true
  );
}
