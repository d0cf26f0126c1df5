import { expect, test } from "bun:test";
import { collectFindings } from "./finding.ts";
import { checkWaitTarget } from "./rules/wait-target.ts";
import {
  buildCpuTrigger,
  buildScaledJob,
  buildScaledObject,
  cron,
  kafka,
  prometheus,
  rabbitmq,
} from "./testdata/invalid-objects.ts";
import { validateSpec } from "./validate.ts";

const buildObject = (target: string, spec = {}): any =>
  buildScaledObject("app", spec, { "keda-ts.dev/target-wait": target });
const listFindings = (object) =>
  collectFindings((report) => checkWaitTarget(object, report)).map(
    ({ severity, message }) => `${severity}: ${message}`,
  );

test.each([
  ["30s", {}],
  ["1m30s", { triggers: [kafka()] }],
  ["2m", { triggers: [cron(), buildCpuTrigger(), rabbitmq()], pollingInterval: 30 }],
  ["30s", { triggers: [{ type: "unknown", metadata: {} }] }],
])("%s is accepted (case %#)", (target, spec) => {
  expect(listFindings(buildObject(target, spec))).toEqual([]);
});

test.each(["30", "0s", "500ms", "25h", "soon", "-5s", ""])("%p is denied", (target) => {
  expect(listFindings(buildObject(target))).toEqual([
    `error: must be a duration from 1s to 24h, such as 30s, not "${target}"`,
  ]);
});

test.each([
  [
    { triggers: [prometheus(), cron(), buildCpuTrigger()] },
    "error: a wait target needs a trigger that measures a backlog",
  ],
  [
    { triggers: [rabbitmq({}, { metricType: "Value" })] },
    "error: a wait target needs a trigger that measures a backlog",
  ],
  [
    { advanced: { scalingModifiers: { formula: "1", target: "1" } } },
    "error: a wait target cannot apply to scalingModifiers",
  ],
  [{ pollingInterval: 30 }, "warning: with pollingInterval 30, a backlog can go unread"],
])("a target that cannot work is reported (case %#)", (spec, message) => {
  expect(listFindings(buildObject("30s", spec))).toEqual([expect.stringContaining(message)]);
});

test("a stored object with an invalid target still scales, and a ScaledJob ignores the annotation", () => {
  const job: any = buildScaledJob("job");
  job.metadata.annotations = { "keda-ts.dev/target-wait": "30s" };
  const findings = [buildObject("soon"), job].flatMap((object) => validateSpec(object, { mode: "direct" }));
  expect(findings.filter(({ path }) => path.includes("target-wait"))).toMatchObject([
    { severity: "warning", rule: "wait-target" },
    { severity: "warning", rule: "annotation" },
  ]);
});
