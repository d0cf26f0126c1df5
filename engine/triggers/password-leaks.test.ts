import { expect, test } from "bun:test";
import { validateSpec } from "../admission/validate.ts";
import { parseUrl } from "../net/url.ts";
import { TriggerError } from "../util/errors.ts";
import { parseTrigger } from "./parse.ts";
import { findTrigger } from "./registry.ts";
import { toFailure } from "./session.ts";

const OWNER = { kind: "ScaledObject", scalesToZero: true, maxReplicas: 10, hasFallback: false, hasFormula: false };
const MARKER = /canary|4711/i;
const FRAGMENTS = ["CANARY", "CANARY", "4711", "@", "@", "/", "?", ..."#:\\%&=;,[]() '\"\t", "%40", "..", "é"];

function generatePasswords(seed, count) {
  let state = seed;
  const generateInteger = (limit) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % limit;
  };
  const generateFragment = () => FRAGMENTS[generateInteger(FRAGMENTS.length)];
  return Array.from({ length: count }, () => Array.from({ length: 1 + generateInteger(6) }, generateFragment).join(""));
}

/** Drops the fields that are meant to hold the password. */
function omitPassword(key, value) {
  if (key === "password") return undefined;
  return this[key] instanceof URL ? [this[key].host, this[key].pathname, this[key].search, this[key].hash] : value;
}

test.each([
  ["rabbitmq", "host", "amqp://app:PASSWORD@127.0.0.1:5672/", { queueName: "q" }],
  ["rabbitmq", "host", "http://app:PASSWORD@127.0.0.1:15672/prod", { queueName: "q" }],
  ["prometheus", "serverAddress", "http://app:PASSWORD@127.0.0.1", { query: "up", threshold: "1" }],
  ["metrics-api", "url", "https://app:PASSWORD@127.0.0.1/a?b=c", { valueLocation: "a", targetValue: "1" }],
  ["postgresql", "connection", "postgres://app:PASSWORD@127.0.0.1/shop", { query: "select 1", targetQueryValue: "1" }],
  ["mysql", "connectionString", "app:PASSWORD@tcp(127.0.0.1)/shop", { query: "select 1", queryValue: "1" }],
  ["redis", "address", "redis://app:PASSWORD@127.0.0.1:6379", { listName: "q" }],
  ["kafka", "bootstrapServers", "app:PASSWORD@127.0.0.1:9092", { consumerGroup: "g", topic: "t" }],
  ["temporal", "endpoint", "app:PASSWORD@127.0.0.1:7233", { taskQueue: "q" }],
])("no part of a password in %s %s (%s) reaches an address or a message", (type, name, template, metadata) => {
  for (const password of ["p@CANARY?x", "p@CANARY/x", "4711?a=CANARY", ...generatePasswords(12, 400)]) {
    const parameter = { [name]: template.replace("PASSWORD", () => password) };
    const trigger = { type, metadata: { ...metadata, ...parameter } };
    const { values, problems, metric } = parseTrigger(findTrigger(type), trigger, OWNER, { auth: parameter, env: {} });
    expect(JSON.stringify({ values, problems, metric }, omitPassword), password).not.toMatch(MARKER);
  }
});

test("a percent-encoded password is always accepted", () => {
  for (const password of generatePasswords(13, 400)) {
    const url = parseUrl(`amqp://app:${encodeURIComponent(password)}@127.0.0.1/`, ["amqp"]);
    expect([url.host, decodeURIComponent(url.password)]).toEqual(["127.0.0.1", password]);
  }
});

test.each([
  "http://127.0.0.1:8000/api/nodes/rabbit@host-0",
  "http://mq.shop.svc:15672/api/nodes/rabbit@host-0",
  "http://mq/api/nodes/rabbit@host-0",
  "http://api:8080/metrics?owner=a@b",
])("%s has no credentials and no finding", (url) => {
  const triggers = [{ type: "metrics-api", metadata: { url, valueLocation: "a", targetValue: "1" } }];
  const spec = { scaleTargetRef: { name: "app" }, triggers };
  const object = { apiVersion: "keda.sh/v1alpha1", kind: "ScaledObject", metadata: { name: "app" }, spec };
  expect(validateSpec(object, { mode: "direct" }).filter(({ path }) => path.endsWith(".url"))).toEqual([]);
});

test("a message does not depend on a weak password", () => {
  for (const error of [
    new TriggerError("unavailable", "Redis at redis.shop.svc refused the connection"),
    new Error("redis: no"),
  ]) {
    expect(toFailure(error, ["redis"])).toEqual(toFailure(error, ["other"]));
  }
});

test("a client library's message, which may quote part of a password, is not reported", () => {
  expect(toFailure(new TypeError('invalid value "CANARY"'), ["p@CANARY"]).error).not.toMatch(MARKER);
});
