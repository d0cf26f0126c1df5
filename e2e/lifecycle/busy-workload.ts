// A Deployment whose workers never finish their message, so its replica count and its pods must stay constant.
import { expect } from "bun:test";
import { waitUntil } from "../harness/assertions/wait.ts";
import type { Cluster } from "../harness/cluster/cluster-client.ts";
import type { Namespace } from "../harness/cluster/namespace.ts";
import {
  buildQueueTrigger,
  buildQuickScaleDown,
  buildScaledObject,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import type { RabbitMq } from "../servers/rabbitmq-client.ts";

/** Longer than any test. */
export const ENDLESS_WORK_MS = 3_600_000;

export interface BusyWorkload {
  namespace: Namespace;
  /** Asserts that the replica count never changed, and that the original pods still run without a restart. */
  expectUndisturbed(): Promise<void>;
  /** Publishes more messages, and asserts that the controller adds exactly one replica. */
  expectScaleUp(): Promise<void>;
}

/** Starts the Deployment and ScaledObject `app`, and waits until its 2 replicas consume. */
export async function startBusyWorkload(cluster: Cluster, rabbit: RabbitMq): Promise<BusyWorkload> {
  const namespace = await cluster.createNamespace("busy");
  const [queue, { amqpUrl }] = [namespace.name, rabbit.inCluster];
  await rabbit.declare(queue);
  // At 10 messages per replica this is 2 replicas, whether or not the messages in flight are counted.
  await rabbit.publish(queue, 17);
  await namespace.apply(
    buildWorkload("app", { worker: { AMQP_URL: amqpUrl, QUEUE: queue, WORK_MS: ENDLESS_WORK_MS } }),
    // With no stabilization to hide it, a single wrong decision changes the replica count.
    buildScaledObject("app", { ...buildQuickScaleDown(), triggers: [buildQueueTrigger(amqpUrl, queue)] }),
  );
  await waitUntil(
    async () => (await rabbit.countConsumers(queue)) === 2 && (await namespace.getReadyReplicas("app")) === 2,
  );

  const describePods = async (): Promise<unknown[]> =>
    (await namespace.list("Pod", "app=app")).map(({ metadata, status }) => ({
      uid: metadata.uid,
      deletionTimestamp: metadata.deletionTimestamp,
      restartCount: status.containerStatuses?.[0].restartCount,
    }));
  const originalPods = await describePods();
  const replicaHistory = await namespace.recordReplicas("app");
  return {
    namespace,
    async expectUndisturbed() {
      expect(replicaHistory).toEqual([2]);
      expect(await describePods()).toEqual(originalPods);
    },
    async expectScaleUp() {
      await rabbit.publish(queue, 10);
      await waitUntil(async () => expect(await rabbit.countConsumers(queue)).toBe(3));
      expect(replicaHistory).toEqual([2, 3]);
    },
  };
}
