// Cloud Monitoring, Cloud Storage, Secret Manager and Google's token exchange as in their API references.
import { generateKeyPairSync, verify } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createScratchDir } from "../../harness/process/cleanup.ts";
import { type FakeResponse, type FakeServer, startFakeServer } from "./http-server.ts";

export interface FakeGoogle extends FakeServer {
  /** The JSON key of a service account in project `shop`. */
  key: string;
  /** By subscription or topic ID: the latest value, or a complete response, or the latest values of the series on each page. Any other ID has no data. */
  metrics: Map<string, number | FakeResponse | number[][]>;
  /** For timeSeries.list, by the first quoted value after the metric type in the filter. The values are as in `metrics`. */
  series: FakeGoogle["metrics"];
  /** By bucket, the size of each object by name. A page has `STORAGE_PAGE_SIZE` objects. */
  buckets: Map<string, Record<string, number>>;
  /** By `PROJECT/ID/VERSION`. */
  secrets: Map<string, string | FakeResponse>;
  /** Directs the controller to this server, with an identity in project `platform`, and disables metadata server detection. */
  env: Record<string, string>;
}

const FEDERATED = "federated-access-token";
const ACCESS_TOKEN_TYPE = "urn:ietf:params:oauth:token-type:access_token";
const STORAGE_PAGE_SIZE = 2;

type PointData = { values: object[]; timeInterval: object };

function buildSeries(latest: number): { pointData: PointData[] } {
  const pointData = [latest, 999].map((value, minutesAgo) => ({
    values: [Number.isInteger(value) ? { int64Value: String(value) } : { doubleValue: value }],
    timeInterval: { endTime: new Date(Date.now() - minutesAgo * 60_000).toISOString() },
  }));
  return { pointData };
}

/** Empty fields are omitted, as in the JSON form of a protocol buffer. */
function buildPage(pages: number[][], pageToken = "0"): object {
  const index = Number(pageToken);
  const values = pages[index] ?? [];
  return {
    ...(values.length > 0 && { timeSeriesDescriptor: {}, timeSeriesData: values.map(buildSeries) }),
    ...(index + 1 < pages.length && { nextPageToken: String(index + 1) }),
  };
}

function listTimeSeries(series: FakeGoogle["series"], { searchParams }: URL): FakeResponse {
  const known = series.get(/metric.type=".*?".*?"(.*?)"/.exec(searchParams.get("filter") ?? "")?.[1] ?? "") ?? [[]];
  const pages = typeof known === "number" ? [[known]] : known;
  if (!Array.isArray(pages)) return pages;
  const index = Number(searchParams.get("pageToken"));
  const timeSeries = (pages[index] ?? []).map((latest) => ({
    points: buildSeries(latest).pointData.map(({ values, timeInterval }) => ({
      value: values[0],
      interval: timeInterval,
    })),
  }));
  const nextPageToken = index + 1 < pages.length ? String(index + 1) : undefined;
  return { body: { ...(timeSeries.length > 0 && { timeSeries, unit: "1" }), nextPageToken } };
}

function listObjects(objects: Record<string, number> | undefined, { searchParams }: URL): FakeResponse {
  if (!objects) return { status: 404, body: { error: { code: 404, message: "The specified bucket does not exist." } } };
  const [prefix, delimiter] = [searchParams.get("prefix") ?? "", searchParams.get("delimiter")];
  const matches = Object.entries(objects)
    .filter(([name]) => name.startsWith(prefix) && !(delimiter && name.includes(delimiter, prefix.length)))
    .map(([, size]) => ({ size: String(size) }));
  const start = Number(searchParams.get("pageToken"));
  const end = start + STORAGE_PAGE_SIZE;
  const items = matches.length > 0 ? matches.slice(start, end) : undefined;
  return { body: { kind: "storage#objects", items, nextPageToken: end < matches.length ? String(end) : undefined } };
}

function accessSecret(secret: string | FakeResponse = { status: 404 }): FakeResponse {
  return typeof secret === "string" ? { body: { payload: { data: Buffer.from(secret).toString("base64") } } } : secret;
}

/** The claim that a self-signed JWT needs for the API at `path`. */
function getRequiredClaim(path: string): [name: string, value: string] {
  if (path.startsWith("/storage/")) return ["scope", "https://www.googleapis.com/auth/cloud-platform"];
  return ["aud", `https://${path.includes("/secrets/") ? "secretmanager" : "monitoring"}.googleapis.com/`];
}

export async function startGoogle(): Promise<FakeGoogle> {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const metrics: FakeGoogle["metrics"] = new Map();
  const [series, buckets, secrets] = [new Map(), new Map(), new Map()];

  function isValid(token: string, path: string): boolean {
    const [header, claims = "", signature = ""] = token.split(".");
    const isSigned = verify(
      "sha256",
      Buffer.from(`${header}.${claims}`),
      publicKey,
      Buffer.from(signature, "base64url"),
    );
    const [name, value] = getRequiredClaim(path);
    return isSigned && JSON.parse(Buffer.from(claims, "base64url").toString())[name] === value;
  }

  const server = await startFakeServer(({ url, headers, body }) => {
    if (url.pathname === "/v1/token")
      return {
        body: { access_token: FEDERATED, issued_token_type: ACCESS_TOKEN_TYPE, token_type: "Bearer", expires_in: 3600 },
      };
    const token = headers.authorization?.replace("Bearer ", "") ?? "";
    if (token !== FEDERATED && !isValid(token, url.pathname))
      return { status: 401, body: { error: { status: "UNAUTHENTICATED" } } };
    const bucket = /^\/storage\/v1\/b\/([^/]+)\/o$/.exec(url.pathname)?.[1];
    if (bucket) return listObjects(buckets.get(bucket), url);
    const secret = /^\/v1\/projects\/(.+)\/secrets\/(.+)\/versions\/(.+):access$/.exec(url.pathname);
    if (secret) return accessSecret(secrets.get(secret.slice(1).join("/")));
    if (/^\/v3\/projects\/[^/]+\/timeSeries$/.test(url.pathname)) return listTimeSeries(series, url);
    if (url.pathname.endsWith("/prometheus/api/v1/query"))
      return { body: { status: "success", data: { resultType: "scalar", result: [0, "7"] } } };
    if (!/^\/v3\/projects\/[^/]+\/timeSeries:query$/.test(url.pathname)) return { status: 404 };
    const { query, pageToken } = JSON.parse(body);
    const known = metrics.get(/(?:subscription|topic)_id == '(.*?)'/.exec(query)?.[1] ?? "");
    if (typeof known === "number") return { body: buildPage([[known]]) };
    if (Array.isArray(known)) return { body: buildPage(known, pageToken) };
    return known ?? { body: { timeSeriesDescriptor: {} } };
  });

  const dir = createScratchDir("google");
  const identity = {
    type: "external_account",
    audience: "//iam.googleapis.com/locations/global/workforcePools/test/providers/test",
    subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
    token_url: `${server.url}/v1/token`,
    credential_source: { file: join(dir, "token") },
  };
  writeFileSync(join(dir, "token"), "subject-token");
  writeFileSync(join(dir, "identity.json"), JSON.stringify(identity));
  const key = {
    type: "service_account",
    project_id: "shop",
    client_email: "scaler@shop.iam.gserviceaccount.com",
    private_key: privateKey.export({ type: "pkcs8", format: "pem" }),
  };
  const env = {
    CLOUDSDK_API_ENDPOINT_OVERRIDES_MONITORING: server.url,
    CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER: server.url,
    CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE: server.url,
    CLOUDSDK_CORE_PROJECT: "platform",
    GOOGLE_APPLICATION_CREDENTIALS: join(dir, "identity.json"),
    METADATA_SERVER_DETECTION: "none",
  };
  return { ...server, key: JSON.stringify(key), metrics, series, buckets, secrets, env };
}
