// Converts the controller's state for one object to the document that the plugin receives.

import { ANNOTATIONS } from "../api/annotations.ts";
import { EXPLANATION_FORMAT } from "../api/explanation.ts";
import type { ScalableObject } from "../api/scalable.ts";
import type { Hpa } from "../api/workloads.ts";
import type { ScalingMode } from "../scaling/config.ts";
import type { InFlightResult } from "../triggers/in-flight.ts";
import { buildReport, formatHeadline, toExplainInput } from "./build.ts";
import { getHpaStep } from "./hpa.ts";
import { type ExplainInput, getPollResults } from "./input.ts";
import type { Report } from "./report.ts";
import type { ExplainResponse } from "./response.ts";
import type { ExplanationDocument } from "./wire-format.ts";

/** In HPA mode the decision records only that the HPA sets the count; the HPA's conditions name the limit. */
export function addHpaLimits(input: ExplainInput, hpa: Hpa | undefined): ExplainInput {
  if (input.kind !== "ScaledObject") return input;
  const { config, decision } = input;
  const steps = decision.steps.map((step) =>
    step.kind === "hpa" ? getHpaStep(hpa, config, step.from, step.to) : step,
  );
  return { ...input, decision: { ...decision, steps } };
}

function getProtectionGap(result: InFlightResult): string | undefined {
  if ("unavailable" in result) return result.unavailable;
  return "count" in result ? result.incomplete : undefined;
}

/** For each source that cannot show work in flight, what would let scale-down spare its busy pods. */
function listProtectionNotes({ config, inFlight = [], decision }: ExplainResponse): Report["findings"] {
  return inFlight.flatMap((result, index) => {
    const { type, metric } = config.triggers[index] ?? {};
    if (decision.triggers[index]?.error || metric?.resource || metric?.isReplicaCount) return [];
    const annotate = `a ${type} trigger cannot show work in flight; annotate busy pods ${ANNOTATIONS.busyUntil}: TIME`;
    const cause = result ? getProtectionGap(result) : annotate;
    const message = `scale-down can remove busy pods: ${cause}`;
    return cause ? [{ severity: "note", path: `spec.triggers[${index}]`, message }] : [];
  });
}

export function buildExplanationDocument(
  object: ScalableObject,
  snapshot: ExplainResponse,
  mode: ScalingMode,
  hpa?: Hpa,
): ExplanationDocument {
  const input = addHpaLimits(toExplainInput(snapshot), hpa);
  const isKedaScaling = input.problems.some(({ kind }) => kind === "kedaScales");
  return {
    format: EXPLANATION_FORMAT,
    mode,
    report: { ...buildReport(object, input), findings: listProtectionNotes(snapshot) },
    standbyHeadline: isKedaScaling ? formatHeadline(buildReport(object, { ...input, problems: [] })) : undefined,
    rates: snapshot.rates,
    pollResults: getPollResults(input).map((result) => result ?? null),
  };
}
