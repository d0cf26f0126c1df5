// Converts Kafka's failures to `TriggerError`s. A broker's own error text is never shown.
import { findErrorBy, protocolErrors, protocolErrorsCodesById } from "@platformatic/kafka";
import { classifyNetworkError } from "../../../net/network-error.ts";
import { TriggerError, type TriggerErrorCode } from "../../../util/errors.ts";

export const UNKNOWN_TOPIC = 3;

const LISTENER_HINT = "check the host and port, and that tls, sasl and any client certificate match the listener";

export function expectSuccess(code: number, subject: string): void {
  if (code !== 0) throw toProtocolError(code, subject);
}

/** `subject` names the requested resource: "topic orders". */
export function toProtocolError(code: number, subject: string): TriggerError {
  const id = protocolErrorsCodesById[code] ?? `error ${code}`;
  if (id.endsWith("AUTHORIZATION_FAILED")) {
    const remediation = "grant this user Describe on the topic and on the group";
    return new TriggerError("forbidden", `Kafka denied access to ${subject}`, { remediation });
  }
  const options = { remediation: "check the health of the brokers", retryable: protocolErrors[id]?.canRetry ?? false };
  return new TriggerError("unavailable", `Kafka cannot report on ${subject} (${id})`, options);
}

export function toConnectionError(broker: string, error: unknown): TriggerError {
  if (error instanceof TriggerError) return error;
  const hasCause = (property: string, value: string): boolean => Boolean(findErrorBy(error as Error, property, value));
  const createError = (code: TriggerErrorCode, description: string, remediation = LISTENER_HINT): TriggerError =>
    new TriggerError(code, `${broker} ${description}`, { remediation });
  if (hasCause("message", "Broker requires TLS.")) return createError("tls", "expects TLS", "set tls: enable");
  if (hasCause("apiId", "UNSUPPORTED_SASL_MECHANISM") || hasCause("apiId", "ILLEGAL_SASL_STATE"))
    return createError("invalid-config", "does not offer this SASL mechanism");
  if (hasCause("message", "SASL authentication failed.") || hasCause("apiId", "SASL_AUTHENTICATION_FAILED"))
    return createError(
      "unauthenticated",
      "rejected the credentials",
      "check sasl and its credentials; on Amazon MSK, also awsRegion and kafka-cluster:Connect in the IAM policy",
    );
  if (/timed out/.test(String(error))) return createError("timeout", "timed out");
  const isTruncated = error instanceof RangeError || (error as { code?: string }).code === "OUT_OF_BOUNDS";
  if (isTruncated || hasCause("code", "PLT_KFK_UNEXPECTED_CORRELATION_ID"))
    return createError("invalid-response", "sent an invalid response");
  const cause = classifyNetworkError(broker, error) ?? createError("connection", "closed the connection");
  if (cause.code !== "connection") return cause;
  return new TriggerError(cause.code, cause.message, { remediation: LISTENER_HINT });
}
