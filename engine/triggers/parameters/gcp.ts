// The credential parameters that Google Cloud trigger types share.
import * as gcp from "../../credentials/cloud/gcp-account.ts";
import type { ScalerContext, ValidationContext, Values } from "../definition.ts";
import { param } from "./param.ts";
import { defineParameterType } from "./types.ts";

const keyType = defineParameterType("the JSON key of a service account", gcp.parseServiceAccountKey);
export const projectId = defineParameterType("a project ID", gcp.parseGcpProject);

export const EXAMPLE_AUTH = {
  GoogleApplicationCredentials:
    '{"project_id":"shop","client_email":"keda@shop.iam.gserviceaccount.com","private_key":"PEM"}',
};

export const gcpParameters = {
  GoogleApplicationCredentials: param.custom(keyType, "A service account key.", { from: ["auth"], secret: true }),
  credentials: param.custom(keyType, "The same key, from the container.", { from: ["env"], secret: true }),
  credentialsFromEnvFile: param.string("Not supported: it names a file of the controller."),
};

export type GcpValues = Values<typeof gcpParameters>;

export function validateGcpAuth(context: ValidationContext<typeof gcpParameters>): void {
  const { identity, isSet, isSetOrUnresolved, markUnused, report } = context;
  if (identity) markUnused(["GoogleApplicationCredentials", "credentials"], "podIdentity takes precedence");
  if (identity || isSetOrUnresolved("GoogleApplicationCredentials") || isSetOrUnresolved("credentials")) return;
  const remedy = "set credentialsFromEnv, or GoogleApplicationCredentials or podIdentity in a TriggerAuthentication";
  if (!isSet("credentialsFromEnvFile")) report("error", "credentialsFromEnv", remedy);
  else report("unsupported", "credentialsFromEnvFile", `a trigger may not read the controller's files: ${remedy}`);
}

/** `podIdentity` takes precedence over a key. */
export async function getGcpAccount(
  values: GcpValues,
  { credentials }: ScalerContext,
  service: gcp.GcpService,
): Promise<gcp.GcpAccount> {
  const key = values.GoogleApplicationCredentials ?? values.credentials;
  return credentials.provider === "gcp" || !key ? credentials : gcp.createKeyAccount(key, service);
}
