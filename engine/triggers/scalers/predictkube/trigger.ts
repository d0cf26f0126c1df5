import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { checkHttpAuth } from "../../parameters/http-auth-parameters.ts";
import { parameters } from "./parameters.ts";

export const predictkube: TriggerDefinition = defineTrigger({
  type: "predictkube",
  scalerName: "PredictKubeScaler",
  doc: "Scales on the higher of a PromQL query's newest value and PredictKube's prediction. Only the newest value activates the trigger. Each read sends the query's history to `api.predictkube.com`; the variable `PREDICTKUBE_URL` in the controller's environment replaces that address.",
  parameters,
  example: {
    metadata: {
      prometheusAddress: "http://prom.ops.svc:9090",
      query: "sum(rate(requests_total[2m]))",
      historyTimeWindow: "7d",
      queryStep: "2m",
      predictHorizon: "2h",
      threshold: "100",
    },
    auth: { apiKey: "API_KEY" },
  },
  validate(values, validation) {
    // apiKey is sent to PredictKube, whatever authModes is.
    const markUnused: typeof validation.markUnused = (names, reason) =>
      validation.markUnused(
        names.filter((name) => name !== "apiKey"),
        reason,
      );
    checkHttpAuth(values, { ...validation, markUnused });
  },
  getMetricSpec: () => ({ name: "predictkube-predictkube_metric", description: "the predicted value" }),
  createScaler: async (values, context) => (await import("./scaler.ts")).createPredictKubeScaler(values, context),
});
