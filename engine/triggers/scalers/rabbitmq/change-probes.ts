// Checks empty queues for messages: by pipelined passive declarations over AMQP, and by one listing over HTTP.
import type { ReconnectingConnection } from "../../../net/reconnecting-connection.ts";
import { type ChangeProbe, ROUND_INTERVAL_MS } from "../../clients/change-detector.ts";
import type { ScalerContext } from "../../definition.ts";
import type { AmqpConnection } from "./amqp-connection.ts";
import type { ManagementApi } from "./management-api.ts";
import { buildQueueSample } from "./queue-sample.ts";

const MIN_CHECKS_PER_SECOND = 400;
const MAX_CYCLE_SECONDS = 12;
/** Each declaration of a batch uses one channel. */
const DECLARATIONS_PER_BATCH = 32;
/** Declarations are most of the CPU time at rest, and a Job always waits for a new pod, which takes longer. */
const SCALED_JOB_INTERVAL_MS = 2000;
/** A listing costs the broker about as much for this many queues as a request for one queue does. */
const LISTED_QUEUES_PER_REQUEST = 16;

/** Either kind of check makes the broker call each queue's process, so this rate limits the broker's CPU. */
function getChecksPerSecond(queueCount: number): number {
  return Math.max(MIN_CHECKS_PER_SECOND, queueCount / MAX_CYCLE_SECONDS);
}

export function createDeclarationProbe(
  connection: ReconnectingConnection<AmqpConnection>,
  ownerKind: ScalerContext["owner"]["kind"],
): ChangeProbe<string> {
  const intervalMs = ownerKind === "ScaledJob" ? SCALED_JOB_INTERVAL_MS : ROUND_INTERVAL_MS;
  return {
    batchSize: DECLARATIONS_PER_BATCH,
    getLimits: (triggerCount) => ({ budget: (getChecksPerSecond(triggerCount) * intervalMs) / 1000, intervalMs }),
    async findChanged(queueNames) {
      const depths = await (await connection.acquire()).getDepths(queueNames);
      return depths.map((depth) => depth?.messageCount !== 0);
    },
  };
}

export interface ListedQueue {
  api: ManagementApi;
  name: string;
  excludeUnacknowledged: boolean;
}

/** The listing has every queue of the vhost, so it is used only where enough of them have a trigger. */
export function createListingProbe(): ChangeProbe<ListedQueue> {
  let queueCount = 0;
  return {
    batchSize: Number.POSITIVE_INFINITY,
    getLimits(triggerCount) {
      if (queueCount > triggerCount * LISTED_QUEUES_PER_REQUEST) return undefined;
      const intervalMs = Math.max(ROUND_INTERVAL_MS, (1000 * queueCount) / getChecksPerSecond(queueCount));
      return { budget: Number.POSITIVE_INFINITY, intervalMs };
    },
    async findChanged(targets, signal) {
      const queues = await (targets[0] as ListedQueue).api.listVhostTotals(signal);
      queueCount = queues.size;
      return targets.map(({ name, excludeUnacknowledged }) => {
        const { stats } = buildQueueSample(queues.get(name) ?? { name });
        return (excludeUnacknowledged ? stats?.ready : stats?.total) !== 0;
      });
    },
  };
}
