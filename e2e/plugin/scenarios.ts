// Six common reasons for a replica count, set up in the same way for keda-ts and for KEDA.
import type { KubeObject } from "../harness/cluster/kube-api.ts";
import type { Namespace } from "../harness/cluster/namespace.ts";
import { buildKedaObject, buildScaledObject, buildSecret, buildWorkload } from "../harness/cluster/objects.ts";
import type { RabbitMq } from "../servers/rabbitmq-client.ts";

export interface PluginFixture {
  ns: Namespace;
  rabbit: RabbitMq;
  /** For every ScaledObject's spec. */
  defaults?: KubeObject;
}

export function buildQueueTrigger(
  { rabbit }: PluginFixture,
  queueName: string,
  overrides: Record<string, string | undefined> = {},
): KubeObject {
  const metadata = { host: rabbit.inCluster.amqpUrl, queueName, mode: "QueueLength", value: "10", ...overrides };
  return { type: "rabbitmq", metadata };
}

/** A queue with `messages` in it, and a Deployment and a ScaledObject, all called `name`. */
export async function deployQueueWorker(
  fixture: PluginFixture,
  name: string,
  messages: number,
  spec: KubeObject = {},
): Promise<void> {
  await fixture.rabbit.declare(name);
  await fixture.rabbit.publish(name, messages);
  const triggers = [buildQueueTrigger(fixture, name)];
  await fixture.ns.apply(buildWorkload(name), buildScaledObject(name, { ...fixture.defaults, triggers, ...spec }));
}

/** Each makes the object of its own name, and resolves once the count stands. */
export const SCENARIOS: Record<string, (fixture: PluginFixture) => Promise<unknown>> = {
  async quiet(fixture) {
    await deployQueueWorker(fixture, "quiet", 40, {
      triggers: [buildQueueTrigger(fixture, "quiet", { activationValue: "50" })],
    });
    await fixture.ns.waitForCondition("quiet", "Active", "False");
  },
  async typo(fixture) {
    await deployQueueWorker(fixture, "typo", 5, { triggers: [buildQueueTrigger(fixture, "tpyo")] });
    await fixture.ns.waitForCondition("typo", "Ready", "False");
  },
  async keyless(fixture) {
    const secretTargetRef = [{ parameter: "host", name: "mq", key: "host" }];
    await fixture.ns.apply(
      buildSecret("mq", { url: fixture.rabbit.inCluster.amqpUrl }),
      buildKedaObject("TriggerAuthentication", "mq", { secretTargetRef }),
    );
    const trigger = {
      ...buildQueueTrigger(fixture, "keyless", { host: undefined }),
      authenticationRef: { name: "mq" },
    };
    await deployQueueWorker(fixture, "keyless", 5, { triggers: [trigger] });
    await fixture.ns.waitForCondition("keyless", "Ready", "False");
  },
  async cooling(fixture) {
    await deployQueueWorker(fixture, "cooling", 5);
    await fixture.ns.waitForReplicas("cooling", 1);
    await fixture.ns.waitForCondition("cooling", "Active", "True");
    await fixture.rabbit.purge("cooling");
    await fixture.ns.waitForCondition("cooling", "Active", "False");
  },
  async settling(fixture) {
    await deployQueueWorker(fixture, "settling", 40);
    await fixture.ns.waitForReplicas("settling", 4);
    await fixture.rabbit.take("settling", 25);
  },
  async capped(fixture) {
    await deployQueueWorker(fixture, "capped", 500, { maxReplicaCount: 3 });
    await fixture.ns.waitForReplicas("capped", 3);
  },
};

/** The manifest of `stored`, with another target `value` for its queue trigger. */
export function buildRetargetedObject({ metadata, spec }: KubeObject, value: string): KubeObject {
  const [trigger] = spec.triggers;
  return buildScaledObject(metadata.name, {
    ...spec,
    triggers: [{ ...trigger, metadata: { ...trigger.metadata, value } }],
  });
}
