import type { Parameters, ValidationContext } from "../definition.ts";

/** For a type whose metric sets `fixedMetricType`: warns if the trigger names another. */
export function checkFixedMetricType(
  { trigger: { type, metricType }, report }: Pick<ValidationContext<Parameters>, "trigger" | "report">,
  expected: "AverageValue" | "Value",
): void {
  if (metricType && metricType !== expected)
    report("warning", ["metricType"], `metricType is ignored: a ${type} trigger always uses ${expected}`);
}
