// The types that scale on the result of a KQL query: Log Analytics and Data Explorer.
import { z } from "zod";
import { parseBaseUrl } from "../../../net/url.ts";
import { TriggerError } from "../../../util/errors.ts";
import { defineHttpTrigger } from "../../clients/http-trigger.ts";
import type { MetricSample, TriggerDefinition } from "../../definition.ts";
import { entraParameters, getApiAddress, validateAzureLogin, validatePrivateCloud } from "../../parameters/azure.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { tlsParameters } from "../../parameters/tls-parameters.ts";
import { defineParameterType } from "../../parameters/types.ts";
import { buildEntraConnection } from "./connection.ts";

/** Queries often take longer than the default timeout of a request. */
const TIMEOUT_FACTOR = 5;
/** In Data Explorer's status table, a lower level is more severe. */
const ERROR_LEVEL = 2;
const QUERY_HINT = "make the query return one row whose first column is a number, as count does";
const EXAMPLE_AUTH = { tenantId: "TENANT_ID", clientId: "CLIENT_ID", clientSecret: "CLIENT_SECRET" };

const queryParameters = {
  query: param.string("KQL that returns one row, whose first column is the value.", { required: true }),
  ...defineTargetParameters("threshold", "activationThreshold", { required: true }),
};

const rowsSchema = z.lazy(() => z.array(z.array(z.unknown())));
const logsSchema = z
  .lazy(() => z.object({ tables: z.array(z.object({ rows: rowsSchema })), error: z.unknown().optional() }))
  .describe("a query result");
const framesSchema = z
  .lazy(() => {
    const optionalFlag = z.boolean().optional();
    const Columns = z.array(z.object({ ColumnName: z.string().optional() })).optional();
    const table = { TableKind: z.string().optional(), Columns, Rows: z.array(z.unknown()).optional() };
    return z.array(z.object({ FrameType: z.string(), ...table, HasErrors: optionalFlag, Cancelled: optionalFlag }));
  })
  .describe("the frames of a query result");

function createPartialResultError(): TriggerError {
  return new TriggerError("unavailable", "the query failed part of the way", { remediation: "simplify the query" });
}

function hasErrorStatus(frames: z.infer<typeof framesSchema>): boolean {
  const { Columns = [], Rows = [] } = frames.find(({ TableKind }) => TableKind === "QueryCompletionInformation") ?? {};
  const levelIndex = Columns.findIndex(({ ColumnName }) => ColumnName === "Level");
  return Rows.some(
    (row) => Array.isArray(row) && typeof row[levelIndex] === "number" && row[levelIndex] <= ERROR_LEVEL,
  );
}

function buildSample(rows: unknown[][] = []): MetricSample {
  const options = { remediation: QUERY_HINT };
  if (rows.length > 1) throw new TriggerError("invalid-config", `the query returned ${rows.length} rows`, options);
  const value = rows[0]?.[0] ?? undefined;
  // JSON has no NaN, so that value of a real column is a string.
  if (value === undefined || value === "NaN")
    throw new TriggerError("unavailable", "the query returned no data", options);
  if (typeof value !== "number" || value < 0)
    throw new TriggerError("invalid-config", "the first column of the result is not a number of 0 or more", options);
  return { value, details: [{ label: "query result", value }] };
}

const logsSources = { from: ["auth", "metadata", "env"] } as const;
const loginOptions = { ...logsSources, selectsSource: false } as const;

export const azureLogAnalytics: TriggerDefinition = defineHttpTrigger({
  type: "azure-log-analytics",
  doc: "Scales on a KQL query in an Azure Log Analytics workspace. Requires the Log Analytics Reader role.",
  parameters: {
    workspaceId: param.string("The workspace's ID.", { ...logsSources, required: true }),
    ...queryParameters,
    tenantId: param.string("The client's tenant.", loginOptions),
    clientId: param.string("The Entra ID client, without pod identity.", loginOptions),
    clientSecret: param.secret("The client's secret.", logsSources),
    ...entraParameters,
    logAnalyticsResourceURL: param.string("For the `Private` cloud: the query API."),
    timeout: param.duration("The timeout of a read. Default: 5 times the controller's."),
    unsafeSsl: tlsParameters.unsafeSsl,
  },
  example: {
    metadata: {
      workspaceId: "WORKSPACE_ID",
      query: "AppRequests | where TimeGenerated > ago(5m) | count",
      threshold: "100",
    },
    auth: EXAMPLE_AUTH,
  },
  identities: ["azure-workload"],
  validate({ cloud }, validation) {
    validatePrivateCloud(cloud, validation, "logAnalyticsResourceURL");
    validateAzureLogin(validation, { withoutIdentity: ["tenantId", "clientId", "clientSecret"] });
  },
  getMetricSpec: ({ workspaceId = "" }) => ({
    name: `azure-log-analytics-${workspaceId}`,
    description: "the Log Analytics query",
  }),
  getConnection: (values, { timeoutMs }) => ({
    ...buildEntraConnection(getApiAddress("logAnalytics", values.cloud, values.logAnalyticsResourceURL), values),
    tls: { unsafeSsl: values.unsafeSsl },
    timeoutMs: values.timeout || TIMEOUT_FACTOR * timeoutMs,
  }),
  async read(http, { workspaceId, query }) {
    const response = await http.send({ path: ["v1", "workspaces", workspaceId, "query"], json: { query } });
    const remediations = { 400: "check query", 403: "assign the Log Analytics Reader role", 404: "check workspaceId" };
    const { tables, error } = http.parseJson(response, logsSchema, remediations);
    if (error) throw createPartialResultError();
    if (tables.length <= 1) return buildSample(tables[0]?.rows);
    throw new TriggerError("invalid-config", `the query returned ${tables.length} tables`, { remediation: QUERY_HINT });
  },
});

const clusterUrl = defineParameterType("a URL such as https://NAME.REGION.kusto.windows.net", parseBaseUrl);
const explorerLoginOptions = { from: ["metadata", "auth", "env"], selectsSource: false } as const;

export const azureDataExplorer: TriggerDefinition = defineHttpTrigger({
  type: "azure-data-explorer",
  doc: "Scales on a KQL query in an Azure Data Explorer database. Requires the database's viewer role.",
  parameters: {
    endpoint: param.custom(clusterUrl, "The cluster.", { required: true }),
    databaseName: param.string("The database.", { required: true }),
    ...queryParameters,
    tenantId: param.string("The client's tenant.", explorerLoginOptions),
    clientId: param.string("The Entra ID client, without pod identity.", explorerLoginOptions),
    clientSecret: param.secret("The client's secret."),
    ...entraParameters,
  },
  example: {
    metadata: {
      endpoint: "https://shop.westeurope.kusto.windows.net",
      databaseName: "shop",
      query: "Orders | where State == 'pending' | count",
      threshold: "100",
    },
    auth: EXAMPLE_AUTH,
  },
  identities: ["azure-workload"],
  getDeprecations: ({ metadata }) =>
    ["clientSecret", "clientSecretFromEnv"]
      .filter((key) => key in metadata)
      .map((key) => ({
        key,
        message: `${key} is ignored: supply the parameter clientSecret in a TriggerAuthentication`,
      })),
  validate: (_, validation) =>
    validateAzureLogin(validation, { withoutIdentity: ["tenantId", "clientId", "clientSecret"] }),
  getMetricSpec: ({ databaseName }) => ({
    name: `azure-data-explorer-${databaseName}`,
    description: `the query in database ${databaseName}`,
  }),
  getConnection: (values) => ({ ...buildEntraConnection(values.endpoint.origin, values), url: values.endpoint }),
  async read(http, { databaseName, query }) {
    const headers = { accept: "application/json", "x-ms-readonly": "true" };
    const response = await http.send({
      path: ["v2", "rest", "query"],
      headers,
      json: { db: databaseName, csl: query },
    });
    const remediations = { 400: "check query and databaseName", 403: "assign the database's viewer role" };
    const frames = http.parseJson(response, framesSchema, remediations);
    const completion = frames.find(({ FrameType }) => FrameType === "DataSetCompletion");
    // An error that occurs after the response has begun replaces a row.
    const rows = rowsSchema.safeParse(frames.find(({ TableKind }) => TableKind === "PrimaryResult")?.Rows ?? []);
    if (!completion || completion.HasErrors || completion.Cancelled || hasErrorStatus(frames) || !rows.success)
      throw createPartialResultError();
    return buildSample(rows.data);
  },
});
