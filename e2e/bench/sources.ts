// The event sources of the benchmark. In each, a burst requires 30 replicas.

import pLimit from "p-limit";
import { memoizeStart } from "../harness/assertions/wait.ts";
import type { KubeObject } from "../harness/cluster/kube-api.ts";
import { buildQueueTrigger } from "../harness/cluster/objects.ts";
import { type LocalRabbitMq, startRabbitMq } from "../servers/rabbitmq.ts";

export const BURST_REPLICAS = 30;
export const PER_REPLICA = 10;
export const BURST_VALUE: number = BURST_REPLICAS * PER_REPLICA;

const DELETE_CONCURRENCY = 8;

export interface LoadSource extends AsyncDisposable {
  /** Objects that its triggers refer to. */
  manifests?: KubeObject[];
  /** Creates an empty queue, topic or series, and returns its trigger. */
  prepare(name: string): Promise<KubeObject>;
  burst(name: string): Promise<unknown>;
}

export const sharedRabbit: () => Promise<LocalRabbitMq> = memoizeStart(() => startRabbitMq());

/** Disposal deletes the queues, so that the next system uses the same broker. */
export async function createRabbitSource(
  address: (rabbit: LocalRabbitMq) => string = (rabbit) => rabbit.amqpUrl,
): Promise<LoadSource> {
  const rabbit = await sharedRabbit();
  const vhost = `bench-${crypto.randomUUID().slice(0, 8)}`;
  const queues = await rabbit.createVhost(vhost);
  const names: string[] = [];
  return {
    async prepare(name) {
      await queues.declare(name);
      names.push(name);
      return buildQueueTrigger(`${address(rabbit).replace(/\/$/, "")}/${vhost}`, name);
    },
    burst: (name) => queues.publish(name, BURST_VALUE),
    async [Symbol.asyncDispose]() {
      // Deleting a vhost with thousands of queues is one request, which can outlast the client's timeout.
      await pLimit(DELETE_CONCURRENCY).map(names, (name) => queues.remove(name));
      await queues.disconnect();
      await rabbit.callManagementApi("DELETE", `/api/vhosts/${vhost}`);
    },
  };
}

export async function createTemporalSource(): Promise<LoadSource> {
  const temporal = await (await import("../servers/temporal.ts")).startTemporal();
  const metadata = { endpoint: temporal.address, namespace: "default", targetQueueSize: "1" };
  return {
    prepare: async (taskQueue) => ({ type: "temporal", metadata: { ...metadata, taskQueue } }),
    burst: (taskQueue) => temporal.startWorkflows(taskQueue, BURST_REPLICAS),
    [Symbol.asyncDispose]: temporal.stop,
  };
}

export async function createKafkaSource(): Promise<LoadSource> {
  const kafka = await (await import("../servers/kafka.ts")).getSharedKafka();
  const topics = new Map<string, string>();
  const metadata = {
    bootstrapServers: kafka.address.plain,
    lagThreshold: `${PER_REPLICA}`,
    allowIdleConsumers: "true",
  };
  return {
    async prepare(name) {
      const topic = await kafka.createTopic(name, 1);
      topics.set(name, topic);
      await kafka.commit(topic, topic, [0]);
      return { type: "kafka", metadata: { ...metadata, topic, consumerGroup: topic } };
    },
    burst: (name) => kafka.produce(topics.get(name) as string, [BURST_VALUE]),
    [Symbol.asyncDispose]: async () => void (await kafka.admin.deleteTopics({ topics: [...topics.values()] })),
  };
}

export const getSharedPrometheus = memoizeStart(async () =>
  (await import("../servers/prometheus.ts")).startPrometheus(),
);

export async function createPrometheusSource(): Promise<LoadSource> {
  const { url, series } = await getSharedPrometheus();
  const run = crypto.randomUUID();
  const buildQuery = (name: string): string => `waiting{queue="${name}",run="${run}"}`;
  return {
    async prepare(name) {
      series.set(buildQuery(name), 0);
      return {
        type: "prometheus",
        metadata: { serverAddress: url, query: buildQuery(name), threshold: `${PER_REPLICA}` },
      };
    },
    burst: async (name) => series.set(buildQuery(name), BURST_VALUE),
    [Symbol.asyncDispose]: async () => series.clear(),
  };
}
