import type { ServiceConnection } from "../../clients/http-service.ts";
import type { Values } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import type { SharedValidationContext } from "../../parameters/tls-parameters.ts";

const DEFAULT_TIMEOUT_SECONDS = 30;
const MAX_TIMEOUT_SECONDS = 120;

const keystoneParameters = {
  authURL: param.url("Keystone, with or without `/v3`.", { required: true, from: ["auth"] }),
  userID: param.auth("The ID of a user."),
  password: param.secret("The user's password."),
  projectID: param.auth("The project for the user's token. Default: the user's default project."),
  appCredentialID: param.auth("An application credential, instead of a user.", { aliases: ["appCredentialSecretID"] }),
  appCredentialSecret: param.secret("The application credential's secret."),
  timeout: param.nonNegativeInteger(`The timeout of a read in seconds, up to ${MAX_TIMEOUT_SECONDS}.`, {
    default: `${DEFAULT_TIMEOUT_SECONDS}`,
  }),
};

export const metricParameters = {
  metricsURL: param.url("Gnocchi's metric collection, which ends with `/v1/metric`.", { required: true }),
  metricID: param.string("The metric.", { required: true }),
  aggregationMethod: param.string("An aggregation in its archive policy, such as `mean`.", { required: true }),
  granularity: param.positiveInteger("A granularity in its archive policy, in seconds.", { required: true }),
  ...defineTargetParameters("threshold", "activationThreshold"),
  ...keystoneParameters,
};

export const swiftParameters = {
  containerName: param.string("The container.", { required: true }),
  ...defineTargetParameters("objectCount", "activationObjectCount", { default: "2" }),
  swiftURL: param.url("The account's URL. Default: the public `object-store` endpoint in Keystone's catalog."),
  objectPrefix: param.string("Count only the objects whose name starts with this."),
  objectDelimiter: param.string("Count each pseudo-directory up to this character as one entry."),
  onlyFiles: param.boolean("Do not count pseudo-directories.", { default: "false" }),
  objectLimit: param.string("Stop counting at this number."),
  regionName: param.auth("The region of the catalog's endpoint."),
  ...keystoneParameters,
};

export type KeystoneValues = Values<typeof keystoneParameters>;
export type MetricValues = Values<typeof metricParameters>;
export type SwiftValues = Values<typeof swiftParameters>;

export function checkKeystoneLogin(validation: SharedValidationContext<keyof KeystoneValues>): void {
  const { isSet, isSetOrUnresolved, markUnused, report } = validation;
  if (isSet("appCredentialID") && isSet("appCredentialSecret"))
    markUnused(["password"], "the application credential takes precedence");
  if (isSetOrUnresolved("userID") && isSetOrUnresolved("password")) return;
  if (isSetOrUnresolved("appCredentialID") && isSetOrUnresolved("appCredentialSecret")) return;
  const message = "set userID and password, or appCredentialID and appCredentialSecret, in a TriggerAuthentication";
  report("error", "userID", message);
}

export function getServiceConnection(url: URL, { timeout }: KeystoneValues): ServiceConnection {
  return { url, timeoutMs: Math.min(timeout || DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS) * 1000 };
}
