import { expect, test } from "bun:test";
import { SQS } from "@aws-sdk/client-sqs";
import { SignatureV4 } from "@smithy/signature-v4";
import { readResult } from "../../harness/assertions/trigger-reader.ts";
import { buildRoleArn } from "../../servers/fakes/aws-sts.ts";
import { hasAudience } from "../../servers/fakes/azure-tokens.ts";
import { startFakeServer } from "../../servers/fakes/http-server.ts";
import * as servers from "../fixtures/cloud-servers.ts";

const [google] = await Promise.all([servers.getGoogle(), servers.getSts(), servers.getEntra()]);
const query = 'sum(rate(hits{path=~"/a b+c*|é"}[2m]))';
const keys = { awsAccessKeyID: "static", awsSecretAccessKey: "secret" };

/** Returns the request that the server received. */
async function sendQuery(overrides, auth, identity) {
  const server = await startFakeServer(() => ({
    body: { status: "success", data: { resultType: "scalar", result: [0, "7"] } },
  }));
  const metadata = { serverAddress: `${server.url}/workspaces/ws-1`, query, threshold: "1", ...overrides };
  expect(await readResult({ type: "prometheus", metadata, auth }, { identity })).toMatchObject({ value: 7 });
  return server.requests[0];
}

/** Computes the Authorization header from the request as it arrived, as AWS does. */
async function computeAuthorization({ method, url, headers }, accessKeyId) {
  const signedNames = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1].split(";");
  const signingDate = new Date(headers["x-amz-date"].replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"));
  const credentials = { accessKeyId, secretAccessKey: "secret", sessionToken: headers["x-amz-security-token"] };
  const { sha256 } = new SQS({ region: "eu-west-1", credentials, defaultsMode: "standard" }).config;
  const signer = new SignatureV4({ service: "aps", region: "eu-west-1", credentials, sha256, applyChecksum: false });
  const pairs = url.search
    .slice(1)
    .split("&")
    .map((pair) => pair.split("=").map(decodeURIComponent));
  const signedHeaders = Object.fromEntries(signedNames.map((name) => [name, headers[name]]));
  const request = { method, path: url.pathname, query: Object.fromEntries(pairs), headers: signedHeaders };
  return (await signer.sign(request, { signingDate })).headers.authorization;
}

test.concurrent.each([
  ["static", keys, undefined],
  ["controller", {}, { provider: "aws" }],
  ["web", { awsRoleArn: buildRoleArn("web") }, { provider: "aws-eks" }],
])("signs for Amazon Managed Prometheus with the %s key", async (accessKeyId, auth, identity) => {
  const request = await sendQuery({ awsRegion: "eu-west-1", customHeaders: "X-Scope-OrgID=shop" }, auth, identity);
  expect(request.url.searchParams.get("query")).toBe(query);
  expect(request.headers.authorization).toBe(await computeAuthorization(request, accessKeyId));
});

test.concurrent.each([
  [{}, "https://prometheus.monitor.azure.com"],
  [{ cloud: "AzureUSGovernmentCloud" }, "https://prometheus.monitor.azure.us"],
  [{ cloud: "Private", azureManagedPrometheusResourceURL: "api://metrics/.default" }, "api://metrics"],
])("with %j, sends Azure a token for %s", async (overrides, audience) => {
  const { headers } = await sendQuery(overrides, {}, { provider: "azure-workload" });
  expect(hasAudience(headers.authorization, audience)).toBe(true);
});

test.concurrent.each([
  ["a key", { GoogleApplicationCredentials: google.key }, undefined],
  ["the controller's identity", {}, { provider: "gcp" }],
])("authenticates to Google with %s", async (_, auth, identity) => {
  const metadata = {
    serverAddress: `${google.url}/v1/projects/shop/location/global/prometheus`,
    query,
    threshold: "1",
  };
  expect(await readResult({ type: "prometheus", metadata, auth }, { identity })).toMatchObject({ value: 7 });
});

test.concurrent("authModes replaces the cloud credentials", async () => {
  const { headers } = await sendQuery({ authModes: "bearer", awsRegion: "eu-west-1" }, { ...keys, bearerToken: "own" });
  expect([headers.authorization, headers["x-amz-date"]]).toEqual(["Bearer own", undefined]);
});
