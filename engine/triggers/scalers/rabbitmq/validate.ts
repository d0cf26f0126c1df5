import { ANNOTATIONS } from "../../../api/annotations.ts";
import type { ValidationContext } from "../../definition.ts";
import { checkPair, checkTls } from "../../parameters/tls-parameters.ts";
import { getHostProtocol, getProtocol, type parameters, type RabbitValues } from "./parameters.ts";

type PartialValues = Partial<RabbitValues>;
type RabbitValidationContext = ValidationContext<typeof parameters>;

const USE_HTTP = "make host the management API's URL, such as http://HOST:15672/";

function checkTarget({ value, queueLength }: PartialValues, { trigger, report }: RabbitValidationContext): void {
  const { metadata } = trigger;
  const hasMode = Boolean(metadata.mode?.trim());
  if (queueLength && (hasMode || value)) {
    report("error", "queueLength", "queueLength cannot be combined with mode and value: remove it");
  } else if (queueLength !== undefined && queueLength < 0) {
    report("error", "queueLength", "queueLength must be above 0");
  } else if (value !== undefined && (value < 0 || (value === 0 && hasMode))) {
    report("error", "value", "value must be above 0");
  } else if (hasMode && !metadata.value?.trim()) {
    report("error", "value", "mode requires value: the target for one replica");
  } else if (value && !hasMode) {
    report("error", "mode", "value requires mode, such as mode: QueueLength");
  }
}

function checkAmqp(values: PartialValues, { isSet, report }: RabbitValidationContext): void {
  if (values.mode && values.mode !== "QueueLength") {
    report("error", "mode", `AMQP does not report ${values.mode}: ${USE_HTTP}`);
  }
  for (const key of ["useRegex", "excludeUnacknowledged", "workloadIdentityResource", "oauthTokenURI"] as const) {
    if (values[key]) report("error", key, `${key} does not work over AMQP: ${USE_HTTP}`);
  }
  if (values.timeout && !isSet("queueLength")) {
    report("warning", "timeout", "KEDA rejects timeout over AMQP; keda-ts applies it");
  }
}

function checkPattern(pattern: string, { report }: RabbitValidationContext): void {
  const advice = "RabbitMQ matches no queue with an invalid pattern";
  if (/^[*+?]/.test(pattern)) {
    report("error", "queueName", `queueName is not a regular expression, and ${advice}: write .* for any text`);
    return;
  }
  try {
    // RabbitMQ's dialect is wider than JavaScript's, so a failure here is not certain.
    new RegExp(pattern.replace(/\(\?[a-zA-Z-]+\)/g, "").replaceAll("(?P<", "(?<"));
  } catch {
    report("warning", "queueName", `queueName does not look like a regular expression, and ${advice}`);
  }
}

function checkCredentials({ host, tls }: PartialValues, validation: RabbitValidationContext): void {
  const { isSet, isSetOrUnresolved, report, markUnused, identity } = validation;
  checkPair(validation, "username", "password");
  checkPair(validation, "oauthTokenURI", "clientID");
  checkPair(validation, "clientID", "clientSecret");
  checkTls(validation);
  if (isSet("oauthTokenURI") && (isSet("username") || isSet("workloadIdentityResource"))) {
    report("error", ["authenticationRef"], "oauth2 cannot be combined with a username or a workload identity");
  }
  if (isSet("workloadIdentityResource") && identity?.provider !== "azure-workload") {
    report("error", ["authenticationRef"], "workloadIdentityResource needs podIdentity.provider: azure-workload");
  }
  if (!isSetOrUnresolved("oauthTokenURI")) markUnused(["scopes", "endpointParams"], "oauthTokenURI is not set");
  if (isSet("cert") && tls === "disable") {
    report("warning", ["authenticationRef"], "cert is not presented, since tls is not enable");
  }
  if (tls === "enable" && host && !host.protocol.endsWith("s:")) {
    const scheme = `${getHostProtocol(host)}s://`;
    report("warning", "host", `tls is enable, but nothing is encrypted unless host starts with ${scheme}`);
  }
}

function checkUnacknowledged(values: PartialValues, { owner, report }: RabbitValidationContext): void {
  if (getProtocol(values) !== "amqp" || !owner.scalesToZero) return;
  const message =
    "AMQP does not count unacknowledged messages, so a busy worker is scaled to zero unless the management API accepts " +
    `this login: on port 15672 (15671 for amqps), or at the URL in the annotation ${ANNOTATIONS.rabbitmqManagementUrl}`;
  report("note", "host", message);
}

export function validateValues(values: PartialValues, validation: RabbitValidationContext): void {
  const { host, mode, queueName } = values;
  const protocol = getProtocol(values);
  checkTarget(values, validation);
  if (host && protocol !== getHostProtocol(host)) {
    validation.report("error", "protocol", `protocol is ${protocol}, but host starts with ${host.protocol}//`);
  } else if (protocol === "amqp") {
    checkAmqp(values, validation);
  }
  if (values.useRegex && queueName) checkPattern(queueName, validation);
  else if (queueName && Buffer.byteLength(queueName) > 255) {
    validation.report("error", "queueName", "queueName is longer than the 255 bytes that RabbitMQ allows");
  }
  if (!values.useRegex) validation.markUnused(["operation"], "useRegex is not set");
  checkCredentials(values, validation);
  if (mode === "QueueLength") checkUnacknowledged(values, validation);
}
