// Sends the trigger's query and, after a null result, the queries that data-loss.ts evaluates.
import { z } from "zod";
import { buildRequestUrl, type HttpResponse } from "../../../net/http.ts";
import { TriggerError } from "../../../util/errors.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import type { MetricSample } from "../../definition.ts";
import * as dataLoss from "./data-loss.ts";
import type { PrometheusValues } from "./parameters.ts";
import { parseResult, parseSamples } from "./result.ts";
import { buildSample, needsDataLossCheck } from "./sample.ts";

/** A back end or gateway that rejects a query with one of these always will, so it must not hold the replica count. */
const UNSUPPORTED_STATUSES = [400, 403, 404, 414, 501];

const runtimeInfoSchema = z.object({ data: z.object({ startTime: z.coerce.date() }) });
const selectorCache = new WeakMap<PrometheusValues, dataLoss.Selector[]>();

/** Sends no `time`, because the controller's clock may be ahead of the server's samples. */
function sendRequest(http: HttpSession, values: PrometheusValues, path: string, query?: string): Promise<HttpResponse> {
  const { serverAddress, namespace, queryParameters = {}, customHeaders } = values;
  const segments = ["api", "v1", ...path.split("/")];
  const url = buildRequestUrl({ url: serverAddress, path: segments, query: { query, namespace } });
  for (const [name, value] of Object.entries(queryParameters)) url.searchParams.append(name, value);
  return http.send({ url, headers: customHeaders });
}

/** Returns why the query's series may be lost, or undefined if their absence means that there is no load. */
async function findDataLoss(http: HttpSession, values: PrometheusValues): Promise<string | undefined> {
  const selectors = selectorCache.get(values) ?? (await import("./selectors.ts")).parseSelectors(values.query);
  selectorCache.set(values, selectors);
  if (selectors.length === 0) return undefined;
  const runQuery = async (promql: string): Promise<dataLoss.Sample[]> => {
    const response = await sendRequest(http, values, "query", promql);
    return UNSUPPORTED_STATUSES.includes(response.status) ? [] : parseSamples(http, response);
  };
  const [health, startTimeMs] = await Promise.all([
    runQuery(dataLoss.buildHealthQuery(selectors)).then(dataLoss.parseScrapeHealth),
    // Many back ends and gateways serve only the query endpoints.
    sendRequest(http, values, "status/runtimeinfo")
      .then((response) => http.parseJson(response, runtimeInfoSchema).data.startTime.getTime())
      .catch(() => undefined),
  ]);
  const { hasTargets, hasHistory, hasDownSelection, downGroups } = health;
  if (hasDownSelection) return "every scrape target that the query selects is down";
  const producers = downGroups.length > 0 ? await runQuery(dataLoss.buildProducersQuery(selectors, downGroups)) : [];
  if (dataLoss.hasDownProducer(producers, downGroups)) return "a scrape target of the query's series is down";
  if (hasTargets && !hasHistory) return "the server has less than 5 minutes of scrape history";
  const uptimeSeconds = dataLoss.getWarmUpSeconds(health, startTimeMs);
  if (uptimeSeconds === undefined) return undefined;
  const isWarmingUp = !hasTargets || (await runQuery(dataLoss.buildPendingTargetsQuery(uptimeSeconds))).length > 0;
  return isWarmingUp ? "the server has just started, and is still collecting samples" : undefined;
}

export async function readSample(http: HttpSession, values: PrometheusValues): Promise<MetricSample> {
  const result = parseResult(http, await sendRequest(http, values, "query", values.query));
  if (!needsDataLossCheck(result, values)) return buildSample(result, values);
  const lossReason = await findDataLoss(http, values).catch((error: unknown) => {
    if (!(error instanceof TriggerError)) throw error;
    return `the query for the health of its scrape targets failed: ${error.message}`;
  });
  return buildSample(result, values, lossReason);
}
