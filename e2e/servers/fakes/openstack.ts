// Keystone's tokens, Gnocchi's measures and Swift's containers on one port, as in their API references.
import { type FakeResponse, type FakeServer, type RecordedRequest, startFakeServer } from "./http-server.ts";

export interface FakeOpenStack extends FakeServer {
  /** The valid tokens. */
  tokens: Set<string>;
}

export interface OpenStackState {
  /** The values of each metric, oldest first. */
  metrics: Record<string, number[]>;
  /** The sorted object names of each container. */
  containers: Record<string, string[]>;
}

const PAGE_SIZE = 2;

function respondToContainer({ method, url: { searchParams } }: RecordedRequest, names: string[]): FakeResponse {
  if (method === "HEAD") return { status: 204, headers: { "x-container-object-count": `${names.length}` } };
  const { prefix = "", delimiter, marker = "" } = Object.fromEntries(searchParams);
  const entries = new Map<string, object>();
  for (const name of names.filter((candidate) => candidate.startsWith(prefix))) {
    const subdir = delimiter && name.slice(0, name.indexOf(delimiter, prefix.length) + 1);
    if ((subdir || name) > marker) entries.set(subdir || name, subdir ? { subdir } : { name, bytes: 1 });
  }
  return { body: [...entries.values()].slice(0, PAGE_SIZE) };
}

/** The user and the application credential are both `monitor`, with `secret`. The only region is `east`. */
export async function startOpenStack(secret: string, { metrics, containers }: OpenStackState): Promise<FakeOpenStack> {
  const tokens = new Set<string>();

  function issueToken({ url, body }: RecordedRequest): FakeResponse {
    const { identity } = JSON.parse(body).auth;
    const login = identity.methods[0] === "password" ? identity.password.user : identity.application_credential;
    if (login.id !== "monitor" || (login.password ?? login.secret) !== secret)
      return { status: 401, body: { error: { code: 401, title: "Unauthorized", message: "Invalid credentials" } } };
    const token = `${secret}-${crypto.randomUUID()}`;
    tokens.add(token);
    const endpoints = [
      { interface: "admin", region: "east", url: `${url.origin}/admin` },
      { interface: "public", region: "east", url: `${url.origin}/swift/AUTH_shop` },
    ];
    const catalog = [{ type: "object-store", endpoints }];
    return { status: 201, headers: { "x-subject-token": token }, body: { token: { catalog } } };
  }

  const server = await startFakeServer((request) => {
    const { pathname, searchParams } = request.url;
    if (pathname === "/v3/auth/tokens" && request.method === "POST") return issueToken(request);
    if (!tokens.has(String(request.headers["x-auth-token"]))) return { status: 401 };
    const names = containers[/^\/swift\/AUTH_shop\/(\w+)$/.exec(pathname)?.[1] ?? ""];
    if (names) return respondToContainer(request, names);
    const values = metrics[/^\/v1\/metric\/(\w+)\/measures$/.exec(pathname)?.[1] ?? ""];
    const measures = values?.map((value) => [
      searchParams.get("start")?.replace(/\.\d+Z$/, "+00:00"),
      Number(searchParams.get("granularity")),
      value,
    ]);
    return measures ? { body: measures } : { status: 404 };
  });
  return { ...server, tokens };
}
