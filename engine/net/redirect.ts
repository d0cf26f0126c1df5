// Builds the request that follows a redirect. Methods and bodies follow Go's net/http.
import { TriggerError } from "../util/errors.ts";
import type { HttpRequest, HttpResponse } from "./http-message.ts";
import { getEndpoint } from "./url.ts";

/** Any other header may be a credential, because a trigger can name its own. */
const PUBLIC_HEADERS = ["accept", "accept-encoding", "content-length", "content-type", "user-agent"];

export interface Redirect {
  request: HttpRequest;
  /** Whether the client certificate may be presented to the new origin. */
  keepsCredentials: boolean;
}

/** The same origin, or the same host after an upgrade from port 80 to 443. */
function isSameServer(from: URL, to: URL): boolean {
  const isUpgrade = to.protocol === "https:" && from.hostname === to.hostname && !from.port && !to.port;
  return isUpgrade || from.origin === to.origin;
}

function filterHeaders({ headers = {} }: HttpRequest, keep: (name: string) => boolean): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => keep(name)));
}

function removeCredentials(request: HttpRequest, endpoint: string): HttpRequest {
  if (request.hasSecretBody && request.body !== undefined) {
    const message = `${endpoint} redirects to another origin, and the request body contains credentials`;
    throw new TriggerError("policy", message, { remediation: "use the final address" });
  }
  const url = new URL(request.url);
  // A server often copies the query into Location.
  for (const name of request.secretParameters ?? []) if (url.searchParams.has(name)) url.searchParams.delete(name);
  return { ...request, url, headers: filterHeaders(request, (name) => PUBLIC_HEADERS.includes(name)) };
}

/** `request` has lower-case header names and its final URL. Returns undefined unless `response` is a redirect. */
export function buildRedirect(request: HttpRequest, { status, headers }: HttpResponse): Redirect | undefined {
  if (!headers.location || ![301, 302, 303, 307, 308].includes(status)) return undefined;
  const endpoint = getEndpoint(request.url);
  const url = URL.parse(headers.location, request.url.href);
  if (!url || !["http:", "https:"].includes(url.protocol))
    throw new TriggerError("invalid-response", `${endpoint} redirects to an address that is not an HTTP URL`);
  const next = { ...request, url };
  if (url.origin !== request.url.origin) next.headers = filterHeaders(next, (name) => name !== "host");
  if (request.trustsRedirects) {
    if (request.url.protocol === "https:" && url.protocol !== "https:")
      throw new TriggerError("policy", `${endpoint} redirects from https to http, which would expose the credentials`);
    return { request: next, keepsCredentials: true };
  }
  if (status < 307) {
    const remaining = filterHeaders(next, (name) => !name.startsWith("content-"));
    Object.assign(next, { method: "GET", body: undefined, bytes: undefined, headers: remaining });
  }
  const keepsCredentials = isSameServer(request.url, url);
  return { request: keepsCredentials ? next : removeCredentials(next, endpoint), keepsCredentials };
}
