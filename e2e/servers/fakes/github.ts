// The repository, workflow run, job and installation token endpoints of GitHub's REST API. Each object has only the
// fields that keda-ts or KEDA reads.
import { createHash, type KeyObject, verify } from "node:crypto";
import { type FakeResponse, type FakeServer, type RecordedRequest, startFakeServer } from "./http-server.ts";

export interface GitHubJob {
  status: string;
  labels: string[];
  runner_name?: string;
}

export interface GitHubState {
  owner: string;
  token: string;
  /** By repository name. A run's ID is its index. */
  repositories: Record<string, { status: string; jobs: GitHubJob[] }[]>;
  /** The requests left in the rate limit. A 304 response uses none. */
  remaining: number;
  app?: { id: number; installationId: number; publicKey: KeyObject };
}

const NOT_FOUND = { status: 404, body: { message: "Not Found" } };
const UNAUTHORIZED = { status: 401, body: { message: "Bad credentials" } };

function createInstallationToken({ app, token }: GitHubState, { method, url, headers }: RecordedRequest): FakeResponse {
  const [header, claims = "", signature = ""] = headers.authorization?.replace("Bearer ", "").split(".") ?? [];
  const signed = Buffer.from(`${header}.${claims}`);
  if (!app || !verify("sha256", signed, app.publicKey, Buffer.from(signature, "base64url"))) return UNAUTHORIZED;
  const { iss, iat, exp } = JSON.parse(Buffer.from(claims, "base64url").toString());
  const now = Date.now() / 1000;
  if (Number(iss) !== app.id || iat > now || exp < now || exp > now + 600) return UNAUTHORIZED;
  if (method !== "POST" || url.pathname !== `/app/installations/${app.installationId}/access_tokens`) return NOT_FOUND;
  return { status: 201, body: { token, expires_at: new Date(Date.now() + 3_600_000).toISOString() } };
}

function getResource({ owner, repositories }: GitHubState, { pathname, searchParams }: URL): object | undefined {
  const pageSize = Math.min(Number(searchParams.get("per_page") ?? 30), 100);
  const getPage = <T>(items: T[]): T[] =>
    items.slice((Number(searchParams.get("page") ?? 1) - 1) * pageSize).slice(0, pageSize);
  if (new RegExp(`^/(orgs|users)/${owner}/repos$`).test(pathname))
    return getPage(Object.keys(repositories).map((name) => ({ name, archived: false })));
  const [, name = "", runId] =
    new RegExp(`^/repos/${owner}/([^/]+)/actions/runs(?:/(\\d+)/jobs)?$`).exec(pathname) ?? [];
  const runs = repositories[name];
  if (!runs) return undefined;
  if (runId) {
    const jobs = runs[Number(runId)]?.jobs.map((job, index) => ({
      id: Number(runId) * 1000 + index,
      ...job,
      runner_name: job.runner_name ?? null,
    }));
    return jobs && { total_count: jobs.length, jobs: getPage(jobs) };
  }
  const matching = runs
    .map(({ status }, id) => ({ id, status, repository: { name } }))
    .filter(({ status }) => status === searchParams.get("status"));
  return { total_count: matching.length, workflow_runs: getPage(matching) };
}

/** Tests may change `state` while the server runs. */
export function startGitHub(state: GitHubState): Promise<FakeServer> {
  return startFakeServer((request) => {
    if (request.url.pathname.startsWith("/app/")) return createInstallationToken(state, request);
    if (request.headers.authorization?.split(" ")[1] !== state.token) return UNAUTHORIZED;
    const buildLimitHeaders = (): Record<string, string> => ({
      "x-ratelimit-remaining": String(state.remaining),
      "x-ratelimit-reset": String(Math.floor(Date.now() / 1000) + 1800),
    });
    if (state.remaining === 0)
      return { status: 403, headers: buildLimitHeaders(), body: { message: "API rate limit exceeded" } };
    const body = getResource(state, request.url);
    if (!body) return NOT_FOUND;
    const etag = `W/"${createHash("sha256").update(JSON.stringify(body)).digest("hex")}"`;
    if (request.headers["if-none-match"] === etag) return { status: 304, headers: { etag, ...buildLimitHeaders() } };
    state.remaining--;
    return { headers: { etag, ...buildLimitHeaders() }, body };
  });
}
