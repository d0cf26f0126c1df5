// Tokens for Service Bus and Event Hubs.
import { createHmac } from "node:crypto";
import type { MessagingConnection } from "../parameters/azure-messaging.ts";

const TOKEN_SECONDS = 3600;

/** A shared access signature for `resourceUri` and everything under it. */
export function getSharedAccessToken(login: NonNullable<MessagingConnection["login"]>, resourceUri: string): string {
  if ("signature" in login) return login.signature;
  const resource = encodeURIComponent(resourceUri).toLowerCase();
  const expiry = Math.floor(Date.now() / 1000) + TOKEN_SECONDS;
  const signature = createHmac("sha256", login.key).update(`${resource}\n${expiry}`).digest("base64");
  const keyName = encodeURIComponent(login.keyName);
  return `SharedAccessSignature sr=${resource}&sig=${encodeURIComponent(signature)}&se=${expiry}&skn=${keyName}`;
}
