import { expect, test } from "bun:test";
import { formatDuration, formatTimeLeft, formatWithUnit } from "./format.ts";
import { sanitizeKedaMessage } from "./status.ts";

test.each([
  [166.6667, "messages", "166.67 messages"],
  [1, "messages", "1 message"],
  [1, "messages/s", "1 messages/s"],
  [0.000123456, "", "0.000123"],
  [1234567.8, "", "1234568"],
  [85, "%", "85%"],
  [1.5 * 2 ** 30, "bytes", "1.5 GiB"],
  [0, "bytes", "0 B"],
])("%p %s reads %s", (value, unit, text) => expect(formatWithUnit(value, unit)).toBe(text));

test.each([
  [0, "0s"],
  [192_000, "3m12s"],
  [300_000, "5m"],
  [3_605_000, "1h"],
  [187_200_000, "2d4h"],
])("%d ms is %s", (ms, text) => expect(formatDuration(ms)).toBe(text));

test("a timer that still runs is never 0s", () => expect(formatTimeLeft(100, 0)).toBe("1s"));

test.each([
  'error parsing rabbitmq metadata: parse "amqp://user:hunter%2@mq/": invalid URL escape "%2"',
  'error establishing connection: parse "amqp://user:hunter": invalid port ":hunter" after host',
  "cannot reach http://user:hunter@mq/api",
])("a password that KEDA quotes is not repeated: %s", (message) => {
  expect(sanitizeKedaMessage(message)).not.toContain("hunter");
});
