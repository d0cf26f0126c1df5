// Writes a decision to /scale, reports the write, and backs off when another writer keeps reverting it.
import { SCALE_EVENT_ANNOTATION } from "../../api/scale-event.ts";
import { describeScaleReason } from "../../explain/scale-reason.ts";
import { FIELD_MANAGER } from "../../kube/client.ts";
import type { ScalingConfig } from "../../scaling/config.ts";
import type { PollResult, ScalingDecision } from "../../scaling/decision.ts";
import { recordWrite } from "../../scaling/state.ts";
import { log } from "../../util/log.ts";
import { usesHpa } from "../hpa/manifest.ts";
import type { ReconcileLoop } from "../reconcile-loop.ts";
import { createNormalEvent } from "../status/events.ts";
import { getReadings } from "../status/history.ts";
import type { Evaluation, ScaledObjectEvaluator } from "./evaluator.ts";
import { getBackoffEnd, type ReplicaConflict, recordOverwrite } from "./replica-conflict.ts";
import type { ScaleTargetState } from "./scale-target.ts";

const HPA_FIELD_MANAGER = "kube-controller-manager";

function getEventReason({ pause, minActiveReplicas }: ScalingConfig, from: number, to: number): string {
  if (pause.all || Math.min(from, to) >= minActiveReplicas) return "SuccessfulRescale";
  return to < minActiveReplicas ? "KEDAScaleTargetDeactivated" : "KEDAScaleTargetActivated";
}

function formatValues(results: readonly PollResult[]): string {
  return results.map((result) => result?.ok && result.value).join();
}

export class ReplicaWriter {
  conflict: ReplicaConflict | undefined;
  lastWrittenReplicas: number | undefined;
  /** The count as last written or seen, from which a change by another writer is detected. */
  #knownReplicas: number | undefined;

  constructor(
    private readonly evaluator: ScaledObjectEvaluator,
    private readonly loop: ReconcileLoop,
  ) {}

  /** Call when the workload is replaced, or is no longer this object's. */
  forgetReplicas(): void {
    this.lastWrittenReplicas = this.#knownReplicas = undefined;
  }

  /** Records a count that this writer did not set. In HPA mode, `decision` has the readings behind the HPA's write. */
  recordExternalChange({ replicas: to, manager }: ScaleTargetState, decision: ScalingDecision | undefined): void {
    const from = this.#knownReplicas ?? to;
    this.#knownReplicas = to;
    if (from === to) return;
    const { config, context, history, isActive } = this.evaluator.managed;
    if (!isActive) return;
    const change = { at: context.clock.now(), from, to };
    if (!usesHpa(config) || manager !== HPA_FIELD_MANAGER) history.addExternalWrite(change, manager);
    else history.addChange({ ...change, reason: "set by the HPA" }, decision && getReadings(config.triggers, decision));
  }

  detectOverwrite({ replicas, manager }: ScaleTargetState): void {
    if (this.lastWrittenReplicas === undefined || this.lastWrittenReplicas === replicas) return;
    this.lastWrittenReplicas = undefined;
    const { config, context } = this.evaluator.managed;
    if (usesHpa(config)) return;
    this.conflict = recordOverwrite(
      this.conflict,
      manager === FIELD_MANAGER ? undefined : manager,
      context.clock.now(),
    );
  }

  /** Every decision reaches /scale through this method. Returns whether it was written. */
  async write({ config, decision, input }: Evaluation): Promise<boolean> {
    const { managed, triggers, target } = this.evaluator;
    const { currentReplicas: from, desiredReplicas: to } = decision;
    if (decision.at < getBackoffEnd(this.conflict)) {
      this.loop.timer.set(getBackoffEnd(this.conflict));
      return false;
    }
    // The write may be queued, and a scale-down is cancelled if a sample changes meanwhile.
    const isStillNeeded = (): boolean =>
      !managed.isStopped &&
      managed.config === config &&
      (to > from || formatValues(triggers.results) === formatValues(input.pollResults));
    const { writes, clock } = managed.context;
    const isWritten = await writes.enqueueScale((options) => target.write(from, to, options), isStillNeeded);
    this.loop.enqueue();
    if (!isWritten) return false;

    const change = { from, to, reason: describeScaleReason(config, decision, input.pollResults) };
    this.lastWrittenReplicas = this.#knownReplicas = to;
    this.evaluator.state &&= recordWrite(config, this.evaluator.state, from, to, clock.now());
    managed.history.addChange({ at: clock.now(), ...change }, getReadings(config.triggers, decision));
    const { namespace, name } = managed.object.metadata;
    log.info({ namespace, name, ...change }, "scaled");
    const message = `Scaled ${target.label} from ${from} to ${to}: ${change.reason}`;
    const annotations = { [SCALE_EVENT_ANNOTATION]: JSON.stringify(change) };
    managed.recordEvent({ ...createNormalEvent(getEventReason(config, from, to), message), annotations });
    return true;
  }
}
