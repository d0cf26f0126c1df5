// Classifies socket and TLS errors, which each runtime and client reports differently.
import { TriggerError, type TriggerErrorCode } from "../util/errors.ts";

export const CONNECTIVITY_HINT = "check that the server is running and reachable from the controller";

/** The first pattern that matches the error's codes and messages applies. */
const CAUSES: readonly [pattern: RegExp, code: TriggerErrorCode, cause: string, remediation: string][] = [
  [/ECONNREFUSED|connection refused/i, "connection", "refused the connection", "check the host, port and server"],
  [
    /ENOTFOUND|EAI_AGAIN|EAI_NONAME|ESERVFAIL/,
    "dns",
    "has a name that does not resolve",
    "check the name; a Service is NAME.NAMESPACE.svc, since the controller runs in another namespace",
  ],
  [/EHOSTUNREACH|ENETUNREACH/, "connection", "is unreachable", CONNECTIVITY_HINT],
  [/ALTNAME|NotValidForName|not valid for name/i, "tls", "has a certificate for another name", "use a name it lists"],
  [/CERT_HAS_EXPIRED|CERT_NOT_YET_VALID|certificate.*expired/i, "tls", "has an out-of-date certificate", "renew it"],
  [
    /unable.to.(verify|get.(local.)?issuer)|self.signed|cert(ificate)?.signature|UnknownIssuer|BadSignature|invalid peer certificate/i,
    "tls",
    "has a certificate from an unknown authority",
    "set ca to that authority's certificate in the TriggerAuthentication",
  ],
  [/certificate[_ ]?required/i, "tls", "requires a client certificate", "set cert and key in a TriggerAuthentication"],
  [
    /alert.*(unknown[_ ]?ca|bad[_ ]?certificate|handshake[_ ]?failure|decrypt[_ ]?error)/i,
    "tls",
    "refused the TLS handshake",
    "check that cert and key are set, and signed by an authority that the server trusts",
  ],
  [
    /protocol[_ ]?version|unsupported[_ ]protocol|PeerIncompatible/i,
    "tls",
    "supports no allowed TLS version",
    "enable a newer version on the server, or lower KEDA_HTTP_MIN_TLS_VERSION",
  ],
  [
    /WRONG_VERSION_NUMBER|wrong version number|InvalidContentType|corrupt message|EPROTO\b/i,
    "tls",
    "does not speak TLS",
    "check the port, or connect without TLS",
  ],
  [/ETIMEDOUT/, "timeout", "did not respond in time", CONNECTIVITY_HINT],
  [
    /ECONNRESET|EPIPE|socket hang up|socket closed|unexpected (close|eof)/i,
    "connection",
    "closed the connection",
    "check the port, and whether the server expects TLS or a client certificate",
  ],
  [/HPE_|Parse Error/, "invalid-response", "did not respond with HTTP", "check the port and the scheme"],
];

function getCauseChain(error: unknown, depth = 0): NodeJS.ErrnoException[] {
  if (!(error instanceof Error) || depth > 4) return [];
  const inner: unknown[] = error instanceof AggregateError ? error.errors : [error.cause];
  return [error, ...inner.flatMap((cause) => getCauseChain(cause, depth + 1))];
}

/** Returns undefined unless it is a network or TLS error, so that a client can classify its own errors. */
export function classifyNetworkError(endpoint: string, error: unknown): TriggerError | undefined {
  const chain = getCauseChain(error);
  const triggerError = chain.find((cause) => cause instanceof TriggerError);
  if (triggerError) return triggerError;
  const errorTexts = chain.map(({ code = "", message }) => `${code} ${message}`).join("\n");
  const match = CAUSES.find(([pattern]) => pattern.test(errorTexts));
  return match && new TriggerError(match[1], `${endpoint} ${match[2]}`, { remediation: match[3] });
}

/** Never quotes the error's message, which may contain data from the server. */
export function toNetworkError(endpoint: string, error: unknown): TriggerError {
  const code = getCauseChain(error).find((cause) => typeof cause.code === "string")?.code;
  const message = `the connection to ${endpoint} failed${code ? ` (${code})` : ""}`;
  const known = classifyNetworkError(endpoint, error);
  return known ?? new TriggerError("connection", message, { remediation: CONNECTIVITY_HINT });
}
