// One ScaledJob's Jobs in the cluster: counts, creates and deletes them.
import { API, buildApiPath } from "../../api/paths.ts";
import type { ScaledJob } from "../../api/scaled-job.ts";
import { isUnfinished, type Job, type Pod } from "../../api/workloads.ts";
import { ApiError, hasStatus, ignoreNotFound, type RequestOptions } from "../../kube/client.ts";
import { getKey } from "../../kube/informer.ts";
import type { JobConfig } from "../../scaling/jobs.ts";
import type { JobCounts } from "../../scaling/jobs-progress.ts";
import { getErrorMessage } from "../../util/messages.ts";
import type { ControllerContext } from "../context.ts";
import { isSameRevision, type ManagedObject } from "../managed-object.ts";
import { createNormalEvent, createWarningEvent } from "../status/events.ts";
import { WriteCancelledError } from "../write-queue.ts";
import type { JobInformers } from "./job-informers.ts";
import { generateJobNames } from "./job-names.ts";
import { JobTimeline } from "./job-timeline.ts";
import { buildJobManifest, getJobsOverHistoryLimit, getRevisionAnnotations, hasStarted, planRollout } from "./jobs.ts";
import { isJobReplaceable } from "./replaceable.ts";

/** A Job that no event has shown in this long was deleted before we could see it. */
const EXPECTATION_TIMEOUT_MS = 60_000;
const CREATE_CONCURRENCY = 16;
/** How long a create request may take to arrive. Deleting a finished Job sooner would free the name that rejects it. */
const LATE_CREATE_TIMEOUT_MS = 120_000;
/** A watch that adds an older ScaledJob has lagged, so another leader may have had it. */
const NEW_OBJECT_MS = 5000;
/** How often a pending Job of an older template is checked against the API server. */
const REPLACEMENT_CHECK_MS = 10_000;

/** All times are from the monotonic clock. */
export class JobSet {
  /** When each Job was created that the cache has not shown yet, by name. */
  readonly #expectations = new Map<string, number>();
  /** Names that conflicted with a Job that the cache has not shown, such as one without our label. */
  readonly #conflictingNames = new Set<string>();
  readonly #timeline = new JobTimeline();
  readonly #replacementCheckedAt = new WeakMap<Job, number>();
  #keepHistoryUntil: number;
  /** Whether the last `cleanUp` left work that becomes due with time, and not with a change to a Job. */
  hasDeferredCleanup = false;
  /** Jobs that we have deleted or annotated, as the cache still shows them. */
  readonly #handled = new WeakSet<Job>();

  constructor(
    private readonly context: ControllerContext,
    private readonly host: ManagedObject<ScaledJob, JobConfig>,
    private readonly jobInformers: JobInformers,
  ) {
    const { metadata, status } = host.object;
    const isNew =
      context.isAddedInRole &&
      !status &&
      this.context.clock.now() - Date.parse(metadata.creationTimestamp ?? "") < NEW_OBJECT_MS;
    this.#keepHistoryUntil = isNew ? 0 : this.context.clock.monotonicNow() + LATE_CREATE_TIMEOUT_MS;
  }

  get all(): readonly Job[] {
    return this.jobInformers.jobs.byIndex(getKey(this.host.object));
  }

  get newestAt(): number {
    return this.all.reduce((at, { metadata }) => Math.max(at, Date.parse(metadata.creationTimestamp ?? "")), 0);
  }

  get counts(): JobCounts {
    const now = this.context.clock.monotonicNow();
    for (const [name, at] of this.#expectations) if (now - at > EXPECTATION_TIMEOUT_MS) this.#expectations.delete(name);
    const { pods } = this.jobInformers;
    const conditions = this.host.object.spec.scalingStrategy?.pendingPodConditions;
    const unfinished = this.all
      .filter(isUnfinished)
      .map(({ metadata: { uid = "" } }) => [uid, hasStarted(pods.byIndex(uid), conditions)] as const);
    const counts = this.#timeline.countJobs(new Map(unfinished), now);
    return {
      ...counts,
      running: counts.running + this.#expectations.size,
      pending: counts.pending + this.#expectations.size,
      // pendingPodConditions states when a Job has its work, so no timeout is needed.
      recentlyStarted: conditions?.length ? 0 : counts.recentlyStarted,
    };
  }

  markObserved({ metadata }: Job): void {
    this.#expectations.delete(metadata.name);
    this.#conflictingNames.delete(metadata.name);
  }

  /** Returns how many were created, and why not all. */
  async create(count: number): Promise<{ created: number; error?: string }> {
    const { object } = this.host;
    const { informers, writes } = this.context;
    const { namespace } = object.metadata;
    const outcome: { created: number; error?: string } = { created: 0 };
    const names = generateJobNames(object, this.all, [...this.#expectations.keys(), ...this.#conflictingNames]);
    let batchStart: number | undefined;
    const createOne = async (options: RequestOptions): Promise<void> => {
      const { name, sequence } = names.next().value;
      batchStart ??= sequence;
      let isConflict = false;
      try {
        const manifest = buildJobManifest(object, name, batchStart);
        await informers.kube.create(buildApiPath(API.Job, namespace), manifest, options);
        outcome.created++;
      } catch (error) {
        // A ResourceQuota update conflict is a 409 too, and leaves the name unused.
        isConflict = hasStatus(error, 409) && (await this.#fetchJob(name)) !== undefined;
        const isRejected = error instanceof WriteCancelledError || (error instanceof ApiError && error.status < 500);
        if (!isRejected) this.#keepHistoryUntil = this.context.clock.monotonicNow() + LATE_CREATE_TIMEOUT_MS;
        if (!isConflict) throw error;
      }
      // After a conflict, the Job of the earlier request counts in place of this one.
      if (this.jobInformers.jobs.get(namespace, name)) return;
      this.#expectations.set(name, this.context.clock.monotonicNow());
      if (isConflict) this.#conflictingNames.add(name);
    };
    // After one rejection, the remaining requests would fail too.
    const isStillNeeded = (): boolean =>
      !this.host.isStopped && outcome.error === undefined && isSameRevision(object, this.host.object);
    let remainingCount = count;
    const createRemaining = async (): Promise<void> => {
      try {
        while (remainingCount-- > 0) await writes.enqueueJob(createOne, isStillNeeded);
      } catch (error) {
        if (!(error instanceof WriteCancelledError)) outcome.error ??= getErrorMessage(error);
      }
    };
    await Promise.all(Array.from({ length: Math.min(count, CREATE_CONCURRENCY) }, createRemaining));
    return outcome;
  }

  /** Returns whether it removed unfinished Jobs. */
  async cleanUp(): Promise<boolean> {
    const { object } = this.host;
    const { informers, writes } = this.context;
    const jobs = this.all.filter((job) => !job.metadata.deletionTimestamp && !this.#handled.has(job));
    this.hasDeferredCleanup = false;
    if (jobs.length === 0) return false;
    const annotations = getRevisionAnnotations(object);
    const { outdated, replaceIfUnstarted, adopted } = planRollout(object, annotations, jobs);
    const forEachJob = (
      jobs: Job[],
      send: (path: string, options: RequestOptions) => Promise<unknown>,
    ): Promise<unknown> =>
      Promise.all(
        jobs.map(async (job) => {
          const path = buildApiPath(API.Job, job.metadata.namespace, job.metadata.name);
          await writes.enqueueStatus((options) => send(path, options).catch(ignoreNotFound));
          this.#handled.add(job);
        }),
      );
    const deleteJobs = (jobs: Job[], propagationPolicy: string): Promise<unknown> =>
      forEachJob(jobs, (path, options) => informers.kube.delete(path, { ...options, body: { propagationPolicy } }));

    await forEachJob(adopted, (path, options) => informers.kube.patch(path, { metadata: { annotations } }, options));
    const expired = getJobsOverHistoryLimit(object, jobs);
    const keepsHistory = this.context.clock.monotonicNow() < this.#keepHistoryUntil;
    if (!keepsHistory) await deleteJobs(expired, "Background");
    const { pods } = this.jobInformers;
    const unstarted = replaceIfUnstarted.filter(({ metadata }) => !hasStarted(pods.byIndex(metadata.uid ?? "")));
    this.hasDeferredCleanup = unstarted.length > 0 || (keepsHistory && expired.length > 0);
    const propagationPolicy = object.spec.rollout?.propagationPolicy === "foreground" ? "Foreground" : "Background";
    const deleted = await Promise.all(unstarted.map((job) => this.#deleteIfReplaceable(job, propagationPolicy)));
    const deletedCount = deleted.filter(Boolean).length;
    if (deletedCount > 0) {
      const message = `Deleted ${deletedCount} Jobs of an older template that had not started`;
      this.host.recordEvent(createNormalEvent("ScaledJobRolloutCleanupCompleted", message));
      return true;
    }
    if (outdated.length === 0) return false;
    const description = `${outdated.length} unfinished Jobs of an older template`;
    this.host.recordEvent(createNormalEvent("ScaledJobRolloutCleanupStarted", `Deleting ${description}`));
    await deleteJobs(outdated, propagationPolicy).catch((error) => {
      this.host.recordEvent(createWarningEvent("ScaledJobRolloutCleanupFailed", getErrorMessage(error)));
      throw error;
    });
    this.host.recordEvent(createNormalEvent("ScaledJobRolloutCleanupCompleted", `Deleted ${description}`));
    return true;
  }

  /** Reads past the cache, with the list verb that the cache already requires. */
  async #fetchJob(name: string): Promise<Job | undefined> {
    const path = buildApiPath(API.Job, this.host.object.metadata.namespace);
    const query = { fieldSelector: `metadata.name=${name}` };
    return (await this.context.informers.kube.get<{ items: Job[] }>(path, { query })).items[0];
  }

  /** The cache may lag a pod's start, so this reads the API server. Returns whether it deleted the Job. */
  async #deleteIfReplaceable(cached: Job, propagationPolicy: string): Promise<boolean> {
    const checkedAt = this.#replacementCheckedAt.get(cached);
    if (checkedAt !== undefined && this.context.clock.monotonicNow() - checkedAt < REPLACEMENT_CHECK_MS) return false;
    this.#replacementCheckedAt.set(cached, this.context.clock.monotonicNow());
    const { informers, writes } = this.context;
    const { namespace, name, uid } = cached.metadata;
    return await writes.enqueueStatus(async (options) => {
      const job = await this.#fetchJob(name);
      if (!job) return false;
      const query = { labelSelector: `controller-uid=${uid}` };
      const { items: pods } = await informers.kube.get<{ items: Pod[] }>(buildApiPath(API.Pod, namespace), { query });
      // Under manualSelector, pods lack that label.
      const isListed = ({ metadata }: Pod): boolean => pods.some((pod) => pod.metadata.uid === metadata.uid);
      if (!this.jobInformers.pods.byIndex(uid ?? "").every(isListed)) return false;
      if (!isJobReplaceable(job, pods, this.context.clock.now())) return false;
      // A pod that is created, becomes ready or ends changes the Job's status, and so fails the precondition.
      const body = { propagationPolicy, preconditions: { uid, resourceVersion: job.metadata.resourceVersion } };
      try {
        await informers.kube.delete(buildApiPath(API.Job, namespace, name), { ...options, body });
      } catch (error) {
        if (hasStatus(error, 409)) return false;
        throw error;
      }
      this.#handled.add(cached);
      return true;
    });
  }
}
