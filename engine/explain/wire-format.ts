// The content of an Explanation's status. An added optional field or step kind keeps EXPLANATION_FORMAT unchanged.
import { z } from "zod";
import { EXPLANATION_FORMAT } from "../api/explanation.ts";
import { observedRatesSchema } from "../scaling/wait-target/observed-rates.ts";
import { reportSchema } from "./report.ts";

/** A trigger's latest read, from which the plugin computes a what-if. */
const pollResultSchema = z.discriminatedUnion("ok", [
  z.object({ ok: z.literal(false), at: z.number(), error: z.string(), remediation: z.string().optional() }),
  z.object({
    ok: z.literal(true),
    at: z.number(),
    value: z.number(),
    target: z.number().optional(),
    activity: z.object({ active: z.boolean(), reason: z.string() }).optional(),
    replicaCap: z.object({ replicas: z.number(), reason: z.string() }).optional(),
    details: reportSchema.shape.triggers.element.shape.evidence,
    warning: z.string().optional(),
    incomplete: z.string().optional(),
    stalled: z.string().optional(),
    includesInFlight: z.boolean().optional(),
  }),
]);

const explanationDocumentSchema = z.object({
  format: z.literal(EXPLANATION_FORMAT),
  mode: z.enum(["direct", "hpa"]),
  report: reportSchema,
  /** Present while KEDA scales: the first line of the report that keda-ts would give in its place. */
  standbyHeadline: z.string().optional(),
  /** What the controller has observed of a ScaledObject, with or without a wait target. */
  rates: observedRatesSchema.optional(),
  /** By trigger index; null before the first read. */
  pollResults: z.array(pollResultSchema.nullable()),
});

export type ExplanationDocument = z.infer<typeof explanationDocumentSchema>;

/** Returns which program is older when the formats differ. Throws if a document of this format is invalid. */
export function parseExplanationDocument(json: string): ExplanationDocument | "serverOutdated" | "pluginOutdated" {
  const document: unknown = JSON.parse(json);
  const { format = 0 } = z.object({ format: z.number().optional() }).parse(document);
  if (format === EXPLANATION_FORMAT) return explanationDocumentSchema.parse(document);
  return format < EXPLANATION_FORMAT ? "serverOutdated" : "pluginOutdated";
}
