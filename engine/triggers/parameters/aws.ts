// The region, endpoint and credential parameters that AWS trigger types share.
import type { AwsCredentials } from "../../credentials/cloud/aws.ts";
import { parseAwsRegion } from "../../credentials/cloud/aws-region.ts";
import type { ScalerContext, ValidationContext, Values } from "../definition.ts";
import { param } from "./param.ts";
import { defineParameterType, httpUrl } from "./types.ts";

const region = defineParameterType("a region such as eu-west-1", parseAwsRegion);

export const awsCredentialParameters = {
  awsAccessKeyID: param.string("An access key.", { from: ["auth", "metadata", "env"], aliases: ["awsAccessKeyId"] }),
  awsSecretAccessKey: param.secret("The access key's secret.", { from: ["auth", "env"] }),
  awsSessionToken: param.secret("The session token of a temporary access key."),
  awsRoleArn: param.auth("A role for the controller to assume."),
  identityOwner: param.string("`operator` uses the controller's identity.", {
    deprecated: "use a TriggerAuthentication with podIdentity.provider: aws",
  }),
};

export const awsParameters = {
  awsRegion: param.custom(region, "The AWS region.", { from: ["metadata", "auth"], required: true }),
  awsEndpoint: param.custom(httpUrl, "Overrides the region's endpoint."),
  ...awsCredentialParameters,
};

export type AwsValues = Values<typeof awsParameters>;
export type AwsLoginValues = Omit<AwsValues, "awsEndpoint">;

export function validateAwsAuth(values: Partial<AwsValues>, context: ValidationContext<typeof awsParameters>): void {
  const { identity, isSetOrUnresolved, markUnused, report } = context;
  if (identity) markUnused(["awsSecretAccessKey", "awsSessionToken"], "the controller's identity takes precedence");
  if (identity || values.identityOwner === "operator" || isSetOrUnresolved("awsRoleArn")) return;
  const missing = (["awsAccessKeyID", "awsSecretAccessKey"] as const).filter((name) => !isSetOrUnresolved(name));
  const message = `set ${missing.join(" and ")}, or podIdentity aws, in a TriggerAuthentication`;
  if (missing[0]) report("error", missing[0], message);
}

/** `podIdentity` takes precedence over an access key. */
export async function getAwsCredentials(values: AwsLoginValues, context: ScalerContext): Promise<AwsCredentials> {
  const { awsAccessKeyID: accessKeyId = "", awsSecretAccessKey: secretAccessKey = "", awsSessionToken } = values;
  const { credentials, timeoutMs } = context;
  if (!credentials.provider) return { accessKeyId, secretAccessKey, sessionToken: awsSessionToken };
  return credentials.getAwsCredentials(values.awsRegion, values.awsRoleArn, AbortSignal.timeout(5 * timeoutMs));
}
