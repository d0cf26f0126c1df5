// Reconciles one ScaledJob: counts its Jobs, computes a decision, and creates the next batch.
import type { ScaledJob } from "../../api/scaled-job.ts";
import type { Job } from "../../api/workloads.ts";
import { computeJobExcess } from "../../explain/excess.ts";
import type { ExplainResponse, ObjectProblem } from "../../explain/response.ts";
import type { PollResult } from "../../scaling/decision.ts";
import { getWinningEvaluation } from "../../scaling/decision.ts";
import {
  computeJobDecision,
  type JobConfig,
  type JobDecision,
  type JobState,
  resolveJobConfig,
} from "../../scaling/jobs.ts";
import { addUnassignedJobs, type JobCounts } from "../../scaling/jobs-progress.ts";
import { log } from "../../util/log.ts";
import { formatList } from "../../util/messages.ts";
import type { ControllerContext } from "../context.ts";
import { getValidationError, ManagedObject } from "../managed-object.ts";
import { TriggerSet } from "../polling/trigger-set.ts";
import { ReconcileLoop } from "../reconcile-loop.ts";
import { getStoredActiveAt } from "../scaled-object/persisted-state.ts";
import { describeActiveTriggers } from "../status/conditions.ts";
import { createNormalEvent, createWarningEvent } from "../status/events.ts";
import { getReadings } from "../status/history.ts";
import type { JobInformers } from "./job-informers.ts";
import { JobSet } from "./job-set.ts";
import { buildScaledJobStatus } from "./status.ts";

/** How long a batch waits for the object's other triggers, when they are being read at the same moment. */
const IN_FLIGHT_POLL_WAIT_MS = 500;
const CACHE_RECHECK_MS = 500;
/** Cleanups and the timeouts of Jobs become due with time, and the next poll may be minutes away. */
const JOB_RECHECK_MS = 30_000;

interface JobSnapshot extends JobCounts {
  /** The value of `#batchCount` when the read began. */
  batchCount: number;
}

export class ScaledJobReconciler {
  readonly managed: ManagedObject<ScaledJob, JobConfig>;
  readonly triggers: TriggerSet;
  readonly loop: ReconcileLoop;
  decision: JobDecision | undefined;
  readonly #jobs: JobSet;
  #state: JobState | undefined;
  /** The Jobs as they were when each read began, and when each latest sample's did. */
  readonly #countsAtPollStart: (JobSnapshot | undefined)[] = [];
  readonly #countsAtLastPoll: (JobSnapshot | undefined)[] = [];
  #hasNewPollResult = false;
  #batchCount = 0;
  #createError: string | undefined;
  #lastActiveAt: number | undefined;
  #needsCleanup = true;

  constructor(
    private readonly context: ControllerContext,
    object: ScaledJob,
    private readonly jobInformers: JobInformers,
  ) {
    this.managed = new ManagedObject(context, object, resolveJobConfig);
    this.loop = new ReconcileLoop(this.managed, () => this.#reconcile());
    this.#jobs = new JobSet(context, this.managed, jobInformers);
    this.#lastActiveAt = getStoredActiveAt(object.status);
    this.triggers = new TriggerSet(this.managed, {
      getPodSpec: () => this.managed.object.spec.jobTargetRef.template.spec,
      beforeRead: ({ trigger: { index } }) => {
        this.#countsAtPollStart[index] = { ...this.#jobs.counts, batchCount: this.#batchCount };
      },
      afterRead: ({ trigger: { index } }) => {
        this.#countsAtLastPoll[index] = this.#countsAtPollStart[index];
        this.#hasNewPollResult = true;
        this.loop.enqueue();
      },
    });
  }

  update(object: ScaledJob): void {
    if (object.metadata.generation !== this.managed.object.metadata.generation)
      this.#createError = this.#state = undefined;
    this.#needsCleanup = true;
    this.managed.update(object);
    this.triggers.update();
  }

  onJobChange(job: Job): void {
    this.#jobs.markObserved(job);
    this.#needsCleanup = true;
    this.loop.enqueue();
  }

  async explain(): Promise<ExplainResponse> {
    const [pollResults] = await Promise.all([
      this.triggers.readWithoutRecording(),
      this.jobInformers.jobs.firstAttempt,
    ]);
    return this.explainFromCache(pollResults);
  }

  /** Sends no request. */
  explainFromCache(pollResults: PollResult[] = this.triggers.results): ExplainResponse {
    const { config } = this.managed;
    const { decision } = computeJobDecision(
      config,
      pollResults,
      this.#jobs.counts,
      this.#getState(),
      this.context.clock.now(),
    );
    const cause = `Jobs cannot be created: ${this.#createError}`;
    const problems: ObjectProblem[] = this.#createError ? [{ kind: "write", cause, isBlocking: true }] : [];
    return {
      ...this.managed.buildBaseResponse(problems, this.triggers.nextPollTimes),
      kind: "ScaledJob",
      config,
      pollResults,
      decision,
    };
  }

  async #reconcile(): Promise<void> {
    if (this.managed.isActive) await this.managed.ensureFinalizer(false);
    if (this.managed.object.metadata.deletionTimestamp) return this.triggers.stop();
    if (!this.jobInformers.isWatchHealthy || !this.context.informers.scaledJobs.isWatchHealthy)
      return this.loop.timer.set(this.context.clock.now() + CACHE_RECHECK_MS);
    this.managed.logSkipped(getValidationError(this.managed.config));
    if (this.managed.config.paused || this.managed.config.validationError) this.triggers.stop();
    else {
      this.triggers.start();
      if (this.managed.isActive && this.#needsCleanup) await this.#cleanUp();
      if (this.managed.isActive) await this.#createBatch();
    }

    const { object, config } = this.managed;
    const now = this.context.clock.now();
    const { decision } = computeJobDecision(config, this.triggers.results, this.#jobs.counts, this.#getState(), now);
    const wasActive = this.decision?.isActive ?? decision.isActive;
    if (decision.isActive ? !wasActive || !this.#lastActiveAt : wasActive) this.#lastActiveAt = now;
    this.decision = decision;
    if (this.managed.isActive && !config.paused && (this.#needsCleanup || decision.running > 0))
      this.loop.timer.set(Math.min(this.loop.timer.at ?? Number.POSITIVE_INFINITY, now + JOB_RECHECK_MS));
    this.managed.history.addPoint(now, getWinningEvaluation(decision)?.value, decision.running);
    if (!this.managed.isActive || !this.triggers.hasPolledAll) return;
    const errors = config.triggers.flatMap((trigger) => this.triggers.getPersistentError(trigger) ?? []);
    const input = { object, config, decision, errors, stored: this.managed.status.stored };
    const status = buildScaledJobStatus({ ...input, createError: this.#createError, lastActiveAt: this.#lastActiveAt });
    this.managed.history.observeStatus({ status, decision, excess: computeJobExcess(decision, config.minJobs) });
    this.managed.status.set(status, Math.min(config.pollingMs, this.context.syncPeriodMs ?? config.pollingMs));
  }

  /** A new leader derives the time of the last batch from the newest Job. */
  #getState(): JobState {
    return this.#state ?? { waitUntil: this.#jobs.newestAt + this.managed.config.pollingMs };
  }

  async #cleanUp(): Promise<void> {
    this.#needsCleanup = false;
    try {
      // The work of Jobs that a rollout removed should not wait out the interval.
      if (await this.#jobs.cleanUp()) this.#state = { ...this.#state, waitUntil: 0 };
      this.#needsCleanup ||= this.#jobs.hasDeferredCleanup;
    } catch (error) {
      this.#needsCleanup = true;
      throw error;
    }
  }

  /**
   * A sample counts once, and only if no batch came after it. A Job may take its message while a read is under way,
   * so each sample is compared with the most Jobs seen since it began.
   */
  #getFreshInputs(): { pollResults: PollResult[]; counts: JobCounts } {
    const counts = this.#jobs.counts;
    const pollResults = (this.#hasNewPollResult ? this.triggers.results : []).map((result, index) => {
      const before = this.#countsAtLastPoll[index];
      if (!before || before.batchCount < this.#batchCount) return undefined;
      if (result?.ok && result.value > 0) {
        counts.running = Math.max(counts.running, before.running);
        counts.pending = Math.max(counts.pending, before.pending);
      }
      return result;
    });
    this.#hasNewPollResult = false;
    return { pollResults: this.#lacksRequiredSample(pollResults) ? [] : pollResults, counts };
  }

  /** The minimum or average of some triggers may exceed that of all. A failing trigger is excluded, as in KEDA. */
  #lacksRequiredSample(pollResults: PollResult[]): boolean {
    const { combine } = this.managed.config;
    if (combine !== "min" && combine !== "avg") return false;
    return this.triggers.pollers.some((poller, index) => poller && poller.latest?.ok !== false && !pollResults[index]);
  }

  async #createBatch(): Promise<void> {
    const now = this.context.clock.now();
    const inFlightPoller = this.triggers.pollers.find(
      (poller) => poller?.isPolling && Math.abs(now - poller.startedAt) < IN_FLIGHT_POLL_WAIT_MS,
    );
    if (inFlightPoller) return this.loop.timer.set(inFlightPoller.startedAt + IN_FLIGHT_POLL_WAIT_MS);
    const { config } = this.managed;
    const { pollResults, counts } = this.#getFreshInputs();
    const { decision, state } = computeJobDecision(config, pollResults, counts, this.#getState(), now);
    this.#state = state;
    this.loop.timer.set(decision.nextAt);
    if (decision.create === 0) return;

    const { created, error } = await this.#jobs.create(decision.create);
    this.#batchCount++;
    if (state.progress)
      this.#state = { ...state, progress: addUnassignedJobs(state.progress, created - decision.create) };
    this.#createError = error;
    if (error) {
      this.managed.errorCount++;
      this.managed.recordEvent(createWarningEvent("KEDAJobCreateFailed", error));
      this.loop.timer.set(state.waitUntil);
    }
    if (created === 0) return;
    const subjects = describeActiveTriggers(config.triggers, decision.triggers);
    const isForMinimum = decision.running < config.minJobs;
    const reason = isForMinimum
      ? `minReplicaCount is ${config.minJobs}`
      : `the work in ${formatList(subjects)} requires ${decision.recommendedReplicas}`;
    const change = { at: now, from: decision.running, to: decision.running + created, reason };
    this.managed.history.addChange(change, getReadings(config.triggers, decision));
    const { namespace, name } = this.managed.object.metadata;
    log.info({ namespace, name, created, reason }, "created Jobs");
    this.managed.recordEvent(
      createNormalEvent("KEDAJobsCreated", `Created ${created} ${created === 1 ? "Job" : "Jobs"}: ${reason}`),
    );
  }
}
