// Google access tokens, from a service account key or the controller's identity.
import process from "node:process";
import { GoogleAuth, gaxios, JWTAccess } from "google-auth-library";
import { fetchAsController } from "../../net/fetch.ts";
import { TriggerError } from "../../util/errors.ts";

export type ServiceAccountKey = Record<"project_id" | "client_email" | "private_key", string> & {
  private_key_id?: string;
};

const SCOPE = "https://www.googleapis.com/auth/cloud-platform";

/** Returns a function that yields a self-signed JWT, so no address or file in a tenant's key is ever used. */
export function createKeySigner(key: ServiceAccountKey, service: string): () => string {
  // Cloud Storage accepts a self-signed JWT with a scope instead of an audience.
  const [audience, scope] = service === "storage" ? [undefined, SCOPE] : [`https://${service}.googleapis.com/`];
  const signer = new JWTAccess(key.client_email, key.private_key, key.private_key_id);
  return () => {
    try {
      return (signer.getRequestHeaders(audience, undefined, scope).get("authorization") ?? "").replace("Bearer ", "");
    } catch {
      throw new TriggerError("invalid-config", "private_key in the service account key is not an RSA key in PEM");
    }
  };
}

// The library's own transport has other proxy rules and another trust store. Its metadata and token exchange clients
// ignore `transporterOptions`, so the transport is replaced for every instance.
const { request } = gaxios.Gaxios.prototype;
gaxios.Gaxios.prototype.request = function (this: gaxios.Gaxios, options?: gaxios.GaxiosOptions) {
  return request.call(this, { ...options, fetchImplementation: fetchAsController as typeof fetch });
} as typeof request;

let auth: GoogleAuth | undefined;

function queryIdentity<T>(subject: string, remediation: string, query: (auth: GoogleAuth) => Promise<T>): Promise<T> {
  auth ??= new GoogleAuth({ scopes: SCOPE, projectId: process.env.CLOUDSDK_CORE_PROJECT });
  return query(auth).catch(() => {
    throw new TriggerError("unauthenticated", `the controller's Google identity has no ${subject}`, { remediation });
  });
}

export function getGcpAccessToken(): Promise<string> {
  const remediation = "bind its ServiceAccount with Workload Identity";
  return queryIdentity("access token", remediation, async (client) => (await client.getAccessToken()) ?? "");
}

export function getGcpProjectId(): Promise<string> {
  return queryIdentity("project", "use the full name: projects/PROJECT/...", (client) => client.getProjectId());
}
