import { z } from "zod";
import { countSchema, type KedaObject, scalableStatus, triggerSchema } from "./common.ts";
import type { PodTemplate } from "./workloads.ts";

const rolloutStrategy = z.enum(["gradual", "immediate"]);

const propagationPolicy = z.enum(["foreground", "background"]);
const rollout = z.object({
  strategy: rolloutStrategy.optional().describe("immediate deletes unfinished Jobs; gradual keeps them."),
  propagationPolicy: propagationPolicy.optional().describe("For deleted Jobs. Default background."),
});

const calculation = z.enum(["min", "avg", "sum", "max"]);
const scalingStrategy = z.object({
  strategy: z.enum(["default", "custom", "accurate", "eager"]).optional().describe("Default: default."),
  customScalingQueueLengthDeduction: z.int32().optional().describe("For custom: subtracted from the Job count."),
  customScalingRunningJobPercentage: z
    .string()
    .optional()
    .describe("For custom: fraction of running Jobs to subtract."),
  pendingPodConditions: z.array(z.string()).optional().describe("A Job is pending until its pod has these conditions."),
  multipleScalersCalculation: calculation.optional().describe("Combines the triggers. Default max."),
});

const template = z.looseObject({}).describe("Pod template.");

export const scaledJobSpec = z.object({
  // Left open, so that it follows whichever JobSpec the cluster's version of Kubernetes has.
  jobTargetRef: z.looseObject({ template }).describe("The spec of each Job."),
  pollingInterval: z.int32().min(1).optional().describe("Seconds between batches of Jobs. Default 30."),
  minReplicaCount: countSchema.optional().describe("Jobs kept running at all times. Default 0."),
  maxReplicaCount: z.int32().min(1).optional().describe("Maximum unfinished Jobs. Default 100."),
  successfulJobsHistoryLimit: countSchema.optional().describe("Completed Jobs to keep. Default 100."),
  failedJobsHistoryLimit: countSchema.optional().describe("Failed Jobs to keep. Default 100."),
  envSourceContainerName: z.string().optional().describe("Container for FromEnv parameters. Default: the first."),
  rolloutStrategy: rolloutStrategy.optional().describe("Deprecated: use rollout.strategy."),
  rollout: rollout
    .optional()
    .describe("What happens to unfinished Jobs when jobTargetRef changes. With no strategy, started Jobs finish."),
  scalingStrategy: scalingStrategy.optional().describe("How the number of new Jobs is computed."),
  triggers: z.array(triggerSchema).min(1).describe("The metric sources."),
});

export const scaledJobStatus = z.object({ ...scalableStatus, Paused: z.string().optional() });

export type ScaledJobSpec = z.infer<typeof scaledJobSpec> & { jobTargetRef: { template: PodTemplate } };
export type ScaledJobStatus = z.infer<typeof scaledJobStatus>;
export type ScaledJob = KedaObject<"ScaledJob", ScaledJobSpec, ScaledJobStatus>;
