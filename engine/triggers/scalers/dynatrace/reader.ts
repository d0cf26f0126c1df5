// Dynatrace's Metrics API v2, and Grail's asynchronous DQL query API.
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { TriggerError } from "../../../util/errors.ts";
import type { HttpService, ServiceReader } from "../../clients/http-service.ts";
import { createNoDataError, parseFiniteNumber } from "../../clients/query-results.ts";
import type { MetricSample } from "../../definition.ts";
import type { DynatraceValues } from "./parameters.ts";

const REMEDIATIONS = { 400: "check the query in a Dynatrace notebook", 403: "check the token's scopes" };
const PENDING_STATES = ["NOT_STARTED", "RUNNING"];
/** The notifications with which Grail reports that it stopped reading data. */
const LIMIT_NOTIFICATION = /SCAN_LIMIT|TIME_LIMIT|FETCH_TIMEOUT|CONSUMPTION_LIMIT/;

const seriesSchema = z.object({ values: z.array(z.number().nullable()) });
const metricsSchema = z
  .object({ result: z.array(z.object({ data: z.array(seriesSchema) })) })
  .describe("a Dynatrace metrics result");
const grailSchema = z.object({
  notifications: z.array(z.object({ notificationType: z.string().optional() })).nullish(),
});
const resultSchema = z.object({
  records: z.array(z.object({ r: z.unknown().optional() }).nullable()),
  metadata: z.object({ grail: grailSchema.nullish() }).nullish(),
});
const querySchema = z
  .object({
    state: z.enum(["NOT_STARTED", "RUNNING", "SUCCEEDED", "RESULT_GONE", "CANCELLED", "FAILED"]),
    requestToken: z.string().nullish(),
    result: resultSchema.nullish(),
  })
  .describe("the state of a DQL query");

async function readMetric(http: HttpService, values: DynatraceValues): Promise<MetricSample> {
  const { metricSelector, from = "now-2h" } = values;
  const response = await http.send({ path: ["api", "v2", "metrics", "query"], query: { metricSelector, from } });
  const series = http.parseJson(response, metricsSchema, REMEDIATIONS).result[0]?.data ?? [];
  const points = series[0]?.values ?? [];
  const value = points.findLast((point) => point !== null);
  if (value === undefined) throw createNoDataError("Dynatrace", "check from, or add :default(0,always)");
  const isAmbiguous = series.length > 1 || points.length > 1;
  return {
    value,
    warning: isAmbiguous ? "the newest point of the first series is used: add :splitBy():fold to get one" : undefined,
    details: [
      { label: "series", value: series.length },
      { label: "points", value: points.length },
    ],
  };
}

function buildQuerySample({ records, metadata }: z.infer<typeof resultSchema>): MetricSample {
  const [record] = records;
  if (!record || record.r === null) throw createNoDataError("Dynatrace");
  // Grail sends a long as a string.
  const value = parseFiniteNumber(record.r);
  if (value === undefined) {
    const remediation = "name the result r, as in summarize r = count()";
    throw new TriggerError("invalid-config", "the first record has no number in the field r", { remediation });
  }
  const isLimited = metadata?.grail?.notifications?.some((item) => LIMIT_NOTIFICATION.test(`${item.notificationType}`));
  const incomplete = isLimited
    ? "Grail stopped reading data at a scan or consumption limit, or at queryTimeoutSeconds"
    : undefined;
  return { value, incomplete, details: [{ label: "records", value: records.length }] };
}

async function readQuery(http: HttpService, values: DynatraceValues): Promise<MetricSample> {
  const { host, query, queryTimeoutSeconds, queryPollingTries, queryPollingWait } = values;
  // `path` would percent-encode the colon.
  const buildUrl = (action: string): URL =>
    new URL(`${host.pathname.replace(/\/*$/, "/")}platform/storage/query/v1/query:${action}`, host);
  const json = { query, fetchTimeoutSeconds: queryTimeoutSeconds };
  let status = http.parseJson(await http.send({ url: buildUrl("execute"), json }), querySchema, REMEDIATIONS);
  const poll = { url: buildUrl("poll"), query: { "request-token": status.requestToken ?? "" } };
  for (let pollCount = 0; status.state !== "SUCCEEDED" || !status.result; pollCount++) {
    if (status.state !== "SUCCEEDED" && !PENDING_STATES.includes(status.state))
      throw new TriggerError("unavailable", `the DQL query ended in the state ${status.state}`);
    if (pollCount >= queryPollingTries) {
      const message = `the DQL query has no result after queryPollingTries (${queryPollingTries})`;
      throw new TriggerError("timeout", message, { remediation: "raise queryPollingTries or queryPollingWait" });
    }
    if (pollCount > 0) await sleep(queryPollingWait, undefined, { signal: http.signal });
    status = http.parseJson(await http.send(poll), querySchema, REMEDIATIONS);
  }
  return buildQuerySample(status.result);
}

export function createDynatraceReader(values: DynatraceValues): ServiceReader {
  return { read: (http) => (values.query ? readQuery(http, values) : readMetric(http, values)) };
}
