import { z } from "zod";
import { parseUrl } from "../../net/url.ts";
import { TriggerError } from "../../util/errors.ts";
import { createFailoverScaler } from "../clients/failover.ts";
import { buildConnection } from "../clients/http-auth.ts";
import type { HttpSession } from "../clients/http-session.ts";
import { defineTrigger, type MetricSample, type TriggerDefinition } from "../definition.ts";
import { checkHttpAuth, httpAuthParameters } from "../parameters/http-auth-parameters.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";
import { defineListType } from "../parameters/types.ts";

/** KEDA's client times out after a minute. */
const QUERY_TIMEOUT_MS = 60_000;

const endpointList = defineListType("a comma-separated list of http://, https://, tcp:// or ssl:// URLs", (item) =>
  parseUrl(item.replace(/^tcp:/, "http:").replace(/^ssl:/, "https:"), ["http", "https"]),
);
const cursorSchema = z.lazy(() => z.object({ result: z.array(z.unknown()) })).describe("an AQL cursor");

async function runQuery(http: HttpSession, dbName: string, query: string): Promise<MetricSample> {
  // Two results show that there is more than one. The server then frees the cursor after `ttl` seconds.
  const json = { query, batchSize: 2, ttl: 5, options: { maxRuntime: QUERY_TIMEOUT_MS / 1000 } };
  const { result } = http.parseJson(await http.send({ path: ["_db", dbName, "_api", "cursor"], json }), cursorSchema, {
    400: "check the syntax of query",
    404: "check dbName and the collections in query",
  });
  const { value } = (result[0] ?? {}) as { value?: unknown };
  if (result.length === 1 && typeof value === "number")
    return { value, details: [{ label: "database", value: dbName }] };
  const problem = result.length > 1 ? "several results" : result.length === 0 ? "no result" : "no number in value";
  const remediation = 'return one object such as {"value": 3}';
  throw new TriggerError("invalid-response", `the query returned ${problem}`, { remediation });
}

export const arangodb: TriggerDefinition = defineTrigger({
  type: "arangodb",
  doc: "Scales on the `value` of the one object that an ArangoDB query returns.",
  scalerName: "arangoDBScaler",
  parameters: {
    endpoints: param.custom(endpointList, "The coordinators, which are tried in turn.", {
      from: ["auth", "metadata"],
      required: true,
      secret: true,
    }),
    dbName: param.string("The database.", { from: ["metadata", "auth"], required: true }),
    query: param.string("The AQL query.", { required: true }),
    ...defineTargetParameters("queryValue", "activationQueryValue"),
    collection: param.string("Not used. KEDA requires it, and checks that it exists."),
    connectionLimit: param.number("Not used, as in KEDA."),
    ...httpAuthParameters,
  },
  example: {
    metadata: {
      endpoints: "https://arangodb.shop.svc:8529",
      dbName: "shop",
      collection: "jobs",
      query: 'RETURN {"value": LENGTH(jobs)}',
      queryValue: "10",
      authModes: "basic",
    },
    auth: { username: "scaler", password: "PASSWORD" },
  },
  validate: (values, validation) => checkHttpAuth(values, validation),
  getMetricSpec: () => ({ name: "arangodb", description: "the ArangoDB query" }),

  async createScaler(values, context) {
    const { createHttpScaler } = await import("../clients/http-scaler.ts");
    const connections = values.endpoints.map((url) => buildConnection(url, { ...values, timeout: QUERY_TIMEOUT_MS }));
    const readValue = (http: HttpSession): Promise<MetricSample> => runQuery(http, values.dbName, values.query);
    return createFailoverScaler(connections.map((connection) => createHttpScaler(connection, context, readValue)));
  },
});
