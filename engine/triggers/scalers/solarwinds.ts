import { z } from "zod";
import { withBearerToken } from "../clients/http-auth.ts";
import { defineHttpTrigger } from "../clients/http-trigger.ts";
import { createNoDataError } from "../clients/query-results.ts";
import type { TriggerDefinition } from "../definition.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";

const REMEDIATIONS = { 400: "check filter and aggregation", 404: "check metricName" };

const responseSchema = z
  .lazy(() => {
    const measurements = z.array(z.object({ value: z.number().nullable() }));
    return z.object({ groupings: z.array(z.object({ measurements })) });
  })
  .describe("a list of SolarWinds measurements");

export const solarwinds: TriggerDefinition = defineHttpTrigger({
  type: "solarwinds",
  scalerName: "solarWindsScaler",
  doc: "Scales on a metric of SolarWinds Observability, aggregated over a time window. A window without measurements is a failure.",
  parameters: {
    host: param.url("The API of the organization's data center.", { required: true }),
    metricName: param.string("The metric.", { required: true }),
    aggregation: param.enum(["COUNT", "MIN", "MAX", "AVG", "SUM", "LAST"], "How to aggregate.", { required: true }),
    intervalS: param.positiveInteger("The length of the window, in seconds.", { required: true }),
    filter: param.string("A filter on the metric's attributes."),
    ...defineTargetParameters("targetValue", "activationValue", { required: true }),
    apiToken: param.secret("An API token."),
  },
  example: {
    metadata: {
      host: "https://api.na-01.cloud.solarwinds.com",
      metricName: "shop.requests",
      aggregation: "AVG",
      intervalS: "60",
      targetValue: "100",
    },
    auth: { apiToken: "API_TOKEN" },
  },
  getMetricSpec: ({ metricName }) => ({ name: "solarwinds", description: `SolarWinds metric ${metricName}` }),
  getConnection: ({ host: url, apiToken }) => ({ url, auth: apiToken ? [withBearerToken(apiToken)] : [] }),

  async read(http, { metricName, aggregation, intervalS, filter }) {
    const now = Date.now();
    const [startTime, endTime] = [now - intervalS * 1000, now].map((time) => new Date(time).toISOString());
    const response = await http.send({
      path: ["v1", "metrics", metricName, "measurements"],
      query: { filter, aggregateBy: aggregation, seriesType: "SCALAR", startTime, endTime },
    });
    const { groupings } = http.parseJson(response, responseSchema, REMEDIATIONS);
    const value = groupings.flatMap(({ measurements }) => measurements)[0]?.value;
    if (typeof value !== "number") throw createNoDataError("SolarWinds", "check filter, or raise intervalS");
    return { value, details: [{ label: `${aggregation} over ${intervalS} s`, value }] };
  },
});
