import process from "node:process";
import { withHeader } from "../../clients/http-auth.ts";
import { defineHttpServiceTrigger } from "../../clients/http-service-trigger.ts";
import type { TriggerDefinition } from "../../definition.ts";
import { checkFixedMetricType } from "../../parameters/fixed-metric-type.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { defineParameterType } from "../../parameters/types.ts";

/** SignalFlow starts a job for each read, which takes seconds. */
const READ_TIMEOUT_MS = 20_000;

const realmName = defineParameterType("a realm such as us1", (input) => /^[a-z\d-]{1,63}$/i.exec(input)?.[0]);

export const splunkObservability: TriggerDefinition = defineHttpServiceTrigger({
  type: "splunk-observability",
  doc: "Scales on a SignalFlow program in Splunk Observability Cloud, run through its REST API. The metric type is always `Value`. No data in the last 5 minutes is a failure. The variable `SIGNALFLOW_STREAM_URL` in the controller's environment replaces the realm's URL.",
  parameters: {
    query: param.string("A SignalFlow program that publishes a stream.", { required: true }),
    duration: param.nonNegativeInteger("The seconds of data to aggregate, up to the newest point.", { required: true }),
    queryAggregator: param.enum(["max", "min", "avg"], "How to combine the points of all series.", { required: true }),
    ...defineTargetParameters("targetValue", "activationTargetValue", { required: true }),
    accessToken: param.secret("An access token with the API scope.", { required: true }),
    realm: param.custom(realmName, "The organization's realm.", { required: true, from: ["auth"] }),
  },
  example: {
    metadata: {
      query: "data('shop.latency').mean().publish()",
      duration: "10",
      queryAggregator: "max",
      targetValue: "250",
    },
    auth: { accessToken: "ACCESS_TOKEN", realm: "us1" },
  },
  validate: (_, validation) => checkFixedMetricType(validation, "Value"),
  getMetricSpec: () => ({ name: "signalfx", description: "the SignalFlow program", fixedMetricType: "Value" }),

  getConnection: ({ realm, accessToken }, { timeoutMs }) => ({
    // The override comes from the controller's environment, never from a tenant.
    url: new URL(process.env.SIGNALFLOW_STREAM_URL || `https://stream.${realm}.signalfx.com`),
    auth: [withHeader("x-sf-token", accessToken)],
    timeoutMs: Math.max(timeoutMs, READ_TIMEOUT_MS),
  }),
  async createReader(values) {
    const { readProgram } = await import("./signalflow.ts");
    return { read: (http) => readProgram(http, values) };
  },
});
