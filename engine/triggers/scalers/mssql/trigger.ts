import { TriggerError } from "../../../util/errors.ts";
import { defineTrigger, type TriggerDefinition } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { checkConnectionString, defineConnectionString } from "../../parameters/sql-parameters.ts";
import { checkServerAddress, portType, serverType } from "../../parameters/store-parameters.ts";
import { tlsParameters } from "../../parameters/tls-parameters.ts";
import { getDatabasePollLimits } from "../../query-polling.ts";
import { parseConnectionString } from "./connection-string.ts";

const from = ["auth", "metadata"] as const;
/** Azure's certificates are valid for these names, and not for a `privatelink` alias. */
const AZURE_SQL_HOST = /(?<!\.privatelink)\.database\.windows\.net(:\d+)?$/i;

export const mssql: TriggerDefinition = defineTrigger({
  type: "mssql",
  doc: "Scales on the number that a Microsoft SQL Server query returns.",
  example: {
    metadata: { query: "SELECT COUNT(*) FROM jobs", targetValue: "10" },
    auth: { connectionString: "sqlserver://app:PASSWORD@mssql.shop.svc:1433?database=shop&encrypt=true" },
  },
  identities: ["azure-workload"],
  parameters: {
    query: param.string("A batch that returns one number. No row counts as 0.", { required: true }),
    ...defineTargetParameters("targetValue", "activationTargetValue", { required: true }),
    connectionString: defineConnectionString(
      "Replaces the parameters below, except `ca` and `unsafeSsl`. Without `encrypt`, TLS is used if the server offers it, and the certificate is verified only with `ca` or a pod identity.",
      "a sqlserver:// URL, or pairs such as server=db;user id=app;password=…",
      parseConnectionString,
    ),
    host: param.custom(serverType, "The server.", { from }),
    port: param.custom(portType, "The server's port, if it is not 1433.", { from }),
    username: param.string("A SQL login, or `DOMAIN\\user` for NTLM. Not used with a pod identity.", { from }),
    password: param.secret("The password.", { from: ["auth", "env"] }),
    database: param.string("The database.", { from }),
    ca: tlsParameters.ca,
    unsafeSsl: {
      ...tlsParameters.unsafeSsl,
      doc: "Accept any server certificate, except with `encrypt=strict`. With a pod identity, admission warns until it is set, unless `host` is in Azure SQL.",
    },
  },

  validate({ connectionString }, validation) {
    checkServerAddress(validation, ["port", "password"]);
    checkConnectionString("connectionString", connectionString, validation);
    if (validation.identity) validation.markUnused(["password"], "podIdentity replaces it");
  },

  describeStricterTls({ metadata: { host = "", connectionStringFromEnv } }, authNames, provider) {
    const isHostReplaced =
      connectionStringFromEnv || authNames.includes("connectionString") || authNames.includes("host");
    if (provider !== "azure-workload" || (!isHostReplaced && AZURE_SQL_HOST.test(host.trim()))) return undefined;
    return "unlike KEDA, with a pod identity and no encrypt option reads fail unless the server's certificate names the host and chains to ca or a public CA";
  },

  getMetricSpec: (_, trigger) => ({
    ...getDatabasePollLimits(trigger),
    name: "mssql",
    description: "the SQL Server query",
  }),

  async createScaler(values, context) {
    const { connectionString, host, port, username: user = "", password = "", database } = values;
    if (connectionString instanceof TriggerError) throw connectionString;
    const settings = connectionString ?? { host: "", port, ...host, user, password, database };
    return (await import("./driver.ts")).createMssqlScaler(settings, values, context);
  },
});
