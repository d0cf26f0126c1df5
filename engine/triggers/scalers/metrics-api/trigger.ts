import { TriggerError } from "../../../util/errors.ts";
import { compileJsonPath, UnsupportedPathError } from "../../clients/gjson.ts";
import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { checkHttpAuth } from "../../parameters/http-auth-parameters.ts";
import { getHttpQueryPollLimits } from "../../query-polling.ts";
import { parameters } from "./parameters.ts";
import { parseSelector } from "./selector.ts";

export const metricsApi: TriggerDefinition = defineTrigger({
  type: "metrics-api",
  doc: "Scales on a number in the response to an HTTP GET.",
  scalerName: "metricsAPIScaler",
  parameters,
  example: { metadata: { url: "http://api.shop.svc:8080/stats", valueLocation: "queue.size", targetValue: "10" } },

  validate(values, validation) {
    const { url, format, valueLocation } = values;
    if (values.aggregateFromKubeServiceEndpoints && url && !/^[a-z][a-z\d-]*\.[a-z\d]/.test(url.hostname)) {
      validation.report("error", "url", "to read every pod, url must name a Service as NAME.NAMESPACE");
    }
    try {
      if (valueLocation && format === "json") compileJsonPath(valueLocation);
      if (valueLocation && format === "prometheus") parseSelector(valueLocation);
    } catch (error) {
      if (!(error instanceof TriggerError)) throw error;
      const outcome = error instanceof UnsupportedPathError ? "unsupported" : "error";
      validation.report(outcome, "valueLocation", `valueLocation ${error.message}`);
    }
    checkHttpAuth(values, validation);
  },

  getMetricSpec: ({ url, valueLocation: path }, trigger) => ({
    name: `metric-api-${path}`,
    description: `the API's ${path}`,
    ...getHttpQueryPollLimits(trigger, url),
  }),
  createScaler: async (values, context) => (await import("./scaler.ts")).createMetricsApiScaler(values, context),
});
