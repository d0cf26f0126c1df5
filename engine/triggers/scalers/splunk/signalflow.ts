// Runs a SignalFlow program over a past time range. The response is a finite stream of server-sent events.
import { z } from "zod";
import { createInvalidResponseError, createStatusError } from "../../../net/http.ts";
import { TriggerError } from "../../../util/errors.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import { createNoDataError } from "../../clients/query-results.ts";
import { aggregateValues } from "../../clients/reducers.ts";
import type { MetricSample } from "../../definition.ts";

/** How old the newest point may be. A range of only `duration` can fall between two points. */
const LOOKBACK_MS = 300_000;
const QUERY_HINT = "check that query is a valid SignalFlow program that ends with publish()";
const REMEDIATIONS: Record<number, string> = { 400: QUERY_HINT, 401: "check accessToken and realm" };

const controlSchema = z.object({ event: z.string() }).describe("a SignalFlow control message");
const infoSchema = z
  .object({ message: z.object({ messageCode: z.string().optional() }).optional() })
  .describe("a SignalFlow information message");
const batchSchema = z
  .object({ logicalTimestampMs: z.number(), data: z.array(z.object({ value: z.number().nullable() })) })
  .describe("a SignalFlow data message");

function parseEvents(stream: string): { type: string | undefined; body: string }[] {
  return stream.split(/\r?\n\r?\n/).map((event) => ({
    type: /^event: ?(.*)$/m.exec(event)?.[1],
    body: Array.from(event.matchAll(/^data: ?(.*)$/gm), ([, line]) => line).join("\n"),
  }));
}

export async function readProgram(
  http: HttpSession,
  { query, duration, queryAggregator }: { query: string; duration: number; queryAggregator: "max" | "min" | "avg" },
): Promise<MetricSample> {
  const stop = Date.now();
  const response = await http.send({
    path: ["v2", "signalflow", "execute"],
    query: { start: stop - duration * 1000 - LOOKBACK_MS, stop, immediate: "true" },
    headers: { "content-type": "text/plain" },
    body: query,
  });
  if (response.status !== 200) throw createStatusError(http.endpoint, response, REMEDIATIONS[response.status]);
  const events = parseEvents(response.body);
  const parseMessages = <T>(expectedType: string, schema: z.ZodType<T>): T[] =>
    events.filter(({ type }) => type === expectedType).map(({ body }) => http.parseJson({ ...response, body }, schema));

  if (events.some(({ type }) => type === "error"))
    throw new TriggerError("invalid-config", `${http.endpoint} rejected the program`, { remediation: QUERY_HINT });
  const controls = parseMessages("control-message", controlSchema).map(({ event }) => event);
  if (controls.includes("CHANNEL_ABORT")) throw new TriggerError("unavailable", `${http.endpoint} aborted the program`);
  if (!controls.includes("END_OF_CHANNEL"))
    throw createInvalidResponseError(http.endpoint, "a complete SignalFlow stream");

  const points = parseMessages("data", batchSchema).flatMap(({ logicalTimestampMs: time, data }) =>
    data.flatMap(({ value }) => (value === null ? [] : [{ time, value }])),
  );
  if (points.length === 0) throw createNoDataError("Splunk Observability Cloud", "check the filters in query");
  const newestTime = points.reduce((newest, { time }) => Math.max(newest, time), 0);
  const values = points.filter(({ time }) => newestTime - time <= duration * 1000).map(({ value }) => value);
  const isLimited = parseMessages("message", infoSchema).some(
    ({ message }) => message?.messageCode === "FIND_LIMITED_RESULT_SET",
  );
  return {
    incomplete: isLimited ? "query matches more time series than SignalFlow's limit" : undefined,
    value: aggregateValues(values, queryAggregator === "avg" ? "average" : queryAggregator),
    details: [{ label: "points", value: values.length }],
  };
}
