import { expect, test } from "bun:test";
import { collectFindings } from "../finding.ts";
import { buildScaledJob } from "../testdata/invalid-objects.ts";
import { validateSpec } from "../validate.ts";
import FIELDS_BY_TYPE from "./job-fields.json" with { type: "json" };
import { findMisspeltField } from "./job-fields.ts";
import { checkScaledJob } from "./scaled-job.ts";

function buildObject({ job = {}, pod = {}, container = {} }) {
  const spec = { containers: [{ name: "main", image: "worker", ...container }], ...pod };
  return buildScaledJob("job", { jobTargetRef: { template: { spec }, ...job } });
}

const getFindings = (fields) =>
  collectFindings((report) => checkScaledJob(buildObject(fields), report)).map(({ severity, path }) => [
    severity,
    path,
  ]);

test("a misspelt field is an error at every depth", () => {
  const container = { resource: {}, ENV: [], env: [{ name: "A", valueFrom: { secretKeyRfe: {} } }] };
  const pod = "spec.jobTargetRef.template.spec";
  expect(getFindings({ job: { backofLimit: 1 }, pod: { nodeSelecter: {} }, container })).toEqual([
    ["error", `${pod}.containers[0].resource`],
    ["error", `${pod}.containers[0].ENV`],
    ["error", `${pod}.containers[0].env[0].valueFrom.secretKeyRfe`],
    ["error", `${pod}.nodeSelecter`],
    ["error", "spec.jobTargetRef.backofLimit"],
  ]);
});

test("a field that may be from a newer Kubernetes is a warning, and its value is not checked", () => {
  expect(getFindings({ job: { futurePolicy: { backofLimit: 1 }, constructor: 1 } })).toEqual([
    ["warning", "spec.jobTargetRef.futurePolicy"],
    ["warning", "spec.jobTargetRef.constructor"],
  ]);
});

test("map keys, null and values of the wrong type are not reported", () => {
  const container = { resources: { limits: { "example.com/gpu": 1 } }, ports: [null, 80], lifecycle: "none" };
  expect(getFindings({ pod: { nodeSelector: { zone: "a" }, affinity: null }, container })).toEqual([]);
});

test("no existing field would have been denied by a version that predates it", () => {
  const denied = Object.values(FIELDS_BY_TYPE).flatMap((fields) => {
    const names = Object.keys(fields);
    return names.filter((name) =>
      findMisspeltField(
        name,
        names.filter((other) => other !== name),
      ),
    );
  });
  expect(denied).toEqual([]);
});

test("a stored ScaledJob with a misspelt field still runs", () => {
  const findings = validateSpec(buildObject({ job: { backofLimit: 1 } }), { mode: "direct" });
  expect(findings.filter(({ rule }) => rule === "job-field")).toMatchObject([{ severity: "warning" }]);
});
