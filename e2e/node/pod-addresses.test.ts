// Mapping a broker's consumers to pods depends on this property of the node provider.
import { expect, test } from "bun:test";
import { waitUntil } from "../harness/assertions/wait.ts";
import { buildWorkload } from "../harness/cluster/objects.ts";
import { getContainerEnvironment } from "../harness/containers/environment.ts";
import { getSharedRabbitMq } from "../harness/environment.ts";

const [{ cluster }, rabbit] = await Promise.all([getContainerEnvironment(), getSharedRabbitMq()]);

test("RabbitMQ sees each consumer at the IP address of its own pod", async () => {
  const namespace = await cluster.createNamespace("addresses");
  await rabbit.declare(namespace.name);
  const worker = { AMQP_URL: rabbit.inCluster.amqpUrl, QUEUE: namespace.name };
  await namespace.apply(buildWorkload("app", { replicas: 2, worker }));
  await waitUntil(async () => (await namespace.getReadyReplicas("app")) === 2);

  const podAddresses = (await namespace.list("Pod")).map(({ status }) => status.podIP).sort();
  expect(new Set(podAddresses).size).toBe(2);
  await waitUntil(async () => {
    const queue = await rabbit.callManagementApi("GET", `/api/queues/%2F/${namespace.name}`);
    expect(queue.consumer_details.map((consumer) => consumer.channel_details.peer_host).sort()).toEqual(podAddresses);
  });
});
