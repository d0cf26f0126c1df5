// The validation rules of the broker and monitoring types. Each case changes the type's example.
import { expect, test } from "bun:test";
import { getDeprecations } from "../admission/deprecations.ts";
import { collectFindings } from "../admission/finding.ts";
import { checkTriggers } from "../admission/rules/triggers.ts";
import { resolveTriggerConfigs } from "../scaling/trigger-config.ts";
import { findTrigger } from "./registry.ts";

function buildObject(type, metadata, fields = {}) {
  const { example } = findTrigger(type);
  const trigger = {
    type,
    metadata: { ...example.metadata, ...metadata },
    authenticationRef: { name: "auth" },
    ...fields,
  };
  const spec = { scaleTargetRef: { name: "app" }, triggers: [trigger] };
  return { kind: "ScaledObject", metadata: { name: "app", namespace: "shop" }, spec };
}

const listFindings = (object) =>
  collectFindings((report) => checkTriggers(object, {}, report)).map(
    ({ severity, message }) => `${severity}: ${message}`,
  );

const SUMO_METRICS = { queryType: "metrics", quantization: "15s", query: "", "query.A": "metric=a" };

test.each([
  ["activemq", { managementEndpoint: "", restAPITemplate: "https://mq/read/a:destinationName=b/QueueSize" }],
  ["artemis-queue", { restApiTemplate: 'https://<<managementEndpoint>>/read/a:queue="<<queueName>>"/MessageCount' }],
  ["nsq", { activationDepthThresholdFromEnv: "ACTIVATION" }],
  ["pulsar", { tls: "enable", oauthTokenURI: "https://login", scope: "a", clientID: "b", EndpointParams: "c=d" }],
  ["sumologic", { ...SUMO_METRICS, resultQueryRowID: "A" }],
])("%s with %j is valid", (type, metadata) => {
  expect(listFindings(buildObject(type, metadata))).toEqual([]);
});

test.each([
  ["activemq", { brokerName: "" }, /^error: brokerName is required unless/],
  ["activemq", { managementEndpoint: "https://mq:8161" }, /^error: .*without a scheme/],
  ["artemis-queue", { restApiTemplate: "http://mq/<<queue>>" }, /^error: restApiTemplate must be/],
  ["beanstalkd", { tube: "a\r\nkick 1" }, /^error: tube must be/],
  ["dynatrace", { query: "fetch logs", from: "" }, /^error: set exactly one/],
  ["dynatrace", { query: "fetch logs", metricSelector: "" }, /^error: from is only/],
  ["huawei-cloudeye", { minMetricValue: "2" }, /^warning: .*write activationTargetMetricValue: "2"/],
  ["ibmmq", { tls: "true" }, /^warning: .*unsafeSsl/],
  ["ibmmq", { queueName: "A,".repeat(101) }, /^error: .*limit is 100/],
  ["liiklus", {}, /^warning: .*deprecated/],
  ["new-relic", { region: "Mars" }, /^warning: .*US is used/],
  ["openstack-swift", { objectLimit: "all" }, /^warning: objectLimit is ignored/],
  ["predictkube", { queryStep: "60" }, /^error: queryStep must be a duration/],
  ["pulsar", { msgBacklog: "5" }, /^warning: .*write msgBacklogThreshold: "5"/],
  ["pulsar", { topic: "non-persistent://a/b/c" }, /^error: topic must be a persistent topic/],
  ["solace-direct-messaging", { clientNamePattern: "a*" }, /^error: .*must not contain/],
  ["solace-event-queue", { messageCountTarget: "0" }, /^error: set messageCountTarget, /],
  ["solace-event-queue", { activationMessageCountTarget: "5" }, /^warning: .*has no effect/],
  ["sumologic", SUMO_METRICS, /^error: resultQueryRowID must be/],
  ["sumologic", { "query.A": "metric=a" }, /^error: .*only for queryType metrics/],
])("%s with %j has the finding %p", (type, metadata, expected) => {
  expect(listFindings(buildObject(type, metadata))).toEqual([expect.stringMatching(expected)]);
});

test.each([
  ["pulsar", "Value", "AverageValue"],
  ["splunk-observability", "AverageValue", "Value"],
])("%s with metricType %s uses %s, as in KEDA, and warns", (type, metricType, expected) => {
  const object = buildObject(type, {}, { metricType });
  expect(resolveTriggerConfigs(object, [])).toMatchObject([{ metricType: expected }]);
  expect(listFindings(object)).toEqual([expect.stringMatching(/^warning: metricType is ignored/)]);
});

test.each([
  [{ minMetricValue: "2" }, 2],
  [{ minMetricValue: "2", activationTargetMetricValue: "7" }, 7],
])("Cloud Eye's %j is rewritten to the activation value %d", (metadata, activation) => {
  const object = buildObject("huawei-cloudeye", metadata);
  expect(getDeprecations(object.spec.triggers[0])).toMatchObject([{ rewrite: { remove: ["minMetricValue"] } }]);
  expect(resolveTriggerConfigs(object, [])).toMatchObject([{ metric: { activation } }]);
});
