// Warns of a ScaledObject update that would halve its workload's replica count. It reads no source.
import { createFinding, type Finding, isError } from "../../engine/admission/finding.ts";
import { validateSpec } from "../../engine/admission/validate.ts";
import { getWorkloadKey, type ScaledObject } from "../../engine/api/scaled-object.ts";
import type { SharedInformers } from "../../engine/controller/informers.ts";
import { ScaleTarget } from "../../engine/controller/scaled-object/scale-target.ts";
import { reuseSamples } from "../../engine/explain/sample-reuse.ts";
import type { KubeClient } from "../../engine/kube/client.ts";
import { readHistory } from "../../engine/kube/scaling-history.ts";
import { resolveScalingConfig } from "../../engine/scaling/config.ts";
import { computeSteadyState } from "../../engine/scaling/decide.ts";
import type { PollResult } from "../../engine/scaling/decision.ts";
import { runWithTimeout } from "../../engine/util/timing.ts";
import { isSpecUnchanged } from "./mutate.ts";
import type { AdmissionRequest } from "./review.ts";

export interface SampleSources {
  informers: SharedInformers;
  /** Returns undefined unless this replica scales `object`. */
  getCachedSamples?: (object: ScaledObject) => readonly PollResult[] | undefined;
}

const LOOKUP_TIMEOUT_MS = 400;

/** The readings of the change that set `replicas`, for a replica that is not the leader. */
async function readRecordedSamples(kube: KubeClient, object: ScaledObject, replicas: number): Promise<PollResult[]> {
  const history = await readHistory(kube, object).catch(() => undefined);
  const change = history?.spec.entries.findLast(({ to }) => to !== undefined);
  if (change?.to !== replicas) return [];
  return object.spec.triggers.map(({ name, type }, index) => {
    const value = change.readings?.find((reading) => reading.index === index && reading.name === (name || type))?.value;
    return value === undefined ? undefined : { ok: true, at: Date.parse(change.at), value, details: [] };
  });
}

export async function findScaleDown(
  stored: ScaledObject,
  updated: ScaledObject,
  sources: SampleSources,
): Promise<Finding[]> {
  const { informers, getCachedSamples } = sources;
  const { namespace } = stored.metadata;
  const target = new ScaleTarget(informers, namespace, stored.spec.scaleTargetRef);
  if (target.key !== getWorkloadKey(namespace, updated.spec.scaleTargetRef)) return [];
  if (target.isStale) await target.load();
  const { replicas = 0, readyReplicas } = target.targetState ?? {};
  if (replicas === 0 || validateSpec(updated, { mode: "direct" }).some(isError)) return [];
  const samples = getCachedSamples?.(stored) ?? (await readRecordedSamples(informers.kube, stored, replicas));
  const computeReplicas = (object: ScaledObject, pollResults: readonly PollResult[]): number =>
    computeSteadyState(resolveScalingConfig(object), { pollResults, replicas, readyReplicas }, Date.now())
      .desiredReplicas;
  const { targetWaitMs, maxReplicas } = resolveScalingConfig(updated);
  // Under a wait target the count depends on rates, which the samples lack.
  const desired = targetWaitMs
    ? Math.min(replicas, maxReplicas)
    : computeReplicas(updated, reuseSamples(stored, updated, samples));
  // A lower maximum applies at once, even where the count would have fallen later without it.
  const isCutByMaximum = (updated.spec.maxReplicaCount ?? replicas) * 2 <= replicas;
  if (desired * 2 > replicas || (!isCutByMaximum && desired >= computeReplicas(stored, samples))) return [];
  const message = `at the last known metric values, this update scales ${target.label} ${replicas} → ${desired}`;
  return [createFinding("warning", "large-scale-down", ["spec"], message)];
}

/** Never rejects: without the data, or after LOOKUP_TIMEOUT_MS, there is no warning. */
export async function checkScaleDown(review: AdmissionRequest, sources: SampleSources): Promise<Finding[]> {
  const { object, oldObject } = review;
  if (object.kind !== "ScaledObject" || oldObject?.kind !== "ScaledObject" || isSpecUnchanged(review)) return [];
  const work = (): Promise<Finding[]> => findScaleDown(oldObject, object, sources).catch(() => []);
  return runWithTimeout(LOOKUP_TIMEOUT_MS, work, () => []);
}
