// Two ScaledJobs: one whose only Job runs throughout, and one that starts a short Job for each of a stream of messages.
import { expect } from "bun:test";
import { sleep, TEST_TIMEOUT_MS, waitUntil } from "../harness/assertions/wait.ts";
import type { Cluster } from "../harness/cluster/cluster-client.ts";
import { getApiPath, type KubeObject } from "../harness/cluster/kube-api.ts";
import { buildJobSpec, buildKedaObject, buildQueueTrigger } from "../harness/cluster/objects.ts";
import type { RabbitMq } from "../servers/rabbitmq-client.ts";
import { ENDLESS_WORK_MS } from "./busy-workload.ts";

const PUBLISH_INTERVAL_MS = 3000;
const MAX_MESSAGES = TEST_TIMEOUT_MS / PUBLISH_INTERVAL_MS;

export interface JobLoad extends Disposable {
  /** Publishes a last message, and asserts that every message was processed and that no Job failed or was deleted. */
  expectNoLostJob(): Promise<void>;
}

export async function startJobLoad(cluster: Cluster, rabbit: RabbitMq): Promise<JobLoad> {
  const namespace = await cluster.createNamespace("jobs");
  const { amqpUrl } = rabbit.inCluster;
  const [longQueue, shortQueue] = [`${namespace.name}-long`, `${namespace.name}-short`];
  const listJobs = (name: string): Promise<KubeObject[]> => namespace.list("Job", `scaledjob.keda.sh/name=${name}`);

  async function createScaledJob(name: string, queue: string, workMs: number, maxReplicaCount: number): Promise<void> {
    await rabbit.declare(queue);
    await rabbit.publish(queue, 1);
    await namespace.apply(
      buildKedaObject("ScaledJob", name, {
        jobTargetRef: buildJobSpec(name, { worker: { AMQP_URL: amqpUrl, QUEUE: queue, MESSAGES: 1, WORK_MS: workMs } }),
        maxReplicaCount,
        pollingInterval: 1,
        // The history limit deletes no Job, so any deletion is a loss.
        successfulJobsHistoryLimit: 10 * MAX_MESSAGES,
        triggers: [buildQueueTrigger(amqpUrl, queue, { value: "1" })],
      }),
    );
    await waitUntil(async () => (await rabbit.getDepth(queue)) === 0);
  }

  const lostJobs = new Set<string>();
  const stopWatch = cluster.api.watch(getApiPath("Job", namespace.name), ({ metadata, status }, isDeleted) => {
    if (isDeleted || metadata.deletionTimestamp || status.failed) lostJobs.add(metadata.name);
  });
  await Promise.all([
    createScaledJob("long", longQueue, ENDLESS_WORK_MS, 1),
    createScaledJob("short", shortQueue, 500, 3),
  ]);
  const [longJob] = await listJobs("long");

  let messageCount = 1;
  const controller = new AbortController();
  const publisher = (async () => {
    do {
      await sleep(PUBLISH_INTERVAL_MS);
      await rabbit.publish(shortQueue, 1);
      messageCount++;
    } while (!controller.signal.aborted && messageCount < MAX_MESSAGES);
  })();
  return {
    [Symbol.dispose]() {
      controller.abort();
      stopWatch();
    },
    async expectNoLostJob() {
      controller.abort();
      await publisher;
      await waitUntil(
        async () => {
          const jobs = await listJobs("short");
          expect(jobs.filter(({ status }) => !status.succeeded).map(({ metadata }) => metadata.name)).toEqual([]);
          expect(jobs.length).toBeGreaterThanOrEqual(messageCount);
          expect(await rabbit.getDepth(shortQueue)).toBe(0);
        },
        { timeout: 120_000, description: `${messageCount} messages to be processed` },
      );
      expect([...lostJobs]).toEqual([]);
      expect(await listJobs("long")).toMatchObject([
        { metadata: { uid: longJob?.metadata.uid }, status: { active: 1 } },
      ]);
      // The broker would have requeued the message if its worker had been interrupted.
      expect(await rabbit.getDepth(longQueue)).toBe(0);
    },
  };
}
