// Reduces a source's response to one number.
import { TriggerError } from "../../util/errors.ts";
import type { MetricSample } from "../definition.ts";

/** `values` must not be empty. */
export function aggregateValues(values: number[], aggregation: "average" | "sum" | "max" | "min"): number {
  if (aggregation === "max" || aggregation === "min") return values.reduce((a, b) => Math[aggregation](a, b));
  const sum = values.reduce((a, b) => a + b);
  return aggregation === "sum" ? sum : sum / values.length;
}

/** The sample for a query with no data: `value`, from the parameter `parameterName`. Throws if that is unset. */
export function handleEmptyResult(source: string, parameterName: string, value: number | undefined): MetricSample {
  const warning = `there is no data, so ${parameterName} ${value} is used`;
  if (value !== undefined) return { value, details: [], empty: true, warning };
  const remediation = `check the query and its time range, or set ${parameterName}`;
  throw new TriggerError("unavailable", `${source} has no data for the query`, { remediation });
}

export function sumBy<T>(items: readonly T[], getValue: (item: T) => number): number {
  return items.reduce((sum, item) => sum + getValue(item), 0);
}
