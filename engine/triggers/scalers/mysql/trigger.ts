import { TriggerError } from "../../../util/errors.ts";
import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import {
  certificateParameters,
  checkConnectionString,
  defineConnectionString,
} from "../../parameters/sql-parameters.ts";
import { checkServerAddress, hostType, portType } from "../../parameters/store-parameters.ts";
import { checkTls } from "../../parameters/tls-parameters.ts";
import { getDatabasePollLimits } from "../../query-polling.ts";
import { DEFAULT_PORT, parseDsn } from "./dsn.ts";

const from = ["metadata", "auth"] as const;

export const mysql: TriggerDefinition = defineTrigger({
  type: "mysql",
  doc: "Scales on the number that a MySQL query returns.",
  scalerName: "mySQLScaler",
  example: {
    metadata: { query: "SELECT COUNT(*) FROM jobs", queryValue: "10" },
    auth: { connectionString: "app:PASSWORD@tcp(mysql.shop.svc:3306)/shop" },
  },
  parameters: {
    query: param.string(
      "A query that returns one number. Several statements need `multiStatements=true` in `connectionString`.",
      { required: true },
    ),
    ...defineTargetParameters("queryValue", "activationQueryValue", { required: true }),
    connectionString: defineConnectionString(
      "Replaces the parameters below. Add `?tls=true`, `skip-verify` or `preferred` for TLS.",
      "of the form user:password@tcp(host:3306)/database",
      parseDsn,
    ),
    host: param.custom(hostType, "The server. TLS is used if `ca` or `cert` is set.", { from }),
    port: param.custom(portType, "The server's port.", { from, default: String(DEFAULT_PORT) }),
    username: param.string("The user.", { from: ["metadata", "auth", "env"] }),
    password: param.secret("The password.", { from: ["auth", "env"] }),
    dbName: param.string("The database.", { from }),
    ...certificateParameters,
  },

  validate({ connectionString }, validation) {
    checkServerAddress(validation, ["port", "password"]);
    checkConnectionString("connectionString", connectionString, validation);
    checkTls(validation);
  },

  getMetricSpec: (_, trigger) => ({
    ...getDatabasePollLimits(trigger),
    name: trigger.metadata.dbName ? `mysql-${trigger.metadata.dbName.trim()}` : "mysql",
    description: "the MySQL query",
  }),

  async createScaler(values, context) {
    const { connectionString, host = "", port, username: user = "", password = "", dbName: database = "" } = values;
    if (connectionString instanceof TriggerError) throw connectionString;
    const tls = values.ca || values.cert ? ("verify" as const) : ("off" as const);
    const parts = { host, port, user, password, database, tls, variables: [] };
    return (await import("./driver.ts")).createMysqlScaler(connectionString ?? parts, values, context);
  },
});
