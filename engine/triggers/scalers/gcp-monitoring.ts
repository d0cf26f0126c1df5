// The types that read Cloud Monitoring's timeSeries.list.
import { z } from "zod";
import { readHighestSeries, type SeriesOptions, typedValueSchema } from "../clients/cloud-monitoring.ts";
import { buildGcpConnection } from "../clients/gcp.ts";
import type { HttpSession } from "../clients/http-session.ts";
import { defineHttpTrigger } from "../clients/http-trigger.ts";
import type { Deprecation, MetricSample, TriggerDefinition } from "../definition.ts";
import { EXAMPLE_AUTH, gcpParameters, projectId, validateGcpAuth } from "../parameters/gcp.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";

const DEFAULT_WINDOW_MINUTES = 2;
const REMEDIATIONS = {
  400: "check the filter and the alignment",
  403: "assign the Monitoring Viewer role in the project",
  404: "check the project and the metric type",
};
const SHARED_FUNCTIONS =
  "none min max mean count sum stddev count_true count_false fraction_true percentile_99 percentile_95 percentile_50 percentile_05";
const FUNCTIONS = {
  alignmentAligner: `${SHARED_FUNCTIONS} delta rate interpolate next_older percent_change`.split(" "),
  alignmentReducer: SHARED_FUNCTIONS.split(" "),
};

const filterDuration = param.number(`The query window, in minutes. Default: ${DEFAULT_WINDOW_MINUTES}.`);

const pageSchema = z
  .lazy(() => {
    const point = z.object({ value: typedValueSchema, interval: z.object({ endTime: z.iso.datetime() }).optional() });
    const noItems = z.array(z.unknown()).max(0).optional();
    const text = z.string().optional();
    const fields = { nextPageToken: text, unit: text, executionErrors: noItems, unreachable: noItems };
    // A page with no data omits timeSeries, so only strictness distinguishes it from another server's JSON.
    return z.union([
      z.object({ ...fields, timeSeries: z.array(z.object({ points: z.array(point).default([]) })) }),
      z.strictObject({ ...fields, timeSeries: z.undefined().optional() }),
    ]);
  })
  .describe("time series with no execution errors");

interface SeriesQuery {
  project: string;
  filter: string;
  windowMinutes: number | undefined;
  aggregation?: Record<string, string>;
}

async function readSeries(http: HttpSession, seriesQuery: SeriesQuery, options: SeriesOptions): Promise<MetricSample> {
  const { project, windowMinutes = 0, aggregation } = seriesQuery;
  const filter = `${seriesQuery.filter} AND resource.labels.project_id="${project}"`;
  const endTime = new Date();
  const startTime = new Date(endTime.getTime() - (windowMinutes > 0 ? windowMinutes : DEFAULT_WINDOW_MINUTES) * 60_000);
  const interval = { "interval.startTime": startTime.toISOString(), "interval.endTime": endTime.toISOString() };
  const sample = await readHighestSeries(async (pageToken) => {
    const query = { filter, ...interval, ...aggregation, pageToken };
    const response = await http.send({ path: ["v3", "projects", project, "timeSeries"], query });
    const { timeSeries = [], nextPageToken } = http.parseJson(response, pageSchema, REMEDIATIONS);
    // Points are ordered newest first.
    const points = timeSeries.flatMap((series) => series.points.slice(0, 1));
    const items = points.map((point) => ({ value: point.value, endTime: point.interval?.endTime }));
    return { items, nextToken: nextPageToken };
  }, options);
  return { ...sample, details: [{ label: "filter", value: filter }, ...sample.details] };
}

function buildDeprecation(type: string, key: string, query: string): Deprecation[] {
  const address = "https://monitoring.googleapis.com/v1/projects/PROJECT/location/global/prometheus";
  const message = `KEDA has deprecated ${type}: use a prometheus trigger with serverAddress ${address} and ${query}`;
  return [{ key, message }];
}

export const gcpStackdriver: TriggerDefinition = defineHttpTrigger({
  type: "gcp-stackdriver",
  doc: "Scales on a Google Cloud Monitoring time series. Requires the Monitoring Viewer role. KEDA has deprecated this type in favor of `prometheus`.",
  scalerName: "stackdriverScaler",
  parameters: {
    projectId: param.custom(projectId, "The project.", { required: true }),
    filter: param.string("A Monitoring filter that selects one metric type.", { required: true }),
    ...defineTargetParameters("targetValue", "activationTargetValue", { default: "5" }),
    valueIfNull: param.number("The value when there is no data. If unset, no data is an error."),
    filterDuration,
    alignmentPeriodSeconds: param.nonNegativeInteger("Aggregates over periods of this length, at least 60."),
    alignmentAligner: param.string("Combines the points of a period, such as `mean` or `rate`.", { default: "none" }),
    alignmentReducer: param.string("Combines the series, such as `sum`.", { default: "none" }),
    ...gcpParameters,
  },
  example: {
    metadata: { projectId: "shop", filter: 'metric.type="loadbalancing.googleapis.com/https/request_count"' },
    auth: EXAMPLE_AUTH,
  },
  identities: ["gcp"],
  getDeprecations: () => buildDeprecation("gcp-stackdriver", "filter", "the filter as a PromQL query"),
  validate(values, validation) {
    const { alignmentPeriodSeconds: period } = values;
    const { isSet, report } = validation;
    validateGcpAuth(validation);
    if (period && period < 60) report("error", "alignmentPeriodSeconds", "alignmentPeriodSeconds must be at least 60");
    for (const name of ["alignmentAligner", "alignmentReducer"] as const) {
      if (isSet(name) && !period) report("warning", name, `${name} is ignored without alignmentPeriodSeconds`);
      else if (!FUNCTIONS[name].includes(values[name]?.toLowerCase() ?? "none"))
        report("error", name, `${name} must be one of ${FUNCTIONS[name].join(", ")}`);
    }
  },
  getMetricSpec: (values) => ({
    name: `gcp-stackdriver-${values.projectId}`,
    description: "the Cloud Monitoring filter",
  }),
  getConnection: (values, context) => buildGcpConnection("monitoring", values, context),
  read(http, values) {
    const { alignmentPeriodSeconds: period, filter, valueIfNull } = values;
    const aggregation = {
      "aggregation.alignmentPeriod": `${period}s`,
      "aggregation.perSeriesAligner": `ALIGN_${values.alignmentAligner.toUpperCase()}`,
      "aggregation.crossSeriesReducer": `REDUCE_${values.alignmentReducer.toUpperCase()}`,
    };
    const query = { project: values.projectId, filter, windowMinutes: values.filterDuration };
    return readSeries(http, period ? { ...query, aggregation } : query, {
      valueIfNull,
      aggregationHint: "set alignmentPeriodSeconds, alignmentAligner and alignmentReducer",
      noDataHint: "check filter, increase filterDuration, or set valueIfNull",
    });
  },
});

export const gcpCloudTasks: TriggerDefinition = defineHttpTrigger({
  type: "gcp-cloudtasks",
  doc: "Scales on the depth of a Google Cloud Tasks queue, from Cloud Monitoring, which lags by minutes. Requires the Monitoring Viewer role. KEDA has deprecated this type in favor of `prometheus`.",
  scalerName: "gcpCloudTasksScaler",
  parameters: {
    projectID: param.custom(projectId, "The project.", { required: true }),
    queueName: param.string("The queue's ID.", { required: true }),
    ...defineTargetParameters("value", "activationValue", { default: "100" }),
    filterDuration,
    ...gcpParameters,
  },
  example: { metadata: { projectID: "shop", queueName: "orders" }, auth: EXAMPLE_AUTH },
  identities: ["gcp"],
  getDeprecations: () =>
    buildDeprecation(
      "gcp-cloudtasks",
      "queueName",
      'query max(cloudtasks_googleapis_com:queue_depth{queue_id="QUEUE"})',
    ),
  validate: (_, validation) => validateGcpAuth(validation),
  getMetricSpec: ({ queueName }) => ({
    name: `gcp-ct-${queueName}`,
    description: `queue ${queueName}`,
    unit: "tasks",
    isBacklog: true,
  }),
  getConnection: (values, context) => buildGcpConnection("monitoring", values, context),
  async read(http, { projectID: project, queueName, filterDuration: windowMinutes }) {
    const filter = `metric.type="cloudtasks.googleapis.com/queue/depth" AND resource.labels.queue_id=${JSON.stringify(queueName)}`;
    const sample = await readSeries(
      http,
      { project, filter, windowMinutes },
      {
        aggregationHint: "use a queue ID that is unique across locations",
        noDataHint: "check queueName and projectID, or increase filterDuration",
      },
    );
    return { ...sample, includesInFlight: true };
  },
});
