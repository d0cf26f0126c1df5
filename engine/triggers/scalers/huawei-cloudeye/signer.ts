// Huawei Cloud's SDK-HMAC-SHA256 request signature.
import { createHmac, hash } from "node:crypto";
import { escapeQuery } from "../../../net/query-escape.ts";

const ALGORITHM = "SDK-HMAC-SHA256";

export interface UnsignedRequest {
  url: URL;
  /** With lower-case names. */
  headers: Record<string, string>;
  /** The method is POST if there is a body, and otherwise GET. */
  body?: string;
}

function encodeRfc3986(text: string): string {
  return escapeQuery(text).replaceAll("+", "%20");
}

/** Returns the request's headers, with the date and the signature. */
export function signHeaders(
  { url, headers, body }: UnsignedRequest,
  { AccessKey, SecretKey }: Record<"AccessKey" | "SecretKey", string>,
  now: Date,
): Record<string, string> {
  const date = now.toISOString().replace(/[-:]|\.\d+/g, "");
  const signed: Record<string, string> = { ...headers, host: url.host, "x-sdk-date": date };
  const names = Object.keys(signed).sort();
  const canonicalRequest = [
    body ? "POST" : "GET",
    url.pathname.replace(/\/?$/, "/"),
    Array.from(url.searchParams, (pair) => pair.map(encodeRfc3986).join("="))
      .sort()
      .join("&"),
    names.map((name) => `${name}:${signed[name]}\n`).join(""),
    names.join(";"),
    hash("sha256", body ?? ""),
  ].join("\n");
  const stringToSign = [ALGORITHM, date, hash("sha256", canonicalRequest)].join("\n");
  const signature = createHmac("sha256", SecretKey).update(stringToSign).digest("hex");
  const authorization = `${ALGORITHM} Access=${AccessKey}, SignedHeaders=${names.join(";")}, Signature=${signature}`;
  return { ...signed, authorization };
}
