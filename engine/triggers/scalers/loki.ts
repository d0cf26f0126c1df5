import { z } from "zod";
import { TriggerError } from "../../util/errors.ts";
import { buildConnection } from "../clients/http-auth.ts";
import { defineHttpTrigger } from "../clients/http-trigger.ts";
import { buildEmptySample, createMultipleSeriesError, createNoDataError } from "../clients/query-results.ts";
import type { TriggerDefinition } from "../definition.ts";
import { checkHttpAuth, httpAuthParameters } from "../parameters/http-auth-parameters.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";

const QUERY_PATH = "/loki/api/v1/query";
const METRIC_QUERY_HINT = "use a metric query, such as sum(rate({app=...}[1m]))";
const REMEDIATIONS = { 400: `check the query: ${METRIC_QUERY_HINT}`, 401: "check the credentials and tenantName" };

const responseSchema = z
  .lazy(() => {
    const sample = z.tuple([z.number(), z.string().regex(/\S/)]);
    const data = z.union([
      z.object({ resultType: z.literal("scalar"), result: sample }),
      z.object({ resultType: z.literal("vector"), result: z.array(z.object({ value: sample })).nullable() }),
      z.object({ resultType: z.enum(["streams", "matrix"]) }),
    ]);
    return z.object({ status: z.literal("success"), data, warnings: z.array(z.unknown()).nullish() });
  })
  .describe("a Loki query result");

/** `serverAddress` may already end with the query path, or be a part of it. */
function buildQueryUrl(serverAddress: URL): URL {
  const url = new URL(serverAddress);
  const path = url.pathname.replace(/\/+$/, "");
  const prefix = QUERY_PATH.startsWith(`${path}/`) ? "" : path;
  url.pathname = path.endsWith(QUERY_PATH) ? path : prefix + QUERY_PATH;
  return url;
}

/** Returns the only value as the server formatted it, or undefined for an empty result. */
function getRawValue(data: z.infer<typeof responseSchema>["data"]): string | undefined {
  if (data.resultType === "scalar") return data.result[1];
  if (data.resultType !== "vector") {
    const message = `the query returned the result type ${data.resultType}, not a number`;
    throw new TriggerError("invalid-config", message, { remediation: METRIC_QUERY_HINT });
  }
  const series = data.result ?? [];
  if (series.length > 1) throw createMultipleSeriesError(series.length, "wrap it in sum() or max()");
  return series[0]?.value[1];
}

export const loki: TriggerDefinition = defineHttpTrigger({
  type: "loki",
  doc: "Scales on a LogQL metric query, run as an instant query against Grafana Loki.",
  parameters: {
    serverAddress: param.url("The server, with any path that precedes `/loki/api/v1/query`.", { required: true }),
    query: param.string("LogQL that returns a scalar or one series.", { required: true }),
    ...defineTargetParameters("threshold", "activationThreshold", { required: true }),
    tenantName: param.string("Sent as the `X-Scope-OrgID` header."),
    ignoreNullValues: param.boolean("Whether an empty result or NaN is 0, instead of a failure.", { default: "true" }),
    ...httpAuthParameters,
  },
  example: {
    metadata: { serverAddress: "http://loki.ops.svc:3100", query: 'sum(rate({app="shop"}[1m]))', threshold: "100" },
  },
  validate: (values, validation) => checkHttpAuth(values, validation),
  getMetricSpec: () => ({ name: "loki", description: "the Loki query" }),
  getConnection: (values) => buildConnection(buildQueryUrl(values.serverAddress), values),

  async read(http, { query, tenantName, ignoreNullValues }) {
    const response = await http.send({ query: { query }, headers: tenantName ? { "x-scope-orgid": tenantName } : {} });
    const { data, warnings } = http.parseJson(response, responseSchema, REMEDIATIONS);
    const raw = getRawValue(data);
    const isPartial = warnings?.some((warning) => /partial/i.test(String(warning)));
    const completeness = isPartial && { incomplete: "Loki reports a partial result" };
    if (raw === undefined || raw === "NaN") {
      if (!ignoreNullValues) throw createNoDataError("Loki");
      return { ...buildEmptySample(), ...completeness };
    }
    const value = Number(raw);
    return { value, details: [{ label: "result", value }], ...completeness };
  },
});
