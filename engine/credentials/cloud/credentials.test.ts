import { expect, test } from "bun:test";
import { CloudCredentials } from "./credentials.ts";

const { signal } = new AbortController();

test.each([
  ["aws", (credentials) => credentials.getAwsCredentials("eu-west-1", undefined, signal)],
  ["azure-workload", (credentials) => credentials.getAzureAccessToken("api://app", signal)],
  ["gcp", (credentials) => credentials.getGcpAccessToken()],
  ["gcp", (credentials) => credentials.getGcpProjectId()],
])("%s credentials require that provider and an allow-listed namespace", async (provider, request) => {
  const policy = { identityAllowList: ["trusted"], allowLinkLocal: false };
  await expect(request(new CloudCredentials({ provider }, "shop", policy))).rejects.toMatchObject({ code: "policy" });
  for (const identity of [undefined, { provider: "none" }]) {
    await expect(request(new CloudCredentials(identity, "trusted", policy))).rejects.toThrow(`must be ${provider}`);
  }
});
