// What the manifest alone decides for the cloud triggers. Their sources are tested in e2e/triggers/cloud.
import { expect, test } from "bun:test";
import { defineConnectionType } from "./parameters/azure-storage.ts";
import { getExternalMetricName, parseTrigger } from "./parse.ts";
import { findTrigger } from "./registry.ts";

const owner = { kind: "ScaledObject", scalesToZero: true, maxReplicas: 10, hasFallback: false, hasFormula: false };
const parseMetadata = (type, metadata, authenticationRef = { name: "auth" }) =>
  parseTrigger(findTrigger(type), { type, metadata, authenticationRef }, owner);
const queueURL = "https://sqs.eu-west-1.amazonaws.com/000000000000/orders.fifo";

test.each([
  ["aws-sqs-queue", { queueURL, awsRegion: "eu-west-1" }, "s0-aws-sqs-orders-fifo", 5, true],
  ["aws-sqs-queue", { queueURL: "orders", queueLength: "2" }, "s0-aws-sqs-orders", 2, true],
  ["azure-queue", { queueName: "orders", cloud: "AzureUSGovernment" }, "s0-azure-queue-orders", 5, true],
  [
    "gcp-pubsub",
    { subscriptionName: "projects/p1/subscriptions/abc" },
    "s0-gcp-ps-projects-p1-subscriptions-abc",
    10,
    true,
  ],
  ["gcp-pubsub", { subscriptionName: "abc", subscriptionSize: "4" }, "s0-gcp-ps-abc", 4, true],
  ["gcp-pubsub", { subscriptionName: "abc", mode: "OldestUnackedMessageAge" }, "s0-gcp-ps-abc", 10, false],
  ["datadog", { query: "sum:trace.hits{env:prod}", queryValue: "7.5" }, "s0-datadog-sum-trace-hits", 7.5, false],
])("%s with %j has KEDA's metric %s", (type, metadata, name, target, isBacklog) => {
  const { metric, problems } = parseMetadata(type, metadata);
  expect(problems).toEqual([]);
  expect(getExternalMetricName(0, metric)).toBe(name);
  expect(metric).toMatchObject({ target, isBacklog });
});

test.each([
  ["aws-sqs-queue", { queueURL: "https://127.0.0.1/orders" }, "queueURL"],
  ["aws-sqs-queue", { queueURL, awsRegion: "localhost/" }, "awsRegion"],
  ["azure-queue", { queueName: "../orders" }, "queueName"],
  ["azure-queue", { queueName: "orders", accountName: "localhost/" }, "accountName"],
  ["azure-queue", { queueName: "orders", cloud: "private" }, "endpointSuffix"],
  ["gcp-pubsub", {}, "subscriptionName"],
  ["gcp-pubsub", { subscriptionName: "abc", topicName: "abc" }, "topicName"],
  ["gcp-pubsub", { subscriptionName: "abc' || true" }, "subscriptionName"],
  ["gcp-pubsub", { subscriptionName: "abc", mode: "Size' | fetch" }, "mode"],
  ["gcp-pubsub", { subscriptionName: "abc", aggregation: "percentile101" }, "aggregation"],
  ["datadog", { query: "sum:hits", queryValue: "1" }, "query"],
  ["datadog", { query: "sum:hits{*}" }, "targetValue"],
  ["datadog", { useClusterAgentProxy: "true", datadogMetricName: "hits", targetValue: "1" }, "datadogMetricNamespace"],
])("%s with %j has one error, at %s", (type, metadata, key) => {
  expect(parseMetadata(type, metadata).problems).toMatchObject([{ severity: "error", path: ["metadata", key] }]);
});

test.each([
  ["aws-sqs-queue", { queueURL, awsRegion: "eu-west-1" }, "awsAccessKeyID"],
  ["azure-queue", { queueName: "orders" }, "connectionFromEnv"],
  ["datadog", { query: "a{*}", queryValue: "1" }, "apiKey is required"],
])("%s with no way to authenticate is an error", (type, metadata, message) => {
  expect(parseMetadata(type, metadata, null).problems[0].message).toContain(message);
});

test.each([
  ["AccountName=shop;AccountKey=a2V5==", "https://shop.queue.core.windows.net/"],
  [
    "DefaultEndpointsProtocol=https; AccountName=shop; AccountKey=a2V5==; EndpointSuffix=core.usgovcloudapi.net;",
    "https://shop.queue.core.usgovcloudapi.net/",
  ],
  ["QueueEndpoint=http://127.0.0.1/shop;SharedAccessSignature=?sv=1&sig=a%2Bb", "http://127.0.0.1/shop?sv=1&sig=a%2Bb"],
  ["AccountName=shop", undefined],
])("the connection string %s leads to %s", (text, url) => {
  expect(defineConnectionType("queue").safeParse(text).data?.url.href).toBe(url);
});

test("credentialsFromEnvFile is reported as unsupported", () => {
  const { problems } = parseMetadata("gcp-pubsub", { topicName: "abc", credentialsFromEnvFile: "PATH" }, null);
  expect(problems).toMatchObject([{ severity: "unsupported", path: ["metadata", "credentialsFromEnvFile"] }]);
});

/** Parses the type's example with `overrides` and its credentials. An empty value unsets a key. */
function parseExample(type, overrides, credentials = {}) {
  const definition = findTrigger(type);
  const { metadata, auth = {} } = definition.example;
  const trigger = { type, metadata: { ...metadata, ...overrides } };
  return parseTrigger(definition, trigger, owner, { auth, env: {}, ...credentials });
}

const listProblems = (...args) => parseExample(...args).problems.map(({ severity, path }) => `${severity} ${path[1]}`);
const azureIdentity = { auth: {}, identity: { provider: "azure-workload" } };

test.each(
  [
    ["aws-sqs-queue", { activationQueueLength: "-1" }, []],
    ["aws-sqs-queue", { identityOwner: "workload" }, [], { auth: {}, identity: { provider: "aws" } }],
    ["aws-sqs-queue", { queueURL: "sqs.eu-west-1.amazonaws.com/1/q" }, ["warning queueURL"]],
    ["azure-queue", { activationQueueLength: "-1" }, []],
    [
      "azure-queue",
      { accountName: "shop" },
      ["warning connection"],
      { ...azureIdentity, auth: { connection: "unused" } },
    ],
    ["aws-cloudwatch", { namespace: "", metricName: "", dimensionName: "", expression: "SELECT", metricUnit: "x" }, []],
    ["aws-cloudwatch", { metricUnit: "Kilobits/Second", metricStatPeriod: "10" }, []],
    ["aws-cloudwatch", { metricName: "" }, ["error metricName"]],
    ["aws-cloudwatch", { dimensionValue: "a;b" }, ["error dimensionValue"]],
    ["aws-cloudwatch", { metricUnit: "count" }, ["error metricUnit"]],
    ["aws-cloudwatch", { metricStatPeriod: "90" }, ["error metricStatPeriod"]],
    ["aws-cloudwatch", { metricStatPeriod: "120" }, ["error metricCollectionTime"]],
    ["aws-dynamodb", { expressionAttributeValues: '{":v": {"N": 1}}' }, ["error expressionAttributeValues"]],
    ["aws-dynamodb", { targetValue: "" }, ["error targetValue"]],
    ["aws-kinesis-stream", {}, ["error awsAccessKeyID"], { auth: {} }],
    ["azure-blob", { globPattern: "{a,b" }, ["error globPattern"]],
    ["azure-blob", { blobPrefix: "in/" }, ["warning blobPrefix"]],
    ["azure-blob", { blobPrefix: "in/", recursive: "true" }, []],
    ["azure-servicebus", { topicName: "events" }, ["error topicName"]],
    ["azure-servicebus", { queueName: "", topicName: "events" }, ["error subscriptionName"]],
    ["azure-servicebus", { queueName: "" }, ["error queueName"]],
    ["azure-servicebus", {}, ["error connection"], { auth: {} }],
    ["azure-servicebus", {}, ["error namespace"], azureIdentity],
    ["azure-servicebus", { namespace: "shop.servicebus.windows.net" }, ["error namespace"], azureIdentity],
    ["azure-eventhub", { eventHubName: "" }, ["error eventHubName"]],
    ["azure-eventhub", { blobContainer: "" }, ["error blobContainer"]],
    ["azure-eventhub", { checkpointStrategy: "blobmetadata" }, ["warning checkpointStrategy"]],
    ["azure-eventhub", { eventHubNamespace: "shop" }, ["error storageAccountName"], azureIdentity],
    ["azure-eventhub", { eventHubNamespace: "shop", storageAccountName: "shop" }, [], azureIdentity],
    ["azure-log-analytics", { cloud: "Private" }, ["error logAnalyticsResourceURL"]],
    ["azure-log-analytics", {}, ["error tenantId"], { auth: {} }],
    ["azure-monitor", { resourceURI: "sites/shop" }, ["error resourceURI"]],
    ["azure-monitor", { metricAggregationInterval: "5:00" }, ["error metricAggregationInterval"]],
    ["azure-monitor", { tenantId: "" }, ["error tenantId"]],
    ["azure-app-insights", { metricAggregationTimespan: "0:5:0" }, ["error metricAggregationTimespan"]],
    ["gcp-stackdriver", { alignmentPeriodSeconds: "60", alignmentAligner: "RATE", alignmentReducer: "sum" }, []],
    ["gcp-stackdriver", { alignmentPeriodSeconds: "30" }, ["error alignmentPeriodSeconds"]],
    ["gcp-stackdriver", { alignmentPeriodSeconds: "60", alignmentReducer: "rate" }, ["error alignmentReducer"]],
    ["gcp-stackdriver", { alignmentAligner: "unknown" }, ["warning alignmentAligner"]],
    ["gcp-cloudtasks", { projectID: 'shop" OR "' }, ["error projectID"]],
    ["prometheus", { awsRegion: "eu-west-1" }, ["warning awsRegion"]],
    ["prometheus", { awsRegion: "eu-west-1" }, [], { identity: { provider: "aws" } }],
    ["prometheus", { cloud: "Private" }, ["error azureManagedPrometheusResourceURL"], azureIdentity],
    [
      "prometheus",
      { authModes: "bearer" },
      ["warning authModes"],
      { ...azureIdentity, auth: { bearerToken: "token" } },
    ],
  ].map(([type, overrides, expected, credentials = {}]) => [type, overrides, expected, credentials]),
)("the %s example with %j has the problems %j", (type, overrides, expected, credentials) => {
  expect(listProblems(type, overrides, credentials)).toEqual(expected);
});

test.each([
  [{ queueName: "orders-.*", useRegex: "true" }, "s0-azure-servicebus-queue-regex"],
  [{ queueName: "", topicName: "events", subscriptionName: "a" }, "s0-azure-servicebus-events"],
  [{ queueName: "", topicName: "events", subscriptionName: ".*", useRegex: "true" }, "s0-azure-servicebus-topic-regex"],
])("azure-servicebus with %j has KEDA's metric %s", (overrides, expected) => {
  expect(getExternalMetricName(0, parseExample("azure-servicebus", overrides).metric)).toBe(expected);
});

test.each([
  ["azure-data-explorer", { clientSecretFromEnv: "SECRET" }, "clientSecret in a TriggerAuthentication"],
  ["azure-eventhub", {}, "checkpointStrategy: blobMetadata"],
  ["gcp-cloudtasks", {}, "use a prometheus trigger"],
  ["gcp-stackdriver", {}, "use a prometheus trigger"],
])("%s with %j has a deprecation that names the replacement", (type, metadata, replacement) => {
  expect(findTrigger(type).getDeprecations({ type, metadata })).toMatchObject([
    { message: expect.stringContaining(replacement) },
  ]);
});
