// Entra ID tokens, for a client secret or for the token that Azure Workload Identity mounts in the controller's pod.
import process from "node:process";
import type { PodIdentity } from "../../api/trigger-authentication.ts";
import { TriggerError } from "../../util/errors.ts";
import { ExpiringCache } from "../../util/expiring-cache.ts";
import { readControllerFile } from "../providers/file.ts";
import { parseTokenResponse, postForm } from "../providers/oauth2.ts";

const tokens = new ExpiringCache<string>();

function getInjectedEnv(name: string): string {
  const value = process.env[name];
  if (value) return value;
  throw new TriggerError("unauthenticated", `the controller has no Azure Workload Identity: ${name} is not set`, {
    remediation: "label its pod azure.workload.identity/use=true, and annotate its ServiceAccount with the client ID",
  });
}

type EntraClient = Record<"authority" | "tenantId" | "clientId", string>;
type EgressOptions = { allowLinkLocal: boolean };

/** `cacheKey` identifies the credential that `getCredential` adds to the form. */
async function requestToken(
  { authority, tenantId, clientId }: EntraClient,
  resource: string,
  login: { cacheKey: unknown; getCredential(): Promise<Record<string, string>> },
  { allowLinkLocal }: EgressOptions,
  signal: AbortSignal,
): Promise<string> {
  const address = `${authority.replace(/\/$/, "")}/${encodeURIComponent(tenantId)}/oauth2/v2.0/token`;
  const scope = `${resource.replace(/\/(\.default)?$/, "")}/.default`;
  const form = { grant_type: "client_credentials", client_id: clientId, scope };
  const { value } = await tokens.get([address, form, login.cacheKey], signal, async (shared) => {
    const body = { ...form, ...(await login.getCredential()) };
    return parseTokenResponse(address, await postForm(address, body, { allowLinkLocal }, shared));
  });
  return value;
}

/** Call through `CloudCredentials`, which enforces the allow-list. */
export async function getAzureAccessToken(
  identity: PodIdentity,
  resource: string,
  options: EgressOptions,
  signal: AbortSignal,
): Promise<string> {
  const file = getInjectedEnv("AZURE_FEDERATED_TOKEN_FILE");
  const client = {
    tenantId: identity.identityTenantId || getInjectedEnv("AZURE_TENANT_ID"),
    authority: (identity.identityTenantId && identity.identityAuthorityHost) || getInjectedEnv("AZURE_AUTHORITY_HOST"),
    clientId: identity.identityId || getInjectedEnv("AZURE_CLIENT_ID"),
  };
  const getCredential = async (): Promise<Record<string, string>> => ({
    client_assertion_type: "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
    client_assertion: await readControllerFile(file),
  });
  return requestToken(client, resource, { cacheKey: { file }, getCredential }, options, signal);
}

export function getClientSecretToken(
  client: EntraClient & { clientSecret: string },
  resource: string,
  options: EgressOptions,
  signal: AbortSignal,
): Promise<string> {
  const credential = { client_secret: client.clientSecret };
  const login = { cacheKey: credential, getCredential: async () => credential };
  return requestToken(client, resource, login, options, signal);
}
