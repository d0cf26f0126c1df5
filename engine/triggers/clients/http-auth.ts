// Authentication as functions of a request. Cheap to import: a token client loads on first use.
import { buildBasicAuthorization } from "../../net/url.ts";
import type { AuthMode, HttpAuthValues } from "../parameters/http-auth-parameters.ts";
import { getOauth2Authorization } from "./authenticated-http.ts";
import type { Authenticator, HttpConnection } from "./http-session.ts";

export function withHeader(name: string, value = ""): Authenticator {
  return (request) => ({ ...request, headers: { ...request.headers, [name]: value } });
}

function withSecretParameter(name: string, value: string | undefined): Authenticator {
  return (request) => ({ ...request, query: { ...request.query, [name]: value }, secretParameters: [name] });
}

export function withBearerToken(token = ""): Authenticator {
  return withHeader("authorization", `Bearer ${token}`);
}

export function withBasicAuth(username = "", password = ""): Authenticator {
  return withHeader("authorization", buildBasicAuthorization(username, password));
}

/** In the order of application: a later mode overrides a header that an earlier one set. */
const AUTHENTICATORS: Record<Exclude<AuthMode, "tls">, (values: HttpAuthValues) => Authenticator> = {
  custom: ({ customAuthHeader = "", customAuthValue }) => withHeader(customAuthHeader, customAuthValue),
  bearer: ({ bearerToken }) => withBearerToken(bearerToken),
  basic: ({ username, password }) => withBasicAuth(username, password),
  oauth: (values) => async (request, context, signal) =>
    withHeader("authorization", await getOauth2Authorization(values, context, signal))(request, context, signal),
  apiKey: ({ method, keyParamName, apiKey }) =>
    method === "query"
      ? withSecretParameter(keyParamName ?? "api_key", apiKey)
      : withHeader(keyParamName ?? "X-API-KEY", apiKey),
};

/** For a type with `httpAuthParameters`. It sends only the credentials of the modes in `authModes`. */
export function buildConnection(url: URL, values: HttpAuthValues & { timeout?: number }): HttpConnection {
  const modes = new Set<string>(values.authModes);
  // As in KEDA, `ca` also enables the client certificate.
  const used = modes.has("tls") || values.ca ? values : { ...values, cert: undefined, key: undefined };
  return {
    url,
    tls: used,
    auth: Object.entries(AUTHENTICATORS).flatMap(([mode, create]) => (modes.has(mode) ? create(used) : [])),
    timeoutMs: values.timeout,
  };
}
