import {
  defineTrigger,
  type MetricSpec,
  type Scaler,
  type ScalerContext,
  type TriggerDefinition,
} from "../../definition.ts";
import { apacheKafkaParameters, type KafkaValues, kafkaParameters } from "./parameters.ts";
import { getDeprecations, type KafkaValidationContext, validateValues } from "./validate.ts";

type ManifestKafkaValues = Partial<KafkaValues> & Pick<KafkaValues, "lagThreshold" | "activationLagThreshold">;

const example = { metadata: { bootstrapServers: "kafka.kafka.svc:9092", consumerGroup: "shop", topic: "orders" } };

function getMetricSpec(values: ManifestKafkaValues): MetricSpec {
  const { topic, consumerGroup, lagThreshold, activationLagThreshold } = values;
  const group = consumerGroup ? `group ${consumerGroup}` : "the consumer group";
  return {
    name: topic ? `kafka-${topic.join(",")}` : `kafka-${consumerGroup ?? ""}-topics`,
    target: lagThreshold,
    activation: activationLagThreshold,
    description: `the lag of ${group}${topic ? ` on ${topic.join(", ")}` : ""}`,
    unit: "messages",
    isBacklog: true,
    rebalancesOnScale: true,
    defaultPollIntervalMs: 1000,
    readsPerSecond: 100,
  };
}

const createScaler = async (values: KafkaValues, context: ScalerContext): Promise<Scaler> =>
  (await import("./scaler.ts")).createKafkaScaler(values, context);

const rewrittenKeys = ["awsEndpoint", "brokerList"];
const identities = ["aws", "aws-eks"] as const;
const shared = { example, identities, rewrittenKeys, getDeprecations, getMetricSpec, createScaler };

export const kafka: TriggerDefinition = defineTrigger({
  ...shared,
  type: "kafka",
  doc:
    "Scales on the lag of a Kafka consumer group, up to one replica per partition. For Amazon MSK with IAM, set " +
    "`sasl: oauthbearer`, `saslTokenProvider: aws_msk_iam`, `tls: enable` and `awsRegion`, with access keys or a pod " +
    "identity. That is tested against a gateway that verifies the signature, not against MSK. `sasl: gssapi` is not " +
    "supported. The Kafka client has no Kerberos of its own. The `kerberos` add-on can be embedded in the executable, " +
    "but it loads libstdc++ and MIT Kerberos from the system, which the image does not have. On Linux it also logs in " +
    "only with the process's keytab and configuration, and not with a trigger's `keytab`, `password` or `kerberosConfig`.",
  parameters: kafkaParameters,
  identityCondition: { parameter: "saslTokenProvider", value: "aws_msk_iam" },
  validate: validateValues,
});

export const apacheKafka: TriggerDefinition = defineTrigger({
  ...shared,
  type: "apache-kafka",
  doc: "As `kafka`, and takes a list of topics. For Amazon MSK with IAM, set `sasl: aws_msk_iam`.",
  parameters: apacheKafkaParameters,
  identityCondition: { parameter: "sasl", value: "aws_msk_iam" },
  validate: (values, validation) => validateValues(values, validation as KafkaValidationContext),
});
