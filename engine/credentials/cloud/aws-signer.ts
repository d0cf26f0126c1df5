// AWS Signature Version 4, for requests that the shared HTTP client sends. Import it dynamically.
import { createHash, createHmac, type Hash } from "node:crypto";
import { SignatureV4 } from "@smithy/signature-v4";
import { buildRequestUrl, type HttpRequest } from "../../net/http.ts";
import { encodeQuerySpaces } from "../../net/query-spaces.ts";
import type { AwsCredentials } from "./aws.ts";

export interface AwsSigningScope {
  /** The signing name, such as `sqs`, `aps` or `kafka-cluster`. */
  service: string;
  region: string;
  credentials: AwsCredentials;
}

type SignableRequest = Parameters<SignatureV4["presign"]>[0];

/** The hash interface that `SignatureV4` requires: an HMAC if `key` is given. */
class Sha256 {
  readonly #hash: Pick<Hash, "digest"> & { update(data: Uint8Array): unknown };

  constructor(key?: unknown) {
    this.#hash = key ? createHmac("sha256", key as string | Uint8Array) : createHash("sha256");
  }

  update(data: unknown): void {
    this.#hash.update(data as Uint8Array);
  }

  async digest(): Promise<Uint8Array> {
    return this.#hash.digest();
  }
}

function createSigner(scope: AwsSigningScope): SignatureV4 {
  return new SignatureV4({ ...scope, sha256: Sha256, applyChecksum: false });
}

function toSignableRequest(url: URL, method: string, headers: Record<string, string> = {}): SignableRequest {
  const { protocol, hostname, host, pathname: path, searchParams } = url;
  const query = Object.fromEntries(Array.from(searchParams.keys(), (name) => [name, searchParams.getAll(name)]));
  return { method, protocol, hostname, path, query, headers: { host, ...headers } };
}

/** The payload must be in `body`, because `json` and `form` are encoded only when the request is sent. */
export async function signAwsRequest(
  request: Omit<HttpRequest, "json" | "form">,
  scope: AwsSigningScope,
): Promise<HttpRequest> {
  const { body, method = body ? "POST" : "GET" } = request;
  const url = encodeQuerySpaces(buildRequestUrl(request));
  const { headers } = await createSigner(scope).sign({ ...toSignableRequest(url, method, request.headers), body });
  return { ...request, url, path: undefined, query: undefined, method, headers };
}

/** Returns `url` with the signature of a GET request in its query. */
export async function presignAwsUrl(url: URL, scope: AwsSigningScope, expiresInSeconds: number): Promise<URL> {
  const request = toSignableRequest(url, "GET");
  const { query = {} } = await createSigner(scope).presign(request, { expiresIn: expiresInSeconds });
  const pairs = Object.entries(query).flatMap(([name, values]) => [values ?? []].flat().map((value) => [name, value]));
  return encodeQuerySpaces(new URL(`?${new URLSearchParams(pairs as [string, string][])}`, url));
}
