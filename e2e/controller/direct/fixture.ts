// This suite's fixture. It has no webhook, so conflicting and invalid objects reach the controller.

import { assertStableFor, waitUntil } from "../../harness/assertions/wait.ts";
import { getApiPath, type KubeObject } from "../../harness/cluster/kube-api.ts";
import type { Namespace } from "../../harness/cluster/namespace.ts";
import {
  buildCrd,
  buildQueueTrigger,
  buildScaledObject,
  buildWorkload,
  type WorkloadOptions,
} from "../../harness/cluster/objects.ts";
import { getSharedRabbitMq, getTestEnvironment } from "../../harness/environment.ts";

export const [env, rabbit] = await Promise.all([
  getTestEnvironment({ args: ["--no-webhook", "--sync-period", "1s"] }),
  getSharedRabbitMq(),
]);

export interface Queue {
  name: string;
  /** At 10 messages a replica, unless `metadata` overrides it. */
  trigger(metadata?: Record<string, string>, fields?: KubeObject): KubeObject;
  /** Declares the queue if need be, and brings it to this depth. A read may see an intermediate depth. */
  set(depth: number): Promise<void>;
  /** Reads of a missing queue fail. */
  remove(): Promise<void>;
}

/** With no `depth`, the queue does not exist yet. */
export async function createQueue(ns: Namespace, depth?: number, suffix = "a"): Promise<Queue> {
  const name = `${ns.name}-${suffix}`;
  const queue: Queue = {
    name,
    trigger: (metadata, fields) => ({ ...buildQueueTrigger(rabbit.amqpUrl, name, metadata), ...fields }),
    async set(expected) {
      await rabbit.declare(name);
      const missing = expected - (await rabbit.getDepth(name));
      if (expected === 0) await rabbit.purge(name);
      else await (missing > 0 ? rabbit.publish(name, missing) : rabbit.take(name, -missing));
    },
    remove: () => rabbit.remove(name),
  };
  if (depth !== undefined) await queue.set(depth);
  return queue;
}

export interface ReplicaFixture {
  ns: Namespace;
  queue: Queue;
  /** Each count that the Deployment `app` has had. */
  replicaHistory: number[];
  /** Applies the ScaledObject `app`, with the queue as its trigger unless `spec` has others. */
  scale(spec?: KubeObject, metadata?: KubeObject): Promise<unknown>;
  /** Waits until the counts so far are exactly these. */
  expectReplicaHistory(...counts: number[]): Promise<void>;
  /** Checks that the count stays as it is for a few reads and passes. */
  expectStableReplicas(count: number): Promise<void>;
  /** Sets or, with null, removes annotations under `autoscaling.keda.sh/`. */
  annotate(annotations: Record<string, string | null>): Promise<unknown>;
}

/** A namespace with a Deployment `app` and a queue. */
export async function createFixture(
  prefix: string,
  { depth, ...app }: WorkloadOptions & { depth?: number },
): Promise<ReplicaFixture> {
  const ns = await env.createNamespace(prefix);
  const [queue] = await Promise.all([createQueue(ns, depth), ns.apply(buildWorkload("app", app))]);
  const replicaHistory = await ns.recordReplicas("app");
  const assertHistory = (seen: unknown, expected: unknown): void => {
    if (String(seen) !== String(expected)) throw new Error(`${ns.name}/app went ${replicaHistory.join(", ")}`);
  };
  return {
    ns,
    queue,
    replicaHistory,
    scale: (spec, metadata) => ns.apply(buildScaledObject("app", { triggers: [queue.trigger()], ...spec }, metadata)),
    expectReplicaHistory: (...expected) =>
      waitUntil(() => assertHistory(replicaHistory, expected), { description: `the counts ${expected}`, interval: 50 }),
    async expectStableReplicas(count) {
      await waitUntil(() => assertHistory(replicaHistory.at(-1), count), {
        description: `a count of ${count}`,
        interval: 50,
      });
      const before = [...replicaHistory];
      await assertStableFor(() => assertHistory(replicaHistory, before));
    },
    annotate(annotations) {
      const entries = Object.entries(annotations).map(([key, value]) => [`autoscaling.keda.sh/${key}`, value]);
      return ns.patch("ScaledObject", "app", { metadata: { annotations: Object.fromEntries(entries) } });
    },
  };
}

/** For `afterAll`. The objects of finished tests would keep reading, creating Jobs and writing Events. */
export async function deleteScalableObjects(): Promise<void> {
  const { api } = env.cluster;
  for (const kind of ["ScaledJob", "ScaledObject"]) {
    for (const { metadata } of (await api.get(getApiPath(kind))).items)
      await api.request("DELETE", getApiPath(kind, metadata.namespace, metadata.name));
  }
}

/** Installs a CRD with any fields, and the scale subresource at the JSON paths in `scale`. */
export async function installScalableCrd(group: string, kind: string, scale: KubeObject): Promise<void> {
  await env.cluster.api.apply(buildCrd(group, kind, { version: "v1", subresources: { scale } }));
  await waitUntil(() => env.cluster.api.get(getApiPath(`${group}/v1/${kind}`)));
}

/** Spread into a ScaledObject's spec. */
export function buildBehavior(rules: KubeObject, advanced?: KubeObject): KubeObject {
  return { advanced: { horizontalPodAutoscalerConfig: { behavior: rules }, ...advanced } };
}

export function waitForEvent(ns: Namespace, name: string, reason: string): Promise<KubeObject> {
  return waitUntil(async () => (await ns.listEvents(name)).find((event) => event.reason === reason) ?? false, {
    description: `a ${reason} event in ${ns.name}`,
    interval: 500,
  }) as Promise<KubeObject>;
}

export function waitForReason(
  ns: Namespace,
  type: string,
  reason: string,
  name = "app",
  kind?: string,
): Promise<KubeObject> {
  return waitUntil(
    async () => {
      const condition = await ns.getCondition(name, type, kind);
      if (condition?.reason !== reason) throw new Error(`it is ${JSON.stringify(condition)}`);
      return condition;
    },
    { description: `${ns.name}/${name} to have ${type} because ${reason}` },
  );
}
