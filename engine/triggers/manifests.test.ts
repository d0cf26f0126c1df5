// Parsing and validation of trigger metadata, without a server.
import { expect, test } from "bun:test";
import { getExternalMetricName, parseTrigger } from "./parse.ts";
import { findTrigger } from "./registry.ts";

const owner = {
  kind: "ScaledObject",
  namespace: "shop",
  scalesToZero: true,
  maxReplicas: 100,
  hasFallback: false,
  hasFormula: false,
};
const validMetadata = {
  redis: { address: "redis:6379", listName: "mail" },
  "redis-sentinel": { hosts: "a,b", ports: "1,2", sentinelMaster: "main", listName: "mail" },
  "redis-cluster-streams": { addressesFromEnv: "NODES", stream: "events" },
  postgresql: { connectionFromEnv: "DB", query: "SELECT 1", targetQueryValue: "1.5" },
  mysql: { host: "db", dbName: "shop", query: "SELECT 1", queryValue: "2" },
  external: { scalerAddress: "dns:///scaler.keda:9090", anything: "else" },
  "metrics-api": { url: "http://api:80/stats", valueLocation: "queue.size", targetValue: "3" },
  "kubernetes-workload": { podSelector: "app=web, tier in (a, b),!canary,example.com/team!=x,ready", value: "4" },
  "nats-jetstream": { natsServerMonitoringEndpoint: "nats:8222", account: "$G", stream: "orders", consumer: "pack" },
};
const parseWithChanges = (type, changes = {}, overrides = {}) =>
  parseTrigger(
    findTrigger(type),
    { type, metadata: { ...validMetadata[type], ...changes } },
    { ...owner, ...overrides },
  );

test.each([
  ["redis", {}, "s0-redis-mail", 5, true],
  ["redis-sentinel", { listLength: "7" }, "s0-redis-mail", 7, true],
  ["redis-cluster-streams", {}, "s0-redis-streams-events", 5, true],
  ["redis-cluster-streams", { consumerGroup: "g", lagCount: "9" }, "s0-redis-streams-events", 9, true],
  ["postgresql", {}, "s0-postgresql", 1.5, false],
  ["mysql", {}, "s0-mysql-shop", 2, false],
  ["external", {}, "s0-external", 1, false],
  ["metrics-api", {}, "s0-metric-api-queue-size", 3, false],
  ["kubernetes-workload", {}, "s0-workload-shop", 4, false],
  ["nats-jetstream", {}, "s0-nats-jetstream-orders", 10, true],
])("%s with %j is sound", (type, changes, name, target, isBacklog) => {
  const { problems, metric } = parseWithChanges(type, changes);
  expect(problems).toEqual([]);
  expect(metric).toMatchObject({ target, isBacklog });
  expect(getExternalMetricName(0, metric)).toBe(name);
});

test.each([
  ["redis", { address: "" }, "error", "address is required"],
  ["redis", { address: "/run/redis.sock" }, "error", "host:port"],
  ["redis", { address: "redis://redis:6379" }, "error", "no redis://"],
  ["redis-sentinel", { ports: "1" }, "error", "2 hosts and 1 ports"],
  ["redis-sentinel", { sentinelMaster: "" }, "error", "sentinelMaster is required"],
  ["redis-cluster-streams", { consumerGroup: "g" }, "warning", "never scales from zero"],
  ["redis-cluster-streams", { lagCount: "3" }, "warning", "lagCount is ignored"],
  ["redis-cluster-streams", { streamLength: "0" }, "error", "above 0"],
  ["postgresql", { connectionFromEnv: "", host: "db" }, "error", "add port, userName, dbName, sslmode"],
  ["postgresql", { host: "/run/postgresql" }, "warning", "it is not used: connection replaces it"],
  ["mysql", { host: "" }, "error", "or else host"],
  ["external", { scalerAddress: "unix:///run/scaler.sock" }, "error", "host:port"],
  ["external", { scalerAddress: "dns://8.8.8.8/scaler:9090" }, "error", "host:port"],
  ["metrics-api", { valueLocation: "a.#(b==1" }, "error", "not closed"],
  ["metrics-api", { format: "prometheus", valueLocation: "sum(jobs)" }, "error", "optional labels"],
  ["metrics-api", { aggregateFromKubeServiceEndpoints: "true" }, "error", "NAME.NAMESPACE"],
  ["kubernetes-workload", { podSelector: "app: web" }, "error", "label selector"],
  ["nats-jetstream", { account: "" }, "error", "account or accountID"],
  ["nats-jetstream", { natsServerMonitoringEndpoint: "http://nats:8222" }, "error", "no scheme"],
])("%s with %j gets an %s", (type, changes, severity, message) => {
  const { problems } = parseWithChanges(type, changes);
  expect(problems).toContainEqual(expect.objectContaining({ severity, message: expect.stringContaining(message) }));
});

test.each([
  ["postgresql", "targetQueryValue"],
  ["metrics-api", "targetValue"],
  ["kubernetes-workload", "value"],
])("%s needs %s unless a formula uses it", (type, key) => {
  expect(parseWithChanges(type, { [key]: "" }).problems).toMatchObject([
    { severity: "error", path: ["metadata", key] },
  ]);
  expect(parseWithChanges(type, { [key]: "" }, { hasFormula: true }).problems).toEqual([]);
});
