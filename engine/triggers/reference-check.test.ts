import { describe, expect, test } from "bun:test";
import { resolveCredentials } from "./resolve-credentials.ts";

const POLICY = { clusterObjectNamespace: "keda", allowLinkLocal: false, timeoutMs: 1000, identityAllowList: [] };
const RABBITMQ = { type: "rabbitmq", metadata: { host: "amqp://127.0.0.1", queueName: "orders" } };
const TEMPORAL = { type: "temporal", metadata: { endpoint: "127.0.0.1:7233", taskQueue: "orders" } };
const MISSING_SECRET = "Secret shop/settings does not exist";

function resolveTestCredentials({ trigger, spec, container }, data, previous) {
  const getData = async (_namespace, name) => (name === "defaults" ? { X: "default" } : data);
  return resolveCredentials(
    {
      namespace: "shop",
      trigger,
      podSpec: { containers: [{ name: "main", ...container }] },
      previouslyResolved: new Set(previous?.resolvedReferences),
    },
    {
      secrets: { getSecret: getData, getConfigMap: getData },
      getAuthentication: () => spec && { spec },
      policy: POLICY,
    },
  );
}

function buildReferences(parameter) {
  const key = { name: "settings", key: "X" };
  const withAuthentication = { ...TEMPORAL, authenticationRef: { name: "auth" } };
  const fromEnv = { ...TEMPORAL, metadata: { ...TEMPORAL.metadata, [`${parameter}FromEnv`]: "X" } };
  const env = [{ name: "X", valueFrom: { secretKeyRef: { ...key, optional: true } } }];
  const envFrom = [{ secretRef: { name: "settings", optional: true } }];
  return { key, withAuthentication, fromEnv, env, envFrom };
}

describe("a parameter that selects the source", () => {
  const { key, fromEnv, env, envFrom } = buildReferences("namespace");
  const trigger = { ...RABBITMQ, authenticationRef: { name: "auth" } };
  const secrets = [{ parameter: "vhostName", ...key }];
  const expanded = [
    { ...env[0], name: "Y" },
    { name: "X", value: "team-$(Y)" },
  ];

  test.each([
    ["secretTargetRef", { trigger, spec: { secretTargetRef: secrets } }],
    ["configMapTargetRef", { trigger, spec: { configMapTargetRef: secrets } }],
    ["env", { trigger, spec: { env: [{ parameter: "vhostName", name: "X" }] }, container: { env } }],
    ["optional valueFrom", { trigger: fromEnv, container: { env } }],
    ["optional envFrom", { trigger: fromEnv, container: { envFrom } }],
    ["variable expansion", { trigger: fromEnv, container: { env: expanded } }],
  ])("fails with a dangling %s", async (_reference, manifests) => {
    expect((await resolveTestCredentials(manifests, { X: "prod" })).error).toBeUndefined();
    expect((await resolveTestCredentials(manifests, undefined)).error).toContain("shop/settings does not exist");
  });

  test("fails with a missing key or TriggerAuthentication", async () => {
    expect((await resolveTestCredentials({ trigger, spec: { secretTargetRef: secrets } }, {})).error).toContain(
      "has no key X",
    );
    expect((await resolveTestCredentials({ trigger })).error).toContain(
      "TriggerAuthentication shop/auth does not exist",
    );
  });

  test("ignores a reference that metadata overrides", async () => {
    const overriding = { ...trigger, metadata: { ...trigger.metadata, vhostName: "prod" } };
    expect(
      (await resolveTestCredentials({ trigger: overriding, spec: { secretTargetRef: secrets } })).error,
    ).toBeUndefined();
    expect((await resolveTestCredentials({ trigger: overriding })).error).toBeUndefined();
  });

  test("does not fall back to an earlier envFrom once the later one has resolved", async () => {
    const manifests = { trigger: fromEnv, container: { envFrom: [{ secretRef: { name: "defaults" } }, ...envFrom] } };
    expect((await resolveTestCredentials(manifests, undefined)).error).toBeUndefined();
    const previous = await resolveTestCredentials(manifests, { X: "prod" });
    expect((await resolveTestCredentials(manifests, undefined, previous)).error).toContain(MISSING_SECRET);
    expect((await resolveTestCredentials(manifests, {}, previous)).error).toContain("has no key X");
  });
});

describe("a credential", () => {
  const { key, withAuthentication: trigger, fromEnv, env, envFrom } = buildReferences("apiKey");

  test.each([
    ["secretTargetRef", { trigger, spec: { secretTargetRef: [{ parameter: "ca", ...key }] } }],
    ["optional valueFrom", { trigger: fromEnv, container: { env } }],
    ["optional envFrom", { trigger: fromEnv, container: { envFrom } }],
  ])("with a dangling %s fails only if it resolved before", async (_reference, manifests) => {
    expect((await resolveTestCredentials(manifests, undefined)).error).toBeUndefined();
    const previous = await resolveTestCredentials(manifests, { X: "CANARY" });
    expect((await resolveTestCredentials(manifests, undefined, previous)).error).toContain(MISSING_SECRET);
    expect((await resolveTestCredentials(manifests, { X: "" }, previous)).error).toContain("is empty");
    expect((await resolveTestCredentials({ trigger: TEMPORAL }, undefined, previous)).error).toBeUndefined();
  });

  test("from a missing TriggerAuthentication fails only if that existed before", async () => {
    const prometheus = { type: "prometheus", metadata: {}, authenticationRef: { name: "auth" } };
    expect((await resolveTestCredentials({ trigger: prometheus })).error).toBeUndefined();
    const previous = await resolveTestCredentials({ trigger: prometheus, spec: {} });
    expect((await resolveTestCredentials({ trigger: prometheus }, undefined, previous)).error).toContain(
      "shop/auth does not exist",
    );
  });
});

test("a Redis trigger with its address in metadata works with a TriggerAuthentication that never existed", async () => {
  const metadata = { address: "127.0.0.1:6379", listName: "orders" };
  const trigger = { type: "redis", metadata, authenticationRef: { name: "auth" } };
  expect((await resolveTestCredentials({ trigger })).error).toBeUndefined();
});
