import type { Values } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { tlsParameters } from "../../parameters/tls-parameters.ts";

export const parameters = {
  serverURL: param.url("The server.", { from: ["metadata", "auth"], required: true }),
  influxVersion: param.enum(["2", "3"], "Version 2 runs Flux over HTTP, and 3 uses Arrow Flight.", { default: "2" }),
  query: param.string(
    "Version 2 uses `_value` of the first row. Version 3 uses the last row, and no row counts as 0.",
    {
      required: true,
    },
  ),
  ...defineTargetParameters("thresholdValue", "activationThresholdValue"),
  authToken: param.secret("An API token.", { from: ["env", "auth", "metadata"] }),
  organizationName: param.string("For version 2: the organization.", { from: ["metadata", "env", "auth"] }),
  database: param.string("For version 3: the database.", { from: ["metadata", "auth"] }),
  metricKey: param.string("For version 3: the column of the number."),
  queryType: param.string("For version 3: `InfluxQL` or `FlightSQL`.", { default: "InfluxQL" }),
  ...tlsParameters,
} as const;

export type InfluxValues = Values<typeof parameters>;
