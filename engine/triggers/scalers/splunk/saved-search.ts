// Runs a saved search through Splunk's export endpoint, which streams one JSON object on each line.
import { z } from "zod";
import { TriggerError } from "../../../util/errors.ts";
import type { HttpSession } from "../../clients/http-session.ts";
import { createNoDataError, parseFiniteNumber } from "../../clients/query-results.ts";
import type { MetricSample } from "../../definition.ts";

const SEARCH_HINT = "check that the user can run savedSearchName in the search app";

const lineSchema = z
  .object({
    preview: z.boolean().optional(),
    result: z.record(z.string(), z.unknown()).optional(),
    messages: z.array(z.object({ type: z.string(), text: z.string().optional() })).optional(),
  })
  .describe("a Splunk search result");

export async function readSavedSearch(
  http: HttpSession,
  { username, savedSearchName, valueField }: Record<"username" | "savedSearchName" | "valueField", string>,
): Promise<MetricSample> {
  const response = await http.send({
    path: ["servicesNS", username, "search", "search", "jobs", "export"],
    query: { output_mode: "json" },
    form: { search: `savedsearch ${savedSearchName}` },
  });
  const lines = (response.body.trim() || "{}")
    .split(/\s*\n\s*/)
    .map((body) => http.parseJson({ ...response, body }, lineSchema, { 400: SEARCH_HINT }));
  const messages = lines.flatMap((line) => line.messages ?? []);
  if (messages.some(({ type }) => type === "FATAL" || type === "ERROR"))
    throw new TriggerError("unavailable", `${http.endpoint} reports a search error`, { remediation: SEARCH_HINT });
  // A preview is computed from part of the events.
  const results = lines.flatMap(({ preview, result }) => (result && !preview ? [result] : []));
  if (!results[0]) throw createNoDataError(http.endpoint, "end the search with stats, which always returns a row");
  const value = parseFiniteNumber(results[0][valueField]);
  if (value === undefined) {
    const message = `the first result has no number in the field ${valueField}`;
    throw new TriggerError("invalid-config", message, { remediation: "check valueField" });
  }
  const isPartial = messages.some(({ type, text = "" }) => type === "WARN" && /incomplete|partial/i.test(text));
  const incomplete = isPartial ? "Splunk warns that the results may be incomplete" : undefined;
  return { value, incomplete, details: [{ label: valueField, value }] };
}
