import { z } from "zod";
import type { HttpResponse } from "../../../net/http.ts";
import { parseDecimal } from "../../../util/decimal.ts";
import { TriggerError } from "../../../util/errors.ts";
import { createFailoverScaler } from "../../clients/failover.ts";
import { compileJsonPath } from "../../clients/gjson.ts";
import { createHttpScaler } from "../../clients/http-scaler.ts";
import type { HttpConnection, HttpSession } from "../../clients/http-session.ts";
import type { MetricSample, Scaler, ScalerContext } from "../../definition.ts";
import type { SearchValues } from "./parameters.ts";

/** KEDA has no timeout for a search. */
const SEARCH_TIMEOUT_MS = 30_000;

const resultSchema = z
  .looseObject({
    took: z.number(),
    timed_out: z.boolean().optional(),
    _shards: z.looseObject({ total: z.number(), successful: z.number(), failed: z.number() }).optional(),
    hits: z.looseObject({ total: z.unknown().optional() }).optional(),
  })
  .describe("a search result");

type SearchResult = z.infer<typeof resultSchema>;

/** A shard without a node is neither successful nor failed. */
function describePartialResult({ timed_out: hasTimedOut, _shards: shards }: SearchResult): string | undefined {
  if (hasTimedOut) return "the search timed out on the server";
  if (shards && shards.successful < shards.total)
    return `only ${shards.successful} of ${shards.total} shards responded`;
  return undefined;
}

export function parseSearchResponse(
  http: HttpSession,
  response: HttpResponse,
): { result: SearchResult; incomplete?: string } {
  const result = http.parseJson(response, resultSchema, {
    400: "check the query, or the template and its parameters",
    404: "check that the index and any search template exist",
  });
  return { result, incomplete: describePartialResult(result) };
}

export function createClusterScaler(
  connections: HttpConnection[],
  context: ScalerContext,
  read: (http: HttpSession) => Promise<MetricSample>,
): Scaler {
  const timeoutMs = Math.max(context.timeoutMs, SEARCH_TIMEOUT_MS);
  return createFailoverScaler(connections.map((item) => createHttpScaler({ ...item, timeoutMs }, context, read)));
}

export function createSearchScaler(
  connections: HttpConnection[],
  values: SearchValues,
  context: ScalerContext,
): Scaler {
  const { index, query, searchTemplateName: id, parameters: params, valueLocation, ignoreNullValues } = values;
  const selectValue = compileJsonPath(valueLocation);
  const request = id
    ? { path: [index, "_search", "template"], json: { id, params } }
    : { path: [index, "_search"], body: query, headers: { "content-type": "application/json" } };

  return createClusterScaler(connections, context, async (http) => {
    const { result, incomplete } = parseSearchResponse(http, await http.send(request));
    const details = [{ label: "search time in ms", value: result.took }];
    const selected = selectValue(result) ?? undefined;
    if (selected === undefined && ignoreNullValues) {
      const warning = `the result has no value at ${valueLocation}, treated as 0`;
      return { value: 0, details, incomplete, empty: true, warning };
    }
    const value = typeof selected === "string" ? parseDecimal(selected) : selected;
    if (typeof value !== "number") {
      const remediation = `check valueLocation${selected === undefined ? ", or set ignoreNullValues" : ""}`;
      const message = `the result from ${http.endpoint} has no number at ${valueLocation}`;
      throw new TriggerError("invalid-response", message, { remediation });
    }
    const { relation } = (result.hits?.total ?? {}) as { relation?: string };
    const isCapped = valueLocation === "hits.total.value" && relation === "gte";
    const cappedReason = isCapped
      ? "the server stopped counting hits: set track_total_hits to true in the query"
      : undefined;
    return { value, details, incomplete: incomplete ?? cappedReason };
  });
}
