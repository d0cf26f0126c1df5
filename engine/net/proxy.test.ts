import { expect, test } from "bun:test";
import { assertProxyTargetAllowed } from "./egress-policy.ts";
import { findProxy } from "./proxy.ts";

const findProxyHost = (url, env) => findProxy(new URL(url), env)?.host;

test("each scheme has its own variable, and upper case takes precedence", () => {
  const env = { HTTP_PROXY: "a:1", http_proxy: "b:2", HTTPS_PROXY: "", https_proxy: "http://c:3" };
  expect([findProxyHost("http://x.test", env), findProxyHost("https://x.test", env)]).toEqual(["a:1", "c:3"]);
  expect(findProxyHost("https://x.test", { HTTP_PROXY: "a:1" })).toBeUndefined();
});

test.each([
  ["", "localhost", false],
  ["", "127.8.0.1", false],
  ["", "[::1]", false],
  ["", "169.254.169.254", false],
  ["", "metadata.google.internal", false],
  ["", "prom.monitoring.svc", true],
  ["a.test, *", "10.0.0.1", false],
  ["Shop.Test", "shop.test", false],
  ["shop.test", "api.shop.test", false],
  ["shop.test", "workshop.test", true],
  [".shop.test", "shop.test", true],
  [".shop.test", "api.shop.test", false],
  ["*.shop.test", "shop.test", true],
  ["*.shop.test", "api.shop.test", false],
  ["shop.test:443", "shop.test", false],
  ["shop.test:443", "shop.test:8443", true],
  ["bücher.test", "bücher.test", false],
  ["10.0.0.0/8", "10.1.2.3", false],
  ["10.0.0.0/8", "11.1.2.3", true],
  ["10.0.0.0/8", "shop.test", true],
  ["10.0.0.0/8", "[fd12::1]", true],
  ["fd12::/16", "[fd12::1]", false],
  ["fd12:0::1", "[fd12::1]", false],
  ["[fd12::1]:443", "[fd12::1]", false],
  ["10.1.2.3:80", "10.1.2.3", true],
  [".3,:443,,.", "10.1.2.3", true],
])("with NO_PROXY=%j, %s is proxied: %p", (NO_PROXY, host, isProxied) => {
  expect(findProxyHost(`https://${host}`, { HTTPS_PROXY: "a:1", NO_PROXY })).toBe(isProxied ? "a:1" : undefined);
});

test.each(["169.254.169.254", "fd00:ec2::254", "metadata.google.internal"])(
  "%s is denied as a proxy's target",
  async (host) => {
    await expect(assertProxyTargetAllowed(host, false)).rejects.toMatchObject({ code: "policy" });
  },
);
