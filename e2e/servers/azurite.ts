// Azurite is Microsoft's emulator of Azure Storage. It checks shared keys, signatures and the claims of tokens.

import { getRepoPath } from "../harness/paths.ts";
import type { KeyPair } from "../harness/pki.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { isListening, LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";

export interface Azurite {
  port: number;
  account: string;
  key: string;
  /** The account's queue or blob service. */
  url: string;
  connection: string;
}

/** With `tls` it also accepts Entra ID tokens. */
export async function startAzurite(tls?: KeyPair, service: "queue" | "blob" = "queue"): Promise<Azurite> {
  const [port, account, key] = [await reservePort(), "shop", btoa("the key of the account")];
  const command = [
    ...[
      "node",
      getRepoPath(`node_modules/azurite/dist/src/${service}/main.js`),
      `--${service}Host`,
      LOOPBACK,
      `--${service}Port`,
      `${port}`,
    ],
    ...["--inMemoryPersistence", "--disableTelemetry", "--silent", "--skipApiVersionCheck"],
    ...(tls ? ["--oauth", "basic", "--cert", tls.certFile, "--key", tls.keyFile] : []),
  ];
  const env = { AZURITE_ACCOUNTS: `${account}:${key}` };
  await startProcess("azurite", command, { cwd: createScratchDir("azurite"), env }).waitForReady(() =>
    isListening(port),
  );
  const url = `${tls ? "https" : "http"}://${LOOPBACK}:${port}/${account}`;
  const endpoint = `${service === "queue" ? "Queue" : "Blob"}Endpoint=${url}`;
  const connection = `DefaultEndpointsProtocol=https;AccountName=${account};AccountKey=${key};${endpoint};`;
  return { port, account, key, url, connection };
}

/** A token as Entra ID would issue for `scope`. Azurite does not check its signature. */
export function createEntraToken(scope: string): string {
  const now = Math.floor(Date.now() / 1000);
  const aud = scope.replace("/.default", "");
  const claims = { aud, iss: "https://sts.windows.net/tenant/", iat: now - 60, nbf: now - 60, exp: now + 3600 };
  const parts = [{ alg: "RS256", typ: "JWT" }, claims, "signature"];
  return parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
}
