import { z } from "zod";
import { parseQuantity } from "../../api/quantity.ts";
import { parseUrl } from "../../net/url.ts";
import { TriggerError } from "../../util/errors.ts";
import { withBearerToken, withHeader } from "../clients/http-auth.ts";
import type { HttpConnection } from "../clients/http-session.ts";
import { defineHttpTrigger } from "../clients/http-trigger.ts";
import { aggregateValues, handleEmptyResult } from "../clients/reducers.ts";
import type { MetricSample, TriggerDefinition, Values } from "../definition.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";
import { defineParameterType } from "../parameters/types.ts";

const site = defineParameterType("a site such as datadoghq.eu, or the URL of its API", (input) =>
  parseUrl(input.includes("://") ? input : `https://api.${input}`, ["http", "https"]),
);
const scopedQuery = defineParameterType("a query with a scope, such as avg:system.load.1{*}", (input) =>
  input.includes("{") && input.lastIndexOf("}") > input.indexOf("{") ? input : undefined,
);
const objectName = defineParameterType("a Kubernetes name", (input) => /^[a-z\d][a-z\d.-]*$/i.exec(input)?.[0]);

const parameters = {
  query: param.custom(scopedQuery, "The metric query."),
  ...defineTargetParameters("targetValue", "activationQueryValue", { aliases: ["queryValue"] }),
  queryAggregator: param.enum(["average", "max"], "How to combine several series. Unset, several are an error."),
  age: param.nonNegativeInteger("The length of the query window, in seconds.", { default: "90" }),
  timeWindowOffset: param.nonNegativeInteger("The seconds before now at which the window ends.", { default: "0" }),
  lastAvailablePointOffset: param.nonNegativeInteger("How many of the latest points to skip.", { default: "0" }),
  metricUnavailableValue: param.number("The value when there is no data. Unset, no data is an error."),
  timeout: param.duration("The timeout of a read."),
  apiKey: param.secret("The API key."),
  appKey: param.secret("An application key that may query time series."),
  datadogSite: param.custom(site, "The Datadog site.", { from: ["auth"], default: "datadoghq.com" }),
  useClusterAgentProxy: param.boolean("Read a DatadogMetric from the Cluster Agent.", { default: "false" }),
  datadogMetricName: param.custom(objectName, "Cluster Agent: the DatadogMetric."),
  datadogMetricNamespace: param.custom(objectName, "Cluster Agent: the DatadogMetric's namespace."),
  activationTargetValue: param.number("Cluster Agent: the trigger is active above this value.", { default: "0" }),
  datadogMetricsService: param.custom(objectName, "Cluster Agent: its metrics Service.", { from: ["auth"] }),
  datadogNamespace: param.custom(objectName, "Cluster Agent: that Service's namespace.", { from: ["auth"] }),
  datadogMetricsServicePort: param.positiveInteger("Cluster Agent: its port.", { from: ["auth"], default: "8443" }),
  unsafeSsl: param.boolean("Cluster Agent: accept any certificate.", { from: ["auth"], default: "false" }),
  authMode: param.enum(["bearer"], "Cluster Agent: `bearer` sends `token`.", { from: ["auth"] }),
  token: param.secret("Cluster Agent: a ServiceAccount's token."),
  hpaMetricName: param.string("Ignored.", { deprecated: "it has no effect: remove it" }),
};

type DatadogValues = Values<typeof parameters>;
type DataPoint = [time: number, value: number | null];

const REQUIRED_PARAMETERS = {
  api: ["query", "apiKey", "appKey"],
  agent: ["datadogMetricName", "datadogMetricNamespace", "datadogMetricsService", "datadogNamespace"],
} as const;
const NO_DATA_STATUS = 422;
const REMEDIATIONS = {
  400: "check the query",
  403: "check apiKey, appKey and datadogSite, and that the application key has timeseries_query",
};

const seriesSchema = z.object({ pointlist: z.array(z.tuple([z.number(), z.number().nullable()])).default([]) });
const querySchema = z.object({ status: z.string(), series: z.array(seriesSchema).nullish() }).describe("a time series");
const quantitySchema = z.union([z.string(), z.number()]).transform(parseQuantity).pipe(z.number());
const agentSchema = z.object({ items: z.tuple([z.object({ value: quantitySchema })], z.unknown()) });

function getConnection(values: DatadogValues): HttpConnection {
  const { datadogMetricNamespace: namespace, datadogMetricName: name, timeout: timeoutMs } = values;
  if (!values.useClusterAgentProxy) {
    const auth = [withHeader("dd-api-key", values.apiKey), withHeader("dd-application-key", values.appKey)];
    return { url: new URL("/api/v1/query", values.datadogSite), auth, timeoutMs };
  }
  const host = `${values.datadogMetricsService}.${values.datadogNamespace}:${values.datadogMetricsServicePort}`;
  const path = `/apis/external.metrics.k8s.io/v1beta1/namespaces/${namespace}/datadogmetric@${namespace}:${name}`;
  const url = URL.parse(`https://${host}${path}`);
  if (!url) throw new TriggerError("invalid-config", `${host} is not a host and port`);
  const auth = values.authMode ? [withBearerToken(values.token)] : [];
  return { url, tls: { unsafeSsl: values.unsafeSsl }, auth, timeoutMs };
}

function getEmptySample({ metricUnavailableValue }: DatadogValues): MetricSample {
  return handleEmptyResult("Datadog", "metricUnavailableValue", metricUnavailableValue);
}

/** Selects the point that is `offset` before the newest non-null one. Returns undefined if every point is null. */
function selectPoint(points: DataPoint[], offset: number): number | null | undefined {
  const newestIndex = points.findLastIndex(([, value]) => value !== null);
  if (newestIndex < 0 || newestIndex >= offset) return points[newestIndex - offset]?.[1];
  const message = `a series has too few points (${newestIndex + 1}) for lastAvailablePointOffset ${offset}`;
  throw new TriggerError("unavailable", message, { remediation: "raise age, or lower lastAvailablePointOffset" });
}

function buildSample({ status, series }: z.infer<typeof querySchema>, values: DatadogValues): MetricSample {
  if (status !== "ok") {
    const remediation = "try it in Metrics Explorer";
    throw new TriggerError("invalid-config", "Datadog rejected the query", { remediation });
  }
  const points = (series ?? []).map(({ pointlist }) => selectPoint(pointlist, values.lastAvailablePointOffset));
  if (points.length > 1 && !values.queryAggregator) {
    const remediation = "narrow it, or set queryAggregator";
    throw new TriggerError("invalid-config", `the query returned ${points.length} series`, { remediation });
  }
  const gapCount = points.filter((value) => typeof value !== "number").length;
  const completeness = points.includes(null) && {
    incomplete: "a series has data, and its point at lastAvailablePointOffset is null",
  };
  if (gapCount === points.length) return { ...getEmptySample(values), ...completeness };
  const filled = points.map((value) => value ?? getEmptySample(values).value);
  return {
    value: aggregateValues(filled, values.queryAggregator ?? "max"),
    details: [
      { label: "series", value: filled.length },
      { label: "latest points", value: `${filled.slice(0, 10).join(", ")}${filled.length > 10 ? ", …" : ""}` },
    ],
    ...(gapCount > 0 && { warning: `metricUnavailableValue is used for ${gapCount} of ${filled.length} series` }),
    ...completeness,
  };
}

export const datadog: TriggerDefinition = defineHttpTrigger({
  type: "datadog",
  doc: "Scales on a Datadog query, through Datadog's API or the Cluster Agent.",
  parameters,
  example: {
    metadata: { query: "sum:trace.http.request.hits{service:shop}.as_rate()", targetValue: "50" },
    auth: { apiKey: "API_KEY", appKey: "APPLICATION_KEY" },
  },

  rewrittenKeys: ["type"],
  getDeprecations({ metadata: { type } }) {
    if (type === undefined) return [];
    // KEDA parses it, but scales by metricType.
    const isGlobal = type.trim().toLowerCase() === "global";
    const message = `metadata.type has no effect: remove it${isGlobal ? ", and write metricType: Value if that is meant" : ""}`;
    return [{ key: "type", message, ...(!isGlobal && { rewrite: { remove: ["type"] } }) }];
  },

  validate({ useClusterAgentProxy: isAgent, authMode, age = 60 }, { isSetOrUnresolved, report }) {
    for (const name of REQUIRED_PARAMETERS[isAgent ? "agent" : "api"]) {
      const location = "from" in parameters[name] ? "a TriggerAuthentication" : `metadata.${name}`;
      if (!isSetOrUnresolved(name)) report("error", name, `${name} is required: set it in ${location}`);
    }
    if (authMode && !isSetOrUnresolved("token")) report("error", "token", "authMode bearer needs token");
    if (!isAgent && age < 60) report("warning", "age", "Datadog often has no point in under 60 seconds: raise age");
  },

  getMetricSpec(values) {
    const { useClusterAgentProxy: isAgent, datadogMetricNamespace: namespace, datadogMetricName: name } = values;
    return {
      name: isAgent ? `datadogmetric@${namespace}:${name}` : `datadog-${values.query?.split("{", 1)[0]}`,
      target: values.targetValue || 1,
      activation: isAgent ? values.activationTargetValue : values.activationQueryValue,
      description: isAgent ? `DatadogMetric ${namespace}/${name}` : "the Datadog query",
    };
  },

  getConnection,
  async read(http, values) {
    const to = Math.floor(Date.now() / 1000) - values.timeWindowOffset;
    const query = values.useClusterAgentProxy ? {} : { from: to - values.age, to, query: values.query };
    let response = await http.send({ query });
    if (response.status === NO_DATA_STATUS) return getEmptySample(values);
    // Datadog sends the retry delay in its own header.
    const resetSeconds = response.status === 429 ? response.headers["x-ratelimit-reset"]?.toString() : undefined;
    response = { ...response, headers: { "retry-after": resetSeconds, ...response.headers } };
    if (!values.useClusterAgentProxy) return buildSample(http.parseJson(response, querySchema, REMEDIATIONS), values);
    const [{ value }] = http.parseJson(response, agentSchema).items;
    return { value, details: [{ label: "Cluster Agent's value", value }] };
  },
});
