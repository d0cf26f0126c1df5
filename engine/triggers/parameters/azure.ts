// The cloud and Entra ID parameters that Azure trigger types share.
import * as clouds from "../../credentials/cloud/azure-clouds.ts";
import { parseUrl } from "../../net/url.ts";
import { TriggerError } from "../../util/errors.ts";
import { formatList } from "../../util/messages.ts";
import type { Parameters, ValidationContext } from "../definition.ts";
import { param } from "./param.ts";
import type { SharedValidationContext } from "./tls-parameters.ts";
import { defineParameterType, type ParameterType } from "./types.ts";

export type AzureValidation<Name extends string> = SharedValidationContext<Name> &
  Pick<ValidationContext<Parameters>, "identity"> & { markUnused(names: readonly Name[], reason: string): void };

const cloudName = defineParameterType(`one of ${clouds.AZURE_CLOUD_NAMES.join(", ")}`, clouds.parseAzureCloud);

export const cloudParameter = param.custom(cloudName, "The Azure cloud.", { default: clouds.PUBLIC_CLOUD });

export const entraParameters = {
  cloud: cloudParameter,
  activeDirectoryEndpoint: param.string("For the `Private` cloud: the Entra ID server for a client secret."),
};

export const resourceName: ParameterType<string> = defineParameterType(
  "a name of letters, digits and dashes",
  (input) => /^[a-z\d-]+$/i.exec(input)?.[0],
);

/** The fields of a connection string, by lower-case name. */
export function parseConnectionFields(input: string): Partial<Record<string, string>> {
  const pairs = input.split(";").map((part) => part.trim().split("="));
  return Object.fromEntries(pairs.map(([name = "", ...value]) => [name.toLowerCase(), value.join("=")]));
}

/** The URL of a storage account or namespace. `hostPrefix` is the part before the cloud's suffix for `service`. */
export function buildResourceUrl(
  hostPrefix: string,
  service: clouds.AzureSuffixName,
  { cloud, endpointSuffix }: { cloud: string; endpointSuffix?: string },
): URL {
  const suffix = cloud === clouds.PRIVATE_CLOUD ? endpointSuffix : clouds.AZURE_CLOUDS[cloud]?.[service];
  const url = suffix && parseUrl(`https://${hostPrefix}.${suffix}`, ["https"]);
  if (url) return url;
  throw new TriggerError("invalid-config", "the resource's name and endpoint suffix do not form a valid host name");
}

/** The address of an API, which is also the audience of its tokens. `privateUrl` applies to the `Private` cloud. */
export function getApiAddress(api: clouds.AzureApiName, cloud: string, privateUrl: string | undefined): string {
  const address = cloud === clouds.PRIVATE_CLOUD ? privateUrl : clouds.AZURE_CLOUDS[cloud]?.[api];
  if (address) return address;
  throw new TriggerError("invalid-config", `cloud ${cloud} has no address for this service`);
}

/** Reports each of `names` that the `Private` cloud lacks. */
export function validatePrivateCloud<Name extends string>(
  cloud: string | undefined,
  { isSet, report }: SharedValidationContext<Name>,
  ...names: Name[]
): void {
  if (cloud !== clouds.PRIVATE_CLOUD) return;
  for (const name of names) if (!isSet(name)) report("error", name, `cloud Private requires ${name}`);
}

/** Requires `withIdentity` if `podIdentity` applies, which leaves `withoutIdentity` unused. Otherwise requires those. */
export function validateAzureLogin<Name extends string>(
  { identity, isSetOrUnresolved, markUnused, report }: AzureValidation<Name>,
  { withIdentity = [], withoutIdentity }: { withIdentity?: NoInfer<Name>[]; withoutIdentity: NoInfer<Name>[] },
): void {
  if (identity)
    markUnused(
      withoutIdentity.filter((name) => !withIdentity.includes(name)),
      "podIdentity takes precedence",
    );
  const missing = (identity ? withIdentity : withoutIdentity).filter((name) => !isSetOrUnresolved(name));
  if (!missing[0]) return;
  const names = formatList(missing);
  const message = identity
    ? `podIdentity requires ${names}`
    : `set ${names}, or podIdentity, in a TriggerAuthentication`;
  report("error", missing[0], message);
}
