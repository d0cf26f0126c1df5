// The text of each step of a decision, for explain, events and conditions.

import type { ScalingConfig, ScalingPolicy } from "../scaling/config.ts";
import type { BusyCause, ReplicaProposal } from "../scaling/decision.ts";
import { formatDuration, formatNumber, formatTimeLeft, formatWithUnit } from "./format.ts";
import type { AnyStep } from "./input.ts";

export interface StepDescription {
  text: string;
  /** Completes "queue orders needs 50, but". */
  limitReason?: string;
  /** The setting that applies, without live values. */
  constraint?: string;
  next?: string;
}

function describePolicy({ type, value, periodSeconds }: ScalingPolicy): string {
  const size = type === "Percent" ? `${value}%` : `${value} pod${value === 1 ? "" : "s"}`;
  return `${size} per ${formatDuration(periodSeconds * 1000)}`;
}

function describeLimit(text: string, next?: string): StepDescription {
  return { text, limitReason: text, next };
}

function describeSetting(text: string, next?: string): StepDescription {
  return { ...describeLimit(text, next), constraint: text };
}

function describeBusyCause(cause: Exclude<BusyCause, { type: "pending" }>): string {
  if (cause.type === "failed") return `it is unknown which pods are busy: ${cause.error}`;
  if (cause.type === "unmapped") return `work is in flight on up to ${formatWithUnit(cause.busyCount, "pods")}`;
  const isSingular = cause.busyCount === 1;
  const order = cause.isBlockedByOrder ? ", and would be removed before an idle one" : "";
  return `${isSingular ? "1 pod is" : `${cause.busyCount} pods are`} processing messages${order}`;
}

export function describeStep(step: AnyStep, config: ScalingConfig, now: number): StepDescription {
  const left = "until" in step ? formatTimeLeft(step.until, now) : "";
  const scale = "direction" in step ? `scale-${step.direction}` : "";
  const window = "windowMs" in step ? `${formatDuration(step.windowMs)} ${scale} window` : "";
  switch (step.kind) {
    case "paused":
      return {
        text: `paused at ${step.pinned ? "this count, by the paused-replicas" : "its current count, by the paused"} annotation`,
        next: 'nothing changes until "kubectl keda resume"',
      };
    case "fault":
      return { text: `not scaled, because the object is invalid: ${step.message}` };
    case "idle":
      return { text: `no trigger is active, so ${step.to > 0 ? "idleReplicaCount applies" : "it scales to zero"}` };
    case "cooldown":
      return {
        text: `no trigger is active, but the ${step.initial ? "initial" : formatDuration(config.cooldownMs)} cooldown has ${left} left`,
        limitReason: `the ${step.initial ? "initial " : ""}cooldown has ${left} left`,
        next: `in ${left}, it goes to ${step.idle} unless a trigger turns active`,
      };
    case "unknown": {
      const text = "the count is not lowered while a trigger cannot be read";
      return { text, constraint: text };
    }
    case "forced":
      return { text: "the force-activation annotation keeps it active" };
    case "wake":
      return describeSetting(`activation starts at ${step.to}, and scale-up limits apply from there`);
    case "confirm":
      if (step.draining) return describeLimit("the running replicas are clearing the backlog");
      return describeLimit(
        "a second read must confirm the increase",
        `in ${left}, it goes to ${step.from} if that lasts`,
      );
    case "cadence":
      return {
        text: `this metric changes the count once per ${formatDuration(config.syncPeriodMs)} sync period`,
        limitReason: `the next sync is in ${left}`,
        next: `in ${left}, it may move toward ${step.from}`,
      };
    case "window":
      return {
        text: `the ${window} holds this count for ${left} more`,
        limitReason: `${scale} waits ${left} more`,
        constraint: `the ${window} applies`,
        next: `in ${left}, it starts ${step.direction} toward ${step.from} if the readings stay`,
      };
    case "policy": {
      const next = `in ${left}, it takes another step toward ${step.from}`;
      if (step.policy) return describeSetting(`the ${scale} policy allows ${describePolicy(step.policy)}`, next);
      const constraint = `the default ${scale} policy applies`;
      return { ...describeLimit(`one step ${step.direction} goes no further than ${step.to}`, next), constraint };
    }
    case "disabled":
      if (step.by === "selectPolicy") return describeSetting(`${scale} has selectPolicy: Disabled`);
      return describeSetting(`scale-${step.direction === "up" ? "out" : "in"} is paused by annotation`);
    case "busy": {
      const { cause } = step;
      if (cause.type === "pending") return describeLimit("it is checking which pods are busy");
      const text = `${describeBusyCause(cause)}; protection ends in ${left}`;
      const next = `it goes toward ${step.from} as pods finish their work, and in ${left} at the latest`;
      return { ...describeLimit(text, next), constraint: "busy pods are protected" };
    }
    case "min":
      if (config.idleReplicas === 0 && step.to === 1) return describeSetting("1 replica is kept until scale to zero");
      return describeSetting(`minReplicaCount is ${step.to}`);
    case "max":
      return describeSetting(`maxReplicaCount is ${step.to}`);
    case "hpa":
      return describeLimit("the HPA has not followed yet", "the HPA acts on its next sync");
    case "hpaWindow":
      return {
        text: `the HPA's ${window} holds this count`,
        limitReason: `${scale} waits up to ${formatDuration(step.windowMs)}`,
        next: `within ${formatDuration(step.windowMs)}, it starts ${step.direction} toward ${step.from}; the HPA does not say when`,
      };
    case "hpaPolicy":
      return describeLimit(`the HPA limits each step ${step.direction}`);
  }
}

/** What changed a proposal from `calculatedReplicas`, if anything did. */
export function describeAdjustment({
  calculation,
  replicas,
}: ReplicaProposal): (StepDescription & { from: number }) | undefined {
  if (!("calculatedReplicas" in calculation)) return undefined;
  const from = calculation.calculatedReplicas;
  switch (calculation.kind) {
    case "tolerance": {
      const within = `within the ${formatNumber(calculation.tolerance * 100)}% tolerance`;
      const text = `the load is ${formatNumber(calculation.ratio * 100)}% of target, ${within}`;
      return { from, text, limitReason: `the load is ${within}` };
    }
    case "cap":
      return { from, text: `more cannot help: ${calculation.reason}`, limitReason: `is capped: ${calculation.reason}` };
    case "stalled":
      return { from, ...describeLimit(`consumers are stalled, so it takes one step and holds: ${calculation.reason}`) };
    case "unreadyPods":
      // With no ready pod the HPA's product is 0, which is not a request for zero replicas.
      return { from: from || replicas, ...describeLimit("some pods are unready or unmeasured") };
  }
}
