// Authorization header values that need a token server.
import type { TlsValues } from "../../net/tls.ts";
import type { ScalerContext } from "../definition.ts";
import type { OAuth2Values } from "../parameters/http-auth-parameters.ts";

export async function getOauth2Authorization(
  values: OAuth2Values & TlsValues,
  context: ScalerContext,
  signal: AbortSignal,
): Promise<string> {
  const { getOAuth2Token } = await import("../../credentials/providers/oauth2.ts");
  const { oauthTokenURI: tokenUrl = "", clientID: clientId = "", clientSecret = "", scopes } = values;
  const { ca, cert, key, keyPassword, unsafeSsl } = values;
  const client = {
    tokenUrl,
    clientId,
    clientSecret,
    scopes,
    params: values.endpointParams,
    tls: { ca, cert, key, keyPassword, unsafeSsl },
  };
  return `Bearer ${await getOAuth2Token(client, context, signal)}`;
}

export async function getAzureAuthorization(
  resource: string,
  context: ScalerContext,
  signal: AbortSignal,
): Promise<string> {
  return `Bearer ${await context.credentials.getAzureAccessToken(resource, signal)}`;
}
