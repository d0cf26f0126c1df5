import type { ScalingStep } from "./decision.ts";

type OmitCounts<Step> = Step extends unknown ? Omit<Step, "from" | "to"> : never;
export type StepReason<Step = ScalingStep> = OmitCounts<Step>;

/** A replica or Job count, and the steps that changed it. */
export class StepRecorder<Step = ScalingStep> {
  readonly steps: Step[] = [];
  constructor(public count: number) {}

  /** Records the step even if the count is unchanged. */
  set(to: number, reason: StepReason<Step>): void {
    this.steps.push({ ...reason, from: this.count, to } as Step);
    this.count = to;
  }

  applyMax(limit: number, reason: StepReason<Step>): void {
    if (this.count > limit) this.set(limit, reason);
  }

  applyMin(limit: number, reason: StepReason<Step>): void {
    if (this.count < limit) this.set(limit, reason);
  }
}
