// Datadog's GET /api/v1/query as in its API reference.
import { type FakeResponse, type FakeServer, startFakeServer } from "./http-server.ts";

export interface FakeDatadog extends FakeServer {
  /** For a TriggerAuthentication. */
  auth: Record<string, string>;
  /** By query: each series' values, oldest first, or a complete response. Any other query has no series. */
  queries: Map<string, (number | null)[][] | FakeResponse>;
}

export async function startDatadog(): Promise<FakeDatadog> {
  const keys = { apiKey: "datadog-api-key", appKey: "datadog-app-key" };
  const queries: FakeDatadog["queries"] = new Map();
  const server = await startFakeServer(({ url: { pathname, searchParams }, headers }) => {
    if (pathname !== "/api/v1/query") return { status: 404 };
    if (headers["dd-api-key"] !== keys.apiKey || headers["dd-application-key"] !== keys.appKey) {
      return { status: 403, body: { errors: ["Forbidden"] } };
    }
    const known = queries.get(searchParams.get("query") ?? "") ?? [];
    if (!Array.isArray(known)) return known;
    const from = Number(searchParams.get("from")) * 1000;
    const series = known.map((values) => ({ pointlist: values.map((value, index) => [from + index * 1000, value]) }));
    return { body: { status: "ok", res_type: "time_series", series } };
  });
  return { ...server, queries, auth: { ...keys, datadogSite: server.url } };
}
