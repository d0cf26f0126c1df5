// Builds the summaries of the objects that this controller scales.
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { MAX_SUMMARY_NAMES, type SummaryRequest } from "../../api/explanation.ts";
import { getHpaName } from "../../api/scaled-object.ts";
import type { Hpa } from "../../api/workloads.ts";
import { buildReport, toExplainInput } from "../../explain/build.ts";
import { addHpaLimits } from "../../explain/document.ts";
import { isCapped } from "../../explain/excess.ts";
import { getPollResults } from "../../explain/input.ts";
import type { ExplainResponse } from "../../explain/response.ts";
import type { ObjectSummary } from "../../explain/summary.ts";
import { getReplicaHours } from "../../explain/tracked-state.ts";
import type { Reconciler, ReconcilerManager } from "../manager.ts";

/** Scaling continues between batches. */
const BATCH_SIZE = 250;

export function getOwnHpa({ managed: { object, context } }: Reconciler): Hpa | undefined {
  if (object.kind !== "ScaledObject") return undefined;
  return context.informers.hpas.get(object.metadata.namespace, getHpaName(object));
}

function buildSummary(reconciler: Reconciler, response: ExplainResponse, hasSamples: boolean): ObjectSummary {
  const { object, history } = reconciler.managed;
  const input = addHpaLimits(toExplainInput({ ...response, history: [], chart: [] }), getOwnHpa(reconciler));
  const { currentReplicas, desiredReplicas, readyReplicas, reason, triggers, formula } = buildReport(object, input);
  const { metric = null, unit = "" } = formula ?? triggers.find(({ isWinner }) => isWinner) ?? triggers[0] ?? {};
  const { trackedState } = history;
  return {
    uid: object.metadata.uid,
    ...{ currentReplicas, desiredReplicas, readyReplicas, metric, unit, reason },
    recommendedReplicas: input.decision.recommendedReplicas,
    error: triggers.find(({ error }) => error)?.error ?? undefined,
    overwrite: input.problems.find(({ kind }) => kind === "replicaConflict")?.cause,
    isCapped: isCapped(input.decision) || undefined,
    since: trackedState?.since,
    excess: trackedState?.excess,
    replicaHours: trackedState && getReplicaHours(trackedState, input.at),
    pollResults: hasSamples ? getPollResults(input).map((result) => result ?? null) : undefined,
  };
}

/** `namespace` is undefined for all namespaces. */
export async function buildSummaries(
  manager: ReconcilerManager,
  namespace: string | undefined,
  { names, samples = false }: SummaryRequest,
): Promise<ObjectSummary[]> {
  const reconcilers = manager.listReconcilers().filter(({ managed: { isActive, object } }) => {
    const isInNamespace = namespace === undefined || object.metadata.namespace === namespace;
    return isActive && isInNamespace && (names?.includes(object.metadata.name) ?? true);
  });
  if (samples && reconcilers.length <= MAX_SUMMARY_NAMES)
    return Promise.all(reconcilers.map(async (item) => buildSummary(item, await item.explain(), true)));
  const summaries: ObjectSummary[] = [];
  for (const reconciler of reconcilers) {
    summaries.push(buildSummary(reconciler, reconciler.explainFromCache(), samples));
    if (summaries.length % BATCH_SIZE === 0) await yieldToEventLoop();
  }
  return summaries;
}
