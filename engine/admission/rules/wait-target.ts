// keda-ts.dev/target-wait: its value, and whether the triggers can serve it.
import { ANNOTATIONS } from "../../api/annotations.ts";
import type { ScaledObject } from "../../api/scaled-object.ts";
import { resolveScalingConfig } from "../../scaling/config.ts";
import { isBacklogTrigger } from "../../scaling/wait-target/estimates.ts";
import { type FindingReporter, sanitizeForMessage } from "../finding.ts";

const PATH = ["metadata", "annotations", ANNOTATIONS.targetWait];

export function checkWaitTarget(object: ScaledObject, report: FindingReporter): void {
  const text = object.metadata.annotations?.[ANNOTATIONS.targetWait];
  if (text === undefined) return;
  const reportError = (message: string): void => report("error", "wait-target", PATH, message);
  const config = resolveScalingConfig(object);
  const { targetWaitMs, triggers, formula, pollingMs, hasExplicitPollingInterval } = config;
  if (targetWaitMs === undefined) {
    reportError(`must be a duration from 1s to 24h, such as 30s, not "${sanitizeForMessage(text)}"`);
  } else if (formula) {
    reportError(
      "a wait target cannot apply to scalingModifiers.formula, which replaces the triggers: remove one of them",
    );
  } else if (
    triggers.every((trigger) => trigger.metric && !trigger.validationError && !isBacklogTrigger(config, trigger))
  ) {
    reportError(
      "a wait target needs a trigger that measures a backlog, such as a queue length or a consumer lag, with metricType AverageValue",
    );
  } else if (hasExplicitPollingInterval && pollingMs > targetWaitMs / 4) {
    const message = `with pollingInterval ${pollingMs / 1000}, a backlog can go unread for much of the ${text.trim()} wait target: remove pollingInterval`;
    report("warning", "wait-target", PATH, message);
  }
}
