import { parseHost, parsePort } from "../../../net/host.ts";
import { TriggerError } from "../../../util/errors.ts";
import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import {
  certificateParameters,
  checkConnectionString,
  defineConnectionString,
} from "../../parameters/sql-parameters.ts";
import { checkTls } from "../../parameters/tls-parameters.ts";
import { defineParameterType, type ParameterType } from "../../parameters/types.ts";
import { getDatabasePollLimits } from "../../query-polling.ts";
import { getSettings, parseConnection, SSL_MODES } from "./connection-string.ts";

const from = ["auth", "metadata"] as const;
const PARTS = ["host", "port", "userName", "dbName", "sslmode"] as const;

function defineRawListType(description: string, parse: (item: string) => unknown): ParameterType<string> {
  return defineParameterType(description, (input) =>
    input.split(",").every((item) => parse(item.trim())) ? input : undefined,
  );
}

const hostList = defineRawListType("a host name or IP address, with no scheme or port", parseHost);
const portList = defineRawListType("a port from 1 to 65535", parsePort);

export const postgresql: TriggerDefinition = defineTrigger({
  type: "postgresql",
  doc: "Scales on the number that a PostgreSQL query returns.",
  scalerName: "postgreSQLScaler",
  example: {
    metadata: { query: "SELECT count(*) FROM jobs", targetQueryValue: "10" },
    auth: { connection: "postgresql://app:PASSWORD@postgres.shop.svc:5432/shop" },
  },
  identities: ["azure-workload"],
  parameters: {
    query: param.string("One statement that returns one number.", { required: true }),
    ...defineTargetParameters("targetQueryValue", "activationTargetQueryValue"),
    connection: defineConnectionString(
      "A libpq connection string, instead of the parameters below. It may name no Unix socket, and no file but the system's CA bundle as `sslrootcert`.",
      "a postgresql:// URL with special characters percent-encoded, or pairs such as host=db user=app",
      parseConnection,
    ),
    host: param.custom(hostList, "The server.", { from }),
    port: param.custom(portList, "The server's port.", { from }),
    userName: param.string("The user.", { from }),
    password: param.secret("The password.", { from: ["auth", "env"] }),
    dbName: param.string("The database.", { from }),
    sslmode: param.enum(SSL_MODES, "As in libpq. `require` checks the certificate only if `ca` is set.", { from }),
    ...certificateParameters,
  },

  validate({ connection }, validation) {
    const { isSetOrUnresolved, report, identity } = validation;
    checkConnectionString("connection", connection, validation);
    const hasConnection = validation.isSet("connection") || validation.trigger.metadata.connectionFromEnv;
    if (hasConnection && identity?.provider !== "azure-workload")
      validation.markUnused([...PARTS, "password"], "connection replaces it");
    const missing = PARTS.filter((name) => !isSetOrUnresolved(name));
    if (missing[0] && !isSetOrUnresolved("connection")) {
      report("error", missing[0], `set connectionFromEnv or connection, or else add ${missing.join(", ")}`);
    } else if (missing[0] && identity?.provider === "azure-workload") {
      report("error", missing[0], `azure-workload does not use connection: add ${missing.join(", ")}`);
    }
    checkTls(validation);
  },

  getMetricSpec: (_, trigger) => ({
    name: "postgresql",
    description: "the PostgreSQL query",
    ...getDatabasePollLimits(trigger),
  }),

  async createScaler(values, context) {
    const { connection, host, port, userName: user, password, dbName: dbname, sslmode } = values;
    const usesParts = !connection || context.credentials.provider === "azure-workload";
    const settings = usesParts ? getSettings({ host, port, user, password, dbname, sslmode }) : connection;
    if (settings instanceof TriggerError) throw settings;
    return (await import("./driver.ts")).createPostgresScaler(settings, values, context);
  },
});
