// Ordinary mistakes, one to an object, with the severity and field that each must get.

// biome-ignore lint/suspicious/noExplicitAny: these objects are wrong on purpose
type UntypedObject = Record<string, any>;

const AMQP = "amqp://guest:guest@127.0.0.1:1/";

function createTriggerBuilder(type: string, defaults: UntypedObject): (metadata?: UntypedObject, overrides?: UntypedObject) => UntypedObject {
  return (metadata = {}, overrides = {}) => JSON.parse(JSON.stringify({ type, metadata: { ...defaults, ...metadata }, ...overrides }));
}

export const rabbitmq = createTriggerBuilder("rabbitmq", { host: AMQP, queueName: "orders", mode: "QueueLength", value: "10" });
export const temporal = createTriggerBuilder("temporal", { endpoint: "127.0.0.1:1", taskQueue: "orders" });
export const kafka = createTriggerBuilder("kafka", { bootstrapServers: "127.0.0.1:1", consumerGroup: "shop", topic: "orders" });
export const prometheus = createTriggerBuilder("prometheus", { serverAddress: "http://127.0.0.1:1", query: "sum(up)", threshold: "5" });
export const cron = createTriggerBuilder("cron", { timezone: "Europe/Amsterdam", start: "0 8 * * 1-5", end: "0 18 * * 1-5", desiredReplicas: "2" });
export const buildCpuTrigger = (metadata: UntypedObject = {}): UntypedObject => ({ type: "cpu", metricType: "Utilization", metadata: { value: "60", ...metadata } });
export const buildLegacyRabbitmq = (metadata: UntypedObject = {}): UntypedObject => rabbitmq({ mode: undefined, value: undefined, queueLength: "5", ...metadata });

export function buildScaledObject(name: string, spec: UntypedObject = {}, annotations?: UntypedObject): UntypedObject {
  const metadata = { name, ...(annotations && { annotations }) };
  return { apiVersion: "keda.sh/v1alpha1", kind: "ScaledObject", metadata, spec: { scaleTargetRef: { name }, triggers: [rabbitmq()], ...spec } };
}

export function buildScaledJob(name: string, spec: UntypedObject = {}, pod: UntypedObject = {}): UntypedObject {
  const template = { spec: { restartPolicy: "Never", containers: [{ name: "main", image: "busybox" }], ...pod } };
  return { apiVersion: "keda.sh/v1alpha1", kind: "ScaledJob", metadata: { name }, spec: { jobTargetRef: { template }, triggers: [rabbitmq({ host: "http://127.0.0.1:1/" })], ...spec } };
}

export interface InvalidCase {
  severity: "error" | "warning";
  path: string;
  object: UntypedObject;
}

const buildErrorCase = (path: string, object: UntypedObject): InvalidCase => ({ severity: "error", path, object });
const buildWarningCase = (path: string, object: UntypedObject): InvalidCase => ({ severity: "warning", path, object });
const getMetadataPath = (name: string): string => `spec.triggers[0].metadata.${name}`;
const withTrigger = (name: string, trigger: UntypedObject, spec?: UntypedObject): UntypedObject => buildScaledObject(name, { triggers: [trigger], ...spec });
const orders = rabbitmq({}, { name: "orders" });
const withFormula = (name: string, overrides: UntypedObject): UntypedObject =>
  withTrigger(name, orders, { advanced: { scalingModifiers: { formula: "orders / 2", target: "10", ...overrides } } });
const version = { workerDeploymentName: "worker", workerDeploymentBuildId: "v2" };
const PAUSED = "autoscaling.keda.sh/paused";

export const INVALID_CASES: InvalidCase[] = [
  buildErrorCase("spec.triggers[0].type", withTrigger("type-typo", rabbitmq({}, { type: "rabbitMQ" }))),
  buildErrorCase(getMetadataPath("queuename"), withTrigger("required-key-typo", rabbitmq({ queueName: undefined, queuename: "orders" }))),
  buildWarningCase(getMetadataPath("activationThreshold"), withTrigger("optional-key-typo", rabbitmq({ activationThreshold: "50" }))),
  buildWarningCase(getMetadataPath("vHostName"), withTrigger("vhost-key-typo", rabbitmq({ vHostName: "billing" }))),
  buildErrorCase(getMetadataPath("host"), withTrigger("no-host", rabbitmq({ host: undefined }))),
  buildErrorCase(getMetadataPath("host"), withTrigger("host-without-scheme", rabbitmq({ host: "127.0.0.1:1" }))),
  buildErrorCase(getMetadataPath("value"), withTrigger("value-not-a-number", rabbitmq({ value: "1k" }))),
  buildErrorCase(getMetadataPath("mode"), withTrigger("mode-typo", rabbitmq({ mode: "queueLength" }))),
  buildErrorCase(getMetadataPath("mode"), withTrigger("rate-over-amqp", rabbitmq({ mode: "MessageRate" }))),
  buildErrorCase(getMetadataPath("useRegex"), withTrigger("regex-over-amqp", rabbitmq({ queueName: "^orders.*", useRegex: "true" }))),
  buildErrorCase(getMetadataPath("queueLength"), withTrigger("half-migrated", rabbitmq({ queueLength: "10" }))),
  buildWarningCase(getMetadataPath("publishRate"), withTrigger("publish-rate", buildLegacyRabbitmq({ host: "http://127.0.0.1:1/", queueLength: undefined, publishRate: "100" }))),
  buildErrorCase("spec.triggers[0].metricType", withTrigger("utilization-on-queue", rabbitmq({}, { metricType: "Utilization" }))),
  buildErrorCase(getMetadataPath("buildId"), withTrigger("temporal-exclusive", temporal({ ...version, buildId: "v2" }))),
  buildErrorCase(getMetadataPath("workerDeploymentBuildId"), withTrigger("temporal-half-version", temporal({ workerDeploymentName: "worker" }))),
  buildWarningCase(getMetadataPath("queueTypes"), withTrigger("temporal-queue-type", temporal({ queueTypes: "workflow,activities" }))),
  buildErrorCase(getMetadataPath("start"), withTrigger("cron-six-fields", cron({ start: "0 0 8 * * 1-5" }))),
  buildErrorCase(getMetadataPath("timezone"), withTrigger("cron-timezone", cron({ timezone: "America/San_Francisco" }))),
  buildWarningCase(getMetadataPath("desiredReplicas"), withTrigger("cron-above-max", cron({ desiredReplicas: "5" }), { maxReplicaCount: 2 })),
  buildErrorCase(getMetadataPath("threshold"), withTrigger("prometheus-no-threshold", prometheus({ threshold: undefined }))),
  buildErrorCase(getMetadataPath("consumerGroup"), withTrigger("kafka-no-group", kafka({ consumerGroup: undefined }))),
  buildErrorCase(getMetadataPath("value"), withTrigger("cpu-percent-sign", buildCpuTrigger({ value: "70%" }), { minReplicaCount: 1 })),
  buildErrorCase("spec.advanced.scalingModifiers.formula", withFormula("formula-unknown-name", { formula: "order / 2" })),
  buildErrorCase("spec.advanced.scalingModifiers.activationTarget", withFormula("formula-activation", { activationTarget: "1k" })),
  buildErrorCase("metadata.annotations[keda-ts.dev/rabbitmq-management-url]", buildScaledObject("management-url", {}, { "keda-ts.dev/rabbitmq-management-url": "rabbitmq:15672" })),
  buildWarningCase(`metadata.annotations[${PAUSED}]`, buildScaledObject("pause-word", {}, { [PAUSED]: "no" })),
  buildErrorCase(`metadata.annotations[${PAUSED}-replicas]`, buildScaledObject("pause-replicas-word", {}, { [`${PAUSED}-replicas`]: "true" })),
  buildErrorCase("spec.minReplicaCount", buildScaledObject("min-above-max", { minReplicaCount: 5, maxReplicaCount: 2 })),
  buildWarningCase("spec.idleReplicaCount", buildScaledObject("idle-not-zero", { idleReplicaCount: 1, minReplicaCount: 2 })),
  buildErrorCase("spec.triggers[1].name", buildScaledObject("duplicate-names", { triggers: [orders, orders] })),
  buildWarningCase("spec.minReplicaCount", buildScaledJob("job-min-above-max", { minReplicaCount: 3, maxReplicaCount: 1 })),
  buildErrorCase("spec.jobTargetRef.template.spec.restartPolicy", buildScaledJob("job-restart-always", {}, { restartPolicy: "Always" })),
  buildWarningCase(
    "spec.scalingStrategy.customScalingRunningJobPercentage",
    buildScaledJob("job-percentage", { scalingStrategy: { strategy: "custom", customScalingRunningJobPercentage: "50%" } }),
  ),
];
