// The output of `explain`: the text, JSON and YAML formats all render a Report. Null means unknown.
import { z } from "zod";

const triggerRowSchema = z.object({
  name: z.string(),
  type: z.string(),
  isActive: z.boolean().nullable(),
  metric: z.number().nullable(),
  target: z.number().nullable(),
  desiredReplicas: z.number().nullable(),
  error: z.string().nullable(),
  remedy: z.string().optional(),
  /** The steps start from this trigger's `desiredReplicas`. */
  isWinner: z.boolean(),
  /** What is measured: "queue orders". */
  subject: z.string(),
  unit: z.string(),
  metricType: z.string(),
  /** The trigger is active above this value. Absent where the source decides activity in another way. */
  activationThreshold: z.number().optional(),
  /** The comparison behind `isActive`: "40 ≤ 50". */
  comparison: z.string().optional(),
  /** The reason for `isActive` where there is no comparison. */
  activity: z.string().optional(),
  /** How the metric became `desiredReplicas`: "40 ÷ 10". */
  arithmetic: z.string().optional(),
  readAt: z.string().optional(),
  evidence: z.array(z.object({ label: z.string(), value: z.union([z.string(), z.number()]) })),
  caveat: z.string().optional(),
  /** Present for a backlog with a wait target. Rates are in items per second, and `serviceRate` is one replica's. */
  wait: z
    .object({
      targetSeconds: z.number(),
      expectedSeconds: z.number().nullable(),
      waiting: z.number(),
      arrivalRate: z.number().nullable(),
      serviceRate: z.number().nullable(),
      startupSeconds: z.number().nullable(),
      /** The rates and the backlog as text. Absent while `target` decides. */
      demand: z.string().optional(),
    })
    .optional(),
});

/** `kind` is an open set: `text` describes a step to a plugin that does not know its kind. */
const stepRowSchema = z.object({
  kind: z.string(),
  /** The replica count after this step. */
  replicas: z.number(),
  text: z.string(),
  until: z.string().optional(),
});

export const reportSchema = z.object({
  kind: z.enum(["ScaledObject", "ScaledJob"]),
  namespace: z.string().optional(),
  name: z.string(),
  /** "Deployment/orders" */
  workload: z.string().optional(),
  minReplicas: z.number(),
  maxReplicas: z.number(),
  /** For a ScaledJob: the unfinished Jobs, before and after this decision. */
  currentReplicas: z.number().nullable(),
  desiredReplicas: z.number().nullable(),
  readyReplicas: z.number().optional(),
  reason: z.string(),
  isActive: z.boolean().nullable(),
  triggers: z.array(triggerRowSchema),
  formula: triggerRowSchema.optional(),
  steps: z.array(stepRowSchema),
  /** What happens next, and when. */
  next: z.array(z.string()),
  problems: z.array(z.object({ cause: z.string(), remedy: z.string().optional() })),
  /** Admission findings for the manifest. */
  findings: z.array(z.object({ severity: z.string(), path: z.string(), message: z.string() })),
  history: z.array(z.object({ at: z.string(), from: z.number().nullable(), to: z.number(), reason: z.string() })),
  chart: z.array(z.object({ at: z.string(), metric: z.number().nullable(), replicas: z.number() })),
  at: z.string(),
  source: z.enum(["controller", "keda", "status", "history", "what-if", "probe"]),
  /** Where the values come from, and what that source lacks. */
  sourceNotes: z.array(z.string()),
});

export type Report = z.infer<typeof reportSchema>;
export type TriggerRow = z.infer<typeof triggerRowSchema>;
export type StepRow = z.infer<typeof stepRowSchema>;
export type ReportProblem = Report["problems"][number];
export type DataSource = Report["source"];

/** The part of a report that describes one decision. */
export type DecisionSummary = Pick<
  Report,
  "currentReplicas" | "desiredReplicas" | "reason" | "isActive" | "triggers" | "formula" | "steps" | "next"
>;
