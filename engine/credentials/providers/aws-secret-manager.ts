// Parameters from AWS Secrets Manager.
import process from "node:process";
import { z } from "zod";
import type { AuthenticationSpec } from "../../api/trigger-authentication.ts";
import defer * as http from "../../net/http.ts";
import { getEndpoint } from "../../net/url.ts";
import { TriggerError } from "../../util/errors.ts";
import type { AwsCredentials } from "../cloud/aws.ts";
import { parseAwsRegion } from "../cloud/aws-region.ts";
import { getDataKey } from "../lookup.ts";
import type { AuthProvider } from "../provider.ts";
import type { Resolution } from "../resolution.ts";
import { getWorkloadRole } from "./pod-identity.ts";
import * as manager from "./secret-manager.ts";

type Config = NonNullable<AuthenticationSpec["awsSecretManager"]>;
type Login = { cacheKey: unknown; getCredentials(region: string, signal: AbortSignal): Promise<AwsCredentials> };

const responseSchema = z
  .lazy(() => {
    const decodedText = z.base64().transform((data) => Buffer.from(data, "base64").toString());
    return z.union([
      z.object({ SecretString: z.string() }).transform(({ SecretString }) => SecretString),
      z.object({ SecretBinary: decodedText }).transform(({ SecretBinary }) => SecretBinary),
    ]);
  })
  .describe("a secret");

async function resolveLogin(config: Config, resolution: Resolution, namespace: string): Promise<Login> {
  const { podIdentity, credentials } = config;
  const identity = manager.getManagerIdentity(config, resolution);
  if (identity) {
    const role = podIdentity?.identityOwner === "workload" ? await getWorkloadRole(resolution) : podIdentity?.roleArn;
    const getCredentials: Login["getCredentials"] = (region, signal) =>
      identity.getAwsCredentials(region, role, signal);
    return { cacheKey: [identity, role], getCredentials };
  }
  const readKey = (field: keyof NonNullable<typeof credentials>): Promise<string> =>
    manager.readLoginSecret(field, credentials?.[field], resolution, namespace);
  const keys = {
    accessKeyId: await readKey("accessKey"),
    secretAccessKey: await readKey("accessSecretKey"),
    // KEDA ignores accessToken, so a reference that does not resolve must not fail.
    sessionToken: await readKey("accessToken").catch(() => undefined),
  };
  return { cacheKey: keys, getCredentials: async () => keys };
}

function getRegion({ region }: Config, secretName: string): string {
  const arnRegion = secretName.startsWith("arn:") ? secretName.split(":")[3] : undefined;
  const selected = parseAwsRegion(region || arnRegion || process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION);
  if (selected) return selected;
  throw new TriggerError(
    "invalid-config",
    "awsSecretManager requires region, because the controller has no AWS_REGION",
  );
}

async function readSecret(
  input: object,
  scope: { region: string; credentials: AwsCredentials },
  { allowLinkLocal }: { allowLinkLocal: boolean },
  signal: AbortSignal,
): Promise<string> {
  const [api, signer] = await Promise.all([import("../cloud/aws-api.ts"), import("../cloud/aws-signer.ts")]);
  const call = { operation: "GetSecretValue", input, resource: "secret" };
  const url = api.getAwsEndpoint("secretsManager", scope.region);
  const request = { ...api.buildAwsRequest("secretsManager", call), url };
  const signed = await signer.signAwsRequest(request, { ...scope, service: "secretsmanager" });
  const response = await http.sendOnce(signed, { allowLinkLocal }, signal);
  api.assertAwsSuccess(getEndpoint(url), "secretsManager", call, response);
  return http.parseResponse(getEndpoint(url), response, responseSchema);
}

function extractJsonKey(text: string, key: string): string {
  let fields: Record<string, unknown>;
  try {
    fields = z.record(z.string(), z.unknown()).parse(JSON.parse(text));
  } catch {
    throw new TriggerError("invalid-config", "secretKey is set, and the secret is not a JSON object");
  }
  const result = getDataKey(fields, key, "the secret");
  if (result.dangling) throw new TriggerError("not-found", result.dangling);
  return "value" in result ? result.value : "";
}

export const awsSecretManagerProvider: AuthProvider<"awsSecretManager"> = {
  field: "awsSecretManager",
  doc: "Secrets in AWS Secrets Manager, or keys of their JSON, with an access key or `podIdentity`.",
  validate: (config, isNamespaced) => [
    ...manager.validateManagerLogin(config, "aws", isNamespaced),
    [config.region && !parseAwsRegion(config.region), "region", "region must be a region such as eu-west-1"],
  ],
  listParameters: ({ secrets }) => secrets ?? [],
  async resolve(config, resolution, namespace) {
    const { cacheKey, getCredentials } = await resolveLogin(config, resolution, namespace);
    const secrets = config.secrets.map(({ parameter, name, secretKey, ...version }): manager.ManagedSecret => {
      const region = getRegion(config, name);
      const { versionId, versionStage } = version;
      const input = { SecretId: name, VersionId: versionId || undefined, VersionStage: versionStage || undefined };
      return {
        parameter,
        label: `AWS Secrets Manager secret ${name}`,
        cacheKey: [cacheKey, region, input],
        async read(signal) {
          const credentials = await getCredentials(region, signal);
          return readSecret(input, { region, credentials }, resolution.sources.policy, signal);
        },
        extract: (text) => (secretKey ? extractJsonKey(text, secretKey) : text),
      };
    });
    await manager.resolveManagedSecrets(secrets, resolution);
  },
};
