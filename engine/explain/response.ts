// What the controller knows of one object. Internal: wire-format.ts has what the plugin receives.

import type { ScalingConfig } from "../scaling/config.ts";
import type { PollResult, ScalingDecision, ScalingInput } from "../scaling/decision.ts";
import type { JobConfig, JobDecision } from "../scaling/jobs.ts";
import type { ObservedRates } from "../scaling/wait-target/observed-rates.ts";
import type { InFlightResult } from "../triggers/in-flight.ts";

/** A problem that is not specific to one trigger. */
export interface ObjectProblem {
  kind:
    | "conflictingObject"
    | "foreignHpa"
    | "target"
    | "replicaConflict"
    | "write"
    | "pendingPods"
    | "kedaScales"
    | "apiServer"
    | "waitTarget";
  cause: string;
  remedy?: string;
  /** The controller does not set the count while this problem exists. */
  isBlocking: boolean;
}

/** A write of replicas, or a batch of Jobs. */
export interface ScaleEvent {
  at: number;
  from: number;
  to: number;
  reason: string;
}

/** The winner's metric and the count at one time. Both hold until the next point. */
export type ChartPoint = [at: number, metric: number | null, replicas: number];

interface ExplainResponseBase {
  /** The controller's clock. */
  at: number;
  controller: { identity: string; version: string; observing: boolean };
  problems: ObjectProblem[];
  history: ScaleEvent[];
  chart: ChartPoint[];
  /** When each trigger is next read for scaling, by index. */
  nextReadAt: (number | undefined)[];
  /** Set for a ScaledObject. */
  rates?: ObservedRates;
  /** By trigger index. Set for a running workload whose busy pods are protected. */
  inFlight?: readonly (InFlightResult | undefined)[];
}

export type ExplainResponse = ExplainResponseBase &
  (
    | { kind: "ScaledObject"; config: ScalingConfig; observed: ScalingInput; decision: ScalingDecision }
    | { kind: "ScaledJob"; config: JobConfig; pollResults: PollResult[]; decision: JobDecision }
  );
