// Log Analytics, Data Explorer, Azure Monitor, Application Insights and Key Vault as in their REST references.
import { hasAudience } from "./azure-tokens.ts";
import { type FakeResponse, type FakeServer, type RecordedRequest, startFakeServer } from "./http-server.ts";

type Rows = unknown[][];

const SECRET_NOT_FOUND = { status: 404, body: { error: { code: "SecretNotFound", message: "CANARY" } } };

export interface FakeAzureApis extends FakeServer {
  /** By KQL query: the rows of the result, or a complete response. */
  queries: Map<string, Rows | FakeResponse>;
  /** By metric name or ID: the values of one series, oldest first, or a complete response. */
  metrics: Map<string, (number | null)[] | FakeResponse>;
  /** By `NAME` or `NAME/VERSION`. */
  secrets: Map<string, string | FakeResponse>;
}

function buildLogsResult(rows: Rows): object {
  return { tables: [{ name: "PrimaryResult", columns: [{ name: "Count", type: "real" }], rows }] };
}

/** `statusLevel` is the severity in the status table: 2 is an error, 3 a warning and 4 information. */
export function buildKustoFrames(Rows: unknown[], completion = {}, statusLevel = 4): object[] {
  const table = { FrameType: "DataTable", Columns: [{ ColumnName: "Count", ColumnType: "real" }] };
  return [
    { FrameType: "DataSetHeader", IsProgressive: false, Version: "v2.0" },
    { ...table, TableId: 0, TableKind: "QueryProperties", TableName: "@ExtendedProperties", Rows: [[999]] },
    { ...table, TableId: 1, TableKind: "PrimaryResult", TableName: "PrimaryResult", Rows },
    {
      FrameType: "DataTable",
      TableId: 2,
      TableKind: "QueryCompletionInformation",
      TableName: "QueryCompletionInformation",
      Columns: [
        { ColumnName: "ClientRequestId", ColumnType: "string" },
        { ColumnName: "Level", ColumnType: "int" },
        { ColumnName: "Payload", ColumnType: "string" },
      ],
      Rows: [["request", statusLevel, "CANARY"]],
    },
    { FrameType: "DataSetCompletion", HasErrors: false, Cancelled: false, ...completion },
  ];
}

function buildMonitorResult(values: (number | null)[], { pathname, searchParams }: URL): object {
  const { aggregation = "", metricnames, timespan } = Object.fromEntries(searchParams);
  const data = values.map((value, index) => ({
    timeStamp: `2025-01-01T00:0${index}:00Z`,
    ...(value !== null && { [aggregation.toLowerCase()]: value }),
  }));
  const metric = { id: `${pathname}/${metricnames}`, type: "Microsoft.Insights/metrics", name: { value: metricnames } };
  const timeseries = [{ metadatavalues: [], data }];
  return { timespan, value: [{ ...metric, unit: "Count", errorCode: "Success", timeseries }] };
}

function buildResponse<T extends unknown[]>(
  known: T | FakeResponse | undefined,
  build: (value: T) => unknown,
): FakeResponse {
  return Array.isArray(known)
    ? { body: build(known) }
    : (known ?? { status: 400, body: { error: { code: "BadArgumentError", message: "CANARY" } } });
}

function routeRequest(state: Omit<FakeAzureApis, keyof FakeServer>, { url, body }: RecordedRequest): FakeResponse {
  const { pathname, searchParams } = url;
  const aggregation = searchParams.get("aggregation") ?? "";
  if (/^\/v1\/workspaces\/[^/]+\/query$/.test(pathname))
    return buildResponse(state.queries.get(JSON.parse(body).query), buildLogsResult);
  if (pathname === "/v2/rest/query")
    return buildResponse(state.queries.get(JSON.parse(body).csl), (rows) => buildKustoFrames(rows));
  if (/^\/subscriptions\/.+\/providers\/Microsoft.Insights\/metrics$/.test(pathname)) {
    const known = state.metrics.get(searchParams.get("metricnames") ?? "");
    return buildResponse(known, (values) => buildMonitorResult(values, url));
  }
  const metricId = /^\/v1\/apps\/[^/]+\/metrics\/(.+)$/.exec(pathname)?.[1];
  if (metricId) {
    const window = { start: "2025-01-01T00:00:00Z", end: "2025-01-01T00:05:00Z" };
    return buildResponse(state.metrics.get(metricId), ([value]) => ({
      value: { ...window, [metricId]: { [aggregation]: value } },
    }));
  }
  const secret = state.secrets.get(pathname.replace(/^\/secrets\//, "")) ?? SECRET_NOT_FOUND;
  return typeof secret === "string" ? { body: { value: secret } } : secret;
}

/** It requires a token whose audience is the address in the request's Host header. */
export async function startAzureApis(): Promise<FakeAzureApis> {
  const state = { queries: new Map(), metrics: new Map(), secrets: new Map() };
  const server = await startFakeServer((request) => {
    const { authorization, host } = request.headers;
    const isAuthorized = ["http", "https"].some((scheme) => hasAudience(authorization, `${scheme}://${host}`));
    return isAuthorized ? routeRequest(state, request) : { status: 401 };
  });
  return { ...server, ...state };
}
