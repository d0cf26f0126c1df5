import process from "node:process";
import { z } from "zod";
import { TriggerError, type TriggerErrorCode } from "../../util/errors.ts";
import { withHeader } from "../clients/http-auth.ts";
import { defineHttpTrigger } from "../clients/http-trigger.ts";
import { buildEmptySample, createNoDataError } from "../clients/query-results.ts";
import type { MetricSample, TriggerDefinition } from "../definition.ts";
import { defineTargetParameters, param } from "../parameters/param.ts";

const DEFAULT_HOST = "api.newrelic.com";
const HOSTS_BY_REGION = new Map([
  ["us", DEFAULT_HOST],
  ["eu", "api.eu.newrelic.com"],
  ["jp", "api.jp.newrelic.com"],
  ["staging", "staging-api.newrelic.com"],
]);
const KEY_HINT = "check queryKey and region";
const GRAPHQL_QUERY =
  "query($accountId: Int!, $query: Nrql!) { actor { account(id: $accountId) { nrql(query: $query) { results } } } }";
/** NRQL adds these to a row, beside the selected values. */
const IMPLICIT_FIELDS = ["timestamp", "beginTimeSeconds", "endTimeSeconds", "inspectedCount", "facet"];
const CODES_BY_ERROR_CLASS = new Map<unknown, TriggerErrorCode>([
  ["TOO_MANY_REQUESTS", "rate-limited"],
  ["TIMEOUT", "timeout"],
  ["SERVER_ERROR", "unavailable"],
  ["INTERNAL_SERVER_ERROR", "unavailable"],
  ["ACCESS_DENIED", "forbidden"],
  ["FORBIDDEN", "forbidden"],
]);

const responseSchema = z
  .lazy(() => {
    const extensions = z.object({ errorClass: z.unknown().optional(), error_code: z.unknown().optional() });
    const error = z.object({ extensions: extensions.nullish() });
    const nrql = z.object({ results: z.array(z.record(z.string(), z.unknown())) });
    const data = z.object({ actor: z.object({ account: z.object({ nrql }) }) });
    return z.union([z.object({ errors: z.array(error).min(1) }), z.object({ data })]);
  })
  .describe("a NerdGraph NRQL result");

/** A function such as percentile() nests its values in an object. */
function listRowValues(row: Record<string, unknown>): unknown[] {
  return Object.entries(row)
    .filter(([field]) => !IMPLICIT_FIELDS.includes(field))
    .flatMap(([, value]) => (value && typeof value === "object" ? Object.values(value) : [value]));
}

function buildSample(rows: Record<string, unknown>[], noDataError: boolean): MetricSample {
  const values = rows[0] ? listRowValues(rows[0]) : [null];
  const [value, ...others] = values.filter((item) => typeof item === "number");
  if (value !== undefined) {
    const isAmbiguous = others.length > 0 || rows.length > 1;
    const warning = isAmbiguous ? "the result has several numbers, and the first of the first row is used" : undefined;
    return { value, warning, details: [{ label: "result", value }] };
  }
  if (!values.includes(null))
    throw new TriggerError("invalid-config", "the result has no number", { remediation: "select one number in nrql" });
  if (noDataError) throw createNoDataError("New Relic");
  return buildEmptySample();
}

const from = ["auth", "metadata"] as const;

export const newRelic: TriggerDefinition = defineHttpTrigger({
  type: "new-relic",
  scalerName: "newrelicScaler",
  doc: "Scales on an NRQL query, through New Relic's NerdGraph API. The variable `NEW_RELIC_NERDGRAPH_BASE_URL` in the controller's environment replaces the URL of that API.",
  parameters: {
    nrql: param.string("A query that selects one number.", { required: true }),
    ...defineTargetParameters("threshold", "activationThreshold", { required: true }),
    account: param.positiveInteger("The account's ID.", { required: true, from }),
    region: param.string("`US`, `EU` or `JP`.", { default: "US", from }),
    queryKey: param.secret("A user API key.", { required: true, from }),
    noDataError: param.boolean("Whether an empty or null result is a failure, instead of 0.", { default: "false" }),
  },
  example: {
    metadata: {
      account: "1234567",
      nrql: "SELECT rate(count(*), 1 second) FROM Transaction WHERE appName = 'shop' SINCE 2 minutes ago",
      threshold: "100",
    },
    auth: { queryKey: "USER_KEY" },
  },

  validate(values, { trigger, report }) {
    const region = values.region || trigger.metadata.region || "US";
    if (!HOSTS_BY_REGION.has(region.toLowerCase()))
      report("warning", "region", "region is not US, EU or JP: US is used");
  },
  getMetricSpec: () => ({ name: "new-relic", description: "the NRQL query" }),

  getConnection({ region, queryKey }) {
    const host = HOSTS_BY_REGION.get(region.toLowerCase()) ?? DEFAULT_HOST;
    // The setting of New Relic's Go client. It comes from the controller's environment, never from a tenant.
    const url = new URL(process.env.NEW_RELIC_NERDGRAPH_BASE_URL || `https://${host}/graphql`);
    return { url, auth: [withHeader("api-key", queryKey)] };
  },

  async read(http, { account, nrql, noDataError }) {
    const response = await http.send({
      json: { query: GRAPHQL_QUERY, variables: { accountId: account, query: nrql } },
    });
    const body = http.parseJson(response, responseSchema, { 401: KEY_HINT });
    if ("data" in body) return buildSample(body.data.actor.account.nrql.results, noDataError);
    if (body.errors.some(({ extensions }) => extensions?.error_code === "BAD_API_KEY"))
      throw new TriggerError("unauthenticated", `${http.endpoint} rejected the API key`, { remediation: KEY_HINT });
    const code = CODES_BY_ERROR_CLASS.get(body.errors[0]?.extensions?.errorClass) ?? "invalid-config";
    const remediation = "run nrql in the query builder, and check that the key's user may read the account";
    throw new TriggerError(code, `${http.endpoint} returned a GraphQL error for the query`, { remediation });
  },
});
