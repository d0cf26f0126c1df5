// Credentials for the managed services of AWS, Azure and Google. As in KEDA, they apply only without `authModes`.
import process from "node:process";
import { parseAwsRegion } from "../../../credentials/cloud/aws-region.ts";
import { TriggerError } from "../../../util/errors.ts";
import { getAzureAuthorization } from "../../clients/authenticated-http.ts";
import { withGcpToken } from "../../clients/gcp.ts";
import { withHeader } from "../../clients/http-auth.ts";
import type { Authenticator } from "../../clients/http-session.ts";
import type { ScalerContext, ValidationContext } from "../../definition.ts";
import { getApiAddress, validatePrivateCloud } from "../../parameters/azure.ts";
import { validateGcpAuth } from "../../parameters/gcp.ts";
import type { PrometheusValues, parameters } from "./parameters.ts";

const WORKSPACE_HOST = /(?:^|\.)aps-workspaces(?:-fips)?\.([a-z\d-]+)\./;

function withWorkspaceSignature(values: PrometheusValues): Authenticator {
  const hostRegion = WORKSPACE_HOST.exec(values.serverAddress.hostname)?.[1];
  const awsRegion = parseAwsRegion(values.awsRegion ?? hostRegion ?? process.env.AWS_REGION);
  if (!awsRegion) throw new TriggerError("invalid-config", "AWS credentials require awsRegion, such as eu-west-1");
  return async (...args) =>
    (await import("../../clients/aws-client.ts")).withAwsSignature("aps", { ...values, awsRegion })(...args);
}

function withAzureToken({ cloud, azureManagedPrometheusResourceURL }: PrometheusValues): Authenticator {
  const resource = getApiAddress("prometheus", cloud, azureManagedPrometheusResourceURL);
  return async (request, context, signal) =>
    withHeader("authorization", await getAzureAuthorization(resource, context, signal))(request, context, signal);
}

/** `podIdentity` takes precedence over an AWS access key, and that over a Google key. */
export function getCloudAuthenticators(values: PrometheusValues, { credentials }: ScalerContext): Authenticator[] {
  if (values.authModes?.length) return [];
  if (credentials.provider === "azure-workload") return [withAzureToken(values)];
  if (credentials.provider === "gcp") return [withGcpToken("monitoring", values)];
  if (credentials.provider || (values.awsAccessKeyID && values.awsSecretAccessKey))
    return [withWorkspaceSignature(values)];
  return values.GoogleApplicationCredentials || values.credentials ? [withGcpToken("monitoring", values)] : [];
}

export function validateCloudAuth(
  values: Partial<PrometheusValues>,
  validation: ValidationContext<typeof parameters>,
): void {
  const { identity, isSet, isSetOrUnresolved, markUnused, report } = validation;
  if (values.authModes?.length) {
    markUnused(["awsSecretAccessKey", "GoogleApplicationCredentials", "credentials", "cloud"], "authModes is set");
    if (identity) report("warning", "authModes", "podIdentity is not used, since authModes is set");
    return;
  }
  if (identity?.provider === "azure-workload")
    validatePrivateCloud(values.cloud, validation, "azureManagedPrometheusResourceURL");
  else markUnused(["cloud"], "it applies only to podIdentity azure-workload");
  if (isSet("credentialsFromEnvFile")) validateGcpAuth(validation);
  const hasAwsLogin = identity || values.identityOwner === "operator" || isSetOrUnresolved("awsSecretAccessKey");
  const awsKey = (["awsRegion", "awsAccessKeyID"] as const).find(isSet);
  if (awsKey && !hasAwsLogin)
    report(
      "warning",
      awsKey,
      "requests are not signed: set an access key, or podIdentity aws, in a TriggerAuthentication",
    );
}
