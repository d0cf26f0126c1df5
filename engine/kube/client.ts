// The transport to the API server. Requests go through node:https, because
// the client library's own transport fails on Bun, loses idle watches on Deno, and reuses no connection.
import http from "node:http";
import https from "node:https";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { VERSION } from "../util/version.ts";
import type { ClusterConfig } from "./cluster-config.ts";
import type { ExecCredential } from "./exec-plugin.ts";

export const FIELD_MANAGER = "keda-ts";

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** For `.catch`: a 404 becomes undefined. */
export function ignoreNotFound(error: unknown): undefined {
  if (!hasStatus(error, 404)) throw error;
}

export interface RequestOptions {
  body?: unknown;
  contentType?: string;
  accept?: string;
  query?: Record<string, string | number | undefined>;
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Throws to stop the request. Runs just before each attempt is sent. */
  guard?: () => void;
  /** Default: the current credential of the kubeconfig's exec plugin, if it has one. */
  execCredential?: ExecCredential;
}

export interface ClientOptions {
  /** Default 10 s. */
  timeoutMs?: number;
  /** Sent with every request, such as Impersonate-User. */
  headers?: Record<string, string | string[]>;
  /** Replaces the default agent, as for a proxy. */
  agent?: http.Agent;
}

export const AGENT_OPTIONS: http.AgentOptions = { keepAlive: true, maxFreeSockets: 16 };
const THROTTLED_ATTEMPTS = 3;
const CREDENTIALS_TTL_MS = 1000;

function applyExecCredential(options: https.RequestOptions, credential: ExecCredential = {}): https.RequestOptions {
  const { token, clientCertificateData: cert, clientKeyData: key } = credential;
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  return { ...options, ...(cert && { cert, key }), headers };
}

export class KubeClient {
  readonly #server: string;
  readonly #transport: typeof http | typeof https;
  readonly #agent: http.Agent;
  #credentials: { options: Promise<https.RequestOptions>; at: number } | undefined;

  constructor(
    readonly config: ClusterConfig,
    private readonly options: ClientOptions = {},
  ) {
    this.#server = config.getCurrentCluster().server;
    this.#transport = this.#server.startsWith("http:") ? http : https;
    this.#agent = options.agent ?? new this.#transport.Agent(AGENT_OPTIONS);
  }

  get<T>(path: string, options?: RequestOptions): Promise<T> {
    return this.request("GET", path, options);
  }

  create<T>(path: string, body: unknown, options?: RequestOptions): Promise<T> {
    return this.request("POST", path, { ...options, body });
  }

  replace<T>(path: string, body: unknown, options?: RequestOptions): Promise<T> {
    return this.request("PUT", path, { ...options, body });
  }

  /** An array is a JSON patch, and an object a merge patch. */
  patch<T>(path: string, body: object, options?: RequestOptions): Promise<T> {
    const contentType = `application/${Array.isArray(body) ? "json" : "merge"}-patch+json`;
    return this.request("PATCH", path, { ...options, body, contentType });
  }

  /** Server-side apply. */
  apply<T>(path: string, body: object, options?: RequestOptions): Promise<T> {
    const query = { force: "true", fieldManager: FIELD_MANAGER };
    return this.request("PATCH", path, { ...options, body, query, contentType: "application/apply-patch+yaml" });
  }

  delete(path: string, options?: RequestOptions): Promise<unknown> {
    return this.request("DELETE", path, options).catch(ignoreNotFound);
  }

  async request<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    const timeoutMs = options.timeoutMs ?? this.options.timeoutMs ?? 10_000;
    for (let attempt = 1; ; attempt++) {
      // An interactive login does not count towards the timeout.
      const execCredential = this.config.execPlugin && (await this.config.execPlugin.getCredential());
      const deadline = new AbortController();
      const timer = setTimeout(() => deadline.abort(), timeoutMs);
      const signal = options.signal ? AbortSignal.any([options.signal, deadline.signal]) : deadline.signal;
      try {
        return (await json(await this.open(method, path, { ...options, signal, execCredential }))) as T;
      } catch (error) {
        if (deadline.signal.aborted) {
          this.dropIdleConnections();
          throw new Error(`the API server at ${this.#server} did not respond within ${timeoutMs / 1000}s`);
        }
        if (!hasStatus(error, 429) || attempt === THROTTLED_ATTEMPTS) throw error;
        const { retryAfterMs = Math.min(1000, timeoutMs) } = error as ApiError;
        if (retryAfterMs > timeoutMs) throw error;
        await sleep(retryAfterMs);
      } finally {
        clearTimeout(timer);
      }
    }
  }

  /** Sends a request and returns the successful response unread. Only `signal` bounds it in time. */
  async open(method: string, path: string, options: RequestOptions): Promise<http.IncomingMessage> {
    const { execPlugin } = this.config;
    const execCredential = options.execCredential ?? (await execPlugin?.getCredential());
    const credentials = applyExecCredential(await this.#getCredentials(), execCredential);
    const query = Object.entries(options.query ?? {}).filter(([, value]) => value !== undefined);
    const search = query.length > 0 ? `?${new URLSearchParams(query as [string, string][])}` : "";
    const body = options.body === undefined ? undefined : Buffer.from(JSON.stringify(options.body));
    const headers = {
      ...credentials.headers,
      ...this.options.headers,
      "user-agent": `${FIELD_MANAGER}/${VERSION}`,
      accept: options.accept ?? "application/json",
      ...(body && { "content-type": options.contentType ?? "application/json", "content-length": body.length }),
    };
    const agent = this.#agent;
    options.guard?.();
    const { promise, resolve, reject } = Promise.withResolvers<http.IncomingMessage>();
    const { signal } = options;
    // A request that is waiting for a proxy tunnel has no socket yet, and emits no error when it is aborted.
    const onAbort = (): void => reject(signal?.reason);
    signal?.addEventListener("abort", onAbort);
    this.#transport
      .request(this.#server + path + search, { ...credentials, method, headers, agent, signal }, resolve)
      .on("error", reject)
      .end(body);
    const response = await promise.finally(() => signal?.removeEventListener("abort", onAbort));
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    if (status === 401) {
      this.#credentials = undefined;
      execPlugin?.invalidate(execCredential);
    }
    const rejection = (await json(response).catch(() => undefined)) as { message?: string } | undefined;
    const retryAfterMs = Number(response.headers["retry-after"]) * 1000 || undefined;
    throw new ApiError(status, rejection?.message ?? `the API server returned ${status}`, retryAfterMs);
  }

  /** When one connection is half-open, the idle ones probably are too. */
  dropIdleConnections(): void {
    for (const sockets of Object.values(this.#agent.freeSockets)) {
      for (const socket of sockets ?? []) socket.destroy();
    }
  }

  close(): void {
    this.#agent.destroy();
  }

  #getCredentials(): Promise<https.RequestOptions> {
    if (!this.#credentials || Date.now() - this.#credentials.at > CREDENTIALS_TTL_MS) {
      this.#credentials = { at: Date.now(), options: this.config.loadRequestOptions() };
    }
    return this.#credentials.options;
  }
}
