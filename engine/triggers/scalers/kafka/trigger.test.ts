import { expect, test } from "bun:test";
import { migrateDeprecatedFields, parseTrigger } from "../../parse.ts";
import { apacheKafka, kafka } from "./trigger.ts";

const base = { bootstrapServers: "a:9092, [::1]:9093", consumerGroup: "shop", topic: "orders" };
const mskIam = { sasl: "oauthbearer", saslTokenProvider: "aws_msk_iam", tls: "enable", awsRegion: "eu-west-1" };
const owner = { kind: "ScaledObject", scalesToZero: true, maxReplicas: 100 };
const parseMetadata = (metadata, { definition = kafka, auth, ...overrides } = {}) =>
  parseTrigger(
    definition,
    { type: definition.type, metadata: { ...base, ...metadata }, ...overrides },
    owner,
    auth && { auth, env: {} },
  );
const getProblems = (...args) =>
  parseMetadata(...args).problems.map(({ severity, path }) => `${severity} ${path.at(-1)}`);

test.each([
  [{}, []],
  [{ consumerGroup: "" }, ["error consumerGroup"]],
  [{ bootstrapServers: "kafka" }, ["error bootstrapServers"]],
  [{ bootstrapServers: "PLAINTEXT://kafka:9092" }, ["error bootstrapServers"]],
  [{ topic: "a,b" }, ["error topic"]],
  [{ lagThreshold: "0" }, ["error lagThreshold"]],
  [{ partitionLimitation: "5-2" }, ["error partitionLimitation"]],
  [{ partitionLimitation: "1", topic: "" }, ["warning partitionLimitation"]],
  [{ limitToPartitionsWithLag: "true", allowIdleConsumers: "true" }, ["error allowIdleConsumers"]],
  [{ limitToPartitionsWithLag: "true", topic: "" }, ["error limitToPartitionsWithLag"]],
  [{ limitToPartitionsWithLag: "true", topic: "", topicFromEnv: "TOPIC" }, []],
  [{ scaleToZeroOnInvalidOffset: "true" }, ["warning scaleToZeroOnInvalidOffset"]],
  [{ sasl: "scram_sha512" }, ["error sasl"]],
  [{ sasl: "gssapi" }, ["unsupported sasl"]],
  [{ sasl: "oauthbearer", saslTokenProvider: "aws_msk_iam" }, ["error awsRegion", "error tls", "error awsAccessKeyID"]],
  [{ ...mskIam, awsAccessKeyID: "key", awsSecretAccessKeyFromEnv: "SECRET" }, []],
  [{ ...mskIam, awsRegion: "EU West", identityOwner: "operator" }, ["error awsRegion"]],
  [{ awsRegion: "EU West" }, ["warning awsRegion"]],
])("%j reports %j", (metadata, expected) => {
  expect(getProblems(metadata)).toEqual(expected);
});

test("a credential is reported missing only after the TriggerAuthentication is resolved", () => {
  expect(getProblems({ sasl: "oauthbearer" }, { authenticationRef: { name: "kafka" } })).toEqual([]);
  const [problem] = parseMetadata({ sasl: "oauthbearer" }, { auth: { username: "u" } }).problems;
  expect(problem.message).toContain("password and oauthTokenEndpointUri");
});

test("apache-kafka admits what KEDA's admits", () => {
  const even = { ensureEvenDistributionOfPartitions: "true", topic: "" };
  expect(getProblems(even)).toEqual(["error ensureEvenDistributionOfPartitions"]);
  expect(getProblems(even, { definition: apacheKafka })).toEqual(["warning ensureEvenDistributionOfPartitions"]);
});

test("only apache-kafka has a default port", () => {
  const { values } = parseMetadata({ bootstrapServers: "kafka.svc" }, { definition: apacheKafka });
  expect(values.bootstrapServers).toEqual([{ host: "kafka.svc", port: 9092 }]);
});

test("metrics have KEDA's names", () => {
  expect(parseMetadata({}).metric.name).toBe("kafka-orders");
  expect(parseMetadata({ topic: "" }).metric.name).toBe("kafka-shop-topics");
  expect(parseMetadata({ topic: "a, b" }, { definition: apacheKafka }).metric.name).toBe("kafka-a,b");
});

test.each([
  [{ brokerList: "a:1" }, { bootstrapServers: "a:1" }],
  [{ brokerList: "a:1", bootstrapServers: "b:1" }, { bootstrapServers: "b:1" }],
  [{ brokerList: "a:1", bootstrapServersFromEnv: "B" }, { bootstrapServersFromEnv: "B" }],
  [{ authMode: "sasl_ssl", awsEndpoint: "x" }, { authMode: "sasl_ssl" }],
])("%j is read as %j", (metadata, expected) => {
  expect(migrateDeprecatedFields(kafka, { type: "kafka", metadata }).metadata).toEqual(expected);
});
