// Reconciles one ScaledObject: checks ownership, evaluates, gates a scale-down, actuates, and updates the status.

import { ANNOTATIONS } from "../../api/annotations.ts";
import { API } from "../../api/paths.ts";
import { isResourceTrigger } from "../../api/scalable.ts";
import type { ScaledObject } from "../../api/scaled-object.ts";
import type { Hpa, Pod, PodSpec } from "../../api/workloads.ts";
import { computeExcess } from "../../explain/excess.ts";
import { getPendingPodProblems } from "../../explain/pending-pods.ts";
import type { ExplainResponse, ObjectProblem } from "../../explain/response.ts";
import { listWaitProblems } from "../../explain/wait.ts";
import { hasFinalizer } from "../../kube/finalizer.ts";
import { getEarliest, getWinningEvaluation, type PollResult, type ScalingDecision } from "../../scaling/decision.ts";
import { findStaleTriggers } from "../../scaling/poll-interval.ts";
import type { TriggerConfig } from "../../scaling/trigger-config.ts";
import { summarizeEstimates } from "../../scaling/wait-target/observed-rates.ts";
import type { ControllerContext } from "../context.ts";
import { HpaReconciler } from "../hpa/reconciler.ts";
import type { TriggerSet } from "../polling/trigger-set.ts";
import { ReconcileLoop } from "../reconcile-loop.ts";
import { createWarningEvent } from "../status/events.ts";
import { type Actuator, createActuator } from "./actuators.ts";
import { type Evaluation, ScaledObjectEvaluator } from "./evaluator.ts";
import { checkOwnership, type OwnershipCheck } from "./ownership.ts";
import { computeLastActiveAt, restoreStateFromStatus } from "./persisted-state.ts";
import { PodProtection } from "./protection.ts";
import { getConflictProblems, isPersistentConflict } from "./replica-conflict.ts";
import { ReplicaWriter } from "./replica-writer.ts";
import { type ScaleTargetState, TARGET_RECHECK_MS } from "./scale-target.ts";
import { buildScaledObjectStatus } from "./status.ts";

/** New pods have no metrics, so cpu and memory errors are reported only after this many failed polls. */
const RESOURCE_FAILURE_THRESHOLD = 4;

export class ScaledObjectReconciler {
  readonly evaluator: ScaledObjectEvaluator;
  readonly managed: ScaledObjectEvaluator["managed"];
  readonly triggers: TriggerSet;
  readonly loop: ReconcileLoop;
  readonly hpas: HpaReconciler;
  readonly protection: PodProtection;
  decision: ScalingDecision | undefined;
  readonly #replicas: ReplicaWriter;
  readonly #actuate: Actuator;
  #targetUid: string | undefined;
  #podSpec: PodSpec | undefined;
  #originalReplicas: number | undefined;
  #lastActiveAt: number | undefined;
  #wasActive: boolean;
  #scaleDownDueSince: number | undefined;

  constructor(
    private readonly context: ControllerContext,
    object: ScaledObject,
  ) {
    const enqueue = (): void => this.loop.enqueue();
    this.evaluator = new ScaledObjectEvaluator(context, object, enqueue);
    this.managed = this.evaluator.managed;
    this.triggers = this.evaluator.triggers;
    this.loop = new ReconcileLoop(
      this.managed,
      () => this.#reconcile(),
      (message) => this.#reportFailure(message),
    );
    this.hpas = new HpaReconciler(context);
    this.protection = new PodProtection(this.evaluator, enqueue);
    this.#replicas = new ReplicaWriter(this.evaluator, this.loop);
    this.#actuate = createActuator(this.evaluator, this.#replicas, this.hpas);
    const { wasActive = false, lastActiveAt } = restoreStateFromStatus(this.managed.config, object.status);
    this.#originalReplicas = object.status?.originalReplicaCount;
    this.#lastActiveAt = lastActiveAt;
    this.#wasActive = wasActive;
  }

  update(object: ScaledObject): void {
    const { key } = this.evaluator.target;
    this.evaluator.update(object);
    if (key !== this.evaluator.target.key) this.#originalReplicas = undefined;
  }

  async explain(): Promise<ExplainResponse> {
    await this.evaluator.refreshTarget();
    const { target } = this.evaluator;
    const { targetState } = target;
    const isStarting = targetState && targetState.readyReplicas < targetState.replicas;
    const [pollResults, pods, inFlight] = await Promise.all([
      this.triggers.readWithoutRecording(),
      isStarting ? target.list<Pod>(API.Pod).catch(() => []) : [],
      targetState?.replicas && this.managed.config.busyTimeoutMs > 0 ? this.triggers.readInFlight() : undefined,
    ]);
    return { ...this.explainFromCache(pollResults, pods), inFlight };
  }

  /** Sends no request. */
  explainFromCache(pollResults: PollResult[] = this.triggers.results, pods: Pod[] = []): ExplainResponse {
    const { target } = this.evaluator;
    const { config, input, decision, state } = this.evaluator.evaluate(pollResults);
    const ownership = checkOwnership(this.context, this.managed.object, target);
    const problems = [
      ownership.problem ?? (target.targetState ? [] : target.notFoundProblem),
      getConflictProblems(this.#replicas.conflict, decision.at),
      getPendingPodProblems(pods, decision.at),
      listWaitProblems(config, decision.triggers),
    ].flat();
    const base = this.managed.buildBaseResponse(problems, this.triggers.nextPollTimes);
    return {
      ...base,
      kind: "ScaledObject",
      config,
      observed: input,
      decision,
      rates: summarizeEstimates(state.estimates),
    };
  }

  async #reconcile(): Promise<void> {
    const { managed, evaluator, triggers, loop } = this;
    const { target } = evaluator;
    if (target.isStale) await target.load();
    const { targetState } = target;
    const ownership = checkOwnership(this.context, managed.object, target);
    const recheckAt = target.isWatched ? undefined : this.context.clock.now() + TARGET_RECHECK_MS;
    loop.timer.set(recheckAt);
    if (managed.object.metadata.deletionTimestamp) return this.#finalize(ownership, targetState);
    if (ownership.problem || !targetState) return this.#suspend(ownership, ownership.problem ?? target.notFoundProblem);

    this.#syncTargetState(targetState);
    const { pause, validationError, mode, syncPeriodMs } = managed.config;
    if (pause.all || validationError) triggers.stop();
    else triggers.start(targetState.replicas > 0 && mode === "direct" ? syncPeriodMs : undefined);
    await evaluator.refreshReadyPods();
    // A change of the target has enqueued another reconcile, which must check ownership again.
    if (evaluator.target !== target || target.targetState?.replicas !== targetState.replicas) return loop.enqueue();

    const evaluation = evaluator.evaluate();
    const { decision } = evaluation;
    const isScaleDown = managed.isActive && decision.desiredReplicas < targetState.replicas;
    if (isScaleDown && !this.#canScaleDown(evaluation)) return;
    this.#commit(evaluation);
    loop.timer.set(getEarliest([decision.nextAt, recheckAt].filter((at) => at !== undefined && at > decision.at)));

    const shouldRestore = managed.object.spec.advanced?.restoreToOriginalReplicaCount === true;
    if (managed.isActive && shouldRestore && !(await this.#prepareRestore(ownership.hpas))) return;
    const isWritten = await this.#actuate(evaluation, ownership.hpas);
    if (!managed.isActive) return;
    this.protection.update(decision.protection, isWritten);
    evaluator.learnedRates.update(evaluation.state.estimates);
    if (triggers.hasPolledAll) this.#updateStatus(ownership.hpas, undefined, isWritten);
    if (!shouldRestore) await managed.ensureFinalizer(false);
  }

  #syncTargetState(targetState: ScaleTargetState): void {
    if (targetState.uid !== this.#targetUid) {
      this.evaluator.state = this.#replicas.conflict = undefined;
      this.#replicas.forgetReplicas();
    }
    this.#targetUid = targetState.uid;
    const { podSpec } = this.triggers;
    const isChanged = podSpec !== this.#podSpec && JSON.stringify(podSpec) !== JSON.stringify(this.#podSpec);
    if (isChanged) this.triggers.refreshCredentials(undefined);
    this.#podSpec = podSpec;
    const { namespace, annotations } = this.managed.object.metadata;
    const predecessor = this.context.informers.scaledObjects.get(namespace, annotations?.[ANNOTATIONS.replaces] ?? "");
    this.#originalReplicas ??= predecessor?.status?.originalReplicaCount ?? targetState.replicas;
    this.#replicas.recordExternalChange(targetState, this.decision);
    this.#replicas.detectOverwrite(targetState);
  }

  /** Runs only while a scale-down is due, before its state is stored. It requires recent samples and healthy watches. */
  #canScaleDown({ config, input, decision: { desiredReplicas, at: now } }: Evaluation): boolean {
    const { scaledObjects, hpas } = this.context.informers;
    this.#scaleDownDueSince ??= now;
    const timing = { dueSince: this.#scaleDownDueSince, goesIdle: desiredReplicas < config.minActiveReplicas, now };
    const stale = findStaleTriggers(config.triggers, input.pollResults, timing);
    for (const { index } of stale) this.triggers.pollers[index]?.pollNoLaterThan(now);
    if (scaledObjects.isWatchHealthy && hpas.isWatchHealthy) return stale.length === 0;
    this.loop.timer.set(now + TARGET_RECHECK_MS);
    return false;
  }

  #commit({ decision, state }: Evaluation): void {
    // A look-up of busy pods must not restart the wait for recent samples, or the two could alternate for ever.
    const isLookingUp = decision.steps.some((step) => step.kind === "busy" && step.cause.type === "pending");
    if (!isLookingUp) this.#scaleDownDueSince = undefined;
    this.evaluator.state = state;
    this.decision = decision;
    this.#lastActiveAt = computeLastActiveAt(this.#lastActiveAt, this.#wasActive, decision, state);
    this.#wasActive = decision.isActive ?? this.#wasActive;
    this.managed.history.addPoint(decision.at, getWinningEvaluation(decision)?.value, decision.currentReplicas);
    const debounce = decision.steps.find((step) => step.kind === "confirm");
    if (debounce) for (const poller of this.triggers.pollers) poller?.pollNoLaterThan(debounce.until);
  }

  /** Stores originalReplicaCount and the finalizer before the first write. Returns whether the finalizer exists. */
  async #prepareRestore(hpas: Hpa[]): Promise<boolean> {
    if (this.managed.status.stored?.originalReplicaCount === undefined) {
      this.#updateStatus(hpas);
      await this.managed.status.flush();
    }
    return this.managed.ensureFinalizer(true);
  }

  async #suspend(ownership: OwnershipCheck, problem: ObjectProblem): Promise<void> {
    this.triggers.stop();
    this.protection.update(undefined);
    this.evaluator.state = this.decision = undefined;
    this.#replicas.forgetReplicas();
    if (ownership.problem) this.#originalReplicas = undefined;
    if (!this.managed.isActive) return this.managed.logSkipped(problem.cause);
    this.#updateStatus(undefined, problem);
    if (ownership.hpas.length > 0) await this.hpas.reconcile(ownership.hpas, undefined);
    await this.managed.ensureFinalizer(false);
  }

  async #finalize({ hpas, problem }: OwnershipCheck, current: ScaleTargetState | undefined): Promise<void> {
    this.triggers.stop();
    const { object, isActive } = this.managed;
    if (!isActive || !hasFinalizer(object)) return;
    const original = this.#originalReplicas;
    if (object.spec.advanced?.restoreToOriginalReplicaCount && !problem && current && original !== undefined) {
      await this.hpas.reconcile(hpas, undefined);
      const writeReplicas = (options: object): Promise<boolean> =>
        this.evaluator.target.write(current.replicas, original, options);
      if (current.replicas !== original && !(await this.context.writes.enqueueScale(writeReplicas)))
        return this.loop.enqueue();
    }
    await this.managed.ensureFinalizer(false);
  }

  #reportFailure(message: string): void {
    // Samples that arrive during the backoff are not evaluated, so that time must not advance the timers.
    this.evaluator.state &&= { ...this.evaluator.state, isActive: undefined, allTriggersKnown: false };
    const { currentReplicas: from = 0, desiredReplicas: to = 0 } = this.decision ?? {};
    const { failure, config } = this.managed;
    if (message !== failure) {
      const isTransition = from !== to && Math.min(from, to) < config.minActiveReplicas;
      const reason = `KEDAScaleTarget${from < config.minActiveReplicas ? "Activation" : "Deactivation"}Failed`;
      this.managed.recordEvent(createWarningEvent(isTransition ? reason : "ScaledObjectUpdateFailed", message));
    } else if (this.decision) this.#updateStatus(undefined, { kind: "write", cause: message, isBlocking: true });
  }

  #updateStatus(hpas: Hpa[] | undefined, problem?: ObjectProblem, immediately = false): void {
    const { object, config, status, history } = this.managed;
    const { decision } = this;
    const { target, state, readyPodsError } = this.evaluator;
    const { conflict } = this.#replicas;
    const now = this.context.clock.now();
    const [overwrite] = getConflictProblems(conflict, now);
    const shouldReport = (trigger: TriggerConfig): boolean =>
      !isResourceTrigger(trigger) ||
      trigger.validationError !== undefined ||
      (Boolean(target.targetState?.readyReplicas) &&
        (state?.health[trigger.index]?.failures ?? 0) >= RESOURCE_FAILURE_THRESHOLD);
    const errors = config.triggers.filter(shouldReport).map((trigger) => this.triggers.getPersistentError(trigger));
    const desired = buildScaledObjectStatus({
      object,
      config,
      stored: status.stored,
      api: target.api,
      problem,
      conflict: isPersistentConflict(conflict, now) ? overwrite : undefined,
      decision,
      replicas: target.targetState?.replicas,
      state,
      errors: [...errors, decision?.formula?.error, readyPodsError].flatMap((error) => error || []),
      hpa: config.mode === "hpa" ? hpas?.[0] : undefined,
      originalReplicas: this.#originalReplicas,
      lastActiveAt: this.#lastActiveAt,
    });
    const excess = decision ? computeExcess(decision) : {};
    history.observeStatus({ status: desired, decision, excess, isOverwritten: overwrite !== undefined });
    status.set(desired, immediately || problem ? 0 : Math.min(config.syncPeriodMs, config.pollingMs));
  }
}
