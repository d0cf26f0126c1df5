// Converts a query's result to a sample.
import { TriggerError } from "../../../util/errors.ts";
import type { MetricSample } from "../../definition.ts";
import type { PrometheusValues } from "./parameters.ts";
import { isNullValue, type QueryResult } from "./result.ts";

type SampleOptions = Pick<PrometheusValues, "ignoreNullValues" | "activationThreshold">;

const PARTIAL_RESPONSE = "the server reports a partial response";

/** Whether the result is 0 for an idle workload and unknown for lost data, so that `buildSample` needs `dataLoss`. */
export function needsDataLossCheck({ raw, isPartial }: QueryResult, { ignoreNullValues }: SampleOptions): boolean {
  return ignoreNullValues === undefined && !isPartial && (raw === undefined || raw === "NaN");
}

function buildNullSample({ raw, isPartial }: QueryResult, ignoreNullValues?: boolean, dataLoss?: string): MetricSample {
  const description = `the result is ${raw ?? "empty"}`;
  if (ignoreNullValues === false) {
    const remediation = `check the query${raw ? " for a division by zero" : "'s labels, and that its targets are scraped"}`;
    throw new TriggerError("unavailable", `${description}, and ignoreNullValues is false`, { remediation });
  }
  if (isPartial && !ignoreNullValues) {
    const remediation = "run the query on the server to see its warnings";
    throw new TriggerError("unavailable", `${description}, and ${PARTIAL_RESPONSE}`, { remediation });
  }
  const sample = { value: 0, details: [{ label: "result", value: raw ?? "empty" }], empty: raw === undefined };
  const reason = isPartial ? PARTIAL_RESPONSE : dataLoss;
  if (reason) return { ...sample, incomplete: `${description}, and ${reason}` };
  // Load divided by zero capacity is not an absence of load.
  if (!ignoreNullValues && (raw === "+Inf" || raw === "Inf")) return { ...sample, incomplete: description };
  return { ...sample, warning: `${description}, treated as 0` };
}

/** `dataLoss` is the reason why the query's series may be lost, if there is one. */
export function buildSample(result: QueryResult, options: SampleOptions, dataLoss?: string): MetricSample {
  const { raw, isPartial, hasAnnotations } = result;
  if (raw === undefined || isNullValue(raw)) return buildNullSample(result, options.ignoreNullValues, dataLoss);
  const value = Number(raw);
  const details = [{ label: "result", value: raw }];
  const sample = { value, details, ...(isPartial && { incomplete: PARTIAL_RESPONSE }) };
  if (value < 0) {
    const { activationThreshold } = options;
    const active = value > activationThreshold;
    const reason = `the result ${raw} is ${active ? "above" : "not above"} ${activationThreshold}`;
    return { ...sample, value: 0, activity: { active, reason }, warning: "the result is negative, treated as 0" };
  }
  if (!hasAnnotations) return sample;
  return { ...sample, warning: "the server sent PromQL annotations: run the query to see them" };
}
