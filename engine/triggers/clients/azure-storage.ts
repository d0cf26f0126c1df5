// Authentication and errors of Azure Storage's REST API. Import it dynamically.
import { createHmac } from "node:crypto";
import { buildRequestUrl, createStatusError, type HttpResponse } from "../../net/http.ts";
import { encodeQuerySpaces } from "../../net/query-spaces.ts";
import { TriggerError } from "../../util/errors.ts";
import type { StorageConnection } from "../parameters/azure-storage.ts";
import { getAzureAuthorization } from "./authenticated-http.ts";
import type { Authenticator, HttpConnection } from "./http-session.ts";

const STORAGE_RESOURCE = "https://storage.azure.com";

/** Shared Key authorization of a GET with only `x-ms-` headers, so the 11 standard headers are signed as empty. */
function signRequest(url: URL, headers: Record<string, string>, account: string, key: string): string {
  const formatEntries = (entries: Iterable<string[]>): string[] => Array.from(entries, (pair) => pair.join(":")).sort();
  const resource = [`/${account}${url.pathname}`, ...formatEntries(url.searchParams)];
  const text = ["GET", ...Array(11).fill(""), ...formatEntries(Object.entries(headers)), ...resource].join("\n");
  return `SharedKey ${account}:${createHmac("sha256", Buffer.from(key, "base64")).update(text).digest("base64")}`;
}

/** For GET requests with only `path` and `query`. */
export function buildStorageConnection({
  url: accountUrl,
  sharedKey,
  usesIdentity,
}: StorageConnection): HttpConnection {
  const authenticate: Authenticator = async (request, context, signal) => {
    const url = encodeQuerySpaces(buildRequestUrl(request));
    const headers: Record<string, string> = { "x-ms-date": new Date().toUTCString(), "x-ms-version": "2023-11-03" };
    if (sharedKey) headers.authorization = signRequest(url, headers, sharedKey.account, sharedKey.key);
    if (usesIdentity) headers.authorization = await getAzureAuthorization(STORAGE_RESOURCE, context, signal);
    return { url, headers, secretParameters: ["sig"] };
  };
  return { url: accountUrl, auth: [authenticate] };
}

export function isStorageNotFound({ headers }: HttpResponse): boolean {
  return /^(Queue|Container|Blob)NotFound$/.test(String(headers["x-ms-error-code"]));
}

/** Returns `response` if its status is 200. `resource` is for errors: "queue orders". */
export function checkStorageResponse(
  endpoint: string,
  response: HttpResponse,
  { service, resource }: { service: "Queue" | "Blob"; resource: string },
): HttpResponse {
  if (response.status === 200) return response;
  if (isStorageNotFound(response))
    throw new TriggerError("not-found", `${endpoint} has no ${resource}`, {
      remediation: "create it, or check the name",
    });
  const remediation = `check the key or signature, or assign the Storage ${service} Data Reader role`;
  throw createStatusError(endpoint, response, response.status === 403 ? remediation : undefined);
}
