import { z } from "zod";
import type { ServiceReader } from "../../clients/http-service.ts";
import { createNoDataError } from "../../clients/query-results.ts";
import { KeystoneClient } from "./keystone.ts";
import type { MetricValues } from "./parameters.ts";

/** The current period has no measure until Gnocchi has processed one. */
const PERIOD_COUNT = 2;
const REMEDIATIONS = { 404: "check metricID, and that its archive policy has aggregationMethod and granularity" };

const measuresSchema = z.array(z.tuple([z.string(), z.number(), z.number()])).describe("a list of Gnocchi measures");

export function createMetricReader(values: MetricValues): ServiceReader {
  const { metricsURL, metricID, aggregationMethod: aggregation, granularity } = values;
  const keystone = new KeystoneClient(values);
  return {
    async read(service) {
      const http = keystone.openSession(service, metricsURL);
      const start = new Date(Date.now() - PERIOD_COUNT * granularity * 1000).toISOString();
      const response = await http.send({ path: [metricID, "measures"], query: { aggregation, granularity, start } });
      const measures = http.parseJson(response, measuresSchema, REMEDIATIONS);
      const value = measures.at(-1)?.[2];
      if (value === undefined) throw createNoDataError("Gnocchi", "check that the metric receives measures");
      return { value, details: [{ label: "measures", value: measures.length }] };
    },
  };
}
