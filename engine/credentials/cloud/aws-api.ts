// The endpoints, requests and errors of AWS's JSON protocol. Import it dynamically.
import process from "node:process";
import { createStatusError, type HttpRequest, type HttpResponse } from "../../net/http.ts";
import { parseUrl } from "../../net/url.ts";
import { TriggerError, type TriggerErrorCode } from "../../util/errors.ts";

/** `id` names the variable `AWS_ENDPOINT_URL_<id>`. `iamPrefix` defaults to `signingName`, and so does `hostPrefix`. */
type AwsService = Record<"id" | "signingName" | "targetPrefix" | "jsonVersion", string> &
  Partial<Record<"hostPrefix" | "iamPrefix", string>>;

const DYNAMODB = { signingName: "dynamodb", jsonVersion: "1.0" };
const SERVICES = {
  cloudWatch: {
    id: "CLOUDWATCH",
    signingName: "monitoring",
    iamPrefix: "cloudwatch",
    targetPrefix: "GraniteServiceVersion20100801",
    jsonVersion: "1.0",
  },
  dynamoDb: { ...DYNAMODB, id: "DYNAMODB", targetPrefix: "DynamoDB_20120810" },
  dynamoDbStreams: {
    ...DYNAMODB,
    id: "DYNAMODB_STREAMS",
    hostPrefix: "streams.dynamodb",
    targetPrefix: "DynamoDBStreams_20120810",
  },
  kinesis: { id: "KINESIS", signingName: "kinesis", targetPrefix: "Kinesis_20131202", jsonVersion: "1.1" },
  secretsManager: {
    id: "SECRETS_MANAGER",
    signingName: "secretsmanager",
    targetPrefix: "secretsmanager",
    jsonVersion: "1.1",
  },
  sqs: { id: "SQS", signingName: "sqs", targetPrefix: "AmazonSQS", jsonVersion: "1.0" },
} satisfies Record<string, AwsService>;

export type AwsServiceName = keyof typeof SERVICES;

export function getAwsService(name: AwsServiceName): AwsService {
  return SERVICES[name];
}

export interface AwsCall {
  operation: string;
  input: object;
  /** What the call reads, for errors: "queue". */
  resource: string;
}

const PARTITIONS: readonly [regionPrefix: string, suffix: string, dualStackSuffix: string][] = [
  ["cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"],
  ["eusc-", "amazonaws.eu", "api.amazonwebservices.eu"],
  ["us-iso-", "c2s.ic.gov", "api.aws.ic.gov"],
  ["us-isob-", "sc2s.sgov.gov", "api.aws.scloud"],
  ["eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"],
  ["us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"],
  ["", "amazonaws.com", "api.aws"],
];

/** Applies the controller's `AWS_ENDPOINT_URL`, `AWS_USE_FIPS_ENDPOINT` and `AWS_USE_DUALSTACK_ENDPOINT`, as the SDKs do. */
export function getAwsEndpoint(name: AwsServiceName, region: string, env = process.env): URL {
  const { id, signingName, hostPrefix = signingName } = getAwsService(name);
  const override = env[`AWS_ENDPOINT_URL_${id}`] || env.AWS_ENDPOINT_URL;
  if (override) {
    const url = parseUrl(override, ["http", "https"]);
    if (url) return url;
    throw new TriggerError("invalid-config", "the controller's AWS_ENDPOINT_URL is not an http:// or https:// URL");
  }
  const [, suffix, dualStackSuffix] = PARTITIONS.find(([prefix]) => region.startsWith(prefix)) ?? [];
  const isDualStack = env.AWS_USE_DUALSTACK_ENDPOINT === "true";
  const isFipsByDefault = region.startsWith("us-gov-") && !isDualStack && name !== "secretsManager";
  const fips = env.AWS_USE_FIPS_ENDPOINT === "true" && !isFipsByDefault ? "-fips" : "";
  const prefix = isDualStack && !fips ? hostPrefix.replace(".", "-") : hostPrefix;
  return new URL(`https://${prefix}${fips}.${region}.${isDualStack ? dualStackSuffix : suffix}`);
}

/** The request is not signed yet. */
export function buildAwsRequest(name: AwsServiceName, { operation, input }: AwsCall): Partial<HttpRequest> {
  const { targetPrefix, jsonVersion } = getAwsService(name);
  const contentType = `application/x-amz-json-${jsonVersion}`;
  const headers = { "content-type": contentType, "x-amz-target": `${targetPrefix}.${operation}` };
  return { headers, body: JSON.stringify(input) };
}

const ERROR_TYPE = /"__type"\s*:\s*"([^"]*)"|<Code>([\w.]*)<\/Code>/;
const INVALID_KEY = /InvalidClientTokenId|UnrecognizedClient|SignatureDoesNotMatch|InvalidSignature|InvalidSecurity/;

/** Throws unless the status is 200. The error's type selects the message, and no part of the response is quoted. */
export function assertAwsSuccess(endpoint: string, name: AwsServiceName, call: AwsCall, response: HttpResponse): void {
  if (response.status === 200) return;
  const { operation, resource } = call;
  const { signingName, iamPrefix = signingName } = getAwsService(name);
  const rules: [pattern: RegExp, code: TriggerErrorCode, cause: string, remediation: string][] = [
    [/DoesNotExist|NonExistent|NotFound/, "not-found", `has no such ${resource}`, "check its name and the region"],
    [INVALID_KEY, "unauthenticated", "rejected the access key", "check the access key's ID and secret"],
    [/ExpiredToken/, "unauthenticated", "rejected the expired session token", "renew the session token"],
    [/AccessDenied/, "forbidden", `denied access to the ${resource}`, `allow ${iamPrefix}:${operation} on it`],
    [/DecryptionFailure/, "forbidden", `cannot decrypt the ${resource}`, "allow kms:Decrypt on its key"],
    [/Throttl|LimitExceeded|ThroughputExceeded/, "rate-limited", "is throttling requests", "increase pollingInterval"],
    [/Validation|InvalidParameter/, "invalid-config", `rejected the ${operation} request`, "check its parameters"],
  ];
  const type = `${response.headers["x-amzn-errortype"]} ${ERROR_TYPE.exec(response.body)?.[0]}`;
  const [, code, cause, remediation] = rules.find(([pattern]) => pattern.test(type)) ?? [];
  const error = createStatusError(endpoint, response);
  const { retryAfterMs } = error;
  throw code ? new TriggerError(code, `${endpoint} ${cause}`, { remediation, retryAfterMs }) : error;
}
