import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { KubeObject } from "../harness/cluster/kube-api.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { type CondaEnv, ensureCondaEnv } from "../harness/process/conda.ts";
import { LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { startProcess } from "../harness/process/process.ts";

export interface Vault {
  address: string;
  port: number;
  /** The authority of its certificate, for VAULT_CACERT. */
  caFile: string;
  rootToken: string;
  /** Sends a request with the root token: a POST if there is a body. */
  api(path: string, body?: object): Promise<KubeObject>;
}

export function installVault(): Promise<CondaEnv> {
  return ensureCondaEnv("vault", ["vault=2.0.1"]);
}

/** A development server with TLS. KV 2 is mounted at `secret`. */
export async function startVault(): Promise<Vault> {
  const conda = await installVault();
  const [port, dir, rootToken] = [await reservePort(), createScratchDir("vault"), "root-token"];
  const [address, caFile] = [`https://${LOOPBACK}:${port}`, join(dir, "vault-ca.pem")];
  const flags = [`-dev-listen-address=${LOOPBACK}:${port}`, `-dev-root-token-id=${rootToken}`, "-dev-no-store-token"];
  const command = [conda.bin("vault"), "server", "-dev-tls", `-dev-tls-cert-dir=${dir}`, ...flags];
  const server = startProcess("vault", command, { cwd: dir, env: { HOME: dir } });

  async function callApi(path: string, body?: object): Promise<KubeObject> {
    const response = await fetch(`${address}/v1/${path}`, {
      method: body ? "POST" : "GET",
      headers: { "x-vault-token": rootToken },
      body: body && JSON.stringify(body),
      tls: { ca: readFileSync(caFile, "utf8") },
    });
    const result = await response.text();
    if (!response.ok) throw new Error(`Vault returned ${response.status} for ${path}: ${result}`);
    return JSON.parse(result || "{}");
  }
  await server.waitForReady(() => existsSync(caFile) && callApi("secret/data/ready", { data: {} }));
  return { address, port, caFile, rootToken, api: callApi };
}
