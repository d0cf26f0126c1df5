// The types that scale on an aggregated metric: Azure Monitor and Application Insights.
import { unescape as decodeQueryValue } from "node:querystring";
import { z } from "zod";
import { encodeQuerySpaces } from "../../../net/query-spaces.ts";
import { TriggerError } from "../../../util/errors.ts";
import type { Authenticator, HttpConnection } from "../../clients/http-session.ts";
import { defineHttpTrigger } from "../../clients/http-trigger.ts";
import type { TriggerDefinition, Values } from "../../definition.ts";
import { entraParameters, getApiAddress, validateAzureLogin, validatePrivateCloud } from "../../parameters/azure.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { defineParameterType, type ParameterType } from "../../parameters/types.ts";
import { buildEntraConnection } from "./connection.ts";

const CLIENT_NAMES = ["tenantId", "activeDirectoryClientId", "activeDirectoryClientPassword"] as const;
const EXAMPLE_AUTH = { activeDirectoryClientId: "CLIENT_ID", activeDirectoryClientPassword: "CLIENT_SECRET" };

type LoginValues = Values<typeof entraParameters> & Record<(typeof CLIENT_NAMES)[number], string | undefined>;

/** Parses `format`, which is hh:mm or hh:mm:ss, to seconds. */
function defineTimeSpanType(format: string): ParameterType<number> {
  return defineParameterType(`a time span in the form ${format}`, (input) => {
    const parts = input.split(":");
    if (parts.length !== format.split(":").length || !parts.every((part) => /^\+?\d{1,6}$/.test(part)))
      return undefined;
    return parts.reduce((seconds, part, index) => seconds + Number(part) * 60 ** (2 - index), 0);
  });
}

/** OData filters contain spaces, which Azure's SDKs send as `%20`. */
const withEncodedSpaces: Authenticator = async (request) => {
  const url = encodeQuerySpaces((await import("../../../net/http.ts")).buildRequestUrl(request));
  return { url, headers: request.headers };
};

function buildConnection(address: string, values: LoginValues): HttpConnection {
  const client = { clientId: values.activeDirectoryClientId, clientSecret: values.activeDirectoryClientPassword };
  const { url, auth = [] } = buildEntraConnection(address, { ...values, ...client });
  return { url, auth: [...auth, withEncodedSpaces] };
}

const resourcePath = defineParameterType("PROVIDER/TYPE/NAME", (input) => {
  const segments = input.split("/");
  return segments.length >= 3 && segments.every((segment) => /[^.]/.test(segment)) ? segments : undefined;
});

const monitorSchema = z
  .lazy(() => {
    const value = z.number().nullish();
    const aggregates = { average: value, count: value, maximum: value, minimum: value, total: value };
    const point = z.object({ timeStamp: z.iso.datetime({ offset: true }), ...aggregates });
    const series = z.object({ data: z.array(point).default([]) });
    return z.object({ value: z.array(z.object({ errorCode: z.string().optional(), timeseries: z.array(series) })) });
  })
  .describe("metric values");

const monitorLoginSources = { from: ["metadata", "env", "auth"], selectsSource: false } as const;
const AGGREGATIONS = ["Average", "Count", "Maximum", "Minimum", "Total"] as const;

export const azureMonitor: TriggerDefinition = defineHttpTrigger({
  type: "azure-monitor",
  doc: "Scales on the latest value of an Azure Monitor metric. Requires the Monitoring Reader role.",
  parameters: {
    subscriptionId: param.string("The resource's subscription.", { required: true }),
    resourceGroupName: param.string("The resource's group.", { required: true }),
    resourceURI: param.custom(resourcePath, "The resource within the group.", { required: true }),
    metricName: param.string("The metric.", { required: true }),
    metricNamespace: param.string("The namespace of a custom metric."),
    metricFilter: param.string("A filter on dimensions, such as `EntityName eq 'orders'`."),
    metricAggregationType: param.enum(AGGREGATIONS, "The aggregation of each data point.", { required: true }),
    metricAggregationInterval: param.custom(defineTimeSpanType("hh:mm:ss"), "The query window.", { default: "0:5:0" }),
    ...defineTargetParameters("targetValue", "activationTargetValue", { required: true }),
    tenantId: param.string("The client's tenant."),
    activeDirectoryClientId: param.string("The Entra ID client, without pod identity.", monitorLoginSources),
    activeDirectoryClientPassword: param.secret("The client's secret.", monitorLoginSources),
    ...entraParameters,
    azureResourceManagerEndpoint: param.string("For the `Private` cloud: the Resource Manager API."),
  },
  example: {
    metadata: {
      subscriptionId: "SUBSCRIPTION_ID",
      resourceGroupName: "shop",
      resourceURI: "Microsoft.Network/applicationGateways/shop",
      metricName: "TotalRequests",
      metricAggregationType: "Total",
      targetValue: "1000",
      tenantId: "TENANT_ID",
    },
    auth: EXAMPLE_AUTH,
  },
  identities: ["azure-workload"],
  validate({ cloud }, validation) {
    validatePrivateCloud(cloud, validation, "azureResourceManagerEndpoint");
    const { identity, isSet, report } = validation;
    if (!identity && !isSet("tenantId") && validation.isSet("activeDirectoryClientId"))
      report("error", "tenantId", "activeDirectoryClientId requires tenantId");
    validateAzureLogin(validation, { withoutIdentity: ["activeDirectoryClientId", "activeDirectoryClientPassword"] });
  },
  getMetricSpec: ({ metricName }) => ({
    name: `azure-monitor-${metricName}`,
    description: `Azure Monitor metric ${metricName}`,
  }),
  getConnection: (values) =>
    buildConnection(getApiAddress("resourceManager", values.cloud, values.azureResourceManagerEndpoint), values),
  async read(http, values) {
    const { subscriptionId, resourceGroupName, resourceURI, metricAggregationType: aggregation } = values;
    const resource = [
      "subscriptions",
      subscriptionId,
      "resourceGroups",
      resourceGroupName,
      "providers",
      ...resourceURI,
    ];
    const now = Date.now();
    const times = [values.metricAggregationInterval, 0].map((secondsAgo) => new Date(now - secondsAgo * 1000));
    const query = {
      "api-version": "2024-02-01",
      metricnames: values.metricName,
      metricnamespace: values.metricNamespace,
      $filter: values.metricFilter,
      aggregation,
      timespan: times.map((time) => time.toISOString()).join("/"),
    };
    const response = await http.send({ path: [...resource, "providers", "Microsoft.Insights", "metrics"], query });
    const { value: metrics } = http.parseJson(response, monitorSchema, {
      400: "check metricName, metricNamespace and metricFilter",
      403: "assign the Monitoring Reader role",
      404: "check subscriptionId, resourceGroupName and resourceURI",
    });
    const [metric] = metrics;
    if (!metric || metrics.length > 1)
      throw new TriggerError("invalid-config", `Azure Monitor returned ${metrics.length} metrics for metricName`);
    if ((metric.errorCode ?? "Success") !== "Success")
      throw new TriggerError("unavailable", "Azure Monitor could not query the metric");
    // The last minutes often have no value yet.
    const field = aggregation.toLowerCase() as Lowercase<typeof aggregation>;
    const point = metric.timeseries[0]?.data.findLast((candidate) => typeof candidate[field] === "number");
    const remediation = "check metricFilter and metricAggregationType, or increase metricAggregationInterval";
    if (!point) throw new TriggerError("unavailable", "Azure Monitor has no data for the metric", { remediation });
    const warning = `the first of ${metric.timeseries.length} series is used: narrow metricFilter`;
    const details = [{ label: "measured at", value: point.timeStamp }];
    return { value: Number(point[field]), details, ...(metric.timeseries.length > 1 && { warning }) };
  },
});

const insightsSchema = z
  .lazy(() => {
    const aggregates = z.record(z.string(), z.number().nullable());
    return z.object({ value: z.record(z.string(), z.union([z.string(), aggregates])) });
  })
  .describe("a metric result");

const insightsSources = { from: ["metadata", "auth", "env"] } as const;

export const azureAppInsights: TriggerDefinition = defineHttpTrigger({
  type: "azure-app-insights",
  doc: "Scales on an Azure Application Insights metric. Requires the Monitoring Reader role.",
  parameters: {
    applicationInsightsId: param.string("The application ID.", { ...insightsSources, required: true }),
    metricId: param.string("The metric, such as `requests/count` or `customMetrics/NAME`.", { required: true }),
    metricAggregationType: param.string("`avg`, `sum`, `min`, `max`, `count` or `unique`.", { required: true }),
    metricAggregationTimespan: param.custom(defineTimeSpanType("hh:mm"), "The query window.", { required: true }),
    metricFilter: param.string("An OData filter. As in KEDA, `+` and `%XX` are decoded."),
    ignoreNullValues: param.boolean("No data is 0 instead of an error.", { default: "false" }),
    ...defineTargetParameters("targetValue", "activationTargetValue"),
    tenantId: param.string("The client's tenant.", { ...insightsSources, selectsSource: false }),
    activeDirectoryClientId: param.string("The Entra ID client, without pod identity.", {
      ...insightsSources,
      selectsSource: false,
    }),
    activeDirectoryClientPassword: param.secret("The client's secret.", { from: ["auth", "env"] }),
    ...entraParameters,
    appInsightsResourceURL: param.string("For the `Private` cloud: the query API."),
  },
  example: {
    metadata: {
      applicationInsightsId: "APPLICATION_ID",
      metricId: "requests/count",
      metricAggregationType: "sum",
      metricAggregationTimespan: "0:5",
      targetValue: "1000",
      tenantId: "TENANT_ID",
    },
    auth: EXAMPLE_AUTH,
  },
  identities: ["azure-workload"],
  validate({ cloud }, validation) {
    validatePrivateCloud(cloud, validation, "appInsightsResourceURL");
    validateAzureLogin(validation, { withoutIdentity: [...CLIENT_NAMES] });
  },
  getMetricSpec: ({ metricId }) => ({
    name: `azure-app-insights-${metricId}`,
    description: `Application Insights metric ${metricId}`,
  }),
  getConnection: (values) =>
    buildConnection(getApiAddress("appInsights", values.cloud, values.appInsightsResourceURL), values),
  async read(http, values) {
    const { applicationInsightsId, metricId, metricAggregationType: aggregation, metricFilter } = values;
    const timespan = `PT${values.metricAggregationTimespan / 60}M`;
    const filter = metricFilter && decodeQueryValue(metricFilter.replaceAll("+", " "));
    const path = ["v1", "apps", applicationInsightsId, "metrics", ...metricId.split("/")];
    const response = await http.send({ path, query: { aggregation, timespan, filter } });
    const { value: result } = http.parseJson(response, insightsSchema, {
      400: "check metricId, metricAggregationType and metricFilter",
      403: "assign the Monitoring Reader role",
      404: "check applicationInsightsId and metricId",
    });
    const aggregates = result[metricId];
    const value = typeof aggregates === "object" ? aggregates[aggregation] : undefined;
    const details = [{ label: "aggregation", value: `${aggregation} over ${timespan}` }];
    if (typeof value === "number") return { value, details };
    if (values.ignoreNullValues) return { value: 0, details, empty: true, warning: "there is no data, so 0 is used" };
    const remediation = "check metricFilter, increase metricAggregationTimespan, or set ignoreNullValues";
    throw new TriggerError("unavailable", "Application Insights has no data for the metric", { remediation });
  },
});
