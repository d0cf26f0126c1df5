import { status } from "@grpc/grpc-js";
import { type ErrorRule, matchErrorRule } from "../../../net/error-rules.ts";
import { isGrpcStatusError } from "../../../net/grpc.ts";
import { classifyNetworkError } from "../../../net/network-error.ts";
import { TriggerError, type TriggerErrorCode } from "../../../util/errors.ts";
import { type TemporalValues, usesTls } from "./parameters.ts";

const RATE_LIMIT_BACKOFF_MS = 5000;
/** Under TLS 1.3, a server that requires a certificate may close the connection after the handshake, with no alert. */
const CLOSED_AFTER_HANDSHAKE = /ECONNRESET|EPIPE|socket (hang up|closed)|unexpected (close|eof)|alert/i;
const NOT_TLS = /WRONG.VERSION.NUMBER|InvalidContentType|corrupt message|EPROTO\b/i;

export function isConnectionFailure(error: unknown): boolean {
  return !isGrpcStatusError(error) || error.code === status.UNAVAILABLE || error.code === status.INTERNAL;
}

function toConnectionError(endpoint: string, error: unknown, values: TemporalValues): TriggerError {
  const certHint = values.apiKey
    ? "an mTLS endpoint accepts no API key: use the endpoint for API keys (in Temporal Cloud, REGION.PROVIDER.api.temporal.io:7233), or set cert and key"
    : "set cert and key in the TriggerAuthentication";
  const plaintextHint = 'apiKey, ca and tlsServerName each enable TLS: set enableTLS: "false" for a plaintext server';
  const tlsRules: ErrorRule[] = [
    [/certificate[_ ]?required/i, "tls", "requires a client certificate (mTLS)", certHint],
    [NOT_TLS, "tls", "does not use TLS", plaintextHint],
    [CLOSED_AFTER_HANDSHAKE, "connection", "closed the connection: it may require mTLS, or not use TLS", certHint],
  ];
  const rules = usesTls(values) && !values.cert ? tlsRules : [];
  const remediation = `check that endpoint is a frontend's gRPC port${usesTls(values) ? "" : ', and set enableTLS: "true" if it requires TLS'}`;
  return (
    matchErrorRule(endpoint, rules, `${(error as NodeJS.ErrnoException).code} ${error}`) ??
    classifyNetworkError(endpoint, error) ??
    new TriggerError("connection", `${endpoint} is unavailable, or is not a gRPC server`, { remediation })
  );
}

export function toTemporalError(endpoint: string, error: unknown, values: TemporalValues): TriggerError {
  if (error instanceof TriggerError) return error;
  if (!isGrpcStatusError(error) || isConnectionFailure(error)) return toConnectionError(endpoint, error, values);
  const { namespace, apiKey, workerDeploymentName: deployment, workerDeploymentBuildId: buildId } = values;
  const createError = (code: TriggerErrorCode, description: string, remediation: string, retryAfterMs?: number) =>
    new TriggerError(code, `${endpoint} ${description}`, { remediation, retryAfterMs });
  switch (error.code) {
    case status.NOT_FOUND: {
      if (!deployment || /^namespace /i.test(error.details))
        return createError("not-found", `has no namespace ${namespace}`, "in Temporal Cloud it is NAME.ACCOUNT");
      const hint = "check both names; a version exists once one of its workers has polled, so start one replica";
      return createError("not-found", `has no Worker Deployment Version ${deployment}:${buildId}`, hint);
    }
    case status.UNAUTHENTICATED:
    case status.PERMISSION_DENIED: {
      const code = error.code === status.UNAUTHENTICATED ? "unauthenticated" : "forbidden";
      const hint = `check that ${apiKey ? "apiKey is valid" : "apiKey or cert is set"}, and may read this namespace`;
      return createError(code, `denied access to namespace ${namespace}`, hint);
    }
    case status.RESOURCE_EXHAUSTED: {
      // The jitter keeps triggers that were rejected together from retrying together.
      const delayMs = Math.round(RATE_LIMIT_BACKOFF_MS * (1 + Math.random()));
      const hint = "raise the namespace's limit, or increase pollingInterval";
      return createError("rate-limited", `is limiting the rate of calls to namespace ${namespace}`, hint, delayMs);
    }
    case status.UNIMPLEMENTED:
      return createError("invalid-config", "does not implement this call", "check endpoint and the Temporal version");
    default:
      return createError("invalid-config", `returned ${status[error.code]}`, "check taskQueue and the server's log");
  }
}
