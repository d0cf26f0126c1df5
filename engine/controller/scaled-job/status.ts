// A ScaledJob's status, built from its decision. Pure.
import { type Condition, findCondition } from "../../api/common.ts";
import { describePause } from "../../api/pause.ts";
import type { ScaledJob, ScaledJobStatus } from "../../api/scaled-job.ts";
import type { JobConfig, JobDecision } from "../../scaling/jobs.ts";
import { formatList } from "../../util/messages.ts";
import {
  buildCommonStatus,
  buildCondition,
  buildPausedCondition,
  buildReadyCondition,
  describeActiveTriggers,
  formatTimestamp,
} from "../status/conditions.ts";

export interface JobStatusInput {
  object: ScaledJob;
  config: JobConfig;
  stored: ScaledJobStatus | undefined;
  decision: JobDecision;
  /** Persistent errors, one message each. */
  errors: string[];
  /** Why the last batch of Jobs was rejected. */
  createError?: string;
  lastActiveAt?: number;
}

function buildActiveCondition({ config, decision, stored, errors }: JobStatusInput): Condition {
  const buildUnknownCondition = (message: string): Condition =>
    buildCondition("Active", undefined, "UnknownState", message);
  if (config.paused) return buildUnknownCondition("Paused, so the triggers are not read");
  if (config.validationError) return buildUnknownCondition("The triggers are not read until the object is Ready");
  if (decision.isActive === undefined) {
    const before = errors.length === 0 ? findCondition({ status: stored }, "Active") : undefined;
    return before ?? buildUnknownCondition("A trigger cannot be read");
  }
  const counts = ` (Jobs: ${decision.running} unfinished, ${decision.recommendedReplicas} requested by the metrics)`;
  if (!decision.isActive) return buildCondition("Active", false, "ScalerNotActive", `No trigger is active${counts}`);
  const subjects = describeActiveTriggers(config.triggers, decision.triggers);
  const message = subjects.length > 0 ? `Active on ${formatList(subjects)}` : "minReplicaCount keeps Jobs running";
  return buildCondition("Active", true, "ScalerActive", message + counts);
}

export function buildScaledJobStatus(input: JobStatusInput): ScaledJobStatus {
  const { object, config, stored, decision, errors, createError, lastActiveAt } = input;
  const ready = buildReadyCondition("ScaledJob", {
    blockedBy: config.validationError ?? (createError && `Jobs cannot be created: ${createError}`),
    errors,
    isPartial: decision.isActive === true,
    note: "Ready to scale",
  });
  return {
    ...buildCommonStatus(object, config.triggers, decision.triggers, stored),
    conditions: [
      ready,
      buildActiveCondition(input),
      buildPausedCondition("ScaledJob", config.paused ? `Paused${describePause(object)}` : undefined),
    ],
    lastActiveTime: lastActiveAt === undefined ? undefined : formatTimestamp(lastActiveAt),
  };
}
