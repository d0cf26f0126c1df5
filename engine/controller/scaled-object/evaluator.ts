// Gathers the inputs of a ScaledObject's decision and computes it. It writes nothing, so standbys use it too.

import { API } from "../../api/paths.ts";
import { getWorkloadKey, type ScaledObject } from "../../api/scaled-object.ts";
import type { Pod } from "../../api/workloads.ts";
import { isPodReady } from "../../api/workloads.ts";
import { resolveScalingConfig, type ScalingConfig } from "../../scaling/config.ts";
import { computeScalingDecision } from "../../scaling/decide.ts";
import type { PollResult, ScalingDecision, ScalingInput } from "../../scaling/decision.ts";
import type { BusyLookup } from "../../scaling/protection/busy-pods.ts";
import { createInitialState, resumeCooldown, type ScalerState } from "../../scaling/state.ts";
import { getErrorMessage } from "../../util/messages.ts";
import type { ControllerContext } from "../context.ts";
import { ManagedObject } from "../managed-object.ts";
import { TriggerSet } from "../polling/trigger-set.ts";
import { LearnedRatesWriter, parseLearnedRates } from "./learned-rates.ts";
import { restoreStateFromStatus } from "./persisted-state.ts";
import { readPodUsage } from "./pods.ts";
import { ScaleTarget } from "./scale-target.ts";

export interface Evaluation {
  config: ScalingConfig;
  input: ScalingInput;
  decision: ScalingDecision;
  /** The state to store if the decision is applied. */
  state: ScalerState;
}

export class ScaledObjectEvaluator {
  readonly managed: ManagedObject<ScaledObject, ScalingConfig>;
  readonly triggers: TriggerSet;
  readonly learnedRates: LearnedRatesWriter;
  target: ScaleTarget;
  /** Undefined: restore it from the status. */
  state: ScalerState | undefined;
  /** The latest look-up of the present scale-down. */
  busyLookup: BusyLookup | undefined;
  #readyPods: { count?: number; error?: string; at: number } | undefined;

  constructor(context: ControllerContext, object: ScaledObject, afterRead?: () => void) {
    this.managed = new ManagedObject(context, object, resolveScalingConfig);
    this.learnedRates = new LearnedRatesWriter(this.managed);
    this.target = new ScaleTarget(context.informers, object.metadata.namespace, object.spec.scaleTargetRef);
    this.triggers = new TriggerSet(this.managed, {
      afterRead,
      getPodSpec: () => this.target.podSpec,
      createReader: ({ metric, metricType }) => {
        const resource = metric?.resource;
        return resource && { read: () => readPodUsage(this.target, resource, metricType, context.clock) };
      },
    });
  }

  get readyPodsError(): string | undefined {
    return this.#needsPodList ? this.#readyPods?.error : undefined;
  }

  update(object: ScaledObject): void {
    this.managed.update(object);
    this.triggers.update();
    const [{ namespace }, ref] = [object.metadata, object.spec.scaleTargetRef];
    if (getWorkloadKey(namespace, ref) === this.target.key && ref.apiVersion === this.target.ref.apiVersion) return;
    this.target = new ScaleTarget(this.managed.context.informers, namespace, ref);
  }

  stop(): void {
    this.managed.isStopped = true;
    this.triggers.stop();
  }

  /** Reloads the target and the ready pod count if they are stale. */
  async refreshTarget(): Promise<void> {
    if (this.target.isStale) await this.target.load();
    await this.refreshReadyPods();
  }

  async refreshReadyPods(): Promise<void> {
    const { config, context } = this.managed;
    if (!this.#needsPodList || context.clock.now() - (this.#readyPods?.at ?? 0) < config.syncPeriodMs / 3) return;
    const result = await this.target.list<Pod>(API.Pod).then(
      (pods) => ({ count: pods.filter(isPodReady).length }),
      (error) => ({ error: `cannot count the ready pods: ${getErrorMessage(error)}` }),
    );
    this.#readyPods = { ...result, at: context.clock.now() };
  }

  /** Does not change `state`. */
  evaluate(pollResults: PollResult[] = this.triggers.results): Evaluation {
    const { config, context, status } = this.managed;
    const now = context.clock.now();
    const { replicas = 0, readyReplicas = 0 } = this.target.targetState ?? {};
    const input = {
      ...{ pollResults, replicas, readyReplicas: this.#needsPodList ? this.#readyPods?.count : readyReplicas },
      protection: this.managed.isActive ? { lookup: this.busyLookup } : undefined,
    };
    const restoreState = (): ScalerState => {
      const stored = resumeCooldown(restoreStateFromStatus(config, status.stored), context.leaseReleasedAt, now);
      return createInitialState(config, replicas, now, { ...stored, learned: parseLearnedRates(this.managed.object) });
    };
    return { config, input, ...computeScalingDecision(config, input, this.state ?? restoreState(), now) };
  }

  /** A Value metric is multiplied by the ready pod count, which the workload's status may lack. */
  get #needsPodList(): boolean {
    if (this.target.countsReadyPods || !this.target.targetState?.replicas) return false;
    const { formula, triggers } = this.managed.config;
    return [formula, ...triggers].some((item) => item?.metricType === "Value");
  }
}
