// Selects a Google account and an API's address. Cheap to import: the token library loads on first use.
import process from "node:process";
import { z } from "zod";
import { TriggerError } from "../../util/errors.ts";
import type { CloudCredentials } from "./credentials.ts";
import type { ServiceAccountKey } from "./gcp.ts";

export type GcpAccount = Pick<CloudCredentials, "getGcpAccessToken" | "getGcpProjectId">;
export type GcpService = "monitoring" | "secretmanager" | "storage";

export function parseServiceAccountKey(input: string): ServiceAccountKey | undefined {
  const required = { project_id: z.string(), client_email: z.string(), private_key: z.string() };
  try {
    return z.object({ ...required, private_key_id: z.string().optional() }).parse(JSON.parse(input));
  } catch {
    return undefined;
  }
}

/** A project ID becomes part of a URL's path and of queries. */
export const GCP_PROJECT = /[a-z\d][a-z\d.:-]*/i;

export function parseGcpProject(input: string): string | undefined {
  return GCP_PROJECT.exec(input)?.[0] === input ? input : undefined;
}

export async function getAccountProject(account: GcpAccount): Promise<string> {
  const project = parseGcpProject(await account.getGcpProjectId());
  if (!project) throw new TriggerError("invalid-config", "project_id is not a valid project ID");
  return project;
}

/** gcloud's setting for a private endpoint. It comes from the controller's environment, never from a tenant. */
export function getGcpEndpoint(service: GcpService): URL {
  const override = process.env[`CLOUDSDK_API_ENDPOINT_OVERRIDES_${service.toUpperCase()}`];
  return new URL("/", override || `https://${service}.googleapis.com`);
}

export async function createKeyAccount(key: ServiceAccountKey, service: GcpService): Promise<GcpAccount> {
  const signToken = (await import("./gcp.ts")).createKeySigner(key, service);
  return { getGcpAccessToken: async () => signToken(), getGcpProjectId: async () => key.project_id };
}
