import type { ScaledObject } from "../../engine/api/scaled-object.ts";
import { formatDuration, formatNumber } from "../../engine/explain/format.ts";
import { wrapWithHangingIndent } from "../cli/layout.ts";
import { formatOutcomes, formatWait } from "../simulate/render.ts";
import type { Recommendation, SettingOutcome } from "./recommendation.ts";

const DAY_SECONDS = 86_400;

function describeOption({ label, p99WaitSeconds, saving }: SettingOutcome): string {
  const cost = `${saving < 0 ? "cost" : "save"} ${Math.round(Math.abs(saving) * 100)}% ${saving < 0 ? "more" : "of the"} replica-seconds`;
  return `${label} would give a p99 wait of ${formatWait(p99WaitSeconds)}, and ${cost}.`;
}

/** Kubernetes names and the patch's keys contain no character that a shell interprets within single quotes. */
function formatPatchCommand({ metadata: { name, namespace } }: ScaledObject, { patch }: SettingOutcome): string[] {
  return [
    `kubectl patch scaledobject ${name} -n ${namespace} --type ${patch?.type} \\`,
    `  -p '${JSON.stringify(patch?.body)}'`,
  ];
}

export function renderRecommendation(
  object: ScaledObject,
  recommendation: Recommendation,
  targetWaitMs: number,
  width: number,
): string[] {
  const wrap = (text: string, prefix = ""): string[] => wrapWithHangingIndent(prefix, text, width);
  if (recommendation.verdict === "insufficientData") {
    const reasons = recommendation.missing.flatMap((reason) => wrap(reason, "- "));
    return [
      ...wrap(`There is too little data on ${object.metadata.name} for a recommendation:`),
      ...reasons,
      ...wrap("The controller now reads the source's counters, if it has any. Run this again in a few minutes."),
    ];
  }
  const { verdict, observation, current, alternatives, recommended } = recommendation;
  const { seconds, meanArrivalRate, peakArrivalRate, serviceRate, startupSeconds, shape } = observation;
  const [target, wait] = [formatDuration(targetWaitMs), formatWait(current.p99WaitSeconds)];
  const headline = {
    right: `The current setting is right: its p99 wait of ${wait} meets ${target}, and no other is clearly cheaper.`,
    tooCostly: `The current setting meets ${target}, with more replicas than that needs.`,
    tooSlow: `The current setting misses ${target}: its p99 wait is ${wait}.`,
    unreachable: `No setting meets ${target}. Raise maxReplicaCount or minReplicaCount, or shorten the pods' start-up.`,
  }[verdict];
  const rates = `${formatNumber(meanArrivalRate)}/s arriving (peak ${formatNumber(peakArrivalRate)}/s), ${formatNumber(serviceRate)}/s per replica`;
  const caveat = seconds < DAY_SECONDS ? " That is less than a day, so it may lack the daily peak." : "";
  return [
    ...wrap([headline, recommended && describeOption(recommended)].filter(Boolean).join(" ")),
    "",
    ...formatOutcomes([current, ...alternatives]),
    "",
    ...wrap(
      `Simulated as a ${shape} load, from ${formatDuration(seconds * 1000)} of readings: ${rates}, ${formatDuration(startupSeconds * 1000)} to start.${caveat}`,
    ),
    ...(recommended ? ["", ...formatPatchCommand(object, recommended)] : []),
  ];
}
