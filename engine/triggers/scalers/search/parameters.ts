// The parameters that elasticsearch, opensearch and elastic-forecast share.
import { parseUrl } from "../../../net/url.ts";
import { withBasicAuth, withHeader } from "../../clients/http-auth.ts";
import type { HttpConnection } from "../../clients/http-session.ts";
import type { Values } from "../../definition.ts";
import { defineTargetParameters, param } from "../../parameters/param.ts";
import { checkValueLocation, jsonObjectText } from "../../parameters/store-parameters.ts";
import { checkPair, type SharedValidationContext, tlsParameters } from "../../parameters/tls-parameters.ts";
import { defineListType, defineParameterType } from "../../parameters/types.ts";

const from = ["auth", "metadata"] as const;

function splitSemicolons(input: string): string[] {
  return input.split(";").flatMap((item) => item.trim() || []);
}

/** `NAME:` followed by the base64 of `DOMAIN[:PORT]$ELASTICSEARCH_ID[:PORT]$KIBANA_ID`. */
export function parseCloudId(input: string): URL | undefined {
  const [domain = "", cluster = ""] = Buffer.from(input.split(":").at(-1) ?? "", "base64")
    .toString()
    .split("$");
  const [host, domainPort = "443"] = domain.split(":");
  const [id, port = domainPort] = cluster.split(":");
  return /^[\w-]+\.[\w.-]+$/.test(`${id}.${host}`) ? parseUrl(`https://${id}.${host}:${port}`, ["https"]) : undefined;
}

const addressList = defineListType("a comma-separated list of http:// or https:// URLs", (item) =>
  parseUrl(item, ["http", "https"]),
);
const indexList = defineParameterType("a list separated by semicolons", (input) => {
  const names = splitSemicolons(input);
  return names.length > 0 && !/^\.+$/.test(names.join(",")) ? names.join(",") : undefined;
});
const templateParameters = defineParameterType("pairs such as a:1;b:2", (input) => {
  const pairs = splitSemicolons(input).map((item) => /^([^:]+):(.*)$/s.exec(item));
  if (!pairs.every((pair) => pair !== null)) return undefined;
  return Object.fromEntries(pairs.map(([, name = "", value = ""]) => [name.trim(), value.trim()]));
});

export const serverParameters = {
  addresses: param.custom(addressList, "The servers, which are tried in turn.", { from, secret: true }),
  username: param.string("The user.", { from }),
  password: param.secret("The password.", { from: ["auth", "env", "metadata"] }),
  unsafeSsl: tlsParameters.unsafeSsl,
} as const;

export const elasticParameters = {
  ...serverParameters,
  cloudID: param.custom(defineParameterType("an Elastic Cloud ID", parseCloudId), "Replaces `addresses`.", { from }),
  apiKey: param.secret("The encoded API key, instead of `username` and `password`.", { from }),
  ca: tlsParameters.ca,
} as const;

export const searchParameters = {
  index: param.custom(indexList, "The indices to search.", { from, required: true }),
  query: param.custom(jsonObjectText, "The body of a search request.", { from }),
  searchTemplateName: param.string("A stored search template, instead of `query`.", { from }),
  parameters: param.custom(templateParameters, "The template's parameters."),
  valueLocation: param.string("The GJSON path of the number in the response.", { from, required: true }),
  ignoreNullValues: param.boolean("Count a null or absent value in a successful response as 0.", { default: "false" }),
  ...defineTargetParameters("targetValue", "activationTargetValue", { from, required: true }),
} as const;

export type ElasticValues = Values<typeof elasticParameters>;
export type SearchValues = Values<typeof searchParameters>;

export function checkSearch(
  { valueLocation }: { valueLocation?: string },
  validation: SharedValidationContext<"query" | "searchTemplateName" | "parameters">,
): void {
  const { isSet, isSetOrUnresolved, report } = validation;
  if (isSet("query") && isSet("searchTemplateName"))
    report("error", "query", "set query or searchTemplateName, not both");
  if (!isSetOrUnresolved("query") && !isSetOrUnresolved("searchTemplateName"))
    report("error", "query", "set query or searchTemplateName");
  if (isSet("query")) validation.markUnused(["parameters"], "query is set");
  checkValueLocation(valueLocation, validation);
}

export function checkElasticServer(validation: SharedValidationContext<keyof ElasticValues>): void {
  const { isSet, isSetOrUnresolved, report } = validation;
  if (isSet("addresses") && isSet("cloudID")) report("error", "cloudID", "set addresses or cloudID, not both");
  if (!isSetOrUnresolved("addresses") && !isSetOrUnresolved("cloudID"))
    report("error", "addresses", "set addresses or cloudID");
  if (isSet("apiKey") && isSet("username")) report("error", "apiKey", "set apiKey or username, not both");
  checkPair(validation, "username", "password");
}

export function getElasticConnections(values: ElasticValues): HttpConnection[] {
  const { addresses = [], cloudID, apiKey, username, password, ca, unsafeSsl } = values;
  const basicAuth = username ? [withBasicAuth(username, password)] : [];
  const auth = apiKey ? [withHeader("authorization", `ApiKey ${apiKey}`)] : basicAuth;
  return (cloudID ? [cloudID] : addresses).map((url) => ({ url, auth, tls: { ca, unsafeSsl } }));
}
