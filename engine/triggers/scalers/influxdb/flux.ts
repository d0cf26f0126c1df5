// InfluxDB 2 returns the result of a Flux query as annotated CSV.
import Papa from "papaparse";
import { createInvalidResponseError, createStatusError } from "../../../net/http.ts";
import { TriggerError } from "../../../util/errors.ts";
import { withHeader } from "../../clients/http-auth.ts";
import { createHttpScaler } from "../../clients/http-scaler.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import type { InfluxValues } from "./parameters.ts";

/** The default of KEDA's client. */
const QUERY_TIMEOUT_MS = 20_000;
/** Only the first record is used, but empty tables may precede it. */
const MAX_PARSED_ROWS = 1000;
const HINTS: Record<number, string> = { 400: "check query", 404: "check organizationName and the bucket in query" };

function parseFluxResult(endpoint: string, body: string): MetricSample {
  const { data } = Papa.parse<string[]>(body, { delimiter: ",", preview: MAX_PARSED_ROWS });
  const rows = data.filter((row) => row.length > 1);
  const isTypeRow = (row: string[] | undefined): boolean => row?.[0] === "#datatype";
  if (body.trim() && !isTypeRow(rows[0])) throw createInvalidResponseError(endpoint, "annotated CSV");
  // Each table is a row of types, a row of column names, and its records.
  const start = rows.findIndex((row, index) => isTypeRow(row) && rows[index + 2] && !isTypeRow(rows[index + 2]));
  const [types, names, record] = start < 0 ? [] : rows.slice(start);
  if (!types || !names || !record) {
    const remediation = "check the query's range and filters";
    throw new TriggerError("unavailable", `${endpoint} has no data for the query`, { remediation });
  }
  if (names[1] === "error") throw new TriggerError("unavailable", `${endpoint} failed while it ran the query`);
  const column = names.indexOf("_value");
  if (!/^(double|long|unsignedLong)$/.test(types[column] ?? "") || !record[column])
    throw new TriggerError("invalid-response", "the query's first row has no number in _value");
  const value = Number(record[column]);
  return { value, details: [{ label: "query result", value }] };
}

export function createFluxScaler(values: InfluxValues, context: ScalerContext): Scaler {
  const { serverURL: url, authToken, organizationName: org, query } = values;
  const auth = authToken ? [withHeader("authorization", `Token ${authToken}`)] : [];
  const timeoutMs = Math.max(context.timeoutMs, QUERY_TIMEOUT_MS);
  const json = { query, type: "flux", dialect: { annotations: ["datatype"], header: true } };
  return createHttpScaler({ url, auth, tls: values, timeoutMs }, context, async (http) => {
    const response = await http.send({ path: ["api", "v2", "query"], query: { org }, json });
    if (response.status !== 200) throw createStatusError(http.endpoint, response, HINTS[response.status]);
    return parseFluxResult(http.endpoint, response.body);
  });
}
