import { expect, test } from "bun:test";
import { resolveManagementUrl } from "./address.ts";

test.each([
  ["amqp://app:secret@broker/vhost", undefined, "http://broker:15672/"],
  ["amqp://[fd00::1]:5672", undefined, "http://[fd00::1]:15672/"],
  ["amqps://broker", undefined, "https://broker:15671/"],
  ["amqps://broker:5671", undefined, "https://broker:15671/"],
  ["amqps://broker:1234", "https://console/prefix", "https://console/prefix/"],
  ["amqp://app:secret@broker:1234", "http://broker:8080", "http://broker:8080/"],
])("the management API of %s with annotation %p is %s", (host, configuredUrl, expected) => {
  expect(String(resolveManagementUrl({ host: new URL(host) }, configuredUrl))).toBe(expected);
});

test.each([
  ["amqp://broker:5673", undefined, "non-standard port"],
  ["amqps://broker:5672", undefined, "non-standard port"],
  ["amqps://broker", "http://broker:15672", "not sent without TLS"],
  ["amqp://broker", "http://app:secret@broker:15672", "without credentials"],
  ["amqp://app:secret@broker", "http://console:15672", "set username and password"],
])("the management API of %s with annotation %p is unavailable", (host, configuredUrl, cause) => {
  expect(resolveManagementUrl({ host: new URL(host) }, configuredUrl)).toEqual({
    unavailable: expect.stringContaining(cause),
  });
});

test("username and password, which are not bound to a host, are sent to another management host", () => {
  const values = { host: new URL("amqp://app:secret@broker"), username: "monitor", password: "other" };
  expect(String(resolveManagementUrl(values, "http://console:15672"))).toBe("http://console:15672/");
});
