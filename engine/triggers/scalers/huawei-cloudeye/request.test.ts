import { expect, test } from "bun:test";
import { selectEndpoint } from "./reader.ts";
import { signHeaders } from "./signer.ts";

test("the signature matches a published test vector", () => {
  const url = new URL(
    "https://service.region.example.com/v1/77b6a44cba5143ab91d13ab9a8ff44fd/vpcs?marker=13551d6b-755d-4757-b956-536f674975c0&limit=2",
  );
  const keys = { AccessKey: "ID", SecretKey: "MFyfvK41ba2giqM7Uio6PznpdUKGpownRZlmVmHc" };
  const request = { url, headers: { "content-type": "application/json" } };
  expect(signHeaders(request, keys, new Date("2019-03-29T07:45:51Z")).authorization).toBe(
    "SDK-HMAC-SHA256 Access=ID, SignedHeaders=content-type;host;x-sdk-date, Signature=d66f6a6c536e984129e13a4060f465225909fd126d212cb25e9e292346aae036",
  );
});

test.each([
  [["west"], "https://west.test/shop"],
  [["west", "east"], "https://east.test/shop"],
  [["west", "north"], "https://ces.east.cloud.test/V1.0/shop"],
  [[], "https://ces.east.cloud.test/V1.0/shop"],
])("with catalog entries for %j, the endpoint of region east is %s", (regions, expected) => {
  const endpoints = regions.map((region) => ({
    interface: "public",
    region,
    url: `https://${region}.test/$(tenant_id)s`,
  }));
  expect(selectEndpoint(endpoints, { Region: "east", Cloud: "cloud.test", ProjectID: "shop" }).href).toBe(expected);
});
