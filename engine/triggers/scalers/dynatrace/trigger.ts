import { withHeader } from "../../clients/http-auth.ts";
import { defineHttpServiceTrigger } from "../../clients/http-service-trigger.ts";
import type { TriggerDefinition } from "../../definition.ts";
import { parameters } from "./parameters.ts";

const MAX_READ_TIMEOUT_MS = 120_000;

export const dynatrace: TriggerDefinition = defineHttpServiceTrigger({
  type: "dynatrace",
  doc: "Scales on a Dynatrace metric selector or DQL query. Of a series with several points, the newest that is not null is used. A result without data is a failure.",
  parameters,
  example: {
    metadata: {
      host: "https://dynatrace.example.com/e/shop",
      metricSelector: "builtin:service.requestCount.total:splitBy():fold",
      from: "now-2m",
      threshold: "100",
    },
    auth: { token: "API_TOKEN" },
  },

  validate({ metricSelector, query, from }, { markUnused, report }) {
    if (!metricSelector === !query) report("error", "metricSelector", "set exactly one of metricSelector and query");
    if (query && from) report("error", "from", "from is only for metricSelector: set the time range in query");
    if (!query) markUnused(["queryTimeoutSeconds", "queryPollingWait", "queryPollingTries"], "it is only for query");
  },
  getMetricSpec: () => ({ name: "dynatrace", description: "the Dynatrace query" }),

  getConnection({ host: url, token, query, queryPollingTries, queryPollingWait }, { timeoutMs }) {
    const pollingMs = query ? queryPollingTries * (queryPollingWait + timeoutMs) : 0;
    return {
      url,
      auth: [withHeader("authorization", `${query ? "Bearer" : "Api-Token"} ${token}`)],
      requestTimeoutMs: timeoutMs,
      timeoutMs: timeoutMs + Math.min(pollingMs, MAX_READ_TIMEOUT_MS),
    };
  },
  createReader: async (values) => (await import("./reader.ts")).createDynatraceReader(values),
});
