// The GitHub REST API for one credential: App tokens, conditional requests and the rate limit.
import { createPrivateKey, sign } from "node:crypto";
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { z } from "zod";
import { acquireHttp, buildRequestUrl, type HttpClient, type HttpResponse, parseResponse } from "../../../net/http.ts";
import { ClientCache, type ClientHandle } from "../../../util/client-cache.ts";
import { TriggerError } from "../../../util/errors.ts";
import { ExpiringCache, type ExpiringValue, withTtl } from "../../../util/expiring-cache.ts";
import type { ScalerContext } from "../../definition.ts";
import type { GitHubValues } from "./parameters.ts";

type Login = Pick<GitHubValues, "githubApiURL" | "personalAccessToken" | "applicationID" | "installationID" | "appKey">;

export interface ApiRequest<T> {
  path: string[];
  query: Record<string, string | number>;
  schema: z.ZodType<T>;
  useEtag: boolean;
}

const HEADERS = { accept: "application/vnd.github+json", "x-github-api-version": "2022-11-28" };
/** GitHub's secondary rate limit penalizes many concurrent requests. */
const MAX_CONCURRENT_REQUESTS = 4;
const CACHE_OPTIONS = { max: 10_000, maxSize: 8 * 2 ** 20 };
const MIN_BACKOFF_MS = 60_000;
const MAX_BACKOFF_MS = 3_600_000;
const TOKEN_TTL_MS = 3_600_000;
const RATE_LIMIT_HINT = "set enableEtags, list fewer repos, use a GitHub App, or set a longer pollingInterval";

const tokenSchema = z.object({ token: z.string() }).describe("an installation token");
const tokens = new ExpiringCache<string>();

function createAppJwt({ applicationID, appKey = "" }: Login): string {
  const now = Math.floor(Date.now() / 1000);
  // GitHub allows at most 10 minutes, and recommends a margin for clock drift.
  const parts = [
    { alg: "RS256", typ: "JWT" },
    { iat: now - 60, exp: now + 480, iss: String(applicationID) },
  ];
  const unsigned = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  try {
    return `${unsigned}.${sign("sha256", Buffer.from(unsigned), createPrivateKey(appKey)).toString("base64url")}`;
  } catch {
    throw new TriggerError("invalid-config", "appKey is not a PEM private key");
  }
}

/** How long to send no request after this response, or undefined if it reports no exhausted rate limit. */
function getBackoffMs({ status, headers, body }: HttpResponse): number | undefined {
  const isRejected = status === 403 || status === 429;
  if (isRejected && Number(headers["retry-after"]) > 0) return Number(headers["retry-after"]) * 1000;
  if (headers["x-ratelimit-remaining"] === "0") {
    const untilResetMs = Number(headers["x-ratelimit-reset"]) * 1000 - Date.now();
    return untilResetMs > 0 ? untilResetMs : isRejected ? MIN_BACKOFF_MS : undefined;
  }
  return status === 429 || (isRejected && /rate limit/i.test(body)) ? MIN_BACKOFF_MS : undefined;
}

export class GitHubApi {
  readonly endpoint: string;
  /** From the latest response. */
  remainingRequests: number | undefined;
  #blockedUntil = 0;
  readonly #limit = pLimit(MAX_CONCURRENT_REQUESTS);
  /** By URL. It holds parsed values, which omit nearly all of each response. */
  readonly #responses = new LRUCache<string, { etag: string; value: unknown }>(CACHE_OPTIONS);

  constructor(
    private readonly login: Login,
    private readonly http: ClientHandle<HttpClient>,
  ) {
    this.endpoint = http.value.endpoint;
  }

  get<T>(request: ApiRequest<T>, signal: AbortSignal): Promise<T> {
    return this.#limit(() => this.#sendRequest(request, signal));
  }

  close(): void {
    this.http.release();
  }

  async #sendRequest<T>({ path, query, schema, useEtag }: ApiRequest<T>, signal: AbortSignal): Promise<T> {
    signal.throwIfAborted();
    this.#assertNotBlocked();
    const url = buildRequestUrl({ url: this.login.githubApiURL, path, query });
    const cached = useEtag ? this.#responses.get(url.href) : undefined;
    const authorization = `Bearer ${await this.#getToken(signal)}`;
    const headers = { ...HEADERS, authorization, ...(cached && { "if-none-match": cached.etag }) };
    const response = await this.http.value.send({ url, headers }, signal);
    this.#recordRateLimit(response);
    if (cached && response.status === 304) return cached.value as T;
    if (response.status === 401) tokens.invalidate(this.login);
    const value = parseResponse(this.endpoint, response, schema, {
      403: "give the token or App read access to Actions and to repository metadata",
      404: "check githubApiURL, owner, runnerScope and repos",
    });
    const { etag } = response.headers;
    if (useEtag && etag) this.#responses.set(url.href, { etag, value }, { size: JSON.stringify(value).length });
    return value;
  }

  #recordRateLimit(response: HttpResponse): void {
    const remaining = Number(response.headers["x-ratelimit-remaining"]);
    if (Number.isInteger(remaining)) this.remainingRequests = remaining;
    const backoffMs = getBackoffMs(response);
    if (backoffMs === undefined) return;
    this.#blockedUntil = Date.now() + Math.min(backoffMs, MAX_BACKOFF_MS);
    if (response.status >= 400) this.#assertNotBlocked();
  }

  #assertNotBlocked(): void {
    const retryAfterMs = this.#blockedUntil - Date.now();
    if (retryAfterMs <= 0) return;
    const message = `the rate limit of ${this.endpoint} is exhausted until ${new Date(this.#blockedUntil).toISOString()}`;
    throw new TriggerError("rate-limited", message, { remediation: RATE_LIMIT_HINT, retryAfterMs });
  }

  async #getToken(signal: AbortSignal): Promise<string> {
    if (!this.login.appKey) return this.login.personalAccessToken ?? "";
    return (await tokens.get(this.login, signal, (shared) => this.#createInstallationToken(shared))).value;
  }

  async #createInstallationToken(signal: AbortSignal): Promise<ExpiringValue<string>> {
    const path = ["app", "installations", String(this.login.installationID), "access_tokens"];
    const headers = { ...HEADERS, authorization: `Bearer ${createAppJwt(this.login)}` };
    const request = { url: this.login.githubApiURL, path, method: "POST", body: "", headers } as const;
    const { token } = parseResponse(this.endpoint, await this.http.value.send(request, signal), tokenSchema, {
      401: "check applicationID and appKey",
      404: "check installationID",
    });
    return withTtl(token, TOKEN_TTL_MS);
  }
}

const clients = new ClientCache<GitHubApi>();

/** Triggers in one namespace with the same credential share a client, because they share a rate limit. */
export function acquireGitHubApi(values: GitHubValues, context: ScalerContext): ClientHandle<GitHubApi> {
  const { githubApiURL, personalAccessToken, applicationID, installationID, appKey } = values;
  const login = { githubApiURL, personalAccessToken, applicationID, installationID, appKey };
  const createApi = (): GitHubApi => new GitHubApi(login, acquireHttp(githubApiURL, {}, context));
  return clients.acquire([login, context.owner.namespace, context.allowLinkLocal], createApi);
}
