// A load from a Prometheus range query whose value is messages per second.
import { z } from "zod";
import { parseResponse, sendOnce } from "../../engine/net/http.ts";
import { getEndpoint } from "../../engine/net/url.ts";
import { httpUrl } from "../../engine/triggers/parameters/types.ts";
import { toFailure } from "../../engine/triggers/session.ts";
import { type Load, spreadArrivals } from "./arrivals.ts";

/** Prometheus returns at most 11,000 points for a series. */
const MAX_POINT_COUNT = 10_000;
const TIMEOUT_MS = 60_000;

const seriesSchema = z.object({ values: z.array(z.tuple([z.number(), z.string()])) });
const responseSchema = z
  .object({ data: z.object({ result: z.array(seriesSchema) }) })
  .describe("a range query's result");

export async function fetchPrometheusLoad(address: string, query: string, seconds: number, now: number): Promise<Load> {
  const url = httpUrl.safeParse(address).data;
  if (!url) throw new Error("--prometheus takes a URL such as http://localhost:9090");
  const step = Math.ceil(seconds / MAX_POINT_COUNT);
  const end = Math.floor(now / 1000);
  const start = end - seconds + step;
  let series: z.infer<typeof seriesSchema>[];
  try {
    const request = { url, path: ["api", "v1", "query_range"], query: { query, start, end, step } };
    const response = await sendOnce(request, { allowLinkLocal: false }, AbortSignal.timeout(TIMEOUT_MS));
    series = parseResponse(getEndpoint(url), response, responseSchema, { 400: "check --query" }).data.result;
  } catch (error) {
    const { error: message, remediation } = toFailure(error, []);
    throw new Error([message, remediation].filter(Boolean).join("; "));
  }
  const points = series.flatMap(({ values }) => values).filter(([, value]) => value !== "NaN");
  if (points.length === 0) throw new Error("--query returned no value in that time");
  if (points.some(([, value]) => !(Number(value) >= 0)))
    throw new Error("--query must give messages per second, and gave a negative or infinite value");
  const first = points.reduce((time, [at]) => Math.min(time, at), end);
  const arrivals = spreadArrivals(
    points.map(([at, value]) => ({ second: at - first, count: Number(value) * step })),
    step,
  );
  const missingSeconds = seconds - new Set(points.map(([at]) => at)).size * step;
  const notes = ["A rate is smoother than the arrivals behind it, so real waits may be longer."];
  if (series.length > 1) notes.push(`The query's ${series.length} series are added up.`);
  if (missingSeconds >= step)
    notes.push(`The query has no value for ${missingSeconds} s of that time; gaps count as 0.`);
  return { arrivals, description: "the Prometheus query", startTime: (first - step) * 1000, notes };
}
