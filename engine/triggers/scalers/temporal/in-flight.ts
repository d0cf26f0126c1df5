// Reads which workers of a task queue are running activities.
import { LRUCache } from "lru-cache";
import { TriggerError } from "../../../util/errors.ts";
import type { InFlightUnavailable, InFlightWork } from "../../in-flight.ts";
import { type ActivityScanner, MAX_SCANNED_WORKFLOWS } from "./activity-scanner.ts";
import { buildDescribeRequest, TYPE_NUMBERS } from "./backlog.ts";
import type { TemporalClient } from "./client.ts";
import {
  computeInFlightWork,
  isWorkerAlive,
  matchesVersion,
  toEpochMs,
  type Worker,
  type WorkerHeartbeat,
} from "./consumers.ts";
import { filterKnownQueueTypes, type TemporalValues } from "./parameters.ts";
import { quoteLiteral } from "./workflow-count.ts";

/** Pollers supply only names, so an old list hides no work. */
const POLLERS_TTL_MS = 15_000;
/** A heartbeat has its own timestamp, so an old one is recognized. */
const HEARTBEATS_TTL_MS = 2000;
const MAX_WORKERS = 1000;

function cacheResult<T extends object>(
  ttl: number,
  load: (signal: AbortSignal) => Promise<T>,
): (signal: AbortSignal) => Promise<T> {
  const cache = new LRUCache<0, T>({ max: 1, ttl });
  return async (signal) => {
    const value = cache.get(0) ?? (await load(signal));
    if (!cache.has(0)) cache.set(0, value);
    return value;
  };
}

async function readPollers(client: TemporalClient, values: TemporalValues, signal: AbortSignal): Promise<Worker[]> {
  const types = filterKnownQueueTypes(values.queueTypes);
  // A workload that polls for no activities is still matched to its own workers.
  const taskQueueType = TYPE_NUMBERS[types.includes("activity") ? "activity" : (types[0] ?? "activity")];
  const request = { ...buildDescribeRequest(values), reportStats: false, taskQueueType };
  const { pollers } = await client.call(signal, (service) => service.describeTaskQueue(request));
  return pollers.map(({ identity, deploymentOptions, workerVersionCapabilities }) => ({
    identity: identity ?? "",
    deploymentVersion: deploymentOptions,
    buildId: workerVersionCapabilities?.buildId,
  }));
}

/** Empty if the server does not implement ListWorkers, or denies it. */
async function readHeartbeats(
  client: TemporalClient,
  { namespace, taskQueue }: TemporalValues,
  signal: AbortSignal,
): Promise<WorkerHeartbeat[]> {
  const request = { namespace, query: `TaskQueue = ${quoteLiteral(taskQueue)}`, pageSize: MAX_WORKERS };
  const response = await client
    .call(signal, (service) => service.listWorkers(request))
    .catch((error: TriggerError) =>
      ["invalid-config", "forbidden"].includes(error.code) ? undefined : Promise.reject(error),
    );
  return (response?.workersInfo ?? []).flatMap(({ workerHeartbeat: heartbeat }) => {
    if (!heartbeat) return [];
    const slots = [heartbeat.activityTaskSlotsInfo, heartbeat.localActivitySlotsInfo, heartbeat.nexusTaskSlotsInfo];
    return {
      identity: heartbeat.workerIdentity ?? "",
      deploymentVersion: heartbeat.deploymentVersion,
      sentAt: toEpochMs(heartbeat.heartbeatTime),
      usedSlotCount: slots.reduce((sum, info) => sum + (info?.currentUsedSlots ?? 0), 0),
      processedTaskCount: slots.reduce((sum, info) => sum + (info?.totalProcessedTasks ?? 0), 0),
    };
  });
}

/**
 * Pending activities are current, so they are used where every running workflow of the namespace can be described.
 * A larger namespace uses heartbeats and, for workers that send none, the workflows of one task queue.
 */
export function createInFlightReader(
  client: TemporalClient,
  scanner: ActivityScanner,
  values: TemporalValues,
): (signal: AbortSignal) => Promise<InFlightWork | InFlightUnavailable> {
  const getPollers = cacheResult(POLLERS_TTL_MS, (signal) => readPollers(client, values, signal));
  const getHeartbeats = cacheResult(HEARTBEATS_TTL_MS, (signal) => readHeartbeats(client, values, signal));

  async function readWork(signal: AbortSignal): Promise<InFlightWork | InFlightUnavailable> {
    const [pollers, activities] = await Promise.all([getPollers(signal), scanner.scanNamespace()]);
    if (activities) return computeInFlightWork({ pollers, activities }, values, Date.now());

    const heartbeats = (await getHeartbeats(signal)).filter(
      (heartbeat) => matchesVersion(heartbeat, values) && isWorkerAlive(heartbeat, Date.now()),
    );
    const identities = new Set(heartbeats.map(({ identity }) => identity));
    const isCovered = (poller: Worker): boolean => identities.has(poller.identity) || !matchesVersion(poller, values);
    if (heartbeats.length > 0 && pollers.every(isCovered))
      return computeInFlightWork({ pollers, heartbeats }, values, Date.now());

    const workflowQueue = values.workflowTaskQueueForCount ?? values.taskQueue;
    const scan = await scanner.scanWorkflowQueue(workflowQueue);
    const work = computeInFlightWork({ pollers, heartbeats, activities: scan.activities }, values, Date.now());
    const scope = scan.isTruncated ? `${MAX_SCANNED_WORKFLOWS} of the running workflows` : "the workflows";
    const incomplete = `only ${scope} on task queue ${workflowQueue} were checked for running activities: upgrade Temporal and the workers' SDK to versions with worker heartbeats, and allow ListWorkers`;
    return { ...work, incomplete };
  }

  return (signal) =>
    readWork(signal).catch((error: unknown) => {
      if (!(error instanceof TriggerError && error.code === "forbidden")) throw error;
      const calls = "DescribeTaskQueue, ListWorkflowExecutions and DescribeWorkflowExecution";
      return { unavailable: `${error.message}: grant the read role on the namespace, which allows ${calls}` };
    });
}
