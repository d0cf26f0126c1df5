// Parameters from Azure Key Vault.
import { z } from "zod";
import type { AuthenticationSpec } from "../../api/trigger-authentication.ts";
import defer * as http from "../../net/http.ts";
import { getEndpoint, parseBaseUrl } from "../../net/url.ts";
import { getAzureAuthority, PRIVATE_CLOUD, parseAzureCloud } from "../cloud/azure-clouds.ts";
import type { AuthProvider } from "../provider.ts";
import type { Resolution } from "../resolution.ts";
import * as manager from "./secret-manager.ts";

type Config = NonNullable<AuthenticationSpec["azureKeyVault"]>;
type Login = { cacheKey: unknown; getToken(signal: AbortSignal): Promise<string> };

const API_VERSION = "7.4";
const REMEDIATIONS = { 403: "assign the Key Vault Secrets User role", 404: "check name and version" };
const responseSchema = z.lazy(() => z.object({ value: z.string() })).describe("a secret");

async function resolveLogin(config: Config, vault: URL, resolution: Resolution, namespace: string): Promise<Login> {
  const cloud = parseAzureCloud(config.cloud?.type ?? "");
  // The audience is the vault's parent domain, so a token for Azure's vaults is never sent to another host by default.
  const parentDomain = `https://${vault.hostname.replace(/^[^.]*\./, "")}`;
  const resource = (cloud === PRIVATE_CLOUD && config.cloud?.keyVaultResourceURL) || parentDomain;
  const identity = manager.getManagerIdentity(config, resolution);
  if (identity)
    return { cacheKey: [identity, resource], getToken: (signal) => identity.getAzureAccessToken(resource, signal) };
  const { tenantId = "", clientId = "", clientSecret: reference } = config.credentials ?? {};
  const clientSecret = await manager.readLoginSecret("clientSecret", reference, resolution, namespace);
  const authority = getAzureAuthority(cloud, config.cloud?.activeDirectoryEndpoint);
  const client = { authority, tenantId, clientId, clientSecret };
  const { getClientSecretToken } = await import("../cloud/azure.ts");
  const { policy } = resolution.sources;
  return { cacheKey: [client, resource], getToken: (signal) => getClientSecretToken(client, resource, policy, signal) };
}

export const azureKeyVaultProvider: AuthProvider<"azureKeyVault"> = {
  field: "azureKeyVault",
  doc: "Secrets in Azure Key Vault, with a client secret or `podIdentity`.",
  validate: (config, isNamespaced) => [
    ...manager.validateManagerLogin(config, "azure-workload", isNamespaced),
    [!parseBaseUrl(config.vaultUri), "vaultUri", "vaultUri must be a URL such as https://NAME.vault.azure.net"],
  ],
  listParameters: ({ secrets }) => secrets ?? [],
  async resolve(config, resolution, namespace) {
    const url = parseBaseUrl(config.vaultUri) as URL;
    const { cacheKey, getToken } = await resolveLogin(config, url, resolution, namespace);
    const { allowLinkLocal } = resolution.sources.policy;
    const secrets = config.secrets.map(
      ({ parameter, name, version }): manager.ManagedSecret => ({
        parameter,
        label: `Azure Key Vault secret ${name}`,
        cacheKey: [cacheKey, url, version],
        async read(signal) {
          const headers = { authorization: `Bearer ${await getToken(signal)}` };
          const path = ["secrets", name, ...(version ? [version] : [])];
          const request = { url, path, headers, query: { "api-version": API_VERSION } };
          const response = await http.sendOnce(request, { allowLinkLocal }, signal);
          return http.parseResponse(getEndpoint(url), response, responseSchema, REMEDIATIONS).value;
        },
      }),
    );
    await manager.resolveManagedSecrets(secrets, resolution);
  },
};
