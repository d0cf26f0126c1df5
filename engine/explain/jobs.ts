// Summarizes a ScaledJob's decision. Its steps count Jobs to create; desiredReplicas includes running ones.
import type { JobStep } from "../scaling/jobs.ts";
import { formatTimeLeft, formatWithUnit } from "./format.ts";
import type { JobExplainInput } from "./input.ts";
import type { DecisionSummary } from "./report.ts";
import {
  buildTriggerRows,
  describeActivation,
  describeFailure,
  describeInactiveReason,
  describeNextPolls,
  describeProposal,
  describeUnknownReason,
  toStepRow,
} from "./triggers.ts";

function formatJobs(count: number): string {
  return formatWithUnit(count, "Jobs");
}

function describeJobStep(step: JobStep, { config, decision, at }: JobExplainInput): string {
  const running = formatJobs(decision.running);
  switch (step.kind) {
    case "paused":
      return "paused: running Jobs finish, and no new ones start";
    case "fault":
      return step.message;
    case "min":
      return `minReplicaCount is ${config.minJobs}`;
    case "max":
      return `maxReplicaCount is ${config.minJobs + config.maxAdditionalJobs}`;
    case "strategy":
      return `the ${step.strategy} strategy counts the ${running} already there`;
    case "pending":
      return `${formatJobs(decision.pending)} yet to start will take that work`;
    case "assigned":
      return step.includesInFlight
        ? `the metric includes work in flight, and ${formatJobs(step.jobCount)} already ${step.jobCount === 1 ? "covers" : "cover"} that work`
        : `${formatJobs(step.jobCount)} already created will receive that work`;
    case "finished":
      return `the metric may still count the work of ${formatJobs(step.jobCount)} that just finished`;
    case "deduction":
      return `customScalingQueueLengthDeduction is ${config.deduction}`;
    case "batchWait":
      return `the next batch waits ${formatTimeLeft(step.until, at)} more`;
  }
}

export function summarizeJobDecision(input: JobExplainInput): DecisionSummary {
  const { config, decision, at, source } = input;
  const { steps, recommendedReplicas } = decision;
  const triggers = buildTriggerRows(input);
  const winner = triggers[decision.winner ?? -1];
  const calculation = decision.triggers[decision.winner ?? -1]?.proposal?.calculation;
  const cap =
    calculation && "reason" in calculation ? `, limited to ${recommendedReplicas}: ${calculation.reason}` : "";
  const requested = winner
    ? describeProposal(winner, "Job") + cap
    : `the ${config.combine} of the active triggers is ${recommendedReplicas}`;
  const failure = describeFailure(triggers);
  const suffix = failure ? `; ${failure}` : "";
  // The headline omits the usual deduction of running Jobs, and a minimum that only adds Jobs.
  const limit = steps.findLast((step) => {
    if (step.kind === "strategy") return step.strategy !== "default";
    if (step.kind === "assigned") return !step.includesInFlight;
    return step.kind !== "min" || step.to < step.from;
  });

  function getReason(): string {
    if (limit?.kind === "paused" || limit?.kind === "fault") return describeJobStep(limit, input);
    // The metric alone does not account for the total where it omits work in flight.
    const otherCount = decision.running + decision.create - config.minJobs - recommendedReplicas;
    const others =
      otherCount > 0 && decision.create > 0 ? `, besides the work of ${formatJobs(otherCount)} already running` : "";
    if (recommendedReplicas > 0) {
      if (!limit) return requested + others + suffix;
      return `${winner?.subject ?? "the work"} needs ${recommendedReplicas}, but ${describeJobStep(limit, input)}${suffix}`;
    }
    if (triggers.some(({ metric }) => metric === null)) return describeUnknownReason(triggers, source);
    const [incomplete] = (input.pollResults ?? []).flatMap((result) => (result?.ok && result.incomplete) || []);
    if (incomplete) return `no work is visible, but the metric is only a lower bound: ${incomplete}`;
    if (decision.running > config.minJobs)
      return `${describeInactiveReason(triggers)}; running Jobs are left to finish`;
    return config.minJobs > 0 ? `minReplicaCount is ${config.minJobs}` : describeInactiveReason(triggers);
  }

  const rows = steps.map((step) => toStepRow(step, describeJobStep(step, input)));
  const wait = steps.find((step) => step.kind === "batchWait");
  return {
    currentReplicas: decision.running,
    desiredReplicas: decision.running + decision.create,
    reason: getReason(),
    isActive: decision.isActive ?? null,
    triggers,
    steps:
      recommendedReplicas > 0 ? [{ kind: "trigger", replicas: recommendedReplicas, text: requested }, ...rows] : rows,
    next: config.paused
      ? ['nothing starts until "kubectl keda resume"']
      : [
          ...(wait ? [`in ${formatTimeLeft(wait.until, at)}, up to ${formatJobs(wait.from)} may start`] : []),
          ...(decision.isActive === false ? describeActivation(triggers) : []),
          ...describeNextPolls(input, triggers),
        ],
  };
}
