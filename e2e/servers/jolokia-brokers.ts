import { createScratchDir } from "../harness/process/cleanup.ts";
import { reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";
import { getJavaCommand } from "./maven.ts";

const ARTIFACTS = [
  "org.apache.activemq:activemq-broker:6.3.3",
  "org.apache.activemq:artemis-server:2.40.0",
  "org.jolokia:jolokia-agent-jvm:2.6.0",
];

/**
 * Starts two brokers named `shop`, and returns their Jolokia ports. The user is `monitor`. Each has the queues `jobs`
 * with 3 messages, `eu/orders 1:a` with 2, and `busy`, whose consumer has acknowledged 1 of 5 and holds the rest.
 */
export async function startJolokiaBrokers(password: string): Promise<{ activemq: number; artemis: number }> {
  const java = await getJavaCommand("jolokia-brokers", ARTIFACTS);
  const [activemq, artemis] = [await reservePort(), await reservePort()];
  const source = new URL("java/JolokiaBrokers.java", import.meta.url).pathname;
  const command = [...java, source, `${activemq}`, `${artemis}`, password];
  const server = startProcess("jolokia-brokers", command, { cwd: createScratchDir("jolokia-brokers") });
  await server.waitForReady(() => server.readOutput().includes("The brokers are ready"));
  return { activemq, artemis };
}
