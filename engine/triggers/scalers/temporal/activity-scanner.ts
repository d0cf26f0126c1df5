// Finds running activities. Temporal has no call that lists them, so each running workflow is described.
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { TriggerError } from "../../../util/errors.ts";
import type { TemporalClient } from "./client.ts";
import { type RunningActivity, toEpochMs } from "./consumers.ts";
import { quoteLiteral } from "./workflow-count.ts";

export const MAX_SCANNED_WORKFLOWS = 100;
/** With the workflow counts, this stays under the visibility API's 10 calls a second. */
const MIN_SCAN_INTERVAL_MS = 500;
/** Limits DescribeWorkflowExecution to an average of 50 calls a second per namespace. */
const INTERVAL_PER_WORKFLOW_MS = 20;
const MAX_CONCURRENT_DESCRIBES = 10;
/** A longer queue would outlast the read timeout. */
const MAX_QUEUED_SCANS = 3;
/** How long a namespace that exceeded MAX_SCANNED_WORKFLOWS is not listed again. */
const OVER_LIMIT_TTL_MS = 30_000;
const RUNNING_QUERY = "ExecutionStatus = 'Running'";
/** STARTED, CANCEL_REQUESTED and PAUSE_REQUESTED in Temporal's PendingActivityState. */
const RUNNING_STATES = [2, 3, 5];

export interface ActivityScan {
  activities: RunningActivity[];
  /** More than MAX_SCANNED_WORKFLOWS workflows matched. */
  isTruncated: boolean;
}

type Execution = { workflowId?: string | null; runId?: string | null };

/** Shared by the triggers of one namespace. A caller always gets a scan that starts after its call. */
export class ActivityScanner {
  readonly #limit = pLimit(1);
  readonly #queued = new Map<string, Promise<ActivityScan>>();
  #nextScanAt = 0;
  #overLimitUntil = 0;

  constructor(
    private readonly client: TemporalClient,
    private readonly namespace: string,
    private readonly timeoutMs: number,
  ) {}

  /** The activities of every task queue, or undefined if more than MAX_SCANNED_WORKFLOWS workflows are running. */
  async scanNamespace(): Promise<RunningActivity[] | undefined> {
    if (performance.now() < this.#overLimitUntil) return undefined;
    const { activities, isTruncated } = await this.#enqueueScan(RUNNING_QUERY);
    if (!isTruncated) return activities;
    this.#overLimitUntil = performance.now() + OVER_LIMIT_TTL_MS;
    return undefined;
  }

  /** The activities, on any task queue, of the workflows on `taskQueue`. */
  scanWorkflowQueue(taskQueue: string): Promise<ActivityScan> {
    return this.#enqueueScan(`${RUNNING_QUERY} AND TaskQueue = ${quoteLiteral(taskQueue)}`);
  }

  close(): void {
    this.#limit.clearQueue();
    this.client.close();
  }

  async #enqueueScan(query: string): Promise<ActivityScan> {
    const queued = this.#queued.get(query);
    if (queued) return queued;
    if (query !== RUNNING_QUERY && this.#queued.size >= MAX_QUEUED_SCANS)
      throw new TriggerError("rate-limited", "running activities are not read yet: waiting for Temporal's rate limit");
    const scan = this.#limit(async () => {
      await sleep(Math.max(0, this.#nextScanAt - performance.now()));
      this.#queued.delete(query);
      this.#delayNextScan(MIN_SCAN_INTERVAL_MS);
      return this.#scanWorkflows(query).catch((error: unknown) => {
        if (error instanceof TriggerError) this.#delayNextScan(error.retryAfterMs ?? 0);
        throw error;
      });
    });
    this.#queued.set(query, scan);
    return scan;
  }

  #delayNextScan(delayMs: number): void {
    this.#nextScanAt = Math.max(this.#nextScanAt, performance.now() + delayMs);
  }

  async #scanWorkflows(query: string): Promise<ActivityScan> {
    const signal = AbortSignal.timeout(this.timeoutMs);
    // A full page can have a nextPageToken even if it is the last.
    const request = { namespace: this.namespace, query, pageSize: MAX_SCANNED_WORKFLOWS + 1 };
    const page = await this.client.call(signal, (service) => service.listWorkflowExecutions(request));
    const isTruncated = page.executions.length > MAX_SCANNED_WORKFLOWS || page.nextPageToken.length > 0;
    if (isTruncated && query === RUNNING_QUERY) return { activities: [], isTruncated };

    const workflows = page.executions.slice(0, MAX_SCANNED_WORKFLOWS);
    this.#delayNextScan(workflows.length * INTERVAL_PER_WORKFLOW_MS);
    const limit = pLimit(MAX_CONCURRENT_DESCRIBES);
    try {
      const results = await limit.map(workflows, ({ execution }) => this.#readActivities(execution ?? {}, signal));
      return { activities: results.flat(), isTruncated };
    } finally {
      limit.clearQueue();
    }
  }

  /** Omits the run ID from the request, so that a run that has continued as new is followed. */
  async #readActivities({ workflowId }: Execution, signal: AbortSignal): Promise<RunningActivity[]> {
    const request = { namespace: this.namespace, execution: { workflowId } };
    const description = await this.client
      .call(signal, (service) => service.describeWorkflowExecution(request))
      .catch((error: TriggerError) => (error.code === "not-found" ? undefined : Promise.reject(error)));
    const info = description?.workflowExecutionInfo;
    // A terminated workflow still lists its pending activities.
    if (!description || info?.closeTime) return [];
    return description.pendingActivities
      .filter(({ state, lastWorkerIdentity }) => RUNNING_STATES.includes(state ?? 0) && lastWorkerIdentity)
      .map((activity) => ({
        id: `${info?.execution?.runId}/${activity.activityId}/${activity.attempt}`,
        // Older servers do not report an activity's options.
        taskQueue: activity.activityOptions?.taskQueue?.name || undefined,
        workflowTaskQueue: description.executionConfig?.taskQueue?.name ?? "",
        identity: activity.lastWorkerIdentity ?? "",
        startedAt: toEpochMs(activity.lastStartedTime),
        deploymentVersion: activity.lastDeploymentVersion,
        buildId: activity.lastWorkerVersionStamp?.buildId,
      }));
  }
}
