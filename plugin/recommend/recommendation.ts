// Judges a ScaledObject's target value by simulating its observed rates. Pure.
import { ANNOTATIONS } from "../../engine/api/annotations.ts";
import type { ScaledObject } from "../../engine/api/scaled-object.ts";
import { formatDuration } from "../../engine/explain/format.ts";
import { resolveScalingConfig } from "../../engine/scaling/config.ts";
import type { ObservedRates } from "../../engine/scaling/wait-target/observed-rates.ts";
import { generateLoad, type LoadShape } from "../../engine/simulation/loads.ts";
import type { Scenario } from "../../engine/simulation/scenario.ts";
import { type Policy, simulateLoad } from "../../engine/simulation/simulate.ts";
import { findTrigger } from "../../engine/triggers/registry.ts";
import { createTimeBasedReader } from "../explain/time-based-triggers.ts";
import { type PolicyOutcome, toOutcome } from "../simulate/report.ts";

const MIN_OBSERVATION = { seconds: 60, messages: 100 };
/** Without counters, arrivals show only while messages wait. The mean is too low unless they did for this part of the time. */
const MIN_SATURATED_FRACTION = 0.7;
const SIMULATION = { minSeconds: 1800, maxSeconds: 7200, maxMessages: 500_000, warmUpSeconds: 600 };
const CANDIDATE_VALUES = [1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000, 2000, 5000];
/** A smaller saving is within the simulation's error. */
const MIN_SAVING = 0.15;

type ObservedBacklog = ObservedRates["backlogs"][number];

export interface Observation {
  seconds: number;
  meanArrivalRate: number;
  peakArrivalRate: number;
  serviceRate: number;
  startupSeconds: number;
  /** The built-in load that stands for it. */
  shape: LoadShape;
}

export interface SettingOutcome extends PolicyOutcome {
  meetsTarget: boolean;
  /** The fraction of the current replica-seconds that it saves. Negative if it costs more. */
  saving: number;
  /** Absent for the current manifest. */
  patch?: { type: "merge" | "json"; body: object };
}

export type Recommendation =
  | { verdict: "insufficientData"; missing: string[] }
  | {
      verdict: "right" | "tooSlow" | "tooCostly" | "unreachable";
      observation: Observation;
      current: SettingOutcome;
      /** The wait target, and then the cheapest fixed value that meets it, if there is one. */
      alternatives: SettingOutcome[];
      recommended?: SettingOutcome;
    };

export interface RecommendationInput {
  object: ScaledObject;
  backlog: ObservedBacklog;
  startupSeconds: number | undefined;
  /** A steady rate in messages per second, which replaces the observed arrivals. */
  arrivalRate?: number;
  targetWaitMs: number;
  /** What the trigger's latest read shows of its source. */
  source: Pick<Scenario, "includesInFlight" | "partitionCount">;
}

/** Arrivals that are inferred from the depth are proportional to the service rate, so they change with it. */
export function applyServiceTime(backlog: ObservedBacklog, serviceTimeMs: number): ObservedBacklog {
  const { isArrivalRateCounted, meanArrivalRate = 0, peakArrivalRate = 0, serviceRate: estimatedRate } = backlog;
  const serviceRate = 1000 / serviceTimeMs;
  const factor = isArrivalRateCounted || !estimatedRate ? 1 : serviceRate / estimatedRate;
  const arrivals = { meanArrivalRate: meanArrivalRate * factor, peakArrivalRate: peakArrivalRate * factor };
  return { ...backlog, ...arrivals, serviceRate, serviceRateMethod: undefined };
}

function findArrivalProblem(backlog: ObservedBacklog): string | undefined {
  const { observedSeconds, arrivalSeconds, saturatedSeconds, isArrivalRateCounted, meanArrivalRate = 0 } = backlog;
  const { seconds, messages } = MIN_OBSERVATION;
  if (observedSeconds < seconds)
    return `the backlog has been read for under ${seconds}s since the controller's last start`;
  if (!isArrivalRateCounted && saturatedSeconds < observedSeconds * MIN_SATURATED_FRACTION)
    return "arrivals are not counted, and the backlog was too often empty to show them: give --rate";
  if (arrivalSeconds < seconds) return `arrivals have been measured for under ${seconds}s`;
  return meanArrivalRate * arrivalSeconds < messages
    ? `fewer than ${messages} messages have been seen to arrive`
    : undefined;
}

function listMissingData({ backlog, startupSeconds, arrivalRate }: RecommendationInput): string[] {
  const { serviceRate, serviceRateMethod } = backlog;
  return [
    arrivalRate === undefined && (findArrivalProblem(backlog) ?? false),
    (!serviceRate || serviceRateMethod === "lowerBound") && "a replica's rate is not learned yet: give --service-time",
    startupSeconds === undefined && "no pod has been seen to start: give --startup",
  ].filter((reason) => reason !== false);
}

function selectShape(meanRate: number, peakRate: number): LoadShape {
  return peakRate < meanRate * 1.4 ? "smooth" : peakRate < meanRate * 2.5 ? "daily" : "bursty";
}

function withMetadata(object: ScaledObject, index: number, key: string, value: number): ScaledObject {
  const triggers = object.spec.triggers.map((trigger, at) =>
    at === index ? { ...trigger, metadata: { ...trigger.metadata, [key]: `${value}` } } : trigger,
  );
  return { ...object, spec: { ...object.spec, triggers } };
}

/** The key depends on the type and its mode, so this finds the one that changes the target. */
function findTargetKey(object: ScaledObject, index: number): string | undefined {
  const { type = "", metadata = {} } = object.spec.triggers[index] ?? {};
  const probeValue = 7919;
  return [...Object.keys(metadata), ...Object.keys(findTrigger(type)?.parameters ?? {})].find(
    (key) =>
      resolveScalingConfig(withMetadata(object, index, key, probeValue)).triggers[index]?.metric?.target === probeValue,
  );
}

export function buildRecommendation(input: RecommendationInput): Recommendation {
  const missing = listMissingData(input);
  if (missing.length > 0) return { verdict: "insufficientData", missing };
  const { object, backlog, startupSeconds = 0, targetWaitMs, source } = input;
  const { triggerIndex, serviceRate = 0 } = backlog;
  const meanArrivalRate = input.arrivalRate ?? backlog.meanArrivalRate ?? 0;
  const peakArrivalRate = input.arrivalRate ?? backlog.peakArrivalRate ?? 0;
  const shape = selectShape(meanArrivalRate, peakArrivalRate);
  const { minSeconds, maxSeconds, maxMessages, warmUpSeconds } = SIMULATION;
  const seconds = Math.round(Math.min(Math.max(maxMessages / meanArrivalRate, minSeconds), maxSeconds));
  const scenario: Scenario = {
    ...source,
    arrivals: generateLoad(shape, { rate: meanArrivalRate, seconds }),
    serviceTimeMs: 1000 / serviceRate,
    startupMs: startupSeconds * 1000,
    readOtherTrigger: createTimeBasedReader(object),
    triggerIndex,
    warmUpSeconds,
  };
  // A pause would hold every candidate at one count.
  const simulate = (candidate: ScaledObject, policy: Policy): PolicyOutcome => {
    const pause = { all: false, scaleIn: false, scaleOut: false };
    const config = { ...resolveScalingConfig(candidate), pause, initialCooldownUntil: undefined };
    return toOutcome(simulateLoad(config, scenario, policy));
  };
  const baseline = simulate(object, { kind: "manifest" });
  const toOption = (outcome: PolicyOutcome, label: string, patch?: SettingOutcome["patch"]): SettingOutcome => ({
    ...outcome,
    label,
    meetsTarget: outcome.p99WaitSeconds * 1000 <= targetWaitMs,
    saving: Number((1 - outcome.replicaSeconds / (baseline.replicaSeconds || 1)).toFixed(2)),
    patch,
  });

  const key = findTargetKey(object, triggerIndex);
  const { targetWaitMs: currentWaitMs, triggers } = resolveScalingConfig(object);
  const setting = currentWaitMs
    ? `target-wait ${formatDuration(currentWaitMs)}`
    : `${key} ${triggers[triggerIndex]?.metric?.target}`;
  const current = toOption(baseline, `${setting} (now)`);
  const waitOutcome = simulate(object, { kind: "targetWait", targetWaitMs });
  const annotations = { [ANNOTATIONS.targetWait]: `${targetWaitMs / 1000}s` };
  const waitOption = toOption(waitOutcome, waitOutcome.label, { type: "merge", body: { metadata: { annotations } } });
  // With a wait target in the manifest, its value decides nothing.
  const valueOptions =
    key === undefined || currentWaitMs
      ? []
      : CANDIDATE_VALUES.map((value) => {
          const body = [{ op: "add", path: `/spec/triggers/${triggerIndex}/metadata/${key}`, value: `${value}` }];
          return toOption(
            simulate(withMetadata(object, triggerIndex, key, value), { kind: "manifest" }),
            `${key} ${value}`,
            { type: "json", body },
          );
        });
  const [bestValue] = valueOptions
    .filter(({ meetsTarget }) => meetsTarget)
    .sort((a, b) => a.replicaSeconds - b.replicaSeconds);
  const alternatives = bestValue ? [waitOption, bestValue] : [waitOption];

  // A wait target follows changes of load, so a fixed value must be clearly cheaper to be preferred.
  const isValueCheaper = bestValue && bestValue.replicaSeconds < waitOption.replicaSeconds * (1 - MIN_SAVING);
  const best = waitOption.meetsTarget && !isValueCheaper ? waitOption : bestValue;
  const observation = {
    seconds: Math.round(backlog.arrivalSeconds),
    meanArrivalRate,
    peakArrivalRate,
    serviceRate,
    startupSeconds,
    shape,
  };
  const result = { observation, current, alternatives };
  if (!current.meetsTarget) return { ...result, verdict: best ? "tooSlow" : "unreachable", recommended: best };
  return best && best.saving >= MIN_SAVING
    ? { ...result, verdict: "tooCostly", recommended: best }
    : { ...result, verdict: "right" };
}
