import type { Trigger } from "../../../api/common.ts";
import { withBasicAuth } from "../../clients/http-auth.ts";
import { defineTrigger, type MetricSpec, type TriggerDefinition } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { checkPair } from "../../parameters/tls-parameters.ts";
import { getHttpQueryPollLimits } from "../../query-polling.ts";
import {
  checkElasticServer,
  checkSearch,
  elasticParameters,
  getElasticConnections,
  searchParameters,
  serverParameters,
} from "./parameters.ts";

const from = ["auth", "metadata"] as const;
const LOGIN_EXAMPLE = { username: "scaler", password: "PASSWORD" };
const SEARCH_EXAMPLE = {
  index: "jobs",
  query: '{"size": 0, "track_total_hits": true, "query": {"term": {"state": "pending"}}}',
  valueLocation: "hits.total.value",
  targetValue: "10",
};

function buildSearchMetric(
  trigger: Trigger,
  { addresses, searchTemplateName: template }: { addresses?: URL[]; searchTemplateName?: string },
): Pick<MetricSpec, "name" | "description"> {
  return {
    ...getHttpQueryPollLimits(trigger, addresses?.[0]),
    name: `${trigger.type}-${template ?? "query"}`,
    description: template ? `search template ${template}` : "the search",
  };
}

export const elasticsearch: TriggerDefinition = defineTrigger({
  type: "elasticsearch",
  doc: "Scales on a number in the response to an Elasticsearch search.",
  parameters: { ...elasticParameters, ...searchParameters },
  example: { metadata: { addresses: "https://elasticsearch.shop.svc:9200", ...SEARCH_EXAMPLE }, auth: LOGIN_EXAMPLE },
  validate(values, validation) {
    checkElasticServer(validation);
    checkSearch(values, validation);
  },
  getMetricSpec: (values, trigger) => buildSearchMetric(trigger, values),
  createScaler: async (values, context) =>
    (await import("./search.ts")).createSearchScaler(getElasticConnections(values), values, context),
});

export const opensearch: TriggerDefinition = defineTrigger({
  type: "opensearch",
  doc: "Scales on a number in the response to an OpenSearch search.",
  parameters: {
    ...serverParameters,
    addresses: { ...serverParameters.addresses, required: true },
    enableTLS: param.boolean("Log in with `clientCert`, instead of `username`.", {
      from: ["metadata", "auth"],
      default: "false",
      selectsSource: false,
    }),
    caCert: param.string("A certificate authority to trust in addition to the public ones, in PEM.", {
      from,
      selectsSource: false,
    }),
    clientCert: param.string("A client certificate, in PEM.", { from, selectsSource: false }),
    clientKey: param.secret("The client certificate's private key, in PEM.", { from }),
    ...searchParameters,
  },
  example: { metadata: { addresses: "https://opensearch.shop.svc:9200", ...SEARCH_EXAMPLE }, auth: LOGIN_EXAMPLE },

  validate(values, validation) {
    const { isSetOrUnresolved, markUnused, report } = validation;
    if (values.enableTLS && !(isSetOrUnresolved("clientCert") && isSetOrUnresolved("clientKey")))
      report("error", "enableTLS", "enableTLS needs clientCert and clientKey");
    if (values.enableTLS) markUnused(["username", "password"], "enableTLS is true");
    if (values.enableTLS === false) {
      markUnused(["clientCert", "clientKey"], "enableTLS is not true");
      checkPair(validation, "username", "password");
    }
    checkSearch(values, validation);
  },

  getMetricSpec: (values, trigger) => buildSearchMetric(trigger, values),

  async createScaler(values, context) {
    const { enableTLS, username, password, caCert: ca, clientCert: cert, clientKey: key, unsafeSsl } = values;
    const tls = { ca, unsafeSsl, ...(enableTLS && { cert, key }) };
    const auth = username && !enableTLS ? [withBasicAuth(username, password)] : [];
    const connections = values.addresses.map((url) => ({ url, tls, auth }));
    return (await import("./search.ts")).createSearchScaler(connections, values, context);
  },
});

export const elasticForecast: TriggerDefinition = defineTrigger({
  type: "elastic-forecast",
  doc: "Scales on the prediction of an Elasticsearch anomaly detection job. Reads create and renew the forecast.",
  parameters: {
    ...elasticParameters,
    jobID: param.string("An open anomaly detection job.", { required: true }),
    lookAhead: param.duration("How far ahead the prediction is.", { default: "10m" }),
    index: param.string("The name of the job's results index, after `.ml-anomalies-`.", { default: "*" }),
    partitionFieldValue: param.string("Selects one partition of the job."),
    byFieldValue: param.string("Selects one value of the job's `by` field."),
    ...defineTargetParameters("targetValue", "activationTargetValue", { required: true }),
  },
  example: {
    metadata: { addresses: "https://elasticsearch.shop.svc:9200", jobID: "request-rate", targetValue: "100" },
    auth: LOGIN_EXAMPLE,
  },
  validate({ lookAhead }, validation) {
    checkElasticServer(validation);
    if (lookAhead === 0) validation.report("error", "lookAhead", "lookAhead must be above 0");
  },
  getMetricSpec: ({ jobID }) => ({ name: `elastic-forecast-${jobID}`, description: `the forecast of job ${jobID}` }),
  createScaler: async (values, context) =>
    (await import("./forecast.ts")).createForecastScaler(getElasticConnections(values), values, context),
});
