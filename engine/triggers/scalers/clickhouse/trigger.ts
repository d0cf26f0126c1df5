import { pickTlsValues } from "../../../net/tls.ts";
import { TriggerError } from "../../../util/errors.ts";
import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { certificateParameters, defineConnectionString } from "../../parameters/sql-parameters.ts";
import { checkServerAddress, hostType, portType } from "../../parameters/store-parameters.ts";
import { checkTls, tlsParameters } from "../../parameters/tls-parameters.ts";
import { getDatabasePollLimits } from "../../query-polling.ts";
import { type ClickHouseSettings, NATIVE_PORT, parseDsn } from "./dsn.ts";

const from = ["metadata", "auth"] as const;
const poolOption = param.string("Not used: triggers share up to four connections.", { from, selectsSource: false });

export const clickhouse: TriggerDefinition = defineTrigger({
  type: "clickhouse",
  doc: "Scales on the number that a ClickHouse query returns. KEDA 2.20 does not have this type.",
  parameters: {
    query: param.string("One statement that returns one number. No row counts as 0.", { required: true }),
    ...defineTargetParameters("targetQueryValue", "activationTargetQueryValue", { required: true }),
    connectionString: defineConnectionString(
      "Replaces `host`, `port`, `username`, `password` and `database`. Its hosts are tried in turn.",
      "a clickhouse://, http:// or https:// URL, with special characters in its user and password percent-encoded",
      parseDsn,
    ),
    host: param.custom(hostType, "The server.", { from }),
    port: param.custom(portType, "The port of the native protocol.", { from, default: String(NATIVE_PORT) }),
    username: param.string("The user.", { from: [...from, "env"], default: "default" }),
    password: param.secret("The password.", { from: ["auth", "env"] }),
    database: param.string("The database.", { from, default: "default" }),
    tls: param.boolean("Whether to use TLS.", { from: ["auth"], default: "false" }),
    ...certificateParameters,
    unsafeSsl: { ...tlsParameters.unsafeSsl, from: ["auth"] },
    maxIdleConns: poolOption,
    maxOpenConns: poolOption,
    connMaxLifetime: poolOption,
  },
  example: {
    metadata: { host: "clickhouse.shop.svc", query: "SELECT count() FROM jobs", targetQueryValue: "10" },
    auth: { password: "PASSWORD" },
  },

  validate(_, validation) {
    checkServerAddress(validation, ["port", "password"]);
    checkTls(validation);
  },

  getMetricSpec: (_, trigger) => ({
    ...getDatabasePollLimits(trigger),
    name: "clickhouse",
    description: "the ClickHouse query",
  }),

  async createScaler(values, context) {
    const { connectionString, host = "", port, username, password = "", database } = values;
    if (connectionString instanceof TriggerError) throw connectionString;
    const settings: ClickHouseSettings = connectionString ?? {
      protocol: "native",
      addresses: [{ host, port }],
      username,
      password,
      database,
      isSecure: false,
      skipsVerification: false,
      httpPath: "",
      querySettings: {},
    };
    const unsafeSsl = values.unsafeSsl || settings.skipsVerification;
    const tls = values.tls || settings.isSecure ? { ...pickTlsValues(values), unsafeSsl } : undefined;
    return (await import("./scaler.ts")).createClickHouseScaler({ ...settings, tls }, values.query, context);
  },
});
