import { GenericContainer, type StartedTestContainer, Wait } from "testcontainers";
import { waitUntil } from "../harness/assertions/wait.ts";
import { createRabbitMqClient, type RabbitMq, type RabbitMqAddress } from "./rabbitmq-client.ts";
import { createTemporalClient, type Temporal } from "./temporal-client.ts";

/** k3d's name for the Docker host, where testcontainers publishes the brokers' ports. */
const HOST_FROM_PODS = "host.k3d.internal";

function getHostPort(container: StartedTestContainer, port: number, host = container.getHost()): string {
  return `${host}:${container.getMappedPort(port)}`;
}

export async function startRabbitMqContainer(): Promise<RabbitMq> {
  const password = crypto.randomUUID();
  const container = await new GenericContainer("rabbitmq:4.2.5-management")
    .withEnvironment({ RABBITMQ_DEFAULT_USER: "e2e", RABBITMQ_DEFAULT_PASS: password })
    .withExposedPorts(5672, 15672)
    .withWaitStrategy(Wait.forLogMessage("Server startup complete"))
    .withStartupTimeout(180_000)
    .start();
  const getAddressAt = (host?: string): RabbitMqAddress => ({
    amqpUrl: `amqp://e2e:${password}@${getHostPort(container, 5672, host)}`,
    httpUrl: `http://e2e:${password}@${getHostPort(container, 15672, host)}`,
  });
  return createRabbitMqClient(getAddressAt(), getAddressAt(HOST_FROM_PODS));
}

export async function startTemporalContainer(): Promise<Temporal> {
  const container = await new GenericContainer("temporalio/temporal:1.7.0")
    .withCommand(["server", "start-dev", "--headless", "--ip", "0.0.0.0"])
    .withExposedPorts(7233)
    .withStartupTimeout(180_000)
    .start();
  const temporal = createTemporalClient(getHostPort(container, 7233), getHostPort(container, 7233, HOST_FROM_PODS));
  await waitUntil(() => temporal.client.workflowService.describeNamespace({ namespace: "default" }));
  return temporal;
}
