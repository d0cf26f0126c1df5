// Runs the query with Cloud Monitoring's timeSeries.query.
import { z } from "zod";
import { getAccountProject } from "../../../credentials/cloud/gcp-account.ts";
import { TriggerError } from "../../../util/errors.ts";
import { type LatestPoint, readHighestSeries, typedValueSchema } from "../../clients/cloud-monitoring.ts";
import { buildGcpConnection } from "../../clients/gcp.ts";
import { createHttpScaler } from "../../clients/http-scaler.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import type { Page } from "../../clients/paging.ts";
import type { Scaler, ScalerContext } from "../../definition.ts";
import { getGcpAccount } from "../../parameters/gcp.ts";
import { buildMonitoringQuery, type PubSubValues } from "./query.ts";

/** The metrics that count a message until it is acknowledged. */
const UNACKNOWLEDGED_COUNT_MODE = /^num_(undelivered_messages|unacked_messages_by_region|outstanding_messages)$/;
const REMEDIATIONS = {
  400: "check that mode names a metric of this kind of resource, and that aggregation applies to it",
  403: "assign the Monitoring Viewer role in the project",
};

const pointSchema = z.object({
  values: z.array(typedValueSchema).min(1),
  timeInterval: z.object({ endTime: z.iso.datetime() }).optional(),
});
const seriesSchema = z.object({ pointData: z.array(pointSchema).default([]) });
const pageFields = { nextPageToken: z.string().optional(), partialErrors: z.array(z.unknown()).max(0).optional() };
// A page with no data omits timeSeriesData, so only strictness distinguishes it from another server's JSON.
const pageSchema = z
  .union([
    z.object({ ...pageFields, timeSeriesData: z.array(seriesSchema) }),
    z.object({ ...pageFields, timeSeriesDescriptor: z.object({}), timeSeriesData: z.undefined().optional() }),
    z.strictObject({ ...pageFields, timeSeriesData: z.undefined().optional() }),
  ])
  .describe("time series with no partial errors");

async function readPage(http: HttpSession, url: URL, json: object): Promise<Page<LatestPoint, string>> {
  const { timeSeriesData = [], nextPageToken } = http.parseJson(
    await http.send({ url, json }),
    pageSchema,
    REMEDIATIONS,
  );
  // Points are ordered newest first.
  const points = timeSeriesData.flatMap(({ pointData }) => pointData.slice(0, 1));
  const items = points.map(({ values, timeInterval }) => ({ value: values[0], endTime: timeInterval?.endTime }));
  return { items, nextToken: nextPageToken };
}

export async function createPubSubScaler(values: PubSubValues, context: ScalerContext): Promise<Scaler> {
  const name = values.subscriptionName ?? values.topicName;
  if (!name) throw new TriggerError("invalid-config", "subscriptionName or topicName is required");
  const connection = buildGcpConnection("monitoring", values, context);
  const account = await getGcpAccount(values, context, "monitoring");
  return createHttpScaler(connection, context, async (http) => {
    const project = name.project ?? (await getAccountProject(account));
    const query = buildMonitoringQuery(project, name.id, values);
    const url = new URL(`/v3/projects/${project}/timeSeries:query`, connection.url);
    const sample = await readHighestSeries((pageToken) => readPage(http, url, { query, pageToken }), {
      valueIfNull: values.valueIfNull,
      aggregationHint: "set aggregation",
      noDataHint: "check the name and project, increase timeHorizon, or set valueIfNull",
    });
    const details = [{ label: "query", value: query }, ...sample.details];
    return { ...sample, details, ...(UNACKNOWLEDGED_COUNT_MODE.test(values.mode) && { includesInFlight: true }) };
  });
}
