/** Pods with this image run the worker: the fake node runs it from source, and other providers import an image. */
export const WORKER_IMAGE = "keda-ts-worker:local";

export interface CommonWorkerSettings {
  /** `host:port` of a DeliveryLog, to which the worker reports each delivery that it starts and finishes. */
  DELIVERY_LOG?: string;
}

export interface RabbitMqWorkerSettings extends CommonWorkerSettings {
  AMQP_URL: string;
  QUEUE: string;
  /** The duration of a message whose body is not a Task; 0 by default. */
  WORK_MS?: number | string;
  /** 1 by default. Prefetched messages are processed sequentially. */
  PREFETCH?: number | string;
  /** "true": processes messages and never acknowledges them. */
  NEVER_ACK?: string;
  /** Exit after this many messages, or once the queue is empty, as a Job does. */
  MESSAGES?: number | string;
}

/** The consumer is named after the pod, and the field `task` of each entry is a Task. */
export interface RedisWorkerSettings extends CommonWorkerSettings {
  REDIS_ADDRESS: string;
  STREAM: string;
  CONSUMER_GROUP: string;
}

export interface TemporalWorkerSettings extends CommonWorkerSettings {
  TEMPORAL_ADDRESS: string;
  TASK_QUEUE: string;
  /** `name:buildId` of a Worker Deployment Version, to which its workflows are pinned. */
  DEPLOYMENT_VERSION?: string;
  /** "true": runs one activity at a time and no workflows, which avoids the CPU time of bundling them. */
  ACTIVITIES_ONLY?: string;
  /** Set by the fake node, whose pods share the machine's host name. Replaces it in the worker's identity. */
  POD_NAME?: string;
}

/** The worker container's environment. */
export type WorkerSettings = RabbitMqWorkerSettings | RedisWorkerSettings | TemporalWorkerSettings;

/** What a container gets from its pod. */
export interface PodContext {
  name: string;
  /** The source address of connections, where the pod has no network namespace. */
  localAddress?: string;
  /** SIGTERM. */
  stop: AbortSignal;
  /** SIGKILL, for a worker that runs inside the test process. */
  kill?: AbortSignal;
}
