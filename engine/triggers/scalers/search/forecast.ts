// Elasticsearch computes a forecast asynchronously, and stores one document for each predicted time bucket.
import { z } from "zod";
import { createInvalidResponseError } from "../../../net/http.ts";
import { TriggerError } from "../../../util/errors.ts";
import type { HttpConnection, HttpSession } from "../../clients/http-session.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import { createClusterScaler, parseSearchResponse } from "./search.ts";

interface ForecastValues {
  jobID: string;
  lookAhead: number;
  index: string;
  partitionFieldValue: string | undefined;
  byFieldValue: string | undefined;
}

type Forecast = { id: string; expiresAt: number };

const forecastSchema = z.object({ forecast_id: z.string().min(1) }).describe("a forecast ID");
const hitsSchema = z.object({
  hits: z.array(z.object({ _source: z.object({ forecast_prediction: z.number() }) })),
});

/** A forecast spans twice `lookAhead`, so it covers the predicted time for the first half of its life. */
async function createForecast(http: HttpSession, { jobID, lookAhead }: ForecastValues): Promise<Forecast> {
  const duration = `${Math.ceil((2 * lookAhead) / 1000)}s`;
  const path = ["_ml", "anomaly_detectors", jobID, "_forecast"];
  const response = await http.send({ path, json: { duration, expires_in: duration } });
  const { forecast_id: id } = http.parseJson(response, forecastSchema, {
    400: "check that twice lookAhead is at least the job's bucket span, and that the job has processed data",
    403: "give the user the manage_ml privilege, and check that the license includes machine learning",
    404: "check jobID",
    409: "open the job",
  });
  return { id, expiresAt: Date.now() + 2 * lookAhead };
}

/** Undefined if the forecast has no stored bucket yet. */
async function readPrediction(
  http: HttpSession,
  values: ForecastValues,
  id: string,
): Promise<MetricSample | undefined> {
  const terms = {
    job_id: values.jobID,
    forecast_id: id,
    result_type: "model_forecast",
    partition_field_value: values.partitionFieldValue,
    by_field_value: values.byFieldValue,
  };
  const termFilters = Object.entries(terms).flatMap(([field, value]) => (value ? { term: { [field]: value } } : []));
  const filter = [...termFilters, { range: { timestamp: { lte: Math.round(Date.now() + values.lookAhead) } } }];
  const json = {
    size: 1,
    query: { bool: { filter } },
    sort: [{ timestamp: "desc" }],
    _source: ["forecast_prediction"],
  };
  const response = await http.send({ path: [`.ml-anomalies-${values.index}`, "_search"], json });
  const { result, incomplete } = parseSearchResponse(http, response);
  const { data } = hitsSchema.safeParse(result.hits);
  if (!data) throw createInvalidResponseError(http.endpoint, "forecast buckets");
  const value = data.hits[0]?._source.forecast_prediction;
  const details = [{ label: "seconds ahead", value: values.lookAhead / 1000 }];
  return value === undefined ? undefined : { value, details, incomplete };
}

export function createForecastScaler(
  connections: HttpConnection[],
  values: ForecastValues,
  context: ScalerContext,
): Scaler {
  /** Newest first. */
  let forecasts: Forecast[] = [];
  return createClusterScaler(connections, context, async (http) => {
    const now = Date.now();
    forecasts = forecasts.filter(({ expiresAt }) => expiresAt > now);
    let warning: string | undefined;
    if (!forecasts.some(({ expiresAt }) => expiresAt - now >= values.lookAhead)) {
      try {
        forecasts.unshift(await createForecast(http, values));
      } catch (error) {
        if (forecasts.length === 0 || !(error instanceof TriggerError)) throw error;
        warning = `the forecast was not renewed: ${error.message}`;
      }
    }
    for (const { id } of forecasts) {
      const sample = await readPrediction(http, values, id);
      if (sample) return { ...sample, warning };
    }
    const remediation = "if this persists, check index, partitionFieldValue and byFieldValue";
    throw new TriggerError("unavailable", `the forecast of job ${values.jobID} has no result yet`, {
      remediation,
      retryable: false,
    });
  });
}
