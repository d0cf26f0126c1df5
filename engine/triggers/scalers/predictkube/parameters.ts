import { GO_UNITS_MS, parseGoDuration } from "../../../util/duration.ts";
import type { Values } from "../../definition.ts";
import { httpAuthParameters } from "../../parameters/http-auth-parameters.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { defineParameterType } from "../../parameters/types.ts";

const DAY_MS = 86_400_000;
const UNITS_MS = { ...GO_UNITS_MS, d: DAY_MS, w: 7 * DAY_MS };

const longDuration = defineParameterType("a duration such as 2h or 7d", (input) => parseGoDuration(input, UNITS_MS));
const required = { required: true } as const;

export const parameters = {
  prometheusAddress: param.url("Prometheus, with any path that precedes `/api/v1/query_range`.", required),
  query: param.string("PromQL that returns one series.", required),
  historyTimeWindow: param.custom(longDuration, "How much history to send.", required),
  queryStep: param.custom(longDuration, "The interval between the points of the history.", required),
  predictHorizon: param.custom(longDuration, "How far ahead to predict.", required),
  ...defineTargetParameters("threshold", "activationThreshold"),
  ...httpAuthParameters,
  apiKey: param.secret("PredictKube's API key. The other credentials are for Prometheus.", required),
};

export type PredictKubeValues = Values<typeof parameters>;
