// The input of a simulation: a load, the worker that serves it, and the source that reports the backlog.
import type { PollResult } from "../scaling/decision.ts";

/** What a read of the backlog shows. */
export type SourceModel =
  /** The waiting messages alone, as a Redis list does. */
  | "depth"
  /** The waiting and unacknowledged messages and current counters, as Redis streams and NATS JetStream do. */
  | "counters"
  /** The current waiting messages, counters that are 2 to 7 s old, and an older count of the messages in flight. */
  | "rabbitmq"
  /** Committed offsets, which advance every 5 s. */
  | "kafka"
  /** The waiting tasks and rates over 30 s, refreshed every 5 s. */
  | "temporal";

export interface Scenario {
  /** The whole number of messages that arrive in each second, evenly spaced. */
  arrivals: ArrayLike<number>;
  /** The mean time that a replica spends on a message. It processes one at a time. */
  serviceTimeMs: number;
  /** The standard deviation of the log-normal service time, divided by its mean. Default: 0.25. */
  serviceTimeVariation?: number;
  /** From a scale-up until the new replicas consume. */
  startupMs: number;
  /** From `atSecond` on, service times are multiplied by `factor`. */
  slowdown?: { atSecond: number; factor: number };
  /** From `atSecond` on, all replicas together complete at most `perSecond` messages. */
  throughputCap?: { atSecond: number; perSecond: number };
  /** Default: by the trigger's type. */
  source?: SourceModel;
  /** Whether the metric counts messages in flight. Default: only for the "kafka" source. */
  includesInFlight?: boolean;
  /** The Kafka partitions, which cap the useful replicas. */
  partitionCount?: number;
  /** The trigger that reads the load. Default: the first backlog. */
  triggerIndex?: number;
  /** Reads every other trigger. Default: 0. */
  readOtherTrigger?(index: number, now: number): PollResult;
  /** Default: minReplicaCount. */
  initialReplicas?: number;
  /** The clock time of second 0, in milliseconds. */
  startTime?: number;
  /** The totals and percentiles exclude this many seconds at the start. */
  warmUpSeconds?: number;
  /** For the service times. */
  seed?: number;
}

/** A scenario or manifest that cannot be simulated. */
export class SimulationError extends Error {}

export const MAX_DURATION_SECONDS: number = 31 * 86_400;
export const MAX_MESSAGE_COUNT = 1e9;

function assertRange(name: string, value: number, min: number, max: number): void {
  if (!(value >= min && value <= max)) throw new SimulationError(`${name} must be from ${min} to ${max}, not ${value}`);
}

export function validateScenario({ arrivals, serviceTimeMs, serviceTimeVariation = 0, startupMs }: Scenario): void {
  assertRange("the load's duration in seconds", arrivals.length, 1, MAX_DURATION_SECONDS);
  assertRange("the service time in milliseconds", serviceTimeMs, 0.01, 86_400_000);
  assertRange("the service time variation", serviceTimeVariation, 0, 10);
  assertRange("the start-up time in milliseconds", startupMs, 0, 86_400_000);
  let messageCount = 0;
  for (let second = 0; second < arrivals.length; second++) {
    const count = arrivals[second] as number;
    if (!Number.isInteger(count) || count < 0) {
      throw new SimulationError(`the arrivals in second ${second} must be a non-negative integer, not ${count}`);
    }
    messageCount += count;
  }
  assertRange("the load's message count", messageCount, 0, MAX_MESSAGE_COUNT);
}
