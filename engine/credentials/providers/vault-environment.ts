// The connection settings that Vault's own client reads from the environment.
import process from "node:process";
import type { ConnectionOverrides } from "../../net/http.ts";
import defer * as proxies from "../../net/proxy.ts";
import type { TlsValues } from "../../net/tls.ts";
import defer * as trustStore from "../../net/trust-store.ts";
import { TriggerError } from "../../util/errors.ts";
import { readControllerFile } from "./file.ts";

async function readCa({
  VAULT_CACERT,
  VAULT_CACERT_BYTES,
  VAULT_CAPATH,
}: NodeJS.ProcessEnv): Promise<string | undefined> {
  if (VAULT_CACERT) return readControllerFile(VAULT_CACERT);
  return VAULT_CACERT_BYTES || (VAULT_CAPATH && trustStore.readCaDirectory(VAULT_CAPATH).join("\n"));
}

async function readClientCertificate({ VAULT_CLIENT_CERT, VAULT_CLIENT_KEY }: NodeJS.ProcessEnv): Promise<TlsValues> {
  if (!VAULT_CLIENT_CERT && !VAULT_CLIENT_KEY) return {};
  if (!VAULT_CLIENT_CERT || !VAULT_CLIENT_KEY)
    throw new TriggerError("invalid-config", "VAULT_CLIENT_CERT and VAULT_CLIENT_KEY must be set together");
  return { cert: await readControllerFile(VAULT_CLIENT_CERT), key: await readControllerFile(VAULT_CLIENT_KEY) };
}

/** Files are read on each call, so a rotated certificate takes effect. */
export async function readVaultEnvironment(
  allowClientCertificate: boolean,
): Promise<ConnectionOverrides & { tls: TlsValues }> {
  const { env } = process;
  const proxyVariable = env.VAULT_PROXY_ADDR ? "VAULT_PROXY_ADDR" : "VAULT_HTTP_PROXY";
  const proxy = env[proxyVariable];
  return {
    proxy: proxy ? proxies.parseProxyUrl(proxy, proxyVariable) : undefined,
    serverName: env.VAULT_TLS_SERVER_NAME,
    tls: {
      ca: await readCa(env),
      unsafeSsl: /^(1|t|true)$/i.test(env.VAULT_SKIP_VERIFY ?? ""),
      ...(allowClientCertificate && (await readClientCertificate(env))),
    },
  };
}
