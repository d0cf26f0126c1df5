// Queues of tasks on each broker, with the trigger and worker settings that belong to them.
import amqp from "amqplib";
import { Redis } from "ioredis";
import type { RabbitMq } from "../../servers/rabbitmq-client.ts";
import type { Temporal } from "../../servers/temporal-client.ts";
import type { KubeObject } from "../cluster/kube-api.ts";
import { buildQueueTrigger } from "../cluster/objects.ts";
import { bunBinary, getRepoPath } from "../paths.ts";
import { startProcess } from "../process/process.ts";
import type { WorkerSettings } from "../worker/settings.ts";
import type { Task } from "../worker/tasks.ts";

export interface TaskQueue {
  /** Its target is one task per replica. */
  trigger: KubeObject;
  worker: WorkerSettings;
  publish(task: Task): Promise<unknown>;
}

/** Creates the empty queue `name`. */
export type TaskSource = (name: string) => Promise<TaskQueue>;

export async function createRabbitMqTaskSource(rabbit: RabbitMq, protocol: "amqp" | "http"): Promise<TaskSource> {
  const channel = await (await amqp.connect(rabbit.amqpUrl, { noDelay: true })).createConfirmChannel();
  const { amqpUrl, httpUrl } = rabbit.inCluster;
  return async (name) => {
    await rabbit.declare(name);
    return {
      trigger: buildQueueTrigger(protocol === "amqp" ? amqpUrl : httpUrl, name, { value: "1" }),
      worker: { AMQP_URL: amqpUrl, QUEUE: name },
      publish(task) {
        channel.sendToQueue(name, Buffer.from(JSON.stringify(task)));
        return channel.waitForConfirms();
      },
    };
  };
}

export function createRedisTaskSource(address: string): TaskSource {
  const redis = new Redis(`redis://${address}`);
  const consumerGroup = "workers";
  return async (stream) => {
    await redis.xgroup("CREATE", stream, consumerGroup, "0", "MKSTREAM");
    const metadata = { address, stream, consumerGroup, lagCount: "1", activationLagCount: "0" };
    return {
      trigger: { type: "redis-streams", metadata },
      worker: { REDIS_ADDRESS: address, STREAM: stream, CONSUMER_GROUP: consumerGroup },
      publish: (task) => redis.xadd(stream, "*", "task", JSON.stringify(task)),
    };
  };
}

/** Each task is an activity. One worker outside the cluster runs the workflows that schedule them. */
export async function createTemporalTaskSource(temporal: Temporal): Promise<TaskSource> {
  const workflowQueue = "dispatch";
  const dispatcher = startProcess("temporal-dispatcher", [bunBinary, getRepoPath("e2e/harness/worker/main.ts")], {
    env: { TEMPORAL_ADDRESS: temporal.address, TASK_QUEUE: workflowQueue },
  });
  await dispatcher.waitForReady(() => dispatcher.readOutput().includes("RUNNING"));
  const endpoint = temporal.inCluster.address;
  return async (taskQueue) => ({
    trigger: {
      type: "temporal",
      metadata: { endpoint, namespace: "default", taskQueue, queueTypes: "activity", targetQueueSize: "1" },
    },
    worker: { TEMPORAL_ADDRESS: endpoint, TASK_QUEUE: taskQueue, ACTIVITIES_ONLY: "true" },
    publish: (task) =>
      temporal.client.workflow.start("dispatchTask", {
        taskQueue: workflowQueue,
        workflowId: `${taskQueue}-${task.id}`,
        args: [taskQueue, task],
      }),
  });
}
