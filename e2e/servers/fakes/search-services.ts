// ArangoDB's cursor API and Elasticsearch's forecasts.
import { buildBasicAuthorization } from "../../../engine/net/url.ts";
import { type FakeResponse, type FakeServer, type RecordedRequest, startFakeServer } from "./http-server.ts";

function startWithLogin(password: string, respond: (request: RecordedRequest) => FakeResponse): Promise<FakeServer> {
  const accepted = [
    buildBasicAuthorization("scaler", password),
    `bearer ${password}`,
    `Bearer ${password}`,
    `ApiKey ${password}`,
  ];
  return startFakeServer((request) =>
    accepted.includes(request.headers.authorization ?? "") ? respond(request) : { status: 401, body: { error: true } },
  );
}

/** Database `shop`, in which every collection exists. `results` is by the query's text. */
export function startArangoDb(password: string, results: Record<string, unknown[]>): Promise<FakeServer> {
  return startWithLogin(password, ({ method, url, body }) => {
    if (!url.pathname.startsWith("/_db/shop/_api/")) return { status: 404, body: { error: true, errorNum: 1228 } };
    if (method === "GET") return { body: { error: false, code: 200 } };
    const { query, batchSize = 1000 } = JSON.parse(body);
    const result = results[query];
    if (!result) return { status: 400, body: { error: true, errorNum: 1501 } };
    const page = { result: result.slice(0, batchSize), hasMore: result.length > batchSize, count: result.length };
    return { status: 201, body: { ...page, error: false, code: 201 } };
  });
}

export interface ForecastState {
  /** The prediction of each forecast, in order of creation. Undefined: it has no stored bucket yet. */
  getPrediction(index: number): number | undefined;
  isJobClosed?: boolean;
}

/** Job `load`. */
export function startElasticForecast(password: string, state: ForecastState): Promise<FakeServer> {
  let forecastCount = 0;
  const headers = { "x-elastic-product": "Elasticsearch" };
  return startWithLogin(password, ({ url: { pathname }, body }) => {
    if (pathname === "/") return { headers, body: { version: { number: "8.19.0" } } };
    if (pathname === "/_ml/anomaly_detectors/load/_forecast")
      return state.isJobClosed
        ? { status: 409 }
        : { headers, body: { acknowledged: true, forecast_id: `${forecastCount++}` } };
    if (!/^\/\.ml-anomalies-[^/]+\/_search$/.test(pathname)) return { status: 404 };
    const filters: { term?: { forecast_id?: string } }[] = JSON.parse(body).query.bool.filter;
    const prediction = state.getPrediction(Number(filters.find(({ term }) => term?.forecast_id)?.term?.forecast_id));
    const hits = prediction === undefined ? [] : [{ _source: { forecast_prediction: prediction } }];
    return {
      headers,
      body: { took: 1, timed_out: false, hits: { total: { value: hits.length, relation: "eq" }, hits } },
    };
  });
}
