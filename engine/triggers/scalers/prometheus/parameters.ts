import type { Values } from "../../definition.ts";
import { awsCredentialParameters } from "../../parameters/aws.ts";
import { cloudParameter } from "../../parameters/azure.ts";
import { gcpParameters } from "../../parameters/gcp.ts";
import { httpAuthParameters } from "../../parameters/http-auth-parameters.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";

export const parameters = {
  serverAddress: param.url("The server, with any path that precedes `/api/v1/query`.", { required: true }),
  query: param.string("PromQL that returns a scalar or one series.", { required: true }),
  ...defineTargetParameters("threshold", "activationThreshold", { required: true }),
  ignoreNullValues: param.boolean(
    "With `true`, an empty result, NaN and Inf are 0. With `false` they are failures. Unset, an empty result or NaN is 0 unless its scrape targets are down or the server has just started; those cases and +Inf hold the replica count.",
  ),
  namespace: param.string("Sent as the `namespace` query parameter, for Thanos."),
  queryParameters: param.stringMap("More query parameters.", { secret: true }),
  customHeaders: param.stringMap("More headers, such as `X-Scope-OrgID=shop`.", { secret: true }),
  timeout: param.duration("The timeout of a read."),
  ...httpAuthParameters,
  ...awsCredentialParameters,
  awsRegion: param.string("For SigV4. Default: the region in `serverAddress`, or the controller's `AWS_REGION`.", {
    from: ["metadata", "auth"],
    selectsSource: false,
  }),
  // A key only authenticates here, because `serverAddress` contains the project.
  GoogleApplicationCredentials: { ...gcpParameters.GoogleApplicationCredentials, selectsSource: false },
  credentials: { ...gcpParameters.credentials, selectsSource: false },
  credentialsFromEnvFile: gcpParameters.credentialsFromEnvFile,
  cloud: cloudParameter,
  azureManagedPrometheusResourceURL: param.string("For the `Private` Azure cloud: the audience of the token."),
};

export type PrometheusValues = Values<typeof parameters>;
