// Counts running workflows through Temporal's visibility API, which allows about 10 calls a second per namespace.
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { TriggerError } from "../../../util/errors.ts";
import { runWithTimeout } from "../../../util/timing.ts";
import { type TemporalValues, usesRulesBasedVersions } from "./parameters.ts";

/** Half of the namespace's rate limit, so that other clients have the rest. */
const MIN_INTERVAL_MS = 200;
const COUNT_TTL_MS = 60_000;
/** How long a read waits for a count before it uses the previous one. */
const COUNT_TIMEOUT_MS = 2000;
const ignoreTimeout = (): void => {};

export function quoteLiteral(name: string): string {
  return `'${name.replace(/['\\]/g, "\\$&")}'`;
}

export function buildRunningQuery(values: Partial<TemporalValues> & { taskQueue: string }): string {
  const { workerDeploymentName: deployment, workerDeploymentBuildId: build } = values;
  const query = `ExecutionStatus = 'Running' AND TaskQueue = ${quoteLiteral(values.workflowTaskQueueForCount ?? values.taskQueue)}`;
  if (deployment) return `${query} AND TemporalWorkerDeploymentVersion = ${quoteLiteral(`${deployment}:${build}`)}`;
  return usesRulesBasedVersions(values) ? query : `${query} AND TemporalWorkerDeploymentVersion is null`;
}

/** Enforces MIN_INTERVAL_MS between the counts of one namespace, in FIFO order. */
export class RateLimiter {
  readonly #limit = pLimit(1);
  readonly #pending = new Map<string, Promise<void>>();
  #lastAt = Number.NEGATIVE_INFINITY;

  /** Identical queries share a permit, so their calls overlap and are merged. */
  acquire(query: string): Promise<void> {
    const permit =
      this.#pending.get(query) ??
      this.#limit(async () => {
        await sleep(Math.max(0, this.#lastAt + MIN_INTERVAL_MS - performance.now()));
        this.#lastAt = performance.now();
        this.#pending.delete(query);
      });
    this.#pending.set(query, permit);
    return permit;
  }

  close(): void {
    this.#limit.clearQueue();
  }
}

export interface CountHistory {
  lastResult?: { count: number; at: number };
  /** Why the latest count failed, if it did. */
  failure?: string;
}

export interface WorkflowCount {
  count?: number;
  warning?: string;
  /** Why `count` is absent. */
  incomplete?: string;
}

/** `isWaiting`: the latest count request is still pending. */
export function selectWorkflowCount(history: CountHistory, isWaiting: boolean, now: number): WorkflowCount {
  const { lastResult, failure } = history;
  const age = lastResult ? now - lastResult.at : Number.POSITIVE_INFINITY;
  const ageMessage = `the count of running workflows is ${Math.round(age / 1000)}s old`;
  if (failure) {
    if (lastResult && lastResult.count > 0 && age <= COUNT_TTL_MS)
      return { count: lastResult.count, warning: `${ageMessage}: ${failure}` };
    return { incomplete: `running workflows cannot be counted: ${failure}` };
  }
  if (lastResult && !isWaiting) return { count: lastResult.count };
  if (lastResult && (age <= COUNT_TTL_MS || lastResult.count > 0)) {
    return { count: lastResult.count, warning: `${ageMessage}: the next is waiting for Temporal's rate limit` };
  }
  throw new TriggerError("rate-limited", "running workflows are not counted yet: waiting for Temporal's rate limit");
}

/** One trigger's count. It continues in the background after COUNT_TIMEOUT_MS. */
export class WorkflowCounter {
  #history: CountHistory = {};
  #pending: Promise<void> | undefined;

  constructor(private readonly count: () => Promise<number>) {}

  async read(): Promise<WorkflowCount> {
    this.#pending ??= this.#refresh();
    await runWithTimeout(COUNT_TIMEOUT_MS, async () => this.#pending, ignoreTimeout);
    return selectWorkflowCount(this.#history, this.#pending !== undefined, Date.now());
  }

  async #refresh(): Promise<void> {
    try {
      this.#history = { lastResult: { count: await this.count(), at: Date.now() } };
    } catch (error) {
      this.#history.failure = error instanceof TriggerError ? error.message : "the count failed";
    }
    this.#pending = undefined;
  }
}
