// The best available report on an object: from the controller, else from KEDA, else from its status.
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { buildReport } from "../../engine/explain/build.ts";
import type { Report } from "../../engine/explain/report.ts";
import { isManagedByKeda } from "../../engine/explain/status.ts";
import type { ExplanationDocument } from "../../engine/explain/wire-format.ts";
import type { KubeClient } from "../../engine/kube/client.ts";
import type { ScalingConfig, ScalingMode } from "../../engine/scaling/config.ts";
import type { PollResult } from "../../engine/scaling/decision.ts";
import { findControllers, getScalingOwner } from "../cluster/scaled-by.ts";
import type { UnavailableReason } from "./request.ts";

export interface LiveExplanation {
  report: Report;
  /** Absent when the report is from status alone. */
  pollResults?: readonly PollResult[];
  mode?: ScalingMode;
  /** Set for KEDA, whose targets also describe trigger types that keda-ts lacks. */
  config?: ScalingConfig;
}

export async function explainLive(
  kube: KubeClient,
  object: ScalableObject,
  response: ExplanationDocument | UnavailableReason,
): Promise<LiveExplanation> {
  const standbyHeadline = typeof response === "string" ? undefined : response.standbyHeadline;
  const isStandby = typeof response === "string" || standbyHeadline !== undefined;
  const owner = isStandby ? getScalingOwner(object, await findControllers(kube), Date.now()) : undefined;
  if (owner?.scaledBy === "none" && owner.problem)
    return { report: await (await import("./from-status.ts")).buildStatusReport(kube, object, owner.problem) };
  if (object.kind === "ScaledObject" && isManagedByKeda(object) && isStandby) {
    const notes = standbyHeadline ? [`keda-ts stands by while KEDA runs. It would choose ${standbyHeadline}.`] : [];
    const input = await (await import("./from-keda.ts")).readKedaExplainInput(kube, object, notes);
    if (input) {
      const report = buildReport(object, input);
      if (owner?.problem) report.problems.push(owner.problem);
      return { report, pollResults: input.observed.pollResults, config: input.config };
    }
  }
  if (typeof response === "string") {
    return { report: await (await import("./from-status.ts")).buildStatusReport(kube, object, response) };
  }
  const { report, mode, pollResults } = response;
  return { report, mode, pollResults: pollResults.map((result) => result ?? undefined) };
}
