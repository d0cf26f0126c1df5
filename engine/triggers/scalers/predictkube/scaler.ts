import process from "node:process";
import { z } from "zod";
import { getUrlAddress } from "../../../net/proxy.ts";
import { acquireGrpcClient, type GrpcClient } from "../../clients/grpc-client.ts";
import { buildConnection } from "../../clients/http-auth.ts";
import type { HttpService } from "../../clients/http-service.ts";
import { createHttpServiceScaler } from "../../clients/http-service-scaler.ts";
import { createNoDataError, parseFiniteNumber } from "../../clients/query-results.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import type { PredictKubeValues } from "./parameters.ts";
import { service } from "./protocol.ts";

const PREDICTKUBE_URL = "https://api.predictkube.com";
/** For a range query over days of data, and then the prediction. */
const READ_TIMEOUT_MS = 30_000;
const DEFAULT_STEP_MS = 300_000;
const METRIC_NAME = "s0-predictkube-predictkube_metric";
const REMEDIATIONS = { 400: "check query, and that historyTimeWindow has at most 11,000 steps of queryStep" };

const seriesSchema = z.object({ values: z.array(z.tuple([z.number(), z.string()])) });
const rangeSchema = z
  .object({ data: z.object({ result: z.array(seriesSchema) }) })
  .describe("a Prometheus range query result");

async function readPrediction(http: HttpService, grpc: GrpcClient, values: PredictKubeValues): Promise<MetricSample> {
  const { query, historyTimeWindow, predictHorizon, activationThreshold, apiKey } = values;
  const stepMs = values.queryStep || DEFAULT_STEP_MS;
  const end = Math.floor(Date.now() / 1000);
  // The first step is aligned so that the last one is at `end`.
  const start = end - (Math.floor(historyTimeWindow / stepMs) * stepMs) / 1000;
  const request = { path: ["api", "v1", "query_range"], query: { query, start, end, step: stepMs / 1000 } };
  const series = http.parseJson(await http.send(request), rangeSchema, REMEDIATIONS).data.result;
  const observations = series
    .flatMap((item) => item.values)
    .flatMap(([time, text]) => {
      const value = parseFiniteNumber(text);
      return value === undefined ? [] : [{ timestamp: { seconds: Math.floor(time) }, value, metricName: METRIC_NAME }];
    });
  const observed = observations.at(-1)?.value;
  if (observed === undefined) throw createNoDataError(http.endpoint);

  const history = { forecastHorizon: Math.floor(predictHorizon / stepMs), observations };
  const headers = { "x-auth-api-key": apiKey };
  const { resultMetric } = await grpc.callMethod(service.GetPredictMetric, history, http.signal, headers);
  const active = observed > activationThreshold;
  return {
    value: Math.max(observed, resultMetric),
    activity: { active, reason: `the newest value ${observed} is ${active ? "" : "not "}above ${activationThreshold}` },
    warning: series.length > 1 ? `the query returned ${series.length} series: wrap it in sum()` : undefined,
    details: [
      { label: "newest value", value: observed },
      { label: "prediction", value: resultMetric },
      { label: "observations", value: observations.length },
    ],
  };
}

export function createPredictKubeScaler(values: PredictKubeValues, context: ScalerContext): Scaler {
  // The override comes from the controller's environment, never from a tenant.
  const url = new URL(process.env.PREDICTKUBE_URL || PREDICTKUBE_URL);
  const grpc = acquireGrpcClient(
    { address: getUrlAddress(url), tls: url.protocol === "http:" ? undefined : {} },
    context,
  );
  const timeoutMs = Math.max(context.timeoutMs, READ_TIMEOUT_MS);
  const prometheus = createHttpServiceScaler(
    { ...buildConnection(values.prometheusAddress, values), timeoutMs },
    context,
    {
      read: (http) => readPrediction(http, grpc, values),
    },
  );
  return {
    ...prometheus,
    close() {
      prometheus.close();
      grpc.release();
    },
  };
}
