// A workload of real workers with its queue, ScaledObject and delivery log, in a namespace of its own.
import type { Cluster } from "../cluster/cluster-client.ts";
import type { KubeObject } from "../cluster/kube-api.ts";
import type { Namespace } from "../cluster/namespace.ts";
import { buildQuickScaleDown, buildScaledObject, buildWorkload } from "../cluster/objects.ts";
import { LOOPBACK } from "../process/ports.ts";
import type { RabbitMqWorkerSettings } from "../worker/settings.ts";
import { type DeliveryLog, startDeliveryLog } from "./delivery-log.ts";
import type { TaskSource } from "./sources.ts";

/** The name of the workload and of its ScaledObject. */
export const APP = "app";

export interface TaskWorkloadOptions {
  source: TaskSource;
  gracePeriodSeconds: number;
  /** Both `cooldownPeriod` and the scale-down stabilization window. */
  scaleDownSeconds: number;
  kind?: "Deployment" | "StatefulSet";
  /** The address at which pods reach this process; loopback by default. */
  hostAddress?: string;
  worker?: Pick<RabbitMqWorkerSettings, "PREFETCH" | "NEVER_ACK">;
  /** Overrides of the trigger's metadata. */
  metadata?: KubeObject;
  /** More fields and annotations for the ScaledObject. */
  spec?: KubeObject;
  annotations?: Record<string, string>;
}

export interface TaskWorkload {
  /** The queue has the same name. */
  namespace: Namespace;
  deliveries: DeliveryLog;
  /** Publishes one task for each duration. */
  publish(durationsMs: number[]): Promise<void>;
  countPublished(): number;
  getReplicas(): Promise<number>;
}

export async function createTaskWorkload(cluster: Cluster, options: TaskWorkloadOptions): Promise<TaskWorkload> {
  const { source, kind = "Deployment", hostAddress = LOOPBACK, annotations } = options;
  const namespace = await cluster.createNamespace("tasks");
  const [queue, deliveries] = await Promise.all([source(namespace.name), startDeliveryLog(hostAddress)]);
  const worker = { ...queue.worker, ...options.worker, DELIVERY_LOG: deliveries.address };
  const workload = buildWorkload(APP, { kind, worker });
  workload.spec.template.spec.terminationGracePeriodSeconds = options.gracePeriodSeconds;
  const spec = {
    ...buildQuickScaleDown(options.scaleDownSeconds),
    scaleTargetRef: { kind, name: APP },
    triggers: [{ ...queue.trigger, metadata: { ...queue.trigger.metadata, ...options.metadata } }],
    ...options.spec,
  };
  await namespace.apply(workload, buildScaledObject(APP, spec, { annotations }));
  await namespace.waitForCondition(APP, "Ready");

  let publishedCount = 0;
  return {
    namespace,
    deliveries,
    async publish(durationsMs) {
      await Promise.all(durationsMs.map((durationMs) => queue.publish({ id: `${publishedCount++}`, durationMs })));
    },
    countPublished: () => publishedCount,
    getReplicas: () => namespace.getReplicas(APP, kind),
  };
}
