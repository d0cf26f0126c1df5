// The output of `simulate`: the text, JSON, YAML and SVG formats all render a SimulationReport.
import { formatDuration } from "../../engine/explain/format.ts";
import type { Scenario } from "../../engine/simulation/scenario.ts";
import type { Policy, SimulationResult } from "../../engine/simulation/simulate.ts";
import type { Load } from "./arrivals.ts";

const MAX_POINT_COUNT = 600;
const MIN_NOTED_COST_RATIO = 1.15;

export interface PolicyOutcome {
  policy: Policy["kind"];
  label: string;
  p50WaitSeconds: number;
  p99WaitSeconds: number;
  replicaSeconds: number;
  /** The service time of the messages: the least replica-seconds that could process them. */
  workSeconds: number;
  scaleChanges: number;
  maxReplicas: number;
}

export interface SimulationReport {
  name: string;
  load: { description: string; seconds: number; messages: number; serviceTimeSeconds: number; startupSeconds: number };
  /** Each point of a series is the highest value in an equal part of the load's duration. */
  arrivalsPerSecond: number[];
  results: (PolicyOutcome & { series: { replicas: number[]; waitSeconds: number[] } })[];
  notes: string[];
}

const roundToHundredths = (value: number): number => Math.round(value * 100) / 100;

/** Keeps the maximum of each part, so that no peak is lost. With too few values, it repeats them. */
export function resampleSeries(values: ArrayLike<number>, count: number): number[] {
  return Array.from({ length: count }, (_, part) => {
    const start = Math.floor((part * values.length) / count);
    const end = Math.floor(((part + 1) * values.length) / count);
    let peak = values[start] ?? 0;
    for (let index = start + 1; index < end; index++) peak = Math.max(peak, values[index] ?? 0);
    return roundToHundredths(peak);
  });
}

function getLabel(policy: Policy): string {
  if (policy.kind === "targetWait") return `target-wait ${formatDuration(policy.targetWaitMs)}`;
  return policy.kind === "keda" ? "KEDA" : "keda-ts";
}

export function toOutcome(result: SimulationResult): PolicyOutcome {
  return {
    policy: result.policy.kind,
    label: getLabel(result.policy),
    p50WaitSeconds: roundToHundredths(result.p50WaitSeconds),
    p99WaitSeconds: roundToHundredths(result.p99WaitSeconds),
    replicaSeconds: result.replicaSeconds,
    workSeconds: Math.round(result.workSeconds),
    scaleChanges: result.scaleChangeCount,
    maxReplicas: result.maxReplicas,
  };
}

function listLimitNotes(
  {
    policy,
    unstartedCount,
    p99WaitSeconds,
    maxReplicas,
    replicaSecondsRange: [lowest, highest] = [0, 0],
  }: SimulationResult,
  scenario: Scenario,
  limit: number,
): string[] {
  const label = getLabel(policy);
  if (unstartedCount > 0)
    return [
      `${label}: ${unstartedCount} messages had not started an hour after the load, so the waits are lower bounds.`,
    ];
  if (highest > lowest * MIN_NOTED_COST_RATIO)
    return [`${label} takes ${lowest} to ${highest} replica-seconds, depending on when its HPA samples the load.`];
  if (policy.kind !== "targetWait" || p99WaitSeconds * 1000 <= policy.targetWaitMs) return [];
  const causes = [
    maxReplicas >= limit && `the count reaches its maximum of ${limit}`,
    scenario.startupMs * 2 > policy.targetWaitMs && "pods take more than half of the target to start",
    scenario.serviceTimeMs * 2 > policy.targetWaitMs && "one message takes more than half of the target",
  ].filter(Boolean);
  return [`The p99 wait misses the target${causes.length > 0 ? `: ${causes.join("; ")}` : ""}.`];
}

export function buildSimulationReport(
  { name, maxReplicas }: { name: string; maxReplicas: number },
  { description, notes }: Load,
  scenario: Scenario,
  results: SimulationResult[],
): SimulationReport {
  const { arrivals, serviceTimeMs, startupMs } = scenario;
  const pointCount = Math.min(MAX_POINT_COUNT, arrivals.length);
  return {
    name,
    load: {
      description,
      seconds: arrivals.length,
      messages: results[0]?.messageCount ?? 0,
      serviceTimeSeconds: serviceTimeMs / 1000,
      startupSeconds: startupMs / 1000,
    },
    arrivalsPerSecond: resampleSeries(arrivals, pointCount),
    results: results.map((result) => ({
      ...toOutcome(result),
      series: {
        replicas: resampleSeries(result.series.replicas, pointCount),
        waitSeconds: resampleSeries(result.series.waitSeconds, pointCount),
      },
    })),
    notes: [...notes, ...results.flatMap((result) => listLimitNotes(result, scenario, maxReplicas))],
  };
}
