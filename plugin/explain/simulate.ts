// What-if: on a live object, or on one in a file.
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { buildReport } from "../../engine/explain/build.ts";
import type { Report } from "../../engine/explain/report.ts";
import { applyMetricOverrides, simulateDecision } from "../../engine/explain/simulate.ts";
import { resolveScalingConfig } from "../../engine/scaling/config.ts";
import { resolveJobConfig } from "../../engine/scaling/jobs.ts";
import type { ValidationError } from "../../engine/scaling/trigger-config.ts";
import type { CredentialAccess } from "../cluster/credentials.ts";
import type { LiveExplanation } from "./live.ts";
import { createTimeBasedReader } from "./time-based-triggers.ts";

export interface WhatIf {
  overrides: string[];
  replicas?: number;
  at?: number;
}

export interface WhatIfOptions extends WhatIf {
  validationErrors: ValidationError[];
  live?: Partial<LiveExplanation>;
  /** Reads the real sources. */
  probe?: CredentialAccess;
}

export async function buildWhatIfReport(object: ScalableObject, whatIfOptions: WhatIfOptions): Promise<Report> {
  const { validationErrors, live, overrides, probe, at = Date.now() } = whatIfOptions;
  const options = { validationErrors, now: at };
  const config =
    live?.config ??
    (object.kind === "ScaledJob" ? resolveJobConfig(object, options) : resolveScalingConfig(object, options));
  const readTimeBased = createTimeBasedReader(object);
  const known = config.triggers.map(
    ({ index, validationError }) =>
      (validationError ? undefined : readTimeBased(index, at)) ?? live?.pollResults?.[index],
  );
  const overridden = applyMetricOverrides(config.triggers, known, overrides, at);
  const pollResults = probe ? await (await import("./probe.ts")).probeTriggers(object, overridden, probe) : overridden;
  const idleReplicas = config.kind === "ScaledJob" ? 0 : (config.idleReplicas ?? config.minActiveReplicas);
  const replicas = whatIfOptions.replicas ?? live?.report?.currentReplicas ?? idleReplicas;
  const source = probe ? "probe" : "what-if";
  return buildReport(object, simulateDecision({ config, pollResults, replicas, at, source }));
}
