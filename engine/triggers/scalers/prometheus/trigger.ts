import { buildConnection } from "../../clients/http-auth.ts";
import { defineHttpTrigger } from "../../clients/http-trigger.ts";
import type { TriggerDefinition } from "../../definition.ts";
import { checkHttpAuth } from "../../parameters/http-auth-parameters.ts";
import { getHttpQueryPollLimits } from "../../query-polling.ts";
import { getCloudAuthenticators, validateCloudAuth } from "./cloud-auth.ts";
import { parameters } from "./parameters.ts";

/** A quantile, or the mean of a histogram or summary. */
const LATENCY_QUERY = /quantile|histogram_avg|_sum\b[^/]*\/.*_count\b/s;

export const prometheus: TriggerDefinition = defineHttpTrigger({
  type: "prometheus",
  doc: "Scales on a PromQL query, against Prometheus or any server with its query API.",
  parameters,
  example: {
    metadata: { serverAddress: "http://prom.ops.svc:9090", query: "sum(rate(requests_total[2m]))", threshold: "100" },
  },
  identities: ["aws", "aws-eks", "azure-workload", "gcp"],

  getDeprecations({ metadata: { cortexOrgID } }) {
    const message = "cortexOrgID is ignored: to send it, write customHeaders:";
    return cortexOrgID === undefined ? [] : [{ key: "cortexOrgID", message, value: `X-Scope-OrgID=${cortexOrgID}` }];
  },

  validate(values, validation) {
    const { owner, isSet, report } = validation;
    checkHttpAuth(values, validation);
    validateCloudAuth(values, validation);
    if (/\/api\/v1(\/query)?\/?$/.test(values.serverAddress?.pathname ?? "")) {
      report("warning", "serverAddress", "/api/v1/query is added to serverAddress: leave it out");
    }
    if (owner.hasFallback && !isSet("ignoreNullValues")) {
      const message = "lost series hold the replica count and do not start the fallback";
      report("warning", "ignoreNullValues", `${message}: to start it, set ignoreNullValues: "false"`);
    }
  },

  getMetricSpec: ({ serverAddress, query }, trigger) => ({
    name: "prometheus",
    description: "the Prometheus query",
    isLatency: LATENCY_QUERY.test(query),
    ...getHttpQueryPollLimits(trigger, serverAddress),
  }),
  getConnection(values, context) {
    const connection = buildConnection(values.serverAddress, values);
    return { ...connection, auth: [...(connection.auth ?? []), ...getCloudAuthenticators(values, context)] };
  },
  read: async (http, values) => (await import("./client.ts")).readSample(http, values),
});
