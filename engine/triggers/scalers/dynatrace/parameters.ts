import type { Values } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";

export const parameters = {
  host: param.url("The environment's URL. DQL uses the one under `apps.dynatrace.com`.", {
    required: true,
    from: ["metadata", "auth"],
  }),
  token: param.secret("An API token with `metrics.read`, or a platform token for DQL.", { required: true }),
  metricSelector: param.string("A Metrics API selector. End it with `:fold` to get one point."),
  from: param.string("For `metricSelector`: the start of the time range. Default: `now-2h`."),
  query: param.string("A DQL query whose first record has the number in the field `r`."),
  queryTimeoutSeconds: param.nonNegativeInteger("For `query`: how long Grail may fetch data.", { default: "10" }),
  queryPollingWait: param.duration("For `query`: the delay between polls for the result.", { default: "1s" }),
  queryPollingTries: param.nonNegativeInteger("For `query`: the most polls for the result.", { default: "5" }),
  ...defineTargetParameters("threshold", "activationThreshold", { required: true }),
};

export type DynatraceValues = Values<typeof parameters>;
