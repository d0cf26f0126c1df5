// Sumo Logic's Search Job API and metrics query API, as in their references.
import { buildBasicAuthorization } from "../../../engine/net/url.ts";
import { type FakeResponse, type FakeServer, type RecordedRequest, startFakeServer } from "./http-server.ts";

/** The JSON text of a log query. */
export interface ScriptedSearch {
  /** The `_count` of each record. */
  counts: number[];
  /** The number of polls before the job is done. */
  pendingPolls?: number;
  /** Overrides fields of the final status. */
  status?: object;
  /** Default: the request's limit. */
  pageSize?: number;
}

export interface FakeSumoLogic extends FakeServer {
  /** The jobs that have not been deleted, by ID. */
  jobs: Map<string, ScriptedSearch>;
}

/** Each row's query is the JSON of each series' values, or else a syntax error. */
function respondToMetricsQuery(body: string): FakeResponse {
  const { queries }: { queries: { rowId: string; query: string }[] } = JSON.parse(body);
  if (!queries.every(({ query }) => query.startsWith("["))) {
    const errors = [{ code: "metrics:query_parse_error", message: "CANARY" }];
    return { body: { queryResult: [], errors: { id: "1", errors } } };
  }
  const queryResult = queries.map(({ rowId, query }) => {
    const timeSeries = JSON.parse(query).map((values: number[]) => ({
      metricDefinition: { metric: "requests", dimensions: {} },
      points: { timestamps: [...values.keys()], values },
    }));
    return { rowId, timeSeriesList: { timeSeries } };
  });
  return { body: { queryResult, errors: { id: "1", errors: [] } } };
}

function respondToJobRequest({ pathname, searchParams }: URL, job: ScriptedSearch): FakeResponse {
  const { counts, pendingPolls = 0, pageSize = Number(searchParams.get("limit")) } = job;
  if (pathname.endsWith("/records")) {
    const page = counts.slice(Number(searchParams.get("offset"))).slice(0, pageSize);
    return { body: { records: page.map((count) => ({ map: { _count: `${count}` } })) } };
  }
  job.pendingPolls = pendingPolls - 1;
  const pending = { histogramBuckets: [], pendingErrors: [], pendingWarnings: [] };
  if (pendingPolls > 0) return { body: { state: "GATHERING RESULTS", messageCount: 0, recordCount: 0, ...pending } };
  const status = { state: "DONE GATHERING RESULTS", messageCount: counts.length, recordCount: counts.length };
  return { body: { ...status, ...pending, ...job.status } };
}

/** The access ID is `monitor`. `intercept` may respond in the server's stead. */
export async function startSumoLogic(
  accessKey: string,
  intercept?: (request: RecordedRequest) => FakeResponse | undefined,
): Promise<FakeSumoLogic> {
  const jobs: FakeSumoLogic["jobs"] = new Map();
  const respond = ({ method, url, headers, body }: RecordedRequest): FakeResponse => {
    if (headers.authorization !== buildBasicAuthorization("monitor", accessKey)) return { status: 401 };
    if (url.pathname === "/api/v1/metricsQueries") return respondToMetricsQuery(body);
    if (url.pathname === "/api/v1/search/jobs") {
      const id = crypto.randomUUID();
      jobs.set(id, JSON.parse(JSON.parse(body).query));
      return { status: 202, headers: { "set-cookie": `JSESSIONID=${id}; Path=/api` }, body: { id } };
    }
    const id = url.pathname.split("/")[5] ?? "";
    const job = jobs.get(id);
    if (!job || headers.cookie !== `JSESSIONID=${id}`) return { status: 404, body: { code: "jobid.invalid" } };
    if (method !== "DELETE") return respondToJobRequest(url, job);
    jobs.delete(id);
    return { body: { id } };
  };
  return { ...(await startFakeServer((request) => intercept?.(request) ?? respond(request))), jobs };
}
