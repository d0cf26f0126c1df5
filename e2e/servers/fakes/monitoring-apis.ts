// Query APIs of monitoring services, as in their references. Each checks its credential, and then responds with the
// JSON that is in the request's query text, so that a test shows the result beside its expectation.
import { buildBasicAuthorization } from "../../../engine/net/url.ts";
import { type FakeServer, startFakeServer } from "./http-server.ts";

const UNAUTHORIZED = { status: 401 };
const NOT_FOUND = { status: 404 };

/** The query is the fields of the response. */
export function startLoki(token: string): Promise<FakeServer> {
  return startFakeServer(({ url, headers }) => {
    if (headers.authorization !== `Bearer ${token}` || !headers["x-scope-orgid"]) return UNAUTHORIZED;
    if (!/^(\/gateway)?\/loki\/api\/v1\/query$/.test(url.pathname)) return NOT_FOUND;
    return { body: { status: "success", ...JSON.parse(url.searchParams.get("query") ?? "") } };
  });
}

/** The account is 1. The query is the list of results, or a GraphQL error. */
export function startNewRelic(apiKey: string): Promise<FakeServer> {
  return startFakeServer(({ url, headers, body }) => {
    if (url.pathname !== "/graphql") return NOT_FOUND;
    if (headers["api-key"] !== apiKey) return UNAUTHORIZED;
    const { accountId, query } = JSON.parse(body).variables;
    const results = accountId === 1 ? JSON.parse(query) : { extensions: { errorClass: "ACCESS_DENIED" } };
    if (Array.isArray(results)) return { body: { data: { actor: { account: { nrql: { results } } } } } };
    return { body: { data: { actor: { account: { nrql: null } } }, errors: [{ message: apiKey, ...results }] } };
  });
}

/** A metric selector is each series' values. A DQL query is the responses to its execution and to each poll. */
export function startDynatrace(token: string): Promise<FakeServer> {
  const pendingResponses = new Map<string | null, object[]>();
  return startFakeServer(({ url: { pathname, searchParams }, headers, body }) => {
    const isMetrics = pathname === "/api/v2/metrics/query";
    if (headers.authorization !== `${isMetrics ? "Api-Token" : "Bearer"} ${token}`) return UNAUTHORIZED;
    if (isMetrics) {
      const data = JSON.parse(searchParams.get("metricSelector") ?? "").map((values: unknown[]) => ({
        dimensions: [],
        dimensionMap: {},
        timestamps: values.map((_, index) => index * 60_000),
        values,
      }));
      const result = [{ metricId: "requests", dataPointCountRatio: 0, dimensionCountRatio: 0, data }];
      return { body: { totalCount: data.length, nextPageKey: null, resolution: "1m", result, warnings: [] } };
    }
    if (pathname === "/platform/storage/query/v1/query:poll")
      return { body: pendingResponses.get(searchParams.get("request-token"))?.shift() };
    if (pathname !== "/platform/storage/query/v1/query:execute") return NOT_FOUND;
    const [first, ...rest] = JSON.parse(JSON.parse(body).query);
    if (first.result) return { body: first };
    const requestToken = `${crypto.randomUUID()}+/==`;
    pendingResponses.set(requestToken, rest);
    return { status: 202, body: { ...first, requestToken } };
  });
}

/** The user is `monitor`, and `secret` is its password or token. The saved search's name is the lines to export. */
export function startSplunk(secret: string): Promise<FakeServer> {
  const authorizations = [`Bearer ${secret}`, buildBasicAuthorization("monitor", secret)];
  return startFakeServer(({ url, headers, body }) => {
    if (!authorizations.includes(headers.authorization ?? "")) return UNAUTHORIZED;
    if (url.pathname + url.search !== "/servicesNS/monitor/search/search/jobs/export?output_mode=json")
      return NOT_FOUND;
    const lines = JSON.parse(new URLSearchParams(body).get("search")?.replace("savedsearch ", "") ?? "");
    return { body: lines.map((line: object) => `${JSON.stringify(line)}\n`).join("") };
  });
}

/** The program is the `[type, message]` of each event. A message spans several lines, as the service sends it. */
export function startSignalFlow(token: string): Promise<FakeServer> {
  return startFakeServer(({ url: { pathname, searchParams }, headers, body }) => {
    if (headers["x-sf-token"] !== token) return UNAUTHORIZED;
    if (pathname !== "/v2/signalflow/execute") return NOT_FOUND;
    if (!(Number(searchParams.get("start")) < Number(searchParams.get("stop")))) return { status: 400 };
    const events = [["control-message", { event: "STREAM_START", timestampMs: 0 }], ...JSON.parse(body)].map(
      ([type, message]) => `event: ${type}\n${JSON.stringify(message, null, 2).replace(/^/gm, "data: ")}\n\n`,
    );
    return { headers: { "content-type": "text/event-stream" }, body: events.join("") };
  });
}

/** The metric is `shop.requests`. The filter is the list of values. */
export function startSolarWinds(token: string): Promise<FakeServer> {
  return startFakeServer(({ url: { pathname, searchParams }, headers }) => {
    if (headers.authorization !== `Bearer ${token}`) return { ...UNAUTHORIZED, body: { message: "Invalid token" } };
    if (pathname !== "/v1/metrics/shop.requests/measurements") return { ...NOT_FOUND, body: { message: "No metric" } };
    const time = searchParams.get("endTime");
    const measurements = JSON.parse(searchParams.get("filter") ?? "").map((value: number) => ({ time, value }));
    const pageInfo = { prevPage: "", nextPage: "" };
    return { body: { groupings: [{ attributes: [], measurements }], bucketSizeInSeconds: 60, pageInfo } };
  });
}

/** Prometheus's range query. The query is the values of one series, one for each step before `end`. */
export function startRangeQueryApi(): Promise<FakeServer> {
  return startFakeServer(({ url: { pathname, searchParams } }) => {
    if (pathname !== "/api/v1/query_range") return NOT_FOUND;
    const [end = 0, step = 0] = ["end", "step"].map((name) => Number(searchParams.get(name)));
    const points: unknown[] = JSON.parse(searchParams.get("query") ?? "");
    const values = points.map((point, index) => [end - (points.length - 1 - index) * step, `${point}`]);
    const result = values.length > 0 ? [{ metric: {}, values }] : [];
    return { body: { status: "success", data: { resultType: "matrix", result } } };
  });
}
