// The connection to a Google Cloud API. Cheap to import: the token library loads on first use.
import { type GcpAccount, type GcpService, getGcpEndpoint } from "../../credentials/cloud/gcp-account.ts";
import type { ScalerContext } from "../definition.ts";
import { type GcpValues, getGcpAccount } from "../parameters/gcp.ts";
import { withBearerToken } from "./http-auth.ts";
import type { Authenticator, HttpConnection } from "./http-session.ts";
import { getPagingTimeouts } from "./paging.ts";

export function withGcpToken(service: GcpService, values: GcpValues): Authenticator {
  let account: GcpAccount | undefined;
  return async (request, context, signal) => {
    account ??= await getGcpAccount(values, context, service);
    return withBearerToken(await account.getGcpAccessToken())(request, context, signal);
  };
}

export function buildGcpConnection(service: GcpService, values: GcpValues, context: ScalerContext): HttpConnection {
  return { url: getGcpEndpoint(service), auth: [withGcpToken(service, values)], ...getPagingTimeouts(context) };
}
