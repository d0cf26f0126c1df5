import { z } from "zod";
import { withBasicAuth } from "../clients/http-auth.ts";
import { defineHttpTrigger } from "../clients/http-trigger.ts";
import { buildEmptySample, createMultipleSeriesError, createNoDataError } from "../clients/query-results.ts";
import type { TriggerDefinition } from "../definition.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";

const responseSchema = z
  .lazy(() => z.array(z.object({ datapoints: z.array(z.tuple([z.number().nullable(), z.number()])) })))
  .describe("a list of Graphite series");

export const graphite: TriggerDefinition = defineHttpTrigger({
  type: "graphite",
  doc: "Scales on the newest point of a Graphite series that is not null. A query that matches no series is 0, and a series with only nulls is a failure.",
  parameters: {
    serverAddress: param.url("The server, with any path that precedes `/render`.", { required: true }),
    query: param.string("A target that returns one series.", { required: true }),
    queryTime: param.string("The start of the time range, such as `-5min`.", { required: true }),
    ...defineTargetParameters("threshold", "activationThreshold", { default: "100" }),
    authMode: param.enum(["basic"], "`basic` requires `username`."),
    username: param.auth("For basic authentication."),
    password: param.secret("The user's password."),
  },
  example: {
    metadata: {
      serverAddress: "http://graphite.ops.svc:8080",
      query: "sumSeries(shop.*.requests)",
      queryTime: "-5min",
    },
  },

  validate({ authMode }, { isSetOrUnresolved, report }) {
    if (authMode && !isSetOrUnresolved("username"))
      report("error", "authMode", "basic needs username from a TriggerAuthentication");
  },
  getMetricSpec: () => ({ name: "graphite", description: "the Graphite query" }),
  getConnection: ({ serverAddress: url, username, password }) => ({
    url,
    auth: username || password ? [withBasicAuth(username, password)] : [],
  }),

  async read(http, { query: target, queryTime: from }) {
    const response = await http.send({ path: ["render"], query: { from, target, format: "json" } });
    const series = http.parseJson(response, responseSchema, { 400: "check query and queryTime" });
    if (series.length > 1) throw createMultipleSeriesError(series.length, "wrap it in sumSeries() or maxSeries()");
    if (!series[0]) return buildEmptySample();
    const { datapoints } = series[0];
    const value = datapoints.findLast(([point]) => point !== null)?.[0];
    if (typeof value !== "number") throw createNoDataError("Graphite", "lengthen queryTime, or use transformNull()");
    return { value, details: [{ label: "points", value: datapoints.length }] };
  },
});
