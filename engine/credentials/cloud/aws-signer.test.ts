// The expected signatures are from AWS's Signature Version 4 test suite.
import { afterAll, beforeAll, expect, setSystemTime, test } from "bun:test";
import { presignAwsUrl, signAwsRequest } from "./aws-signer.ts";

const credentials = { accessKeyId: "AKIDEXAMPLE", secretAccessKey: "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY" };
const scope = { service: "service", region: "us-east-1", credentials };
const url = new URL("https://example.amazonaws.com/");

beforeAll(() => setSystemTime(new Date("2015-08-30T12:36:00Z")));
afterAll(() => setSystemTime());

test.each([
  [{}, "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"],
  [
    { query: { Param2: "value2", Param1: "value1" } },
    "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500",
  ],
  [
    { body: "Param1=value1", headers: { "content-type": "application/x-www-form-urlencoded" } },
    "ff11897932ad3f4e8b18135d722051e5ac45fc38421b1da7b9d196a0fe09473a",
  ],
])("the request %j has the signature %s", async (request, signature) => {
  const { headers } = await signAwsRequest({ url, ...request }, scope);
  expect(headers.authorization).toEndWith(`Signature=${signature}`);
});

test("a space in the query is sent as %20, and a session token is signed", async () => {
  const temporary = { ...scope, credentials: { ...credentials, sessionToken: "session" } };
  const signed = await signAwsRequest({ url, query: { query: "a + b" } }, temporary);
  expect(signed.url.search).toBe("?query=a%20%2B%20b");
  expect(signed.headers.authorization).toContain("SignedHeaders=host;x-amz-date;x-amz-security-token,");
});

test("a presigned URL has the signature in its query", async () => {
  const { searchParams } = await presignAwsUrl(url, scope, 3600);
  expect(searchParams.get("X-Amz-Signature")).toBe("e93c787ed7f371d5c6b165c1b38ede9550f4dce4144713e844b25b7192d3865d");
});
