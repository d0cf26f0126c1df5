import type { Trigger } from "../../../api/common.ts";
import { formatList } from "../../../util/messages.ts";
import type { Deprecation, Parameters, ValidationContext } from "../../definition.ts";
import { type awsParameters, validateAwsAuth } from "../../parameters/aws.ts";
import { checkTls, type SharedValidationContext } from "../../parameters/tls-parameters.ts";
import { type KafkaValues, usesMskIam } from "./parameters.ts";

type PartialValues = Partial<KafkaValues>;
export type KafkaValidationContext = SharedValidationContext<keyof KafkaValues> &
  Pick<ValidationContext<Parameters>, "owner">;

export function getDeprecations({ metadata }: Trigger): Deprecation[] {
  const { brokerList, authMode, awsEndpoint, bootstrapServers, bootstrapServersFromEnv } = metadata;
  const deprecations: Deprecation[] = [];
  if (brokerList !== undefined) {
    const isReplaced = Boolean(bootstrapServers?.trim() || bootstrapServersFromEnv?.trim());
    deprecations.push({
      key: "brokerList",
      message: isReplaced ? "brokerList is ignored with bootstrapServers" : "brokerList is now bootstrapServers",
      rewrite: { remove: ["brokerList"], ...(!isReplaced && { set: { bootstrapServers: brokerList } }) },
    });
  }
  const authModeMessage = "authMode is ignored: set sasl (such as plaintext or scram_sha512) and tls: enable instead";
  if (authMode !== undefined) deprecations.push({ key: "authMode", message: authModeMessage });
  if (awsEndpoint !== undefined)
    deprecations.push({
      key: "awsEndpoint",
      message: "awsEndpoint has no effect",
      rewrite: { remove: ["awsEndpoint"] },
    });
  return deprecations;
}

export const GSSAPI_UNSUPPORTED =
  "keda-ts does not support Kafka SASL mechanism gssapi, which needs native Kerberos libraries and would give every trigger the same credentials: use SCRAM, OAUTHBEARER or a client certificate";

const AWS_NAMES = [
  "awsRegion",
  "awsAccessKeyID",
  "awsSecretAccessKey",
  "awsSessionToken",
  "awsRoleArn",
  "identityOwner",
] as const;

function checkMskIam(values: PartialValues, validation: KafkaValidationContext): void {
  const { isSet, report, markUnused } = validation;
  markUnused(["username", "password"], "aws_msk_iam uses AWS credentials");
  if (!isSet("awsRegion")) report("error", "awsRegion", "aws_msk_iam needs awsRegion: the cluster's region");
  if (values.tls === "disable") report("error", "tls", "aws_msk_iam needs tls: enable");
  validateAwsAuth(values, validation as ValidationContext<typeof awsParameters>);
}

function checkSasl(values: PartialValues, validation: KafkaValidationContext): void {
  const { isSet, isSetOrUnresolved, report, markUnused } = validation;
  const { sasl } = values;
  // Undefined while the TriggerAuthentication may supply it.
  if (!sasl || (sasl === "oauthbearer" && !values.saslTokenProvider)) return;
  const isMskIam = usesMskIam(values);
  const usesTokenEndpoint = sasl === "oauthbearer" && !isMskIam;
  if (!isMskIam) markUnused(AWS_NAMES, "the SASL mechanism is not aws_msk_iam");
  if (!usesTokenEndpoint)
    markUnused(["oauthTokenEndpointUri", "scopes", "oauthExtensions"], "no OAuth token is requested");
  if (sasl !== "gssapi") markUnused(["keytab"], "sasl is not gssapi");

  if (isMskIam) checkMskIam(values, validation);
  else if (sasl === "gssapi") report("unsupported", "sasl", GSSAPI_UNSUPPORTED);
  else if (sasl === "none") {
    if (isSet("username")) report("warning", "sasl", "username is not used unless sasl is set");
    markUnused(["password"], "sasl is not set");
  } else {
    const required: (keyof KafkaValues)[] = ["username", "password"];
    if (usesTokenEndpoint) required.push("oauthTokenEndpointUri");
    const missing = formatList(required.filter((name) => !isSetOrUnresolved(name)));
    if (missing) report("error", "sasl", `sasl: ${sasl} needs ${missing} from a TriggerAuthentication`);
  }
}

function checkPartitions(values: PartialValues, validation: KafkaValidationContext): void {
  const { isSetOrUnresolved, report, trigger, owner } = validation;
  const limit = "limitToPartitionsWithLag";
  const even = "ensureEvenDistributionOfPartitions";
  // KEDA's apache-kafka accepts what its kafka rejects here.
  const getSeverity = (name: string) => (name === even && trigger.type !== "kafka" ? "warning" : "error");
  for (const conflicting of ["allowIdleConsumers", even] as const) {
    if (values[limit] && values[conflicting]) {
      report(getSeverity(conflicting), conflicting, `${conflicting} and ${limit} are mutually exclusive: remove one`);
    }
  }
  if (!isSetOrUnresolved("topic")) {
    for (const name of [limit, even] as const)
      if (values[name]) report(getSeverity(name), name, `${name} requires topic`);
    if (values.partitionLimitation) {
      report("warning", "partitionLimitation", "partitionLimitation has no effect without a topic");
    }
  }
  if (values.scaleToZeroOnInvalidOffset && owner.scalesToZero) {
    const message = "with scaleToZeroOnInvalidOffset, a group that has never committed is never scaled from zero";
    report("warning", "scaleToZeroOnInvalidOffset", message);
  }
}

export function validateValues(values: PartialValues, validation: KafkaValidationContext): void {
  checkSasl(values, validation);
  checkPartitions(values, validation);
  if (values.tls === "enable") checkTls(validation);
  if (values.tls === "disable") validation.markUnused(["key", "keyPassword"], "tls is not enable");
  if (values.tls === "disable" && (values.ca || values.cert || values.unsafeSsl)) {
    validation.report("warning", "tls", "ca, cert and unsafeSsl have no effect without tls: enable");
  }
}
