import { expect, test } from "bun:test";
import { collectFindings } from "../admission/finding.ts";
import { checkAuthenticationRefs } from "../admission/rules/authentication.ts";
import { parseTrigger } from "./parse.ts";
import {
  describeUnsupportedIdentity,
  findTrigger,
  loadAllTriggers,
  REWRITTEN_KEYS,
  TRIGGER_TYPES,
} from "./registry.ts";
import { resolveCredentials } from "./resolve-credentials.ts";

const owner = { kind: "ScaledObject", namespace: "shop", maxReplicas: 100 };

function parseExample(type, metadata = {}, auth = {}) {
  const definition = findTrigger(type);
  const { example } = definition;
  const trigger = { type, metricType: example.metricType, metadata: { ...example.metadata, ...metadata } };
  return parseTrigger(definition, trigger, owner, { auth: { ...example.auth, ...auth }, env: {} });
}

test("each definition is registered under its own type, in alphabetical order", () => {
  expect(loadAllTriggers().map(({ type }) => type)).toEqual(TRIGGER_TYPES);
  expect(TRIGGER_TYPES).toEqual(TRIGGER_TYPES.toSorted());
});

test("a property of Object.prototype is not a trigger type", () => {
  expect(findTrigger("constructor")).toBeUndefined();
});

test("REWRITTEN_KEYS has the rewrittenKeys of every definition", () => {
  const keys = loadAllTriggers().flatMap(({ rewrittenKeys = [] }) => rewrittenKeys);
  expect(REWRITTEN_KEYS).toEqual([...new Set(["metricName", ...keys])].sort());
});

test.each(TRIGGER_TYPES)("the example of %s is valid", (type) => {
  const { problems, metric } = parseExample(type);
  expect(problems.filter(({ severity }) => severity !== "note")).toEqual([]);
  expect(metric.target).toBeGreaterThan(0);
});

test.each([
  ["prometheus", { credentialsFromEnvFile: "KEY_FILE" }, {}],
  ["metrics-api", { valueLocation: "a".repeat(1025) }, {}],
])("%s with %j and credentials %j is unsupported", (type, metadata, auth) => {
  expect(parseExample(type, metadata, auth).problems).toMatchObject([{ severity: "unsupported" }]);
});

test.each([
  ["prometheus", "aws", false],
  ["prometheus", "azure-workload", false],
  ["prometheus", "gcp", false],
  ["aws-sqs-queue", "aws", false],
  ["redis", "aws", false],
])("%s with podIdentity %s is unsupported: %p", (type, provider, expected) => {
  expect(describeUnsupportedIdentity(type, provider) !== undefined).toBe(expected);
  const found = { kind: "TriggerAuthentication", metadata: { name: "auth" }, spec: { podIdentity: { provider } } };
  const triggers = [{ type, metadata: {}, authenticationRef: { name: "auth" } }];
  const object = { kind: "ScaledObject", metadata: { name: "app" }, spec: { triggers } };
  const view = { getAuthentication: () => ({ found }) };
  const findings = collectFindings((report) => checkAuthenticationRefs(object, view, report));
  expect(findings.some(({ rule }) => rule === "trigger-unsupported")).toBe(expected);
});

test("an unsupported podIdentity fails the read instead of sending no credentials", async () => {
  const spec = { podIdentity: { provider: "gcp" } };
  const getAuthentication = () => ({ kind: "TriggerAuthentication", metadata: { name: "auth" }, spec });
  const trigger = { type: "gcp-spanner", metadata: {}, authenticationRef: { name: "auth" } };
  const { error } = await resolveCredentials({ namespace: "shop", trigger }, { getAuthentication, policy: {} });
  expect(error).toContain("podIdentity.provider gcp is not supported");
});
