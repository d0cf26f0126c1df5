// The one HTTP client of triggers and token servers. Its errors contain no path, query, header or response body.

import http from "node:http";
import https from "node:https";
import type { z } from "zod";
import { ClientCache, type ClientHandle } from "../util/client-cache.ts";
import { TriggerError, type TriggerErrorCode } from "../util/errors.ts";
import { getEgressSocketOptions, stripBrackets } from "./egress-policy.ts";
import { readBody } from "./http-body.ts";
import type { HttpRequest, HttpResponse } from "./http-message.ts";
import { observeRequest } from "./http-observer.ts";
import { toNetworkError } from "./network-error.ts";
import { findProxy } from "./proxy.ts";
import { createProxyAgent } from "./proxy-agent.ts";
import { buildProxyHeaders, createProxyLoginError, isSocksProxy } from "./proxy-tunnel.ts";
import { withAbortHandler } from "./reconnecting-connection.ts";
import { buildRedirect } from "./redirect.ts";
import { SocketQueue } from "./socket-queue.ts";
import { buildTlsOptions, pickTlsValues, type TlsValues } from "./tls.ts";
import { buildBasicAuthorization, getCredentials, getEndpoint } from "./url.ts";

export type { HttpRequest, HttpResponse };

const MAX_SOCKETS = 16;
const LARGE_RESPONSE = { length: 2 ** 20, reuseMs: 1000 };
/** In one redirect chain, as in Go. */
const MAX_REQUESTS = 10;
const MAX_RETRY_AFTER_MS = 600_000;

export interface ConnectionOverrides {
  /** Replaces the proxy from the environment. */
  proxy?: URL;
  /** The name to verify in the server's certificate, if it is not the URL's host. */
  serverName?: string;
}

/** Replaces the default remediation for each status that it lists. */
export type StatusRemediations = Record<number, string>;

function parseRetryAfterMs(header = ""): number | undefined {
  const delayMs = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return delayMs > 0 ? Math.min(delayMs, MAX_RETRY_AFTER_MS) : undefined;
}

const STATUS_ERRORS: Record<number, [code: TriggerErrorCode, remediation: string]> = {
  401: ["unauthenticated", "check the credentials"],
  403: ["forbidden", "check the permissions of the credentials"],
  404: ["not-found", "check the path in the address"],
  429: ["rate-limited", "set a longer pollingInterval"],
};

export function createStatusError(endpoint: string, { status, headers }: HttpResponse, hint?: string): TriggerError {
  const otherCode = status >= 500 ? "unavailable" : status >= 400 ? "invalid-config" : "invalid-response";
  const [code, remediation] = STATUS_ERRORS[status] ?? [otherCode];
  const options = { remediation: hint ?? remediation, retryAfterMs: parseRetryAfterMs(headers["retry-after"]) };
  return new TriggerError(code, `${endpoint} returned ${status} ${http.STATUS_CODES[status] ?? ""}`.trim(), options);
}

export function createInvalidResponseError(endpoint: string, expected = "another JSON structure"): TriggerError {
  const remediation = "check the port and path in the address";
  return new TriggerError("invalid-response", `invalid response from ${endpoint}: expected ${expected}`, {
    remediation,
  });
}

/** Throws unless the status is 2xx and the body is JSON. */
export function parseJsonResponse(endpoint: string, response: HttpResponse, hints?: StatusRemediations): unknown {
  const { status, body } = response;
  if (status < 200 || status > 299) throw createStatusError(endpoint, response, hints?.[status]);
  try {
    return JSON.parse(body);
  } catch {
    throw createInvalidResponseError(endpoint, "JSON");
  }
}

/** Also throws unless the body matches `schema`, whose description names it in the error. */
export function parseResponse<T>(
  endpoint: string,
  response: HttpResponse,
  schema: z.ZodType<T>,
  hints?: StatusRemediations,
): T {
  const result = schema.safeParse(parseJsonResponse(endpoint, response, hints));
  if (!result.success) throw createInvalidResponseError(endpoint, schema.description);
  return result.data;
}

export function buildRequestUrl({ url: base, path, query = {} }: HttpRequest): URL {
  const url = new URL(base);
  if (path) url.pathname = [url.pathname.replace(/\/+$/, ""), ...path.map(encodeURIComponent)].join("/");
  for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
  return url;
}

/** Encodes `path`, `query`, `json` and `form`, and adds the default headers. */
function encodeRequest(request: HttpRequest): HttpRequest {
  const { url, json, form } = request;
  const body = form ? new URLSearchParams(form).toString() : json ? JSON.stringify(json) : request.body;
  const user = getCredentials(url);
  const headers: Record<string, string> = { "user-agent": "keda-ts" };
  if (user) headers.authorization = buildBasicAuthorization(user.username, user.password);
  if (form || json) headers["content-type"] = form ? "application/x-www-form-urlencoded" : "application/json";
  const { bytes } = request;
  const payload = body ?? bytes;
  if (payload !== undefined) headers["content-length"] = String(Buffer.byteLength(payload));
  for (const [name, value] of Object.entries(request.headers ?? {})) {
    try {
      http.validateHeaderName(name);
      http.validateHeaderValue(name, value);
    } catch {
      throw new TriggerError("invalid-config", "a header has a character that HTTP forbids, such as a line break");
    }
    headers[name.toLowerCase()] = value;
  }
  const { method = body ? "POST" : "GET", secretParameters, hasSecretBody, trustsRedirects, lineFilter } = request;
  return {
    url: buildRequestUrl(request),
    method,
    headers,
    body,
    bytes,
    secretParameters,
    hasSecretBody,
    trustsRedirects,
    lineFilter,
  };
}

export class HttpClient {
  /** Safe to show. */
  readonly endpoint: string;
  readonly #transport: typeof http | typeof https;
  readonly #agent: http.Agent;
  readonly #options: https.RequestOptions;
  /** Set if requests go to an HTTP proxy without a tunnel. */
  readonly #forwardProxy: URL | undefined;
  readonly #requests = new SocketQueue<HttpResponse>(MAX_SOCKETS);
  readonly #largeResponses = new Map<string, HttpResponse>();

  constructor(
    origin: URL,
    private readonly tls: TlsValues,
    private readonly allowLinkLocal: boolean,
    private readonly overrides: ConnectionOverrides = {},
  ) {
    const isSecure = origin.protocol === "https:";
    const { proxy = findProxy(origin), serverName } = overrides;
    const options = {
      ...getEgressSocketOptions(origin.hostname, allowLinkLocal),
      ...(isSecure && buildTlsOptions(tls)),
      ...(serverName && { servername: serverName }),
      keepAlive: true,
      maxSockets: MAX_SOCKETS,
    };
    const isForwarding = proxy && !isSecure && !isSocksProxy(proxy);
    this.endpoint = getEndpoint(origin);
    this.#transport = isSecure ? https : http;
    this.#forwardProxy = isForwarding ? proxy : undefined;
    this.#agent = proxy
      ? createProxyAgent({ origin, proxy, allowLinkLocal, isForwarding }, options)
      : new this.#transport.Agent(options);
    this.#options = { agent: this.#agent, host: stripBrackets(origin.hostname), port: origin.port || undefined };
  }

  /** Resolves for any status. Concurrent identical GET requests are sent once. */
  async send(options: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
    const request = encodeRequest(options);
    const key = `${request.url.href} ${JSON.stringify([request.headers, request.lineFilter, request.body])}`;
    const sendRequest = async (shared: AbortSignal): Promise<HttpResponse> => {
      const response = await this.#followRedirects(request, shared);
      if (options.reusesLargeResponse && response.body.length > LARGE_RESPONSE.length) {
        this.#largeResponses.set(key, response);
        setTimeout(() => this.#largeResponses.delete(key), LARGE_RESPONSE.reuseMs).unref();
      }
      return response;
    };
    const recent = options.reusesLargeResponse && this.#largeResponses.get(key);
    return recent || this.#requests.run(key, signal, sendRequest, { canMerge: request.method === "GET" });
  }

  close(): void {
    this.#agent.destroy();
  }

  async #followRedirects(initial: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
    let [request, tls] = [initial, this.tls];
    for (let requestCount = 0; requestCount < MAX_REQUESTS; requestCount++) {
      const isOwnOrigin = getEndpoint(request.url) === this.endpoint;
      const client = isOwnOrigin ? this : new HttpClient(request.url, tls, this.allowLinkLocal, this.overrides);
      const response = await observeRequest(client.#sendRequest(request, signal))
        .catch((error: unknown) => {
          throw signal.aborted ? signal.reason : toNetworkError(client.endpoint, error);
        })
        .finally(() => isOwnOrigin || client.close());
      if (client.#forwardProxy && response.status === 407) throw createProxyLoginError(client.#forwardProxy);
      const redirect = buildRedirect(request, response);
      if (!redirect) return response;
      request = redirect.request;
      if (!redirect.keepsCredentials) tls = { ca: tls.ca, unsafeSsl: tls.unsafeSsl };
    }
    throw new TriggerError("invalid-response", `${this.endpoint} still redirects after ${MAX_REQUESTS} requests`);
  }

  #sendRequest(request: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
    const { url, method, body } = request;
    const path = `${this.#forwardProxy ? this.endpoint : ""}${url.pathname}${url.search}`;
    const headers = { ...request.headers, ...(this.#forwardProxy && buildProxyHeaders(this.#forwardProxy)) };
    const { promise, resolve, reject } = Promise.withResolvers<HttpResponse>();
    // A request that is waiting for a proxy tunnel has no socket yet, and emits no error when it is aborted.
    return withAbortHandler(signal, reject, () => {
      const outgoing = this.#transport.request({ ...this.#options, path, method, headers, signal });
      let hasResponse = false;
      outgoing.on("response", (incoming) => {
        hasResponse = true;
        const head = { status: incoming.statusCode ?? 0, headers: incoming.headers };
        readBody(incoming, this.endpoint, request.lineFilter).then((text) => resolve({ ...head, body: text }), reject);
      });
      outgoing.on("error", (error: NodeJS.ErrnoException) => {
        // The server may close an idle connection just as it is reused.
        const wasStale = outgoing.reusedSocket && !hasResponse && !signal.aborted && error.code === "ECONNRESET";
        if (wasStale) this.#sendRequest(request, signal).then(resolve, reject);
        else reject(error);
      });
      outgoing.end(body ?? request.bytes);
      return promise;
    });
  }
}

const clients = new ClientCache<HttpClient>();

/**
 * The shared client for a URL's origin and TLS settings. Credentials belong to each request. Each namespace has its own
 * client, so that slow requests cannot hold the sockets of another.
 */
export function acquireHttp(
  url: URL,
  tls: TlsValues,
  { allowLinkLocal, owner }: { allowLinkLocal: boolean; owner: { namespace: string } },
): ClientHandle<HttpClient> {
  const key = [getEndpoint(url), pickTlsValues(tls), allowLinkLocal, owner.namespace];
  return clients.acquire(key, () => new HttpClient(url, tls, allowLinkLocal));
}

/** Sends an infrequent request, such as for a token, on its own connection. */
export async function sendOnce(
  request: HttpRequest,
  options: ConnectionOverrides & { tls?: TlsValues; allowLinkLocal: boolean },
  signal: AbortSignal,
): Promise<HttpResponse> {
  const client = new HttpClient(request.url, options.tls ?? {}, options.allowLinkLocal, options);
  return client.send(request, signal).finally(() => client.close());
}
