import { expect, test } from "bun:test";
import { migrateDeprecatedFields, parseTrigger } from "../../parse.ts";
import { usesTls } from "./parameters.ts";
import { temporal } from "./trigger.ts";

const base = { endpoint: "temporal.svc:7233", taskQueue: "orders" };
const owner = { kind: "ScaledObject", scalesToZero: false, maxReplicas: 100 };
const version = { workerDeploymentName: "shop", workerDeploymentBuildId: "v2" };
const parseMetadata = (metadata) =>
  parseTrigger(temporal, { type: "temporal", metadata: { ...base, ...metadata } }, owner);

test.each([
  [version, []],
  [{ endpoint: "dns:///temporal.svc:7233" }, []],
  [{ endpoint: "http://temporal.svc:7233" }, ["error endpoint"]],
  [{ endpoint: "unix:/run/socket" }, ["error endpoint"]],
  [{ ...version, buildId: "v2" }, ["error buildId"]],
  [{ ...version, selectAllActive: "true" }, ["error selectAllActive"]],
  [{ ...version, selectAllActive: "false" }, []],
  [{ workerDeploymentName: "shop" }, ["error workerDeploymentBuildId"]],
  [{ workerDeploymentBuildId: "v2" }, ["error workerDeploymentName"]],
  [{ workerDeploymentName: "shop", workerDeploymentBuildIdFromEnv: "BUILD" }, []],
  [{ queueTypes: "workflow,activities" }, ["warning queueTypes"]],
  [{ queueTypes: "activities" }, ["error queueTypes"]],
  [{ tlsServerName: "temporal.example" }, ["warning enableTLS"]],
  [{ tlsServerName: "temporal.example", enableTLS: "false" }, []],
  [{ tlsServerName: "temporal.example", apiKeyFromEnv: "KEY" }, []],
  [{ workflowTaskQueueForCount: "flows" }, ["warning workflowTaskQueueForCount"]],
  [{ taskQueue: "a\\b", includeRunningWorkflowCount: "true" }, ["warning taskQueue"]],
])("%j gives %j", (metadata, expected) => {
  expect(parseMetadata(metadata).problems.map(({ severity, path }) => `${severity} ${path.at(-1)}`)).toEqual(expected);
});

test.each([
  [{ selectAllActive: "false", selectUnversioned: "False" }, {}],
  [{ workerDeploymentName: "shop", buildId: "v2" }, version],
  [
    { workerDeploymentNameFromEnv: "N", buildIdFromEnv: "B" },
    { workerDeploymentNameFromEnv: "N", workerDeploymentBuildIdFromEnv: "B" },
  ],
])("%j is read as %j", (metadata, expected) => {
  expect(migrateDeprecatedFields(temporal, { type: "temporal", metadata }).metadata).toEqual(expected);
});

test.each([{ buildId: "v2" }, { selectAllActive: "true" }, { selectUnversioned: "true" }])(
  "%j keeps its meaning, and is told the way forward",
  (metadata) => {
    expect(temporal.getDeprecations({ type: "temporal", metadata })).toEqual([
      { key: Object.keys(metadata)[0], message: expect.stringContaining("workerDeploymentBuildId") },
    ]);
  },
);

test("metrics have KEDA's names", () => {
  expect(parseMetadata({}).metric.name).toBe("temporal-default-orders");
  expect(parseMetadata(version).metric.name).toBe("temporal-default-orders-shop-v2");
});

test.each([
  [{}, false],
  [{ apiKey: "k" }, true],
  [{ apiKey: "k", enableTLS: false }, false],
  [{ ca: "pem" }, true],
  [{ tlsServerName: "name" }, true],
  [{ cert: "pem", enableTLS: false }, true],
])("with %j, TLS is %j", (values, expected) => {
  expect(usesTls(values)).toBe(expected);
});
