import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { checkTls } from "../../parameters/tls-parameters.ts";
import { parameters } from "./parameters.ts";

const REQUIRED_BY_VERSION = { 2: ["organizationName"], 3: ["database", "metricKey"] } as const;
const TOKEN_DEPRECATION =
  "authToken in metadata was removed in KEDA 2.20: set authTokenFromEnv, or authToken in a TriggerAuthentication";

export const influxdb: TriggerDefinition = defineTrigger({
  type: "influxdb",
  doc: "Scales on the number that an InfluxDB query returns.",
  scalerName: "influxDBScaler",
  parameters,
  example: {
    metadata: {
      serverURL: "http://influxdb.shop.svc:8086",
      organizationName: "shop",
      query: 'from(bucket: "jobs") |> range(start: -1m) |> last()',
      thresholdValue: "10",
    },
    auth: { authToken: "TOKEN" },
  },

  getDeprecations: ({ metadata }) => (metadata.authToken ? [{ key: "authToken", message: TOKEN_DEPRECATION }] : []),

  validate({ influxVersion, queryType = "" }, validation) {
    const { isSetOrUnresolved, report } = validation;
    for (const name of influxVersion ? REQUIRED_BY_VERSION[influxVersion] : [])
      if (!isSetOrUnresolved(name)) report("error", name, `influxVersion ${influxVersion} needs ${name}`);
    if (influxVersion === "3" && !/^(influxql|flightsql)$/i.test(queryType))
      report("error", "queryType", "queryType must be InfluxQL or FlightSQL");
    checkTls(validation);
  },

  getMetricSpec({ influxVersion, organizationName, database }) {
    const scope = influxVersion === "3" ? database : organizationName;
    return { name: scope ? `influxdb-${scope}` : "influxdb", description: "the InfluxDB query" };
  },

  createScaler: async (values, context) =>
    values.influxVersion === "3"
      ? (await import("./flight.ts")).createFlightScaler(values, context)
      : (await import("./flux.ts")).createFluxScaler(values, context),
});
