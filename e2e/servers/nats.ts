import { writeFileSync } from "node:fs";
import { connect, type TcpNetConnectOpts } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { waitUntil } from "../harness/assertions/wait.ts";
import type { KeyPair } from "../harness/pki.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { unpackDebianPackages } from "../harness/process/debian.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { type ManagedProcess, startProcess } from "../harness/process/process.ts";

export interface NatsServer {
  name: string;
  /** The monitoring port, as host:port. */
  monitoring: string;
  process: ManagedProcess;
  /** Starts the server again on the same data, after its process has ended. */
  restart(): Promise<void>;
  /** Sends a request and returns the reply's text. Throws if JetStream rejects it. */
  request(subject: string, body?: object): Promise<string>;
  /** Creates a stream with the subject `name` and the durable consumer `pack`, which has 5 messages pending. */
  createStream(name: string, replicaCount: number): Promise<void>;
  /** Adds exactly `count` messages to a stream, even if its leader changes. */
  publish(stream: string, count: number): Promise<void>;
}

/** conda-forge has no nats-server, so Debian's or Ubuntu's package is unpacked, which needs no root. */
export async function installNats(): Promise<string> {
  return process.env.NATS_SERVER || join(await unpackDebianPackages(["nats-server"]), "usr/sbin/nats-server");
}

/** A stream discards a message whose `messageId` it already has. */
async function sendRequest(
  address: TcpNetConnectOpts,
  subject: string,
  body?: object,
  messageId?: string,
): Promise<string> {
  const socket = connect(address);
  socket.on("error", () => {}).on("timeout", () => socket.end());
  const [payload, inbox] = [body ? JSON.stringify(body) : "", `_INBOX.${crypto.randomUUID()}`];
  const headers = messageId ? `NATS/1.0\r\nNats-Msg-Id: ${messageId}\r\n\r\n` : "";
  const command = headers ? `HPUB ${subject} ${inbox} ${headers.length}` : `PUB ${subject} ${inbox}`;
  const message = headers + payload;
  socket.write(`CONNECT {"verbose":false,"headers":${Boolean(headers)}}\r\nSUB ${inbox} 1\r\n`);
  socket.write(`${command} ${message.length}\r\n${message}\r\n`);
  let isReply = false;
  for await (const line of createInterface({ input: socket, crlfDelay: Infinity })) {
    if (isReply) {
      socket.destroy();
      if (line.includes('"error"')) throw new Error(`NATS rejected ${subject}: ${line}`);
      return line;
    }
    isReply = line.startsWith("MSG ");
  }
  throw new Error(`NATS did not respond to ${subject}`);
}

async function startNode(name: string, host: string, monitoringPort: number, config: object): Promise<NatsServer> {
  const [binary, port, dir] = [await installNats(), await reservePort(), createScratchDir("nats")];
  const file = join(dir, "nats.conf");
  writeFileSync(
    file,
    JSON.stringify({ server_name: name, host, port, jetstream: { store_dir: dir }, ...config }, null, 2),
  );
  const startServer = async (): Promise<ManagedProcess> => {
    const server = startProcess("nats", [binary, "--config", file]);
    await server.waitForReady(() => server.readOutput().includes("Server is ready"));
    return server;
  };
  // A cluster drops requests during an election, so its callers retry. A single server responds to every request.
  const address = { host, port, timeout: "cluster" in config ? 5000 : 60_000 };
  const node: NatsServer = {
    name,
    monitoring: `${host}:${monitoringPort}`,
    process: await startServer(),
    async restart() {
      node.process = await startServer();
    },
    request: (...args) => sendRequest(address, ...args),
    async createStream(stream, replicaCount) {
      const consumer = {
        stream_name: stream,
        config: { durable_name: "pack", ack_policy: "explicit", ack_wait: 3600e9 },
      };
      await waitUntil(() =>
        node.request(`$JS.API.STREAM.CREATE.${stream}`, { name: stream, num_replicas: replicaCount }),
      );
      await waitUntil(() => node.request(`$JS.API.CONSUMER.DURABLE.CREATE.${stream}.pack`, consumer));
      await node.publish(stream, 5);
      // The consumer's leader may be a follower of the stream, which stores a message after it is acknowledged.
      await waitUntil(
        async () => JSON.parse(await node.request(`$JS.API.CONSUMER.INFO.${stream}.pack`)).num_pending === 5,
      );
    },
    async publish(stream, count) {
      for (let index = 0; index < count; index++) {
        const messageId = crypto.randomUUID();
        await waitUntil(() => sendRequest(address, stream, { index }, messageId));
      }
    },
  };
  return node;
}

/** With a certificate, its monitoring port serves HTTPS. */
export async function startNats(pair?: KeyPair): Promise<NatsServer> {
  const port = await reservePort();
  const tls = pair && { cert_file: pair.certFile, key_file: pair.keyFile };
  const config = tls ? { https: `${LOOPBACK}:${port}`, tls, allow_non_tls: true } : { http: `${LOOPBACK}:${port}` };
  return startNode("single", LOOPBACK, port, config);
}

/** Three nodes that, like pods, have an address each and the same monitoring port. */
export async function startNatsCluster(): Promise<NatsServer[]> {
  const [monitoringPort, routePort] = [await reservePort(), await reservePort()];
  const hosts = ["127.0.0.1", "127.0.0.2", "127.0.0.3"];
  const routes = hosts.map((host) => `nats://${host}:${routePort}`);
  return Promise.all(
    hosts.map((host, index) =>
      startNode(`nats-${index}`, host, monitoringPort, {
        http: `${host}:${monitoringPort}`,
        cluster: { name: "test", listen: `${host}:${routePort}`, routes },
      }),
    ),
  );
}
