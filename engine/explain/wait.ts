// Describes a wait target: its arithmetic in real units, what is still being learned, and why it cannot be met.
import { ANNOTATIONS } from "../api/annotations.ts";
import type { ScalingConfig } from "../scaling/config.ts";
import type { TriggerEvaluation, WaitCalculation } from "../scaling/decision.ts";
import { formatDuration, formatNumber, formatWithUnit } from "./format.ts";
import type { TriggerRow } from "./report.ts";
import type { ObjectProblem } from "./response.ts";

function formatRate(perSecond: number): string {
  return `${formatNumber(Number(perSecond.toPrecision(perSecond < 100 ? 2 : 3)))}/s`;
}

/** "41/s arriving, 2/s per replica, 300 waiting". Undefined while the trigger's own target decides. */
export function describeWaitDemand(wait: WaitCalculation | undefined): string | undefined {
  if (wait?.requiredReplicas === undefined) return undefined;
  if (wait.serviceRate === undefined) return `${Math.round(wait.waiting)} waiting and no service rate yet`;
  const arriving = wait.arrivalRate === undefined ? "" : `${formatRate(wait.arrivalRate)} arriving, `;
  return `${arriving}${formatRate(wait.serviceRate)} per replica, ${Math.round(wait.waiting)} waiting`;
}

function formatWaitArithmetic({
  arrivalRate,
  serviceRate,
  utilization,
  waiting,
  drainMs,
}: WaitCalculation): string | undefined {
  if (serviceRate === undefined) return `the busy replicas + ${Math.round(waiting)} waiting`;
  if (arrivalRate === undefined) return undefined;
  const arrivals = `${formatRate(arrivalRate)}${utilization === 1 ? "" : ` ÷ ${formatNumber(Number(utilization.toFixed(2)))}`}`;
  return `(${arrivals} + ${Math.round(waiting)} ÷ ${formatDuration(drainMs)}) ÷ ${formatRate(serviceRate)}`;
}

function describeLearning({
  serviceRate,
  isLowerBound,
  arrivalRate,
  startupMs,
  requiredReplicas,
}: WaitCalculation): string[] {
  const notes = [];
  if (serviceRate === undefined) {
    const rule = requiredReplicas === undefined ? "the trigger's target decides" : "each waiting item gets a replica";
    notes.push(`the service rate is learned once the replicas are saturated, and until then ${rule}`);
  } else if (isLowerBound) notes.push("the service rate is only a lower bound so far");
  if (serviceRate !== undefined && arrivalRate === undefined) notes.push("the arrival rate is still being measured");
  if (startupMs === undefined) notes.push("the start-up time is learned at the next scale-up");
  return notes;
}

function toSeconds(durationMs: number | undefined): number | null {
  return durationMs === undefined ? null : durationMs / 1000;
}

/** Adds a trigger's wait calculation to its row. */
export function addWaitDetails(row: TriggerRow, { wait, proposal }: TriggerEvaluation): TriggerRow {
  if (!wait) return row;
  const { targetMs, waiting, arrivalRate = null, serviceRate = null, startupMs, expectedWaitMs } = wait;
  const learning = describeLearning(wait);
  const times = Object.entries({ "expected wait": expectedWaitMs, "pod start-up": startupMs });
  const isActiveByArrivals = row.isActive && (row.metric ?? 0) <= (row.activationThreshold ?? -1);
  return {
    ...row,
    ...(isActiveByArrivals && { comparison: undefined, activity: "items are arriving" }),
    ...(wait.requiredReplicas !== undefined &&
      proposal?.calculation.kind === "average" && { arithmetic: formatWaitArithmetic(wait) }),
    evidence: [
      ...row.evidence,
      ...times.flatMap(([label, ms]) => (ms === undefined ? [] : { label, value: formatDuration(ms) })),
    ],
    caveat: [row.caveat, ...learning].filter(Boolean).join("; ") || undefined,
    wait: {
      targetSeconds: targetMs / 1000,
      expectedSeconds: toSeconds(expectedWaitMs),
      waiting,
      arrivalRate,
      serviceRate,
      startupSeconds: toSeconds(startupMs),
      demand: describeWaitDemand(wait),
    },
  };
}

/** The first cause that keeps one trigger from meeting its target, and the remedy. */
function findObstacle(config: ScalingConfig, { wait, proposal }: TriggerEvaluation): [string, string] | undefined {
  if (!wait) return undefined;
  const { limit, requiredReplicas = 0, startupMs = 0, targetMs } = wait;
  if (limit) {
    const { testedReplicas, throughput, replicas } = limit;
    return [
      `more replicas bring no more throughput: ${testedReplicas} completed ${formatRate(throughput)}, so it stops at ${replicas}`,
      "look for a bottleneck that the replicas share, such as a database or a rate limit",
    ];
  }
  const needed = `it needs ${formatWithUnit(Math.ceil(requiredReplicas), "replicas")}`;
  const calculation = proposal?.calculation;
  if (
    calculation?.kind === "cap" &&
    wait.sourceCap === proposal?.replicas &&
    requiredReplicas > (wait.sourceCap ?? 0)
  ) {
    return [
      `${needed}, and more than ${wait.sourceCap} cannot help: ${calculation.reason}`,
      "add partitions, or make the replicas faster",
    ];
  }
  if (requiredReplicas > config.maxReplicas) {
    return [`${needed}, and maxReplicaCount is ${config.maxReplicas}`, "raise maxReplicaCount"];
  }
  if (startupMs <= targetMs) return undefined;
  return [
    `pods take ${formatDuration(startupMs)} to start, which is too long after a rise in load`,
    `set ${ANNOTATIONS.targetWait} to ${formatDuration(2 * startupMs)} or more, or cover the peaks with minReplicaCount`,
  ];
}

export function listWaitProblems(config: ScalingConfig, evaluations: readonly TriggerEvaluation[]): ObjectProblem[] {
  const obstacles = new Map(
    evaluations.map((evaluation) => findObstacle(config, evaluation)).filter((item) => item !== undefined),
  );
  const target = formatDuration(config.targetWaitMs ?? 0);
  return [...obstacles].map(([cause, remedy]) => ({
    kind: "waitTarget",
    cause: `the ${target} wait target cannot be met: ${cause}`,
    remedy,
    isBlocking: false,
  }));
}
