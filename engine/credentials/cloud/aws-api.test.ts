import { expect, test } from "bun:test";
import { getAwsEndpoint } from "./aws-api.ts";

const fips = { AWS_USE_FIPS_ENDPOINT: "true" };
const overrides = { AWS_ENDPOINT_URL: "http://127.0.0.1:1", AWS_ENDPOINT_URL_SQS: "http://127.0.0.1:2" };

test.each([
  ["sqs", "eu-west-1", {}, "sqs.eu-west-1.amazonaws.com"],
  ["cloudWatch", "cn-north-1", {}, "monitoring.cn-north-1.amazonaws.com.cn"],
  ["dynamoDbStreams", "us-east-1", {}, "streams.dynamodb.us-east-1.amazonaws.com"],
  ["sqs", "us-east-1", fips, "sqs-fips.us-east-1.amazonaws.com"],
  ["sqs", "us-gov-west-1", fips, "sqs.us-gov-west-1.amazonaws.com"],
  ["secretsManager", "us-gov-west-1", fips, "secretsmanager-fips.us-gov-west-1.amazonaws.com"],
  ["sqs", "us-east-1", { AWS_USE_DUALSTACK_ENDPOINT: "true" }, "sqs.us-east-1.api.aws"],
  ["sqs", "us-east-1", overrides, "127.0.0.1:2"],
  ["kinesis", "us-east-1", overrides, "127.0.0.1:1"],
])("%s in %s with %j is at %s", (service, region, env, host) => {
  expect(getAwsEndpoint(service, region, env).host).toBe(host);
});
