// ElasticMQ implements Amazon SQS's protocol. It checks no signature.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { SQS } from "@aws-sdk/client-sqs";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";
import { getJavaCommand } from "./maven.ts";

export interface ElasticMq {
  endpoint: string;
  port: number;
  client: SQS;
  /** Creates the queue if it is missing, and returns its URL. */
  send(queue: string, messages: number, delaySeconds?: number): Promise<string>;
}

export async function startElasticMq(): Promise<ElasticMq> {
  const java = await getJavaCommand("elasticmq", ["org.elasticmq:elasticmq-server_2.13:1.7.1"]);
  const port = await reservePort();
  const config = join(createScratchDir("elasticmq"), "elasticmq.conf");
  writeFileSync(
    config,
    `include classpath("application.conf")
node-address { host = "${LOOPBACK}", port = ${port} }
rest-sqs { bind-hostname = "${LOOPBACK}", bind-port = ${port} }
rest-stats.enabled = false`,
  );
  const server = startProcess("elasticmq", [...java, `-Dconfig.file=${config}`, "org.elasticmq.server.Main"]);
  const endpoint = `http://${LOOPBACK}:${port}`;
  const credentials = { accessKeyId: "test", secretAccessKey: "test" };
  const client = new SQS({ endpoint, credentials, region: "eu-west-1", defaultsMode: "standard" });
  await server.waitForReady(() => client.listQueues());
  return {
    endpoint,
    port,
    client,
    async send(QueueName, messages, DelaySeconds) {
      const { QueueUrl = "" } = await client.createQueue({ QueueName });
      for (let sent = 0; sent < messages; sent++)
        await client.sendMessage({ QueueUrl, DelaySeconds, MessageBody: "work" });
      return QueueUrl;
    },
  };
}
