// Parses the responses of Prometheus's query API.
import { z } from "zod";
import { createInvalidResponseError, type HttpResponse } from "../../../net/http.ts";
import { TriggerError } from "../../../util/errors.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import type { Sample } from "./data-loss.ts";

export interface QueryResult {
  /** A finite number, NaN or Inf, as the server formatted it. Undefined for an empty result. */
  raw: string | undefined;
  /** Whether the server could not read all of its data. */
  isPartial: boolean;
  hasAnnotations: boolean;
}

/** The prefix of a warning about the query itself, which recurs on every evaluation of complete data. */
const ANNOTATION_PREFIX = /^PromQL (info|warning)\b/;

const sample = z.tuple([z.number(), z.string()]);
const envelopeSchema = z.object({
  status: z.literal("success").optional(),
  warnings: z.array(z.unknown()).nullish(),
  // VictoriaMetrics sets this field instead of a warning.
  isPartial: z.boolean().nullish(),
});
const seriesSchema = z.object({ metric: z.record(z.string(), z.string()).default({}), value: sample });
const vectorSchema = envelopeSchema.extend({ data: z.object({ result: z.array(seriesSchema).nullable() }) });
const dataSchema = z.union([
  z.object({ resultType: z.literal("scalar"), result: sample }),
  z.object({ resultType: z.enum(["matrix", "string"]) }),
  z.object({
    resultType: z.literal("vector").optional(),
    result: z.array(z.object({ value: z.union([sample, z.tuple([])]).optional() })).nullable(),
  }),
]);
const responseSchema = envelopeSchema.extend({ data: dataSchema }).describe("a Prometheus query result");

function createQueryError(message: string, remediation: string): TriggerError {
  return new TriggerError("invalid-config", message, { remediation });
}

/** Returns the only value as the server formatted it, or undefined for an empty result. */
function getRawValue(data: z.infer<typeof dataSchema>): string | undefined {
  if (data.resultType === "scalar") return data.result[1];
  if (!("result" in data)) {
    const message = `the query returned a ${data.resultType === "matrix" ? "range" : "string"}, not a number`;
    throw createQueryError(message, "reduce it to one value, with a function such as rate() or avg_over_time()");
  }
  const series = data.result ?? [];
  if (series.length > 1)
    throw createQueryError(`the query returned ${series.length} series, not one`, "wrap it in sum() or max()");
  if (series[0] && !series[0].value)
    throw createQueryError("the query returned a histogram, not a number", "wrap it in histogram_quantile()");
  return series[0]?.value?.[1];
}

function isAnnotation(warning: unknown): boolean {
  return typeof warning === "string" && ANNOTATION_PREFIX.test(warning);
}

function isPartialResponse({ isPartial, warnings }: z.infer<typeof envelopeSchema>): boolean {
  return isPartial === true || !(warnings ?? []).every(isAnnotation);
}

export function isNullValue(raw: string): boolean {
  return /^(NaN|[+-]?Inf)$/.test(raw);
}

/** Parses the response to the trigger's query. Throws unless it has at most one value. */
export function parseResult(http: HttpSession, response: HttpResponse): QueryResult {
  if (response.status === 400 && response.body.includes('"bad_data"')) {
    // Only the position is quoted from the response.
    const position = /\b(\d{1,5}:\d{1,5}): parse error/.exec(response.body)?.[1];
    const message = `${http.endpoint} rejected the query${position ? `: parse error at ${position}` : ""}`;
    throw createQueryError(message, "check query and queryParameters");
  }
  const body = http.parseJson(response, responseSchema, { 422: "the query cannot be evaluated: try it in Prometheus" });
  const raw = getRawValue(body.data);
  if (raw !== undefined && !isNullValue(raw) && (!raw.trim() || !Number.isFinite(Number(raw)))) {
    throw createInvalidResponseError(http.endpoint, "a numeric sample value");
  }
  return { raw, isPartial: isPartialResponse(body), hasAnnotations: body.warnings?.some(isAnnotation) ?? false };
}

/** Parses an instant vector. Throws if the response is partial. */
export function parseSamples(http: HttpSession, response: HttpResponse): Sample[] {
  const body = http.parseJson(response, vectorSchema);
  if (isPartialResponse(body)) throw new TriggerError("unavailable", `${http.endpoint} sent a partial response`);
  return (body.data.result ?? []).map(({ metric, value }) => ({ labels: metric, value: Number(value[1]) }));
}
