import { expect, test } from "bun:test";
import { buildScaledObject, prometheus } from "../testdata/invalid-objects.ts";
import { validateSpec } from "../validate.ts";
import { describeUnusedCredentials } from "./unused-credentials.ts";

const authenticationRef = { name: "login" };
const mysql = (metadata) => ({ type: "mysql", metadata: { query: "SELECT 1", queryValue: "1", ...metadata } });
const fromSecret = (...names) => ({ secretTargetRef: names.map((parameter) => ({ parameter, name: "a", key: "b" })) });
const describeTriggers = (spec, ...triggers) => {
  const object = buildScaledObject("app", { triggers: triggers.map((trigger) => ({ ...trigger, authenticationRef })) });
  return describeUnusedCredentials(object, object.spec.triggers[0], spec);
};
const getFindings = (spec) =>
  validateSpec(buildScaledObject("app", spec), { mode: "direct" }).map((item) => `${item.severity}: ${item.message}`);

test.each([
  ["bearerToken, which is not sent: add bearer to authModes", fromSecret("bearerToken"), prometheus()],
  ["password, which is not sent: add basic", fromSecret("token", "password"), prometheus({ authModes: "bearer" })],
  ["clientSecret, which is not sent: add oauth", { oauth2: { clientId: "a" } }, prometheus()],
  ["password, which is not sent: connectionString", fromSecret("connectionString", "password"), mysql()],
  ["apiToken, which the mysql trigger never sends", fromSecret("connectionString", "apiToken"), mysql()],
  ["podIdentity.provider gcp, which the mysql trigger never uses", { podIdentity: { provider: "gcp" } }, mysql()],
])("a TriggerAuthentication gives %s", (message, spec, trigger) =>
  expect(describeTriggers(spec, trigger)).toEqual([expect.stringContaining(message)]),
);

test("a credential that is sent, may be sent, or belongs to another trigger has no warning", () => {
  expect(describeTriggers(fromSecret("bearerToken"), prometheus({ authModes: "bearer" }))).toEqual([]);
  expect(describeTriggers(fromSecret("bearerToken", "authModes"), prometheus())).toEqual([]);
  expect(describeTriggers(fromSecret("connectionString", "bearerToken"), mysql(), prometheus())).toEqual([]);
});

test("an unused parameter is at most a warning", () => {
  const trigger = mysql({ connectionStringFromEnv: "DSN", host: "db:3306", passwordFromEnv: "PASSWORD" });
  expect(getFindings({ triggers: [trigger] })).toEqual([
    expect.stringMatching(/^warning: host must be .* \(it is not used: connectionString replaces it\)$/),
    "warning: passwordFromEnv is not sent: connectionString replaces it",
  ]);
});

test("an activation threshold may be negative, and a target 0 only under a formula", () => {
  const metadata = { address: "redis:6379", listName: "jobs", listLength: "0", activationListLength: "-1" };
  const triggers = [{ type: "redis", name: "jobs", metadata }];
  expect(getFindings({ triggers, advanced: { scalingModifiers: { formula: "jobs", target: "1" } } })).toEqual([]);
  expect(getFindings({ triggers })).toEqual(["error: listLength must be set, and above 0"]);
});

test("metricName, and cooldownPeriod with a minimum above 0, are notes", () => {
  const findings = getFindings({ minReplicaCount: 2, cooldownPeriod: 20, triggers: [prometheus({ metricName: "a" })] });
  expect(findings).toEqual([
    expect.stringMatching("^note: cooldownPeriod"),
    expect.stringMatching("^note: metricName"),
  ]);
});
