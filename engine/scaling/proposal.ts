// The HPA's arithmetic, from one metric to a replica count.
import type { ReplicaProposal, ScalingInput } from "./decision.ts";
import { computeConservativeUsage, type PodUsage } from "./pod-usage.ts";

export type CalculatedReplicas = Pick<ReplicaProposal, "replicas" | "calculation">;

export interface ProposalInput extends Pick<ScalingInput, "replicas" | "readyReplicas"> {
  value: number;
  target: number;
  /** A negative tolerance disables it. */
  tolerances: { up: number; down: number };
}

/** Absorbs floating-point error, so that 0.3 / 0.1 does not round up to 4. */
const EPSILON = 1e-9;

export function roundUp(value: number): number {
  return Math.max(0, Math.ceil(value - EPSILON));
}

function applyTolerance(result: CalculatedReplicas, ratio: number, input: ProposalInput): CalculatedReplicas {
  const { replicas, tolerances } = input;
  const tolerance = ratio > 1 ? tolerances.up : tolerances.down;
  if (replicas === 0 || result.replicas === replicas || Math.abs(ratio - 1) > tolerance + EPSILON) return result;
  return { replicas, calculation: { kind: "tolerance", ratio, tolerance, calculatedReplicas: result.replicas } };
}

function computeForRatio(ratio: number, pods: number, input: ProposalInput): CalculatedReplicas {
  return applyTolerance({ replicas: roundUp(ratio * pods), calculation: { kind: "ratio", pods } }, ratio, input);
}

function keepCurrent({ replicas }: ProposalInput, result: CalculatedReplicas): CalculatedReplicas {
  return { replicas, calculation: { kind: "unreadyPods", calculatedReplicas: result.replicas } };
}

export function computeForAverageValue(input: ProposalInput): CalculatedReplicas {
  const { value, target, replicas } = input;
  const result: CalculatedReplicas = { replicas: roundUp(value / target), calculation: { kind: "average" } };
  return applyTolerance(result, value / (target * replicas), input);
}

export function computeForValue(input: ProposalInput): CalculatedReplicas {
  const { value, target, replicas, readyReplicas = 0 } = input;
  const result = computeForRatio(value / target, replicas === 0 ? 1 : readyReplicas, input);
  // An HPA would shrink an overloaded workload whose pods are slow to become ready, and any workload with none ready.
  return value > (readyReplicas > 0 ? target : 0) && result.replicas < replicas ? keepCurrent(input, result) : result;
}

/** Without `pods`, as in a what-if, every replica counts as ready and measured. */
export function computeForResource(input: ProposalInput, isUtilization: boolean, pods?: PodUsage): CalculatedReplicas {
  const ratio = input.value / input.target;
  const measured = computeForRatio(ratio, pods?.ready.count ?? input.replicas, input);
  const conservative = pods && computeConservativeUsage(pods, ratio, input.target, isUtilization);
  const result = conservative ? computeForRatio(conservative.ratio, conservative.count, input) : measured;
  const crossesTarget = conservative !== undefined && conservative.ratio > 1 !== ratio > 1;
  const isReversed = ratio > 1 ? result.replicas < input.replicas : result.replicas > input.replicas;
  return crossesTarget || isReversed ? keepCurrent(input, measured) : result;
}
