// Reads the backlog of a task queue, of a Worker Deployment Version, or of build IDs.
import { TriggerError } from "../../../util/errors.ts";
import type { TemporalClient } from "./client.ts";
import { filterKnownQueueTypes, type QueueType, type TemporalValues, usesRulesBasedVersions } from "./parameters.ts";

export interface TaskStats {
  count: number;
  /** Tasks per second, averaged over about 30 s. Both include tasks that were dispatched without entering the backlog. */
  addRate: number;
  dispatchRate: number;
}

export interface Backlog {
  /** A type that the version does not poll is omitted. */
  tasks: [type: QueueType, stats: TaskStats][];
  status?: VersionStatus;
}

// The numbers of Temporal's enums, whose module the client does not export.
export const TYPE_NUMBERS = { workflow: 1, activity: 2, nexus: 3 } as const;
const STATUSES = ["UNSPECIFIED", "INACTIVE", "CURRENT", "RAMPING", "DRAINING", "DRAINED", "CREATED"] as const;
const NORMAL_QUEUE = 1;
const ENHANCED_MODE = 1;

export type VersionStatus = (typeof STATUSES)[number];

type TaskQueueStats =
  { approximateBacklogCount?: unknown; tasksAddRate?: unknown; tasksDispatchRate?: unknown } | null | undefined;
type BacklogReader = (client: TemporalClient, values: TemporalValues, signal: AbortSignal) => Promise<Backlog>;

function sumStats(queues: TaskQueueStats[]): TaskStats {
  const sumField = (field: keyof NonNullable<TaskQueueStats>): number =>
    queues.reduce((sum, stats) => sum + Math.max(0, Number(stats?.[field] ?? 0)), 0);
  return {
    count: sumField("approximateBacklogCount"),
    addRate: sumField("tasksAddRate"),
    dispatchRate: sumField("tasksDispatchRate"),
  };
}

function createNoStatsError(client: TemporalClient, { taskQueue }: TemporalValues): TriggerError {
  return new TriggerError(
    "invalid-response",
    `${client.endpoint} returned no backlog statistics for task queue ${taskQueue}`,
    { remediation: "upgrade Temporal: older servers do not report them" },
  );
}

export function buildDescribeRequest({ namespace, taskQueue }: TemporalValues) {
  return { namespace, taskQueue: { name: taskQueue, kind: NORMAL_QUEUE }, reportStats: true };
}

const readBuildIdBacklog: BacklogReader = async (client, values, signal) => {
  const types = filterKnownQueueTypes(values.queueTypes);
  // As in KEDA, no buildId is sent as the empty one, which names the unversioned queue.
  const { buildId = "", selectAllActive: allActive, selectUnversioned: unversioned } = values;
  const versions = { buildIds: [buildId], allActive, unversioned };
  const taskQueueTypes = types.map((type) => TYPE_NUMBERS[type]);
  const request = { ...buildDescribeRequest(values), apiMode: ENHANCED_MODE, versions, taskQueueTypes };
  const { versionsInfo } = await client.call(signal, (service) => service.describeTaskQueue(request));
  const getStats = (type: QueueType): TaskQueueStats[] =>
    Object.values(versionsInfo).map(({ typesInfo }) => typesInfo?.[TYPE_NUMBERS[type]]?.stats);
  if (!types.flatMap(getStats).some(Boolean)) throw createNoStatsError(client, values);
  return { tasks: types.map((type) => [type, sumStats(getStats(type))]) };
};

const readTaskQueueBacklog: BacklogReader = async (client, values, signal) => {
  const responses = await Promise.all(
    filterKnownQueueTypes(values.queueTypes).map(async (type) => {
      const request = { ...buildDescribeRequest(values), taskQueueType: TYPE_NUMBERS[type] };
      return { type, stats: (await client.call(signal, (service) => service.describeTaskQueue(request))).stats };
    }),
  );
  // Older servers report statistics in the enhanced mode alone.
  if (!responses.some(({ stats }) => stats)) return readBuildIdBacklog(client, values, signal);
  return { tasks: responses.map(({ type, stats }) => [type, sumStats([stats])]) };
};

const readVersionBacklog: BacklogReader = async (client, values, signal) => {
  const { namespace, workerDeploymentName: deploymentName, workerDeploymentBuildId: buildId } = values;
  const request = { namespace, deploymentVersion: { deploymentName, buildId }, reportTaskQueueStats: true };
  const response = await client.call(signal, (service) => service.describeWorkerDeploymentVersion(request));
  const info = response.workerDeploymentVersionInfo;
  const isPolled = info?.taskQueueInfos?.some(({ name }) => name === values.taskQueue);
  const queues = response.versionTaskQueues.filter(({ name }) => name === values.taskQueue);
  if (!info || ((isPolled || queues.length > 0) && !queues.some(({ stats }) => stats)))
    throw createNoStatsError(client, values);
  return {
    status: STATUSES[info.status ?? 0] ?? "UNSPECIFIED",
    tasks: filterKnownQueueTypes(values.queueTypes).flatMap((type): Backlog["tasks"] => {
      const queue = queues.find((candidate) => candidate.type === TYPE_NUMBERS[type]);
      return queue ? [[type, sumStats([queue.stats])]] : [];
    }),
  };
};

export const readBacklog: BacklogReader = (client, values, signal) => {
  if (values.workerDeploymentName) return readVersionBacklog(client, values, signal);
  return (usesRulesBasedVersions(values) ? readBuildIdBacklog : readTaskQueueBacklog)(client, values, signal);
};
