// A real Kafka cluster in KRaft mode, with one listener for each way of connecting.
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Admin, ProduceAcks, Producer } from "@platformatic/kafka";
import { memoizeStart, waitUntil } from "../harness/assertions/wait.ts";
import { type CertificateAuthority, createCa } from "../harness/pki.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { type ManagedProcess, runOk, startProcess } from "../harness/process/process.ts";
import { startProxy, type TcpProxy } from "../harness/proxy.ts";
import { type MskGateway, startMskGateway } from "./fakes/msk-gateway.ts";
import { getJavaCommand } from "./maven.ts";

const ARTIFACTS = ["org.apache.kafka:kafka_2.13:4.4.0", "org.slf4j:slf4j-api:2.0.20", "org.slf4j:slf4j-simple:2.0.20"];
const CLIENT_OPTIONS = { clientId: "e2e", timeout: 30_000, connectTimeout: 30_000 };
const SECURITY = "org.apache.kafka.common.security";
const PROTOCOLS = {
  plain: "PLAINTEXT",
  tls: "SSL",
  mtls: "SSL",
  sasl: "SASL_SSL",
  proxied: "PLAINTEXT",
  msk: "PLAINTEXT",
} as const;
type Listener = keyof typeof PROTOCOLS;

/** Authenticates with PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512. */
export const KAFKA_USER = { username: "scaler", password: "CANARY-Kafka-password" };
/** OAUTHBEARER accepts any unsigned JWT that has this scope. */
export const KAFKA_SCOPE = "offsets";

export interface Kafka {
  /** `host:port` of the first broker's listeners. `proxied` is routed through `proxy`, and `msk` through `mskGateway`. */
  address: Record<Listener, string>;
  /** Signed the brokers' certificate, and signs those that `mtls` accepts. */
  ca: CertificateAuthority;
  proxy: TcpProxy;
  mskGateway: MskGateway;
  admin: Admin;
  /** Creates a topic with a name of its own. `leaders` is a count of partitions on broker 1, or each one's broker or replica list. */
  createTopic(prefix: string, leaders: number | (number | number[])[]): Promise<string>;
  /** Appends `counts[n]` messages to partition n. */
  produce(topic: string, counts: number[]): Promise<void>;
  /** Commits `offsets[n]` on partition n, unless it is undefined. */
  commit(group: string, topic: string, offsets: (number | undefined)[]): Promise<void>;
  /** Deletes the messages before `offsets[n]`, as retention does. */
  expire(topic: string, offsets: number[]): Promise<void>;
  /** Starts broker 2, which has the `plain` listener only. */
  addBroker(): Promise<ManagedProcess>;
}

type Properties = Record<string, string | number | boolean>;

async function startNode(
  id: number,
  clusterId: string,
  properties: Properties,
  format: string[],
): Promise<ManagedProcess> {
  const java = await getJavaCommand("kafka", ARTIFACTS);
  const dir = createScratchDir("kafka");
  const file = join(dir, "server.properties");
  const all = {
    "node.id": id,
    "log.dirs": join(dir, "data"),
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAIN",
    "listener.security.protocol.map": formatPairs({ ...PROTOCOLS, controller: "PLAINTEXT" }, ":"),
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "num.network.threads": 1,
    "log.cleaner.enable": false,
    ...properties,
  };
  writeFileSync(file, formatPairs(all, "=", "\n"));
  await runOk([...java, "kafka.tools.StorageTool", "format", "--cluster-id", clusterId, "--config", file, ...format]);
  const server = startProcess("kafka", [...java, "-Xmx256m", "kafka.Kafka", file]);
  await server.waitForReady(() => server.readOutput().includes("Kafka Server started"));
  return server;
}

function formatPairs(record: Properties, delimiter: string, separator = ","): string {
  return Object.entries(record)
    .map((pair) => pair.join(delimiter))
    .join(separator);
}

async function buildSecurityProperties(ca: CertificateAuthority, names?: string[]): Promise<Properties> {
  const { key, cert } = await ca.issueServer(names);
  const keystore = join(createScratchDir("kafka"), "keystore.pem");
  writeFileSync(keystore, key + cert);
  const buildJaas = (mechanism: string, module: string, options = ""): Properties => ({
    [`listener.name.sasl.${mechanism}.sasl.jaas.config`]: `${SECURITY}.${module} required ${options};`,
  });
  return {
    "ssl.keystore.type": "PEM",
    "ssl.keystore.location": keystore,
    "ssl.truststore.type": "PEM",
    "ssl.truststore.location": ca.certFile,
    "listener.name.mtls.ssl.client.auth": "required",
    "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
    ...buildJaas("plain", "plain.PlainLoginModule", `user_${KAFKA_USER.username}="${KAFKA_USER.password}"`),
    ...buildJaas("scram-sha-256", "scram.ScramLoginModule"),
    ...buildJaas("scram-sha-512", "scram.ScramLoginModule"),
    ...buildJaas(
      "oauthbearer",
      "oauthbearer.OAuthBearerLoginModule",
      `unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="${KAFKA_SCOPE}"`,
    ),
    // Short, so that tests see sessions being renewed.
    "connections.max.reauth.ms": 5000,
  };
}

type KafkaOperations = Pick<Kafka, "createTopic" | "produce" | "commit" | "expire">;

function createOperations(admin: Admin, bootstrap: string): KafkaOperations {
  const producer = new Producer({ ...CLIENT_OPTIONS, bootstrapBrokers: [bootstrap], retries: 120, retryDelay: 250 });
  return {
    async createTopic(prefix, leaders) {
      const topic = `${prefix}-${randomBytes(3).toString("hex")}`;
      const brokers = typeof leaders === "number" ? Array<number>(leaders).fill(1) : leaders;
      const assignments = brokers.map((broker, partition) => ({ partition, brokers: [broker].flat() }));
      await admin.createTopics({ topics: [topic], partitions: -1, replicas: -1, assignments });
      const partitions = brokers.map((_, partitionIndex) => ({ partitionIndex, timestamp: -1n }));
      await waitUntil(() => admin.listOffsets({ topics: [{ name: topic, partitions }] }));
      return topic;
    },
    async produce(topic, counts) {
      const value = Buffer.from("work");
      const messages = counts.flatMap((length, partition) =>
        Array.from({ length }, () => ({ topic, partition, value })),
      );
      // A message counts as lag only once every replica has it.
      await producer.send({ messages, acks: ProduceAcks.ALL });
    },
    async commit(groupId, name, offsets) {
      const partitionOffsets = offsets.flatMap((offset, partition) =>
        offset === undefined ? [] : [{ partition, offset: BigInt(offset) }],
      );
      await waitUntil(() => admin.alterConsumerGroupOffsets({ groupId, topics: [{ name, partitionOffsets }] }));
    },
    async expire(name, offsets) {
      const partitions = offsets.map((offset, partition) => ({ partition, offset: BigInt(offset) }));
      await admin.deleteRecords({ topics: [{ name, partitions }] });
    },
  };
}

export async function startKafka(tls?: { ca: CertificateAuthority; names: string[] }): Promise<Kafka> {
  const toAddress = (port: number): string => `${LOOPBACK}:${port}`;
  const reserveAddress = async (): Promise<string> => toAddress(await reservePort());
  const behindProxy = await reservePort();
  const [ca, proxy, controller] = await Promise.all([tls?.ca ?? createCa(), startProxy(behindProxy), reserveAddress()]);
  const direct = {
    plain: await reserveAddress(),
    tls: await reserveAddress(),
    mtls: await reserveAddress(),
    sasl: await reserveAddress(),
  };
  const behindGateway = await reservePort();
  const mskGateway = await startMskGateway(behindGateway, await ca.issueServer(tls?.names));
  const address = { ...direct, proxied: toAddress(proxy.port), msk: toAddress(mskGateway.port) };
  const clusterId = `A${randomBytes(16).toString("base64url").slice(1)}`;
  const voters = { "controller.quorum.voters": `1@${controller}` };
  const scramUsers = ["256", "512"].flatMap((bits) => [
    "--add-scram",
    `SCRAM-SHA-${bits}=[name=${KAFKA_USER.username},password=${KAFKA_USER.password}]`,
  ]);

  const first = {
    ...voters,
    ...(await buildSecurityProperties(ca, tls?.names)),
    "process.roles": "broker,controller",
    listeners: formatPairs(
      { ...direct, proxied: toAddress(behindProxy), msk: toAddress(behindGateway), controller },
      "://",
    ),
    "advertised.listeners": formatPairs(address, "://"),
  };
  await startNode(1, clusterId, first, scramUsers);
  const admin = new Admin({ ...CLIENT_OPTIONS, bootstrapBrokers: [address.plain] });
  const kafka = createOperations(admin, address.plain);
  // The first commit creates the topic that holds them all, and it must be on broker 1.
  await kafka.commit("readiness", await kafka.createTopic("readiness", 1), [0]);

  const addBroker = memoizeStart(async () =>
    startNode(
      2,
      clusterId,
      { ...voters, "process.roles": "broker", listeners: `plain://${await reserveAddress()}` },
      [],
    ),
  );
  return { ...kafka, address, ca, proxy, mskGateway, admin, addBroker };
}

export const getSharedKafka: () => Promise<Kafka> = memoizeStart(() => startKafka());

export interface KafkaCluster extends KafkaOperations {
  /** The node at index n has broker ID n + 1. */
  nodes: { address: string; process: ManagedProcess }[];
}

/** Three nodes, each a broker and a controller. Commits are replicated to all, and broker 1 coordinates every group. */
export async function startKafkaCluster(): Promise<KafkaCluster> {
  const allocateAddress = async (): Promise<string> => `${LOOPBACK}:${await reservePort()}`;
  const listeners = await Promise.all(
    [1, 2, 3].map(async () => ({ plain: await allocateAddress(), controller: await allocateAddress() })),
  );
  const clusterId = `A${randomBytes(16).toString("base64url").slice(1)}`;
  const common = {
    "process.roles": "broker,controller",
    "controller.quorum.voters": listeners.map(({ controller }, index) => `${index + 1}@${controller}`).join(","),
    "num.io.threads": 2,
    "background.threads": 2,
  };
  const nodes = await Promise.all(
    listeners.map(async (own, index) => ({
      address: own.plain,
      process: await startNode(index + 1, clusterId, { ...common, listeners: formatPairs(own, "://") }, []),
    })),
  );
  const bootstrap = nodes.at(-1)?.address as string;
  const admin = new Admin({ ...CLIENT_OPTIONS, bootstrapBrokers: [bootstrap] });
  const assignments = [{ partition: 0, brokers: [1, 2, 3] }];
  await waitUntil(() =>
    admin.createTopics({ topics: ["__consumer_offsets"], partitions: -1, replicas: -1, assignments }),
  );
  return { ...createOperations(admin, bootstrap), nodes };
}
