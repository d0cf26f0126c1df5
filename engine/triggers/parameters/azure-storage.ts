// The storage account parameters that Azure Storage trigger types share.
import { PRIVATE_CLOUD } from "../../credentials/cloud/azure-clouds.ts";
import { parseUrl } from "../../net/url.ts";
import type { ScalerContext, Values } from "../definition.ts";
import * as azure from "./azure.ts";
import { param } from "./param.ts";
import { defineParameterType, type ParameterType } from "./types.ts";

type StorageService = "queue" | "blob";

/** The query of `url` is the shared access signature, if there is one. */
export type StorageConnection = { url: URL; sharedKey?: { account: string; key: string }; usesIdentity?: boolean };

export const EXAMPLE_CONNECTION = "AccountName=shop;AccountKey=ACCOUNT_KEY";

export function defineConnectionType(service: StorageService): ParameterType<StorageConnection> {
  const endpointKey = service === "queue" ? "QueueEndpoint" : "BlobEndpoint";
  const description = `a connection string with AccountName and AccountKey, or ${endpointKey} and SharedAccessSignature`;
  return defineParameterType(description, (input) => {
    const fields = azure.parseConnectionFields(input);
    const { accountname: account, accountkey: key, sharedaccesssignature: signature } = fields;
    const host = `${account}.${service}.${fields.endpointsuffix || "core.windows.net"}`;
    const defaultEndpoint = account ? `${fields.defaultendpointsprotocol || "https"}://${host}` : "";
    const url = parseUrl(fields[`${service}endpoint`] || defaultEndpoint, ["http", "https"]);
    if (url && account && key) return { url, sharedKey: { account, key } };
    return url && signature ? { url: Object.assign(url, { search: signature }) } : undefined;
  });
}

export const storageAccountParameters = {
  accountName: param.custom(azure.resourceName, "The storage account, for pod identity."),
  cloud: azure.cloudParameter,
  endpointSuffix: param.string("For the `Private` cloud: the host name after the account name."),
};

export type StorageValues = Values<typeof storageAccountParameters> & { connection: StorageConnection | undefined };

export function validateStorageAccount(
  { cloud }: { cloud?: string },
  validation: azure.AzureValidation<keyof StorageValues>,
): void {
  const { identity, isSet, isSetOrUnresolved, markUnused, report } = validation;
  azure.validatePrivateCloud(cloud, validation, "endpointSuffix");
  if (identity) markUnused(["connection"], "podIdentity takes precedence");
  if (identity && !isSet("accountName")) report("error", "accountName", "podIdentity requires accountName");
  if (!identity && !isSetOrUnresolved("connection"))
    report("error", "connection", "set connectionFromEnv, or connection or podIdentity in a TriggerAuthentication");
}

/** `podIdentity` with `accountName` takes precedence over `connection`. */
export function getStorageConnection(
  service: StorageService,
  values: StorageValues,
  { credentials }: ScalerContext,
): StorageConnection {
  const { connection, accountName, cloud } = values;
  if (connection && !(credentials.provider && accountName)) return connection;
  const hostPrefix = cloud === PRIVATE_CLOUD ? `${accountName}` : `${accountName}.${service}`;
  return { url: azure.buildResourceUrl(hostPrefix, "storage", values), usesIdentity: true };
}
