// Computes how many Jobs a ScaledJob creates. Pure.
import { ANNOTATIONS, getAnnotationFlag } from "../api/annotations.ts";
import { DEFAULT_MAX_REPLICAS, DEFAULT_POLLING_SECONDS } from "../api/scalable.ts";
import type { ScaledJob } from "../api/scaled-job.ts";
import type { ScalingConfigOptions } from "./config.ts";
import type { PollResult, ReplicaCalculation, TriggerEvaluation } from "./decision.ts";
import {
  addUnassignedJobs,
  type JobCounts,
  type JobProgress,
  type ProgressSample,
  updateJobProgress,
} from "./jobs-progress.ts";
import { roundUp } from "./proposal.ts";
import { updateStallLimit } from "./stall.ts";
import { type StepReason, StepRecorder } from "./step-recorder.ts";
import { findObjectError, resolveTriggerConfigs, type TriggerConfig } from "./trigger-config.ts";
import { evaluateTrigger } from "./trigger-evaluation.ts";

export interface JobConfig {
  kind: "ScaledJob";
  triggers: TriggerConfig[];
  /** minReplicaCount, at most maxReplicaCount. */
  minJobs: number;
  /** maxReplicaCount less minJobs. */
  maxAdditionalJobs: number;
  pollingMs: number;
  hasExplicitPollingInterval: boolean;
  strategy: "default" | "custom" | "accurate" | "eager";
  deduction: number;
  runningJobFraction: number;
  combine: "max" | "min" | "avg" | "sum";
  paused: boolean;
  validationError?: string;
}

export interface JobState {
  /** No batch is created before this time. */
  waitUntil: number;
  progress?: JobProgress;
  /** The maximum Job count that a stalled sample may request. */
  stallLimit?: number;
}

export type JobStep = { from: number; to: number } & (
  | { kind: "paused" }
  | { kind: "fault"; message: string }
  /** The shortfall below minReplicaCount comes first. */
  | { kind: "min" }
  | { kind: "max" }
  | { kind: "strategy"; strategy: JobConfig["strategy"] }
  /** Jobs that have not started will take this work. */
  | { kind: "pending" }
  /** Replaces the strategy where the source states whether its metric includes work in flight. */
  | { kind: "assigned"; jobCount: number; includesInFlight: boolean }
  /** The metric may still count the work of Jobs that have just finished. */
  | { kind: "finished"; jobCount: number }
  | { kind: "deduction" }
  | { kind: "batchWait"; until: number }
);

export interface JobDecision extends JobCounts {
  kind: "ScaledJob";
  at: number;
  isActive: boolean | undefined;
  triggers: TriggerEvaluation[];
  /** The selected trigger, under multipleScalersCalculation max or min. */
  winner?: number;
  /** The Job count that the metrics request, before any step. */
  recommendedReplicas: number;
  /** The Jobs to create now. */
  create: number;
  steps: JobStep[];
  nextAt?: number;
}

export function resolveJobConfig(object: ScaledJob, { validationErrors = [] }: ScalingConfigOptions = {}): JobConfig {
  const { minReplicaCount = 0, maxReplicaCount, pollingInterval, scalingStrategy = {} } = object.spec;
  const minJobs = Math.min(minReplicaCount, maxReplicaCount ?? minReplicaCount);
  const fraction = Number(scalingStrategy.customScalingRunningJobPercentage || Number.NaN);
  const { strategy = "default" } = scalingStrategy;
  return {
    kind: "ScaledJob",
    triggers: resolveTriggerConfigs(object, validationErrors),
    minJobs,
    maxAdditionalJobs: maxReplicaCount === undefined ? DEFAULT_MAX_REPLICAS : maxReplicaCount - minJobs,
    pollingMs: (pollingInterval ?? DEFAULT_POLLING_SECONDS) * 1000,
    hasExplicitPollingInterval: pollingInterval !== undefined,
    strategy: strategy === "custom" && !Number.isFinite(fraction) ? "default" : strategy,
    deduction: scalingStrategy.customScalingQueueLengthDeduction ?? 0,
    runningJobFraction: Number.isFinite(fraction) ? fraction : 0,
    combine: scalingStrategy.multipleScalersCalculation ?? "max",
    paused: getAnnotationFlag(object, ANNOTATIONS.paused),
    validationError: findObjectError(validationErrors),
  };
}

/** What one active trigger requests. */
interface JobDemand {
  index: number;
  items: number;
  target: number;
  /** `items` divided by `target`, up to `replicaCap`. */
  jobs: number;
  replicaCap: number;
  includesInFlight: boolean | undefined;
}

function sumWork(demand: readonly JobDemand[], getValue: (item: JobDemand) => number): number {
  return demand.reduce((sum, item) => sum + getValue(item), 0);
}

function combineWork(config: JobConfig, demand: JobDemand[], getValue: (item: JobDemand) => number): number {
  return roundUp(sumWork(demand, getValue) / (config.combine === "avg" ? Math.max(1, demand.length) : 1));
}

/** `accurate` and `eager` declare that a Job removes all its messages from the metric when it starts. */
function assumesBatchReceive({ strategy }: JobConfig): boolean {
  return strategy === "accurate" || strategy === "eager";
}

/** The work, in Jobs, that `workingCount` Jobs hold and the metric omits. Each holds at least one message. */
function getOmittedJobs(config: JobConfig, { includesInFlight, target }: JobDemand, workingCount: number): number {
  if (includesInFlight ?? !assumesBatchReceive(config)) return 0;
  return assumesBatchReceive(config) ? workingCount : workingCount / Math.max(1, target);
}

/** The triggers that count under multipleScalersCalculation. */
function selectWork(config: JobConfig, demand: JobDemand[], workingCount: number): JobDemand[] {
  if (config.combine === "sum" || config.combine === "avg") return demand;
  const sign = config.combine === "max" ? -1 : 1;
  // KEDA compares the metrics themselves, not the Jobs that they request. Work in flight makes unlike metrics comparable.
  const hasInclusiveMetric = demand.some(({ includesInFlight }) => includesInFlight !== false);
  const getItems = ({ items, includesInFlight }: JobDemand): number =>
    items + (hasInclusiveMetric && includesInFlight === false ? workingCount : 0);
  return demand
    .filter(({ items }) => items > 0)
    .toSorted((a, b) => sign * (getItems(a) - getItems(b)))
    .slice(0, 1);
}

/** The Jobs that all the work requires, whether it is waiting or in flight. */
function computeRequiredJobs(config: JobConfig, demand: JobDemand[], workingCount: number): number {
  const getOmitted = (item: JobDemand): number => getOmittedJobs(config, item, workingCount);
  if (config.combine !== "sum") {
    return roundUp(sumWork(demand, (item) => Math.min(item.jobs + getOmitted(item), item.replicaCap)) / demand.length);
  }
  // A Job's trigger is unknown. To count none twice, attribute Jobs first to the metrics that include their work.
  const included = sumWork(demand, (item) => (getOmitted(item) === 0 ? item.jobs : 0));
  const omitted = Math.max(0, Math.max(...demand.map(getOmitted)) - included);
  const replicaCap = sumWork(demand, (item) => item.replicaCap);
  return roundUp(Math.min(sumWork(demand, ({ jobs }) => jobs) + omitted, replicaCap));
}

interface JobContext {
  config: JobConfig;
  recorder: StepRecorder<JobStep>;
  demand: JobDemand[];
  /** Unfinished Jobs beyond minJobs. */
  runningOverMin: number;
}

function setCount(recorder: StepRecorder<JobStep>, count: number, reason: StepReason<JobStep>): void {
  if (Math.max(0, count) !== recorder.count) recorder.set(Math.max(0, count), reason);
}

/** KEDA's strategies, for sources that do not state whether their metric includes work in flight. */
function applyStrategy({ config, recorder, demand, runningOverMin }: JobContext, pending: number): void {
  const { strategy, deduction, maxAdditionalJobs: max } = config;
  const recommended = recorder.count;
  setCount(
    recorder,
    Math.min(
      combineWork(config, demand, ({ jobs }) => Math.min(jobs, max)),
      max,
    ),
    { kind: "max" },
  );
  const { count } = recorder;
  const allowed = {
    default: count - runningOverMin,
    custom: count - deduction - Math.trunc(runningOverMin * config.runningJobFraction),
    accurate: count + runningOverMin - pending > max ? max - runningOverMin : count - pending,
    eager: Math.min(max - runningOverMin - pending, count),
  }[strategy];
  const itemCount = strategy === "eager" ? allowed : combineWork(config, demand, ({ items }) => items);
  setCount(recorder, Math.min(allowed, itemCount), { kind: "strategy", strategy });
  // Otherwise a message that waits for a slow pod would start another Job at every poll.
  const unclaimed = recommended + Math.max(0, -deduction) - Math.min(pending, runningOverMin);
  recorder.applyMax(Math.max(0, unclaimed), { kind: "pending" });
}

/** Gives one Job to each unit of work, for sources that state whether their metric includes work in flight. */
function deductAssignedWork(context: JobContext, workingCount: number, finishedCount: number): void {
  const { config, recorder, demand, runningOverMin } = context;
  const { strategy, deduction } = config;
  const includesInFlight = demand.some((item) => item.includesInFlight);
  const shortfall = computeRequiredJobs(config, demand, workingCount) - runningOverMin;
  const jobCount = includesInFlight ? runningOverMin : recorder.count - Math.max(0, shortfall);
  setCount(recorder, shortfall, { kind: "assigned", jobCount, includesInFlight });
  if (includesInFlight)
    setCount(recorder, recorder.count - finishedCount, { kind: "finished", jobCount: finishedCount });
  if (strategy === "custom") {
    // The deduction never removes the only Job, or the last messages would never be processed.
    const min = runningOverMin === 0 ? Math.min(recorder.count, 1) : 0;
    const base = deduction > 0 ? recorder.count : Math.min(shortfall, recorder.count);
    setCount(recorder, Math.max(base - deduction, deduction > 0 ? min : 0), { kind: "deduction" });
  }
  // As in KEDA, a target below 1 does not create more Jobs than there are messages.
  recorder.applyMax(
    combineWork(config, demand, ({ items }) => items),
    { kind: "strategy", strategy },
  );
}

/** Jobs receive work and finish between polls, so call this at most once for each sample. */
export function computeJobDecision(
  config: JobConfig,
  pollResults: readonly PollResult[],
  counts: JobCounts,
  previous: JobState,
  now: number,
): { decision: JobDecision; state: JobState } {
  const { running, pending } = counts;
  const stallLimit = updateStallLimit(previous.stallLimit, { pollResults, replicas: running }, 1);
  const demand: JobDemand[] = [];
  const samples: (ProgressSample | undefined)[] = config.triggers.map(() => undefined);
  const triggers = config.triggers.map((trigger): TriggerEvaluation => {
    const { index } = trigger;
    const result = pollResults[index];
    const evaluation = evaluateTrigger(trigger, result);
    const { value, target } = evaluation;
    if (!result?.ok || value === undefined || target === undefined) return evaluation;
    const { includesInFlight } = result;
    const cap = result.stalled ? { replicas: stallLimit ?? 0, reason: result.stalled } : result.replicaCap;
    const replicaCap = cap?.replicas ?? Number.POSITIVE_INFINITY;
    const jobs = Math.min(value / target, replicaCap);
    if (result.incomplete === undefined) samples[index] = { jobs: value / target, includesInFlight };
    if (evaluation.isActive) demand.push({ index, items: value, target, jobs, replicaCap, includesInFlight });
    const calculatedReplicas = roundUp(value / target);
    const calculation: ReplicaCalculation =
      cap && calculatedReplicas > cap.replicas
        ? { kind: result.stalled ? "stalled" : "cap", calculatedReplicas, reason: cap.reason }
        : { kind: "average" };
    return { ...evaluation, proposal: { replicas: roundUp(jobs), calculation, isRateLimited: false } };
  });
  const runningOverMin = running - config.minJobs;
  const progress = updateJobProgress(previous.progress, samples, counts, config.minJobs);
  const workingCount = Math.max(0, runningOverMin - roundUp(progress.unassignedCount));
  const selected = selectWork(config, demand, workingCount);
  const recommendedReplicas = combineWork(config, selected, ({ jobs }) => jobs);
  const recorder = new StepRecorder<JobStep>(recommendedReplicas);
  const context = { config, recorder, demand: selected, runningOverMin };
  if (config.paused) recorder.set(0, { kind: "paused" });
  else if (config.validationError) recorder.set(0, { kind: "fault", message: config.validationError });
  else if (runningOverMin < 0) setCount(recorder, -runningOverMin, { kind: "min" });
  else if (recommendedReplicas > 0) {
    const finishedCount = (counts.recentlyFinished?.length ?? 0) - progress.reflectedUids.length;
    if (selected.every(({ includesInFlight }) => includesInFlight === undefined)) applyStrategy(context, pending);
    else deductAssignedWork(context, workingCount, finishedCount);
    recorder.applyMax(Math.max(0, config.maxAdditionalJobs - runningOverMin), { kind: "max" });
  }

  // A deadline more than one interval away means that the clock has stepped backward.
  const waitUntil = Math.min(previous.waitUntil, now + config.pollingMs);
  if (now < waitUntil) recorder.applyMax(0, { kind: "batchWait", until: waitUntil });
  const { steps, count: create } = recorder;
  // While pods start, a frequent poll could see one that is running and has not yet received its message.
  const startsWait = now >= waitUntil && (create > 0 || (pending > 0 && recommendedReplicas > 0));
  const isInactive = triggers.every(({ isActive }) => isActive === false);
  const decision: JobDecision = {
    ...{ kind: "ScaledJob", at: now, running, pending, triggers, recommendedReplicas, create, steps },
    isActive: demand.length > 0 || config.minJobs > 0 || (isInactive ? false : undefined),
    winner: config.combine === "max" || config.combine === "min" ? selected[0]?.index : undefined,
    nextAt: steps.at(-1)?.kind === "batchWait" ? waitUntil : undefined,
  };
  // Slightly less than the interval, so that the next poll is not missed by a few milliseconds.
  const nextBatchAt = startsWait ? now + config.pollingMs * 0.95 : waitUntil;
  return { decision, state: { waitUntil: nextBatchAt, progress: addUnassignedJobs(progress, create), stallLimit } };
}
