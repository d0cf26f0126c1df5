import { parseAddress } from "../../../net/address.ts";
import type { Parameters, Values } from "../../definition.ts";
import { awsParameters } from "../../parameters/aws.ts";
import { param } from "../../parameters/param.ts";
import { tlsParameters } from "../../parameters/tls-parameters.ts";
import { defineListType, defineParameterType } from "../../parameters/types.ts";

export type PartitionRange = [first: number, last: number];

const brokers = defineListType(
  "hosts and ports such as kafka-0.kafka.svc:9092,kafka-1.kafka.svc:9092, with no scheme",
  (item) => parseAddress(item),
);

const DEFAULT_PORT = 9092;
const brokersWithDefaultPort = defineListType(
  "hosts with optional ports such as kafka-0.kafka.svc,kafka-1.kafka.svc:9092, with no scheme",
  (item) => parseAddress(item, DEFAULT_PORT),
);

const partitionRanges = defineListType<PartitionRange>("partitions and ascending ranges such as 0,4-7", (item) => {
  const [, first, last = first] = /^(\d+)(?:\s*-\s*(\d+))?$/.exec(item) ?? [];
  return Number(first) <= Number(last) ? [Number(first), Number(last)] : undefined;
});

const parseTopicName = (name: string): string | undefined => (/^[\w.-]{1,249}$/.test(name) ? name : undefined);
const oneTopic = defineParameterType("one topic's name, of letters, digits, dots, dashes and underscores", (input) =>
  parseTopicName(input) ? [input] : undefined,
);
const topicList = defineListType("a comma-separated list of topic names", parseTopicName);

const metadataOrEnv = { from: ["metadata", "env"] } as const;
const metadataOrAuth = { from: ["metadata", "auth"] } as const;
const auth = { from: ["auth"] } as const;
const flag = { default: "false" } as const;
const kerberos = param.auth("For `gssapi`, which is not supported.");
const saslOptions = { ...metadataOrAuth, default: "none" } as const;
const TOPIC_DOC = "Unset, every topic on which the group has committed.";
const MECHANISMS = ["none", "plaintext", "scram_sha256", "scram_sha512", "gssapi"] as const;

const { unsafeSsl, ...certificates } = tlsParameters;
const { awsRegion, awsEndpoint: _, ...awsCredentials } = awsParameters;

const common = {
  bootstrapServers: param.custom(brokers, "The brokers to bootstrap from.", { ...metadataOrEnv, required: true }),
  consumerGroup: param.string("The group whose lag is measured.", { ...metadataOrEnv, required: true }),
  lagThreshold: param.positiveInteger("Messages of lag per replica.", { default: "10" }),
  activationLagThreshold: param.nonNegativeInteger("The trigger is active above this lag.", { default: "0" }),
  offsetResetPolicy: param.enum(
    ["latest", "earliest"],
    "A partition with no commit counts as 1 under `latest`, and as all its messages under `earliest`. Under `latest` it also prevents scale-down until it has had no new message for 5 minutes.",
    { default: "latest" },
  ),
  scaleToZeroOnInvalidOffset: param.boolean("A partition with no commit counts as 0.", flag),
  partitionLimitation: param.custom(partitionRanges, "Count only these partitions. Needs `topic`."),
  allowIdleConsumers: param.boolean("Allow more replicas than partitions.", flag),
  limitToPartitionsWithLag: param.boolean("Allow no more replicas than partitions that have lag.", flag),
  ensureEvenDistributionOfPartitions: param.boolean("Round the replicas up to a divisor of the partition count.", flag),
  excludePersistentLag: param.boolean(
    "Exclude a partition whose commit has not moved for a `pollingInterval`. It still keeps the trigger active.",
    flag,
  ),
  tls: param.enum(["enable", "disable"], "Whether to connect with TLS.", { ...metadataOrAuth, default: "disable" }),
  ...certificates,
  username: param.auth("The SASL user, or the OAuth client ID."),
  password: param.secret("The SASL password, or the OAuth client secret."),
  awsRegion: param.custom(awsRegion.type, "For `aws_msk_iam`: the cluster's region."),
  ...awsCredentials,
} as const satisfies Parameters;

export const kafkaParameters = {
  ...common,
  topic: param.custom(oneTopic, TOPIC_DOC, metadataOrEnv),
  sasl: param.enum([...MECHANISMS, "oauthbearer"], "The SASL mechanism.", saslOptions),
  saslTokenProvider: param.enum(["bearer", "aws_msk_iam"], "Where `oauthbearer` gets its token.", {
    ...metadataOrAuth,
    default: "bearer",
  }),
  oauthTokenEndpointUri: param.url("The OAuth token endpoint.", auth),
  scopes: param.list("The OAuth scopes to request.", auth),
  oauthExtensions: param.stringMap("SASL extensions to send with the token.", auth),
  unsafeSsl,
  version: param.string("Has no effect: the requests used work on Kafka 1.0 and later."),
  fullMetadata: param.boolean("Has no effect: only the metadata of the topics in use is fetched."),
  keytab: { ...kerberos, secret: true },
  realm: kerberos,
  kerberosConfig: kerberos,
  kerberosServiceName: kerberos,
  kerberosDisableFAST: kerberos,
} as const satisfies Parameters;

export const apacheKafkaParameters = {
  ...common,
  bootstrapServers: param.custom(
    brokersWithDefaultPort,
    `The brokers to bootstrap from. The default port is ${DEFAULT_PORT}.`,
    { ...metadataOrEnv, required: true },
  ),
  topic: param.custom(topicList, TOPIC_DOC, metadataOrEnv),
  sasl: param.enum([...MECHANISMS, "aws_msk_iam"], "The SASL mechanism.", saslOptions),
} as const satisfies Parameters;

type Kafka = Values<typeof kafkaParameters>;
type ApacheKafka = Values<typeof apacheKafkaParameters>;

/** The values of either trigger type. */
export type KafkaValues = Omit<ApacheKafka, "sasl"> &
  Partial<Omit<Kafka, keyof ApacheKafka>> & { sasl: Kafka["sasl"] | ApacheKafka["sasl"] };

export function usesMskIam({ sasl, saslTokenProvider }: Partial<KafkaValues>): boolean {
  return (sasl === "oauthbearer" ? saslTokenProvider : sasl) === "aws_msk_iam";
}
