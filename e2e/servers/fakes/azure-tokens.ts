// Checks the tokens that Azure's APIs accept.
import { createHmac } from "node:crypto";

export const MESSAGING_KEY = "CANARY+of/messaging=";

/** A connection string for a Service Bus or Event Hubs namespace at `address`. */
export function buildMessagingConnection(address: string, { isSecure = false, key = MESSAGING_KEY } = {}): string {
  return `Endpoint=sb://${address};SharedAccessKeyName=scaler;SharedAccessKey=${key};UseDevelopmentEmulator=${!isSecure}`;
}

/** Whether `token`, from `createEntraToken`, is for `audience`. */
export function hasAudience(token: string | undefined, audience: string): boolean {
  const claims = /^(?:Bearer )?[\w-]+\.([\w-]+)\./.exec(token ?? "")?.[1];
  return claims !== undefined && JSON.parse(Buffer.from(claims, "base64url").toString()).aud === audience;
}

/** Whether `token` is an unexpired signature by `MESSAGING_KEY` for `path` or one of its ancestors. */
export function isValidSignature(token: string | undefined, path: string): boolean {
  const pairs = /^SharedAccessSignature (.*)$/.exec(token ?? "")?.[1]?.split("&") ?? [];
  const { sr = "", sig = "", se = "", skn } = Object.fromEntries(pairs.map((pair) => pair.split("=")));
  const expected = createHmac("sha256", MESSAGING_KEY).update(`${sr}\n${se}`).digest("base64");
  const isSigned = skn === "scaler" && decodeURIComponent(sig) === expected && Number(se) > Date.now() / 1000;
  return isSigned && path.toLowerCase().startsWith(new URL(decodeURIComponent(sr)).pathname);
}
