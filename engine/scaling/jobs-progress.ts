// Reconciles a ScaledJob's Jobs with its metrics. A pod's phase and the source's count change at different times: a pod
// runs before it receives a message, and a source with cached statistics counts a message after its Job has finished.

/** How long after its pod starts a Job is presumed to have received no work, unless the metric shows that it has. */
export const JOB_STARTUP_TIMEOUT_MS = 60_000;
/** How long a metric may still count a finished Job's work. RabbitMQ refreshes its statistics every 5 s. */
export const METRIC_LAG_MS = 6000;

export interface JobCounts {
  /** Unfinished Jobs, the pending ones included. */
  running: number;
  pending: number;
  /** Unfinished Jobs that started within JOB_STARTUP_TIMEOUT_MS. */
  recentlyStarted?: number;
  /** The uids of the Jobs that finished within METRIC_LAG_MS. */
  recentlyFinished?: readonly string[];
}

export interface JobProgress {
  /** Jobs, the pending ones included, that have not been observed to receive work. */
  unassignedCount: number;
  /** By trigger index: the last complete value of a metric that excludes work in flight, divided by its target. */
  backlogs: readonly (number | undefined)[];
  /** The recently finished Jobs whose work the metrics no longer count. */
  reflectedUids: readonly string[];
}

/** One trigger's complete sample. */
export interface ProgressSample {
  /** The value divided by the target. */
  jobs: number;
  includesInFlight: boolean | undefined;
}

function sumJobs(samples: readonly (ProgressSample | undefined)[], includesInFlight: boolean): number {
  return samples.reduce((sum, sample) => sum + (sample?.includesInFlight === includesInFlight ? sample.jobs : 0), 0);
}

/** `samples` is by trigger index, and undefined where a trigger has no new, complete sample. */
export function updateJobProgress(
  previous: JobProgress | undefined,
  samples: readonly (ProgressSample | undefined)[],
  { running, pending, recentlyStarted = 0, recentlyFinished = [] }: JobCounts,
  minJobs: number,
): JobProgress {
  let received = 0;
  const backlogs = samples.map((sample, index) => {
    const lastBacklog = previous?.backlogs[index];
    if (sample?.includesInFlight !== false) return lastBacklog;
    received += Math.max(0, (lastBacklog ?? 0) - sample.jobs);
    return sample.jobs;
  });
  const isComplete = samples.every((sample) => sample !== undefined);
  const maxUnassigned = Math.min(running, pending + recentlyStarted);
  // An arrival can hide a receipt, so a decrease is only a lower bound. An empty backlog resets that error.
  const isDrained = isComplete && sumJobs(samples, false) === 0;
  const unassigned = isDrained ? 0 : (previous?.unassignedCount ?? maxUnassigned) - received;
  const isReflected = isComplete && sumJobs(samples, true) <= Math.max(0, running - minJobs);
  const reflectedUids = new Set(isReflected ? recentlyFinished : previous?.reflectedUids);
  return {
    unassignedCount: Math.max(pending, Math.min(unassigned, maxUnassigned)),
    backlogs,
    reflectedUids: recentlyFinished.filter((uid) => reflectedUids.has(uid)),
  };
}

/** Records that `jobCount` Jobs were requested or, when negative, that so many of those were not created. */
export function addUnassignedJobs(progress: JobProgress, jobCount: number): JobProgress {
  return { ...progress, unassignedCount: progress.unassignedCount + jobCount };
}
