import { z } from "zod";
import type { KedaObject } from "./common.ts";

/** The version of the document in `status.answer`. */
export const EXPLANATION_FORMAT = 2;

/** Evaluated by the API server, so that an older plugin prints the message. */
const FORMAT_RULE = {
  rule: `has(self.format) && self.format >= ${EXPLANATION_FORMAT}`,
  message: "kubectl-keda is older than the keda-ts server: upgrade the plugin",
};

/** Above this many objects, samples come from the controller's cache instead of new reads. */
export const MAX_SUMMARY_NAMES = 20;

const summaryRequestSchema = z
  .object({
    names: z.array(z.string()).max(MAX_SUMMARY_NAMES).optional().describe("Default: every object."),
    samples: z.boolean().optional().describe("Include each trigger's latest sample."),
  })
  .describe("Requests a short report on many objects, instead of a full report on one.");

export type SummaryRequest = z.infer<typeof summaryRequestSchema>;

export const clusterExplanationSpec = z.object({ summary: summaryRequestSchema });

export const explanationSpec = z
  .object({
    format: z.int32().optional().describe("The format of status.answer that the client reads."),
    kind: z.enum(["ScaledObject", "ScaledJob"]).optional(),
    name: z.string().min(1).max(253).optional().describe("The object to explain, in this namespace."),
    measureRates: z.boolean().optional().describe("Read the counters of the object's sources for the next 36 hours."),
    summary: summaryRequestSchema.optional(),
  })
  .meta({ "x-kubernetes-validations": [FORMAT_RULE] });

export const explanationStatus = z.object({
  answer: z.string().optional().describe("The controller's report on the object, as versioned JSON."),
  summaries: z.record(z.string(), z.string()).optional().describe("Compressed JSON, by the controller's Lease name."),
});

export type Explanation = KedaObject<"Explanation", z.infer<typeof explanationSpec>, z.infer<typeof explanationStatus>>;
