import { expect, test } from "bun:test";
import { getPodUrls } from "./endpoints.ts";

const buildEndpoint = (address, uid, ready) => ({ addresses: [address], targetRef: { uid }, conditions: { ready } });

test("each ready pod has one URL, with the path and query", () => {
  const slices = [
    {
      ports: [{ port: 8080 }],
      endpoints: [buildEndpoint("10.0.0.1", "a", true), buildEndpoint("10.0.0.2", "b", false)],
    },
    {
      ports: [{ port: 8080 }],
      endpoints: [buildEndpoint("fd00::1", "a", true), buildEndpoint("fd00::3", "c", undefined)],
    },
    { ports: [{ port: 80 }], endpoints: [buildEndpoint("10.0.0.4", "d", true)] },
    { ports: null, endpoints: null },
  ];
  expect(getPodUrls(new URL("http://api.shop:8080/stats?q=1"), slices).map(String)).toEqual([
    "http://10.0.0.1:8080/stats?q=1",
    "http://[fd00::3]:8080/stats?q=1",
    "http://10.0.0.4/stats?q=1",
  ]);
});
