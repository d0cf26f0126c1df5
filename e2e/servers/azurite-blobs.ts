// Azurite's blob service, with a client that writes blobs.
import {
  AccountSASPermissions,
  generateAccountSASQueryParameters,
  StorageSharedKeyCredential,
} from "@azure/storage-queue";
import { type Azurite, startAzurite } from "./azurite.ts";

export interface BlobStorage extends Azurite {
  /** An account signature for reading, listing and writing. */
  signature: string;
  /** Creates the container if it is missing. */
  putBlob(container: string, name: string, content?: string, metadata?: Record<string, string>): Promise<void>;
}

export async function startBlobStorage(): Promise<BlobStorage> {
  const server = await startAzurite(undefined, "blob");
  const expiresOn = new Date(Date.now() + 86_400_000);
  const scope = { services: "b", resourceTypes: "sco", permissions: AccountSASPermissions.parse("rwl"), expiresOn };
  const credential = new StorageSharedKeyCredential(server.account, server.key);
  const signature = generateAccountSASQueryParameters(scope, credential).toString();

  async function sendPut(path: string, query: string, init: RequestInit = {}): Promise<void> {
    const response = await fetch(`${server.url}/${path}?${query}${signature}`, { method: "PUT", ...init });
    const text = await response.text();
    if (![201, 409].includes(response.status)) throw new Error(`PUT ${path} returned ${response.status}: ${text}`);
  }

  async function putBlob(container: string, name: string, body = "work", metadata = {}): Promise<void> {
    await sendPut(container, "restype=container&");
    const headers = Object.entries(metadata).map(([key, value]): [string, string] => [`x-ms-meta-${key}`, `${value}`]);
    const path = `${container}/${name.split("/").map(encodeURIComponent).join("/")}`;
    await sendPut(path, "", { body, headers: [...headers, ["x-ms-blob-type", "BlockBlob"]] });
  }
  return { ...server, signature, putBlob };
}
