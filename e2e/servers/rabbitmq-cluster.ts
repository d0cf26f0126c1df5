// A three-node RabbitMQ cluster behind round-robin TCP proxies, as behind a Kubernetes Service.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { waitUntil } from "../harness/assertions/wait.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { type LocalRabbitMq, type RabbitMqOptions, startEpmd, startRabbitMq } from "./rabbitmq.ts";
import type { RabbitMqAddress } from "./rabbitmq-client.ts";

/** Its addresses are the proxies'. */
export interface RabbitMqCluster extends RabbitMqAddress {
  nodes: [LocalRabbitMq, LocalRabbitMq, LocalRabbitMq];
}

/** Forwards each new connection to the next running node. Returns the proxy's port. */
async function startRoundRobinProxy(nodes: LocalRabbitMq[], portName: "amqpPort" | "httpPort"): Promise<number> {
  let connectionCount = 0;
  const server = createServer({ noDelay: true }, (client) => {
    const runningNodes = nodes.filter((node) => node.process().isRunning());
    const node = runningNodes[connectionCount++ % runningNodes.length];
    if (!node) return void client.destroy();
    const upstream = connect({ port: node[portName], host: LOOPBACK, noDelay: true });
    client.on("error", () => {}).on("close", () => upstream.destroy());
    upstream.on("error", () => {}).on("close", () => client.end());
    client.pipe(upstream).pipe(client);
  });
  const port = await reservePort();
  await once(server.listen(port, LOOPBACK), "listening");
  return port;
}

export async function startRabbitMqCluster(
  options: Pick<RabbitMqOptions, "config" | "version"> = {},
): Promise<RabbitMqCluster> {
  const epmdPort = await startEpmd();
  const cookie = randomUUID();
  const startNode = (name: string): Promise<LocalRabbitMq> =>
    startRabbitMq({
      version: options.version,
      node: { name, epmdPort, cookie },
      config: {
        "cluster_formation.peer_discovery_backend": "classic_config",
        "cluster_formation.classic_config.nodes.1": "a@localhost",
        ...options.config,
      },
    });
  const seedNode = await startNode("a@localhost");
  const nodes: RabbitMqCluster["nodes"] = [
    seedNode,
    ...(await Promise.all([startNode("b@localhost"), startNode("c@localhost")])),
  ];
  await waitUntil(async () => {
    const members = await seedNode.callManagementApi<{ running: boolean }[]>("GET", "/api/nodes?columns=running");
    return members.filter(({ running }) => running).length === nodes.length;
  });
  return {
    nodes,
    amqpUrl: `amqp://guest:guest@${LOOPBACK}:${await startRoundRobinProxy(nodes, "amqpPort")}`,
    httpUrl: `http://guest:guest@${LOOPBACK}:${await startRoundRobinProxy(nodes, "httpPort")}`,
  };
}
