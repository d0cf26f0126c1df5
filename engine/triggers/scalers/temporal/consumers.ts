// Computes which workers hold work from running activities, worker heartbeats and pollers.
import { sumBy } from "../../clients/reducers.ts";
import type { Consumer, InFlightWork } from "../../in-flight.ts";
import type { TemporalValues } from "./parameters.ts";

/** Exceeds the 5 s between look-ups, so that one of them follows each heartbeat within this age. */
const MAX_IDLE_HEARTBEAT_AGE_MS = 8000;
/** Two intervals of 60 s, the SDKs' maximum. Temporal lists a killed worker for 5 minutes. */
const MAX_HEARTBEAT_AGE_MS = 130_000;

export interface Worker {
  identity: string;
  deploymentVersion?: { deploymentName?: string | null; buildId?: string | null } | null;
  /** Under rules-based versioning. */
  buildId?: string | null;
}

export interface RunningActivity extends Worker {
  /** Unique for each attempt. */
  id: string;
  taskQueue: string | undefined;
  workflowTaskQueue: string;
  startedAt: number;
}

export interface WorkerHeartbeat extends Worker {
  sentAt: number;
  usedSlotCount: number;
  processedTaskCount: number;
}

export interface WorkerObservations {
  pollers: Worker[];
  activities?: RunningActivity[];
  heartbeats?: WorkerHeartbeat[];
}

type Selector = Partial<TemporalValues>;

export function toEpochMs(timestamp: { seconds?: unknown; nanos?: number | null } | null | undefined): number {
  return Number(timestamp?.seconds ?? 0) * 1000 + (timestamp?.nanos ?? 0) / 1e6;
}

/** With no versioning parameter, every worker matches. */
export function matchesVersion({ deploymentVersion: version, buildId }: Worker, values: Selector): boolean {
  const { workerDeploymentName, workerDeploymentBuildId } = values;
  if (workerDeploymentName)
    return version?.deploymentName === workerDeploymentName && version.buildId === workerDeploymentBuildId;
  return !values.buildId || !buildId || Boolean(values.selectAllActive) || buildId === values.buildId;
}

export function isWorkerAlive({ sentAt }: WorkerHeartbeat, now: number): boolean {
  return now - sentAt <= MAX_HEARTBEAT_AGE_MS;
}

function isOnTaskQueue({ taskQueue, workflowTaskQueue }: RunningActivity, values: Selector): boolean {
  if (taskQueue) return taskQueue === values.taskQueue;
  return [values.taskQueue, values.workflowTaskQueueForCount].includes(workflowTaskQueue);
}

/** A worker whose idle heartbeat is old may have started an activity since, so it counts as 1 until its next. */
function countHeartbeatWork({ usedSlotCount, sentAt }: WorkerHeartbeat, now: number): number {
  return Math.max(usedSlotCount, now - sentAt > MAX_IDLE_HEARTBEAT_AGE_MS ? 1 : 0);
}

/** One consumer per worker identity. */
export function computeInFlightWork(observations: WorkerObservations, values: Selector, now: number): InFlightWork {
  const groupByIdentity = <T extends Worker>(workers: T[] = []): Map<string, T[]> =>
    Map.groupBy(
      workers.filter((worker) => matchesVersion(worker, values)),
      ({ identity }) => identity,
    );
  const activities = groupByIdentity(observations.activities?.filter((activity) => isOnTaskQueue(activity, values)));
  const heartbeats = groupByIdentity(observations.heartbeats);
  const identities = new Set([
    ...groupByIdentity(observations.pollers).keys(),
    ...activities.keys(),
    ...heartbeats.keys(),
  ]);

  const consumers = [...identities].map((identity): Consumer => {
    const [running, reported] = [activities.get(identity) ?? [], heartbeats.get(identity) ?? []];
    const reportedCount = sumBy(reported, (heartbeat) => countHeartbeatWork(heartbeat, now));
    // The oldest activity, so that short activities beside a long one are not progress.
    const [oldest] = running.toSorted((a, b) => a.startedAt - b.startedAt || a.id.localeCompare(b.id));
    const progress = reported.length > 0 ? sumBy(reported, (heartbeat) => heartbeat.processedTaskCount) : oldest?.id;
    return { id: identity, name: identity, count: Math.max(running.length, reportedCount), progress };
  });
  return { count: sumBy(consumers, ({ count }) => count), consumers };
}
