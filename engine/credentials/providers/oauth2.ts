// Access tokens from an OAuth2 token endpoint (RFC 6749), cached until shortly before they expire.
import { z } from "zod";
import type { HttpResponse } from "../../net/http.ts";
import defer * as http from "../../net/http.ts";
import { escapeQuery } from "../../net/query-escape.ts";
import { buildBasicAuthorization, getEndpoint, parseUrl } from "../../net/url.ts";
import { TriggerError } from "../../util/errors.ts";
import { ExpiringCache, type ExpiringValue, withTtl } from "../../util/expiring-cache.ts";
import type { AuthProvider } from "../provider.ts";
import { secretProvider } from "./secret.ts";

type RequestOptions = Parameters<typeof http.sendOnce>[1];
/** An array repeats its parameter. */
type Form = Record<string, string | readonly string[]>;

export interface OAuth2Client {
  tokenUrl: string;
  clientId: string;
  clientSecret: string;
  scopes?: readonly string[];
  params?: Form;
  /** For the token endpoint. */
  tls?: RequestOptions["tls"];
}

const DEFAULT_TTL_SECONDS = 300;
const tokenResponseSchema = z.object({
  access_token: z.string().min(1),
  expires_in: z.coerce.number().optional().catch(undefined),
});
/** Only standard error codes are quoted from an error response. */
const OAUTH_ERROR_CODE = /"(invalid_(?:request|client|grant|scope)|unauthorized_client|unsupported_grant_type)"/;
const ENTRA_CODE = /\bAADSTS\d{1,10}\b/;

const tokens = new ExpiringCache<string>();

export async function getOAuth2Token(
  client: OAuth2Client,
  { allowLinkLocal }: RequestOptions,
  signal: AbortSignal,
): Promise<string> {
  const { tokenUrl, clientId, clientSecret, scopes, params, tls } = client;
  const { value } = await tokens.get([client, allowLinkLocal], signal, async (shared) => {
    const form = { grant_type: "client_credentials", ...(scopes?.length && { scope: scopes.join(" ") }), ...params };
    const headers = { authorization: buildBasicAuthorization(escapeQuery(clientId), escapeQuery(clientSecret)) };
    const response = await postForm(tokenUrl, form, { allowLinkLocal, tls, headers }, shared);
    try {
      return parseTokenResponse(tokenUrl, response);
    } catch (error) {
      if (response.status === 429 || response.headers["retry-after"]) throw error;
    }
    // RFC 6749 allows the client secret in the header or in the form. A server may accept only one, and reject the
    // other with any status.
    const formWithSecret = { ...form, client_id: clientId, client_secret: clientSecret };
    return parseTokenResponse(tokenUrl, await postForm(tokenUrl, formWithSecret, { allowLinkLocal, tls }, shared));
  });
  return value;
}

export function postForm(
  tokenUrl: string,
  form: Form,
  options: RequestOptions & { headers?: Record<string, string> },
  signal: AbortSignal,
): Promise<HttpResponse> {
  const url = parseUrl(tokenUrl, ["http", "https"]);
  if (!url) throw new TriggerError("invalid-config", "the token endpoint is not an http:// or https:// URL");
  const contentType = "application/x-www-form-urlencoded";
  const headers = { ...options.headers, accept: "application/json", "content-type": contentType };
  const pairs = Object.entries(form).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const body = new URLSearchParams(pairs as [string, string][]).toString();
  const hasSecretBody = Object.keys(form).some((name) => !["grant_type", "scope"].includes(name));
  return http.sendOnce({ url, method: "POST", headers, body, hasSecretBody }, options, signal);
}

export function parseTokenResponse(tokenUrl: string, response: HttpResponse): ExpiringValue<string> {
  const server = `the token server ${getEndpoint(new URL(tokenUrl))}`;
  if (response.status >= 400) {
    const error = http.createStatusError(server, response);
    const codes = [OAUTH_ERROR_CODE.exec(response.body)?.[1], ENTRA_CODE.exec(response.body)?.[0]].filter(Boolean);
    throw codes.length > 0 ? new TriggerError(error.code, `${error.message} (${codes.join(", ")})`, error) : error;
  }
  const isForm = response.status === 200 && /(^|&)access_token=/.test(response.body) && !/^\s*\{/.test(response.body);
  const fields = isForm
    ? Object.fromEntries(new URLSearchParams(response.body.trim()))
    : http.parseJsonResponse(server, response);
  const { data } = tokenResponseSchema.safeParse(fields);
  if (!data) throw new TriggerError("invalid-response", `invalid response from ${server}: expected access_token`);
  return withTtl(data.access_token, (data.expires_in || DEFAULT_TTL_SECONDS) * 1000);
}

export const oauth2Provider: AuthProvider<"oauth2"> = {
  field: "oauth2",
  doc: "The client credentials flow.",
  validate: ({ clientId, tokenUrl }) => [
    [!clientId, "clientId", "oauth2 requires clientId"],
    [!parseUrl(tokenUrl, ["http", "https"]), "tokenUrl", "tokenUrl must be a URL that starts with http:// or https://"],
  ],
  listParameters: () => undefined,
  async resolve({ tokenUrl, clientId, clientSecret, scopes, tokenUrlParams }, resolution, namespace) {
    const endpointParams = new URLSearchParams(tokenUrlParams).toString();
    const values = { oauthTokenURI: tokenUrl, clientID: clientId, scopes: scopes?.join(","), endpointParams };
    for (const [parameter, value] of Object.entries(values)) if (value) resolution.setValue(parameter, value);
    const ref = clientSecret?.valueFrom.secretKeyRef;
    if (ref) await secretProvider.resolve?.([{ ...ref, parameter: "clientSecret" }], resolution, namespace);
  },
};
