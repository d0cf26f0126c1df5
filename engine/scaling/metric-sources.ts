// The triggers and the formula whose proposals a decision combines.
import { isResourceTrigger } from "../api/scalable.ts";
import type { ScalingConfig } from "./config.ts";
import type { ReplicaProposal, ScalingDecision, TriggerEvaluation } from "./decision.ts";

export interface MetricSource extends Pick<TriggerEvaluation, "isActive" | "proposal" | "incomplete"> {
  id: number | "formula";
  /** False for cpu and memory, which do not determine activity. */
  canActivate: boolean;
}

type ProposalFilter = (proposal: ReplicaProposal) => boolean;

function toMetricSource(
  id: MetricSource["id"],
  canActivate: boolean,
  evaluation: TriggerEvaluation = {},
): MetricSource {
  return {
    id,
    canActivate,
    isActive: evaluation.isActive,
    proposal: evaluation.proposal,
    incomplete: evaluation.incomplete,
  };
}

/** A formula replaces every trigger except cpu and memory. */
export function listMetricSources(
  config: ScalingConfig,
  { triggers, formula }: Pick<ScalingDecision, "triggers" | "formula">,
): MetricSource[] {
  const sources = config.triggers.map((trigger) =>
    toMetricSource(trigger.index, !isResourceTrigger(trigger), triggers[trigger.index]),
  );
  return formula
    ? [...sources.filter(({ canActivate }) => !canActivate), toMetricSource("formula", true, formula)]
    : sources;
}

export function findHighestSource(sources: MetricSource[], filter?: ProposalFilter): MetricSource | undefined {
  let highest: MetricSource | undefined;
  for (const source of sources) {
    const { proposal } = source;
    if (!proposal || filter?.(proposal) === false) continue;
    if (proposal.replicas > (highest?.proposal?.replicas ?? -1)) highest = source;
  }
  return highest;
}

export function getMaxProposal(sources: MetricSource[], filter: ProposalFilter): number {
  return findHighestSource(sources, filter)?.proposal?.replicas ?? 0;
}

/** Undefined if no source is active and at least one is unknown. */
export function getActivity(sources: MetricSource[]): boolean | undefined {
  const activating = sources.filter(({ canActivate }) => canActivate);
  if (activating.length === 0 || activating.some(({ isActive }) => isActive)) return true;
  return activating.every(({ isActive }) => isActive === false) ? false : undefined;
}
