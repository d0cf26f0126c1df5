// When each Job was observed to start and to finish. Times are monotonic, so clock steps and skew do not matter.
import { JOB_STARTUP_TIMEOUT_MS, type JobCounts, METRIC_LAG_MS } from "../../scaling/jobs-progress.ts";

export class JobTimeline {
  /** By uid of each unfinished Job; undefined while it is pending. */
  #startedAt = new Map<string, number | undefined>();
  readonly #finishedAt = new Map<string, number>();

  /** `unfinished` maps the uid of each unfinished Job to whether it has started. */
  countJobs(unfinished: ReadonlyMap<string, boolean>, now: number): Required<JobCounts> {
    for (const uid of this.#startedAt.keys()) if (!unfinished.has(uid)) this.#finishedAt.set(uid, now);
    for (const [uid, at] of this.#finishedAt) if (now - at >= METRIC_LAG_MS) this.#finishedAt.delete(uid);
    this.#startedAt = new Map(
      [...unfinished].map(([uid, isStarted]) => [uid, isStarted ? (this.#startedAt.get(uid) ?? now) : undefined]),
    );
    const startTimes = [...this.#startedAt.values()].filter((at) => at !== undefined);
    return {
      running: unfinished.size,
      pending: unfinished.size - startTimes.length,
      recentlyStarted: startTimes.filter((at) => now - at < JOB_STARTUP_TIMEOUT_MS).length,
      recentlyFinished: [...this.#finishedAt.keys()],
    };
  }
}
