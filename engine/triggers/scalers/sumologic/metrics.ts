// Sumo Logic's metrics query API.
import { z } from "zod";
import { TriggerError } from "../../../util/errors.ts";
import type { ServiceReader } from "../../clients/http-service.ts";
import { createMultipleSeriesError, createNoDataError } from "../../clients/query-results.ts";
import { buildSample, SumoClient } from "./client.ts";
import type { SumoValues } from "./parameters.ts";

const DEFAULT_ROW_ID = "A";

const seriesSchema = z.object({ points: z.object({ values: z.array(z.number()) }) });
const rowSchema = z.object({ rowId: z.string(), timeSeriesList: z.object({ timeSeries: z.array(seriesSchema) }) });
const responseSchema = z
  .union([
    z.object({ errors: z.object({ errors: z.array(z.unknown()).min(1) }) }),
    z.object({ queryResult: z.array(rowSchema) }),
  ])
  .describe("a Sumo Logic metrics result");

function buildBoundary(timeMs: number): object {
  return { type: "Iso8601TimeRangeBoundary", iso8601Time: new Date(timeMs).toISOString() };
}

export function createMetricsReader(values: SumoValues, rows: { rowId: string; query: string }[]): ServiceReader {
  const { query, quantization, rollup, timerange } = values;
  const resultRowId = query ? DEFAULT_ROW_ID : values.resultQueryRowID;
  const queries = (query ? [{ rowId: DEFAULT_ROW_ID, query }] : rows).map((row) => ({ ...row, quantization, rollup }));
  return {
    async read(service) {
      const now = Date.now();
      const timeRange = { type: "BeginBoundedTimeRange", from: buildBoundary(now - timerange), to: buildBoundary(now) };
      const request = { path: ["api", "v1", "metricsQueries"], json: { queries, timeRange } };
      const body = await new SumoClient(service, values).fetchJson(request, responseSchema);
      if ("errors" in body) {
        const remediation = "run the query in Metrics Search";
        throw new TriggerError("invalid-config", `${service.endpoint} rejected the query`, { remediation });
      }
      const series = body.queryResult.find(({ rowId }) => rowId === resultRowId)?.timeSeriesList.timeSeries ?? [];
      if (series.length > 1) throw createMultipleSeriesError(series.length, "end it with | sum or | max");
      if (!series[0]?.points.values.length) throw createNoDataError("Sumo Logic");
      return buildSample(series[0].points.values, values);
    },
  };
}
