// A backlog that only grows, and that nothing consumes. Any fall in replicas is therefore a wrong one, and the right
// numbers of replicas and Jobs follow from its depth.
import assert from "node:assert/strict";
import { waitUntil } from "../harness/assertions/wait.ts";
import type { Cluster } from "../harness/cluster/cluster-client.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import type { Namespace } from "../harness/cluster/namespace.ts";
import {
  buildJobSpec,
  buildKedaObject,
  buildQueueTrigger,
  buildQuickScaleDown,
  buildScaledObject,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import type { RabbitMq } from "../servers/rabbitmq-client.ts";

export interface LoadGenerator {
  /** Each count that the Deployment `app` has had. */
  counts: number[];
  /** Waits until the replicas and Jobs have caught up with new messages. Throws if any was lost or doubled. */
  expectNoLostWork(): Promise<void>;
  /** Stops the backlog growing. */
  stop(): void;
  /** Continues after `stop`. */
  resume(): void;
}

const PER_REPLICA = 10;
const MESSAGE_EVERY_MS = 300;

/** Applies a ScaledObject `app` and a ScaledJob `batch` that share one queue, with timers too short to hide a fault. */
export async function startLoad({ api }: Cluster, ns: Namespace, rabbit: RabbitMq): Promise<LoadGenerator> {
  const queue = ns.name;
  await rabbit.declare(queue);
  await rabbit.publish(queue, 2 * PER_REPLICA);
  await ns.apply(buildWorkload("app"));
  const counts = await ns.recordReplicas("app");
  const jobs = { seen: new Set<string>(), deleted: 0 };
  api.watch(getApiPath("Job", ns.name), ({ metadata }, deleted) => {
    jobs.seen.add(metadata.uid);
    if (deleted) jobs.deleted++;
  });
  const shared = { maxReplicaCount: 1000, pollingInterval: 1, triggers: [buildQueueTrigger(rabbit.amqpUrl, queue)] };
  const { cooldownPeriod, advanced } = buildQuickScaleDown();
  advanced.horizontalPodAutoscalerConfig.behavior.scaleUp = { tolerance: "0" };
  await ns.apply(
    buildScaledObject("app", { ...shared, cooldownPeriod, advanced }),
    buildKedaObject("ScaledJob", "batch", { ...shared, jobTargetRef: buildJobSpec("batch") }),
  );

  // No publish waits for the previous one, which never settles if the broker stops while its channel is closing.
  const startPublisher = () => setInterval(() => rabbit.publish(queue, 1).catch(() => {}), MESSAGE_EVERY_MS);
  let publisher = startPublisher();
  const getRequiredReplicas = async (): Promise<number> =>
    Math.ceil((await waitUntil(() => rabbit.getDepth(queue))) / PER_REPLICA);

  return {
    counts,
    async expectNoLostWork() {
      const min = (await getRequiredReplicas()) + 1;
      const hasCaughtUp = (): void =>
        assert.ok(
          Math.min(counts.at(-1) ?? 0, jobs.seen.size) >= min,
          `replicas went ${counts}, and there are ${jobs.seen.size} Jobs`,
        );
      await waitUntil(hasCaughtUp, { description: `${ns.name} to reach ${min}` });
      const highest = Math.max(jobs.seen.size, ...counts);
      assert.ok(
        highest <= (await getRequiredReplicas()),
        `${highest} replicas or Jobs are more than the backlog needs`,
      );
      assert.deepEqual(
        counts,
        counts.toSorted((a, b) => a - b),
        `the replicas fell: ${counts}`,
      );
      assert.equal(jobs.deleted, 0, "a Job was deleted");
    },
    stop: () => clearInterval(publisher),
    resume() {
      publisher = startPublisher();
    },
  };
}
