export type TriggerErrorCode =
  /** The connection was refused, reset or closed, or the host is unreachable. */
  | "connection"
  | "dns"
  | "tls"
  | "timeout"
  /** The egress policy or the identity allow-list denies the request. */
  | "policy"
  | "unauthenticated"
  | "forbidden"
  | "not-found"
  | "rate-limited"
  /** The server is reachable and cannot serve the request now, or has no data for it. */
  | "unavailable"
  | "invalid-response"
  | "response-too-large"
  /** A parameter, query or credential can never work as configured. */
  | "invalid-config";

const RETRYABLE_CODES: readonly TriggerErrorCode[] = ["connection", "dns", "timeout", "rate-limited", "unavailable"];

export type TriggerErrorOptions = Partial<Pick<TriggerError, "remediation" | "retryAfterMs" | "retryable">>;

/** A failure whose message is safe to show: it contains no secret and no response body. Branch on `code`. */
export class TriggerError extends Error {
  readonly remediation: string | undefined;
  /** The delay that the server requested before the next request. */
  readonly retryAfterMs: number | undefined;
  /** Whether the same request may succeed without a change of configuration. The default depends on `code`. */
  readonly retryable: boolean;

  constructor(
    readonly code: TriggerErrorCode,
    message: string,
    options: TriggerErrorOptions = {},
  ) {
    super(message);
    this.remediation = options.remediation;
    this.retryAfterMs = options.retryAfterMs;
    this.retryable = options.retryable ?? RETRYABLE_CODES.includes(code);
  }
}
