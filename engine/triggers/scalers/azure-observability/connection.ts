// The connection to an Azure API that takes Entra ID tokens.
import { getAzureAuthority } from "../../../credentials/cloud/azure-clouds.ts";
import { parseBaseUrl } from "../../../net/url.ts";
import { TriggerError } from "../../../util/errors.ts";
import { withBearerToken } from "../../clients/http-auth.ts";
import type { Authenticator, HttpConnection } from "../../clients/http-session.ts";

export type EntraLogin = { cloud: string } & Record<
  "activeDirectoryEndpoint" | "tenantId" | "clientId" | "clientSecret",
  string | undefined
>;

/** `address` is also the token's audience. `podIdentity` takes precedence over the client secret. */
export function buildEntraConnection(address: string, login: EntraLogin): HttpConnection {
  const url = parseBaseUrl(address);
  if (!url) throw new TriggerError("invalid-config", "the service's address must be an https:// URL with no query");
  const { tenantId = "", clientId = "", clientSecret = "" } = login;
  const authority = getAzureAuthority(login.cloud, login.activeDirectoryEndpoint);
  const client = { authority, tenantId, clientId, clientSecret };
  const authenticate: Authenticator = async (request, context, signal) => {
    const token = context.credentials.provider
      ? await context.credentials.getAzureAccessToken(address, signal)
      : await (await import("../../../credentials/cloud/azure.ts")).getClientSecretToken(
          client,
          address,
          context,
          signal,
        );
    return withBearerToken(token)(request, context, signal);
  };
  return { url, auth: [authenticate] };
}
