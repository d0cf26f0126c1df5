import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { getOwnerSettings } from "../triggers/owner-settings.ts";
import { parseTrigger } from "../triggers/parse.ts";
import { findTrigger } from "../triggers/registry.ts";
import { applyEdits, coerceScalarsToStrings, normalizeObject } from "./normalize.ts";
import {
  buildLegacyRabbitmq,
  buildScaledJob,
  buildScaledObject,
  kafka,
  prometheus,
  rabbitmq,
  temporal,
} from "./testdata/invalid-objects.ts";

const withTrigger = (trigger) => buildScaledObject("app", { triggers: [trigger] });
const version = { workerDeploymentName: "worker" };

test.each([
  ["queueLength", buildLegacyRabbitmq(), rabbitmq({ value: "5" })],
  ["an unquoted queueLength", buildLegacyRabbitmq({ queueLength: 5 }), rabbitmq({ value: "5" })],
  ["metricName", prometheus({ metricName: "up" }), prometheus()],
  ["brokerList", kafka({ bootstrapServers: undefined, brokerList: "127.0.0.1:1" }), kafka()],
  ["select flags", temporal({ selectAllActive: "false", selectUnversioned: false }), temporal()],
  ["buildId", temporal({ ...version, buildId: "v2" }), temporal({ ...version, workerDeploymentBuildId: "v2" })],
  ["scalars", rabbitmq({ unsafeSsl: true, timeout: 1000 }), rabbitmq({ unsafeSsl: "true", timeout: "1000" })],
  [
    "metadata.type",
    { type: "memory", metadata: { type: "Utilization", value: 70 } },
    { type: "memory", metricType: "Utilization", metadata: { value: "70" } },
  ],
])("rewrites %s", (_, old, migrated) => {
  expect(normalizeObject(withTrigger(old)).object).toEqual(withTrigger(migrated));
});

test.each([
  ["buildId alone", temporal({ buildId: "v2" })],
  ["a true select flag", temporal({ selectAllActive: "true" })],
  ["vHostName", rabbitmq({ vHostName: "billing" })],
  ["publishRate", rabbitmq({ publishRate: "5" })],
  ["cortexOrgID", prometheus({ cortexOrgID: "shop" })],
  ["queueLength beside value", rabbitmq({ queueLength: "5" })],
  ["the metricName of a type that reads it", { type: "aws-cloudwatch", metadata: { metricName: "Depth" } }],
])("leaves %s", (_, trigger) => {
  expect(normalizeObject(withTrigger(trigger)).rewrites).toEqual([]);
});

test("rolloutStrategy overwrites the new field and keeps its neighbours", () => {
  const rollout = { strategy: "immediate", propagationPolicy: "foreground" };
  const { object } = normalizeObject(buildScaledJob("app", { rolloutStrategy: "gradual", rollout }));
  expect(object).toEqual(buildScaledJob("app", { rollout: { ...rollout, strategy: "gradual" } }));
});

test("a formula's target is quoted", () => {
  const withTarget = (target) => buildScaledObject("app", { advanced: { scalingModifiers: { target } } });
  expect(normalizeObject(withTarget(1.2)).object).toEqual(withTarget("1.2"));
});

test.each([
  temporal({ ...version, buildId: 1.1 }),
  rabbitmq({ queueName: 7 }),
  rabbitmq({ vhostName: false }),
  rabbitmq({ value: 1e21 }),
  { type: "solr", metadata: { collection: 1.1 } },
])("text that YAML may have changed is left for its author to quote: %#", (trigger) => {
  const { rewrites, unfixable } = normalizeObject(withTrigger(trigger));
  expect(rewrites).toEqual([]);
  expect(unfixable.map(({ message }) => message)).toEqual([expect.stringContaining("quote it")]);
});

const KEYS = {
  rabbitmq: ["queueLength", "mode", "value", "metricName", "timeout", "publishRate", "vHostName", "unsafeSsl"],
  temporal: [
    "buildId",
    "workerDeploymentName",
    "workerDeploymentBuildId",
    "selectAllActive",
    "selectUnversioned",
    "buildIdFromEnv",
  ],
  kafka: ["brokerList", "bootstrapServers", "bootstrapServersFromEnv", "metricName", "lagThreshold", "authMode"],
  prometheus: ["metricName", "cortexOrgID", "threshold"],
  cpu: ["type", "value", "metricName"],
};
const BASES = {
  rabbitmq: buildLegacyRabbitmq({ queueLength: undefined }),
  temporal: temporal(),
  kafka: kafka({ bootstrapServers: undefined }),
  prometheus: prometheus(),
};
const value = fc.constantFrom(
  "",
  " ",
  "0",
  "5",
  " 7 ",
  "x",
  "true",
  "false",
  "QueueLength",
  "Utilization",
  0,
  5,
  1.5,
  true,
  false,
);
const trigger = fc
  .constantFrom(...Object.entries(KEYS))
  .chain(([type, keys]) =>
    fc
      .dictionary(fc.constantFrom(...keys), value)
      .map((metadata) => ({ type, metadata: { ...BASES[type]?.metadata, ...metadata } })),
  );

function getSemantics(object) {
  return object.spec.triggers.map((item) => {
    const { values, metric, problems } = parseTrigger(findTrigger(item.type)!, item, getOwnerSettings(object));
    return { values, metric, errors: problems.filter(({ severity }) => severity === "error") };
  });
}

test("normalizing is idempotent, and never changes the parsed trigger", () => {
  let rewritten = 0;
  const property = fc.property(fc.array(trigger, { minLength: 1, maxLength: 2 }), (triggers) => {
    const configured = buildScaledObject("app", { triggers });
    const before = structuredClone(configured);
    const { object, rewrites, unfixable } = normalizeObject(configured);
    expect(configured).toEqual(before);
    expect(
      applyEdits(
        configured,
        rewrites.flatMap(({ edits }) => edits),
      ),
    ).toEqual(object);
    expect(normalizeObject(object).rewrites).toEqual([]);
    if (unfixable.length > 0) return;
    expect(getSemantics(object)).toEqual(getSemantics(coerceScalarsToStrings(configured).object));
    rewritten += Number(rewrites.some(({ finding }) => finding.rule === "old-form"));
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
  expect(rewritten).toBeGreaterThan(300);
}, 60_000);

test("an object of any shape is unchanged", () => {
  const arbitraryJson = fc.jsonValue({ maxDepth: 2 });
  const spec = fc.oneof(
    arbitraryJson,
    fc.record({
      triggers: fc.oneof(arbitraryJson, fc.array(arbitraryJson)),
      advanced: arbitraryJson,
      rollout: arbitraryJson,
    }),
  );
  const property = fc.property(spec, (spec) => {
    expect(normalizeObject({ kind: "ScaledJob", spec }).rewrites).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
