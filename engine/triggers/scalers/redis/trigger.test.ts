import { expect, test } from "bun:test";
import { parseTrigger } from "../../parse.ts";
import { redis, redisCluster, redisStreams } from "./trigger.ts";

test.each([
  ["a:6379,b:6380", []],
  ["a:6379,b,c", ["error"]],
])("addresses %s reports %j", (addresses, expected) => {
  const trigger = { type: "redis-cluster", metadata: { addresses, listName: "jobs" } };
  const { problems } = parseTrigger(redisCluster, trigger, { kind: "ScaledObject" });
  expect(problems.map(({ severity }) => severity)).toEqual(expected);
});

const list = { address: "redis:6379", listName: "jobs" };
const stream = { address: "redis:6379", stream: "jobs" };
const group = { ...stream, consumerGroup: "workers", lagCount: "5" };

test.each([
  ["redis", { ...list, activationListLength: "-1" }, {}, []],
  ["redis-streams", { ...group, activationLagCount: "-1" }, {}, []],
  ["redis-streams", { ...stream, streamLength: "0" }, {}, ["error streamLength"]],
  ["redis-streams", { ...stream, streamLength: "0" }, { hasFormula: true }, []],
  ["redis-streams", { ...group, streamLength: "-1" }, {}, ["warning streamLength"]],
  ["redis-streams", { ...group, lagCount: "many" }, {}, ["error lagCount"]],
  ["redis-cluster", { ...list, databaseIndex: "-1" }, {}, ["warning databaseIndex"]],
  ["redis", { ...list, port: "tcp://redis:6379" }, {}, ["warning port"]],
  ["redis", list, { auth: { cert: "PEM" } }, []],
  ["redis", { ...list, enableTLS: "true" }, { auth: { cert: "PEM" } }, ["warning key"]],
])("%s %j with %j reports %j", (type, metadata, { auth, hasFormula }, expected) => {
  const definition = [redis, redisCluster, redisStreams].find((candidate) => candidate.type === type);
  const owner = { kind: "ScaledObject", hasFormula };
  const { problems } = parseTrigger(definition, { type, metadata }, owner, auth && { auth, env: {} });
  expect(problems.map(({ severity, path }) => `${severity} ${path.at(-1)}`)).toEqual(expected);
});
