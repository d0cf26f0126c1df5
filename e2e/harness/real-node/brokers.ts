// The brokers of the node provider. They listen on the bridge, so the client address of a connection is its pod's IP.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { startRabbitMq } from "../../servers/rabbitmq.ts";
import type { RabbitMq } from "../../servers/rabbitmq-client.ts";
import { startRedis } from "../../servers/redis.ts";
import type { Temporal } from "../../servers/temporal-client.ts";
import { LOOPBACK } from "../process/ports.ts";
import { getInitPid, NODE_ADDRESS } from "./namespaces.ts";

const AMQP_PORT = 5672;
const MANAGEMENT_PORT = 15672;

/** Pods reach it on RabbitMQ's standard ports. */
export async function startNodeRabbitMq(): Promise<RabbitMq> {
  getInitPid();
  const rabbit = await startRabbitMq({
    config: { "listeners.tcp.pods": `${NODE_ADDRESS}:${AMQP_PORT}`, loopback_users: "none" },
  });
  // The management plugin supports one plain listener, which the harness has on loopback.
  const forwarder = createServer((client) => pipeline(client, connect(rabbit.httpPort, LOOPBACK), client, () => {}));
  await once(forwarder.listen(MANAGEMENT_PORT, NODE_ADDRESS), "listening");
  const authority = `guest:guest@${NODE_ADDRESS}`;
  const inCluster = { amqpUrl: `amqp://${authority}:${AMQP_PORT}`, httpUrl: `http://${authority}:${MANAGEMENT_PORT}` };
  return { ...rabbit, inCluster };
}

/** Returns its address, for pods and for the test process. */
export async function startNodeRedis(): Promise<string> {
  getInitPid();
  const { port } = await startRedis({ config: [`bind ${LOOPBACK} ${NODE_ADDRESS}`, "protected-mode no"] });
  return `${NODE_ADDRESS}:${port}`;
}

export async function startNodeTemporal(): Promise<Temporal> {
  getInitPid();
  const temporal = await (await import("../../servers/temporal.ts")).startTemporal({ bindAddress: "0.0.0.0" });
  return { ...temporal, inCluster: { address: `${NODE_ADDRESS}:${temporal.port}` } };
}
