import { z } from "zod";
import type { KedaObject } from "./common.ts";

const string = z.string();
const optionalString = string.optional();
const namedParameter = { parameter: string, name: string };
const keyReference = z.object({ ...namedParameter, key: string });
const envReference = z.object({ ...namedParameter, containerName: optionalString });
const fromSecret = z.object({ valueFrom: z.object({ secretKeyRef: z.object({ name: string, key: string }) }) });

/** Optional string fields. */
function defineStrings<Key extends string>(...keys: Key[]): Record<Key, typeof optionalString> {
  return Object.fromEntries(keys.map((key) => [key, optionalString])) as Record<Key, typeof optionalString>;
}

const podIdentity = z.object({
  provider: z.enum(["azure-workload", "gcp", "aws", "aws-eks", "none"]),
  ...defineStrings("identityId", "identityTenantId", "identityAuthorityHost"),
  identityOwner: z.enum(["keda", "workload"]).optional(),
  ...defineStrings("roleArn", "externalID"),
});
export type PodIdentity = z.infer<typeof podIdentity>;

const pkiData = z.object(defineStrings("commonName", "altNames", "ipSans", "uriSans", "otherSans", "ttl", "format"));

const oauth2 = z.object({
  type: z.enum(["clientCredentials"]).meta({ default: "clientCredentials" }).optional(),
  clientId: string,
  clientSecret: fromSecret.optional(),
  tokenUrl: string,
  scopes: z.array(string).optional(),
  tokenUrlParams: z.record(string, string).optional(),
});

const vaultSecret = z.object({
  parameter: string,
  path: string,
  key: string,
  type: z.enum(["", "secret", "secretV2", "pki"]).optional(),
  pkiData: pkiData.optional(),
});
const hashiCorpVault = z.object({
  address: string,
  authentication: z.enum(["token", "kubernetes"]),
  ...defineStrings("namespace", "role", "mount"),
  credential: z.object(defineStrings("token", "serviceAccount", "serviceAccountName")).optional(),
  secrets: z.array(vaultSecret).min(1),
});

const azureKeyVault = z.object({
  vaultUri: string,
  cloud: z.object({ type: string, ...defineStrings("activeDirectoryEndpoint", "keyVaultResourceURL") }).optional(),
  credentials: z.object({ clientId: string, tenantId: string, clientSecret: fromSecret }).optional(),
  podIdentity: podIdentity.optional(),
  secrets: z.array(z.object({ ...namedParameter, version: optionalString })).min(1),
});

const gcpSecretManager = z.object({
  credentials: z.object({ clientSecret: fromSecret }).optional(),
  podIdentity: podIdentity.optional(),
  secrets: z.array(z.object({ parameter: string, id: string, version: optionalString })).min(1),
});

const awsKeys = z.object({ accessKey: fromSecret, accessSecretKey: fromSecret, accessToken: fromSecret.optional() });
const awsSecretManager = z.object({
  region: optionalString,
  credentials: awsKeys.optional(),
  podIdentity: podIdentity.optional(),
  secrets: z.array(z.object({ ...namedParameter, ...defineStrings("secretKey", "versionId", "versionStage") })).min(1),
});

const providers = z.object({ podIdentity, oauth2, hashiCorpVault, azureKeyVault, gcpSecretManager, awsSecretManager });
export const authenticationSpec = z.object({
  secretTargetRef: z.array(keyReference).optional().describe("Parameters from keys of Secrets."),
  configMapTargetRef: z.array(keyReference).optional().describe("Parameters from keys of ConfigMaps."),
  env: z.array(envReference).optional().describe("Parameters from variables of the workload's container."),
  boundServiceAccountToken: z.array(z.object({ parameter: string, serviceAccountName: string })).optional(),
  filePath: optionalString,
  ...providers.partial().shape,
});

export const authenticationStatus = z.object({ scaledobjects: optionalString, scaledjobs: optionalString });

export type AuthenticationSpec = z.infer<typeof authenticationSpec>;
export type TriggerAuthentication = KedaObject<
  "TriggerAuthentication" | "ClusterTriggerAuthentication",
  AuthenticationSpec,
  z.infer<typeof authenticationStatus>
>;
