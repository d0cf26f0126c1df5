import { afterAll, expect, test } from "bun:test";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { formatHeadline } from "../../engine/explain/build.ts";
import { explainFile } from "./from-file.ts";

const ORDERS = `apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: orders}
spec:
  scaleTargetRef: {name: orders}
  maxReplicaCount: 20
  fallback: {failureThreshold: 3, replicas: 6}
  triggers:
  - type: rabbitmq
    name: backlog
    metadata: {host: "amqp://127.0.0.1", queueName: orders, queueLength: 10, activationValue: "5"}
  - type: cron
    metadata: {timezone: Europe/Berlin, start: 0 8 * * *, end: 0 18 * * *, desiredReplicas: "3"}
`;
const JOB = `apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: reports}
spec:
  minReplicaCount: 2
  jobTargetRef: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
  triggers:
  - type: rabbitmq
    metadata: {host: "amqp://127.0.0.1", queueName: reports, mode: QueueLength, value: "10"}
`;
const DEPLOYMENT = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: orders}\nspec: {replicas: 10}\n";
const [DAY, NIGHT] = [Date.parse("2027-03-01T09:00Z"), Date.parse("2027-03-01T22:00Z")];

const dir = mkdtempSync(join(tmpdir(), "explain-"));
afterAll(() => rmSync(dir, { recursive: true }));

function explainText(
  text: string,
  metricOverrides: string[],
  overrides: { at?: number; replicas?: number; name?: string } = {},
) {
  const path = join(dir, "app.yaml");
  writeFileSync(path, text);
  return explainFile(
    overrides.name ? { name: overrides.name } : undefined,
    { overrides: metricOverrides, at: NIGHT, ...overrides },
    { filename: [path] },
  );
}

test.each<[string[], object, string]>([
  [["backlog=500"], {}, "20 replicas: queue orders needs 50, but maxReplicaCount is 20"],
  [["0=40"], { replicas: 15 }, "4 replicas: queue orders has 40 messages, at 10 per replica"],
  [["rabbitmq=0.1k"], {}, "10 replicas: queue orders has 100 messages, at 10 per replica"],
  [["0=3"], { replicas: 5 }, "0 replicas: queue orders has 3 messages, and activates only above 5"],
  [["0=3"], { at: DAY }, "3 replicas: the cron window asks for 3"],
  [["0=error"], {}, "6 replicas: on its fallback, as backlog: the read fails (given with --set)"],
  [[], { replicas: 7 }, "7 replicas: backlog has no value: give it one with --set backlog=N"],
])("--set %j %j", async (metricOverrides, overrides, line) => {
  expect(formatHeadline(await explainText(ORDERS, metricOverrides, overrides))).toBe(line);
});

test("a file saved on Windows, with its Deployment, starts from that count", async () => {
  const report = await explainText(`\uFEFF${DEPLOYMENT}---\n${ORDERS}`.replaceAll("\n", "\r\n"), ["0=105"]);
  expect(report).toMatchObject({ currentReplicas: 10, desiredReplicas: 10 });
});

test("a ScaledJob settles at its minimum and its work together", async () => {
  const report = await explainText(`${ORDERS}---\n${JOB}`, ["0=50"], { name: "reports" });
  expect(report).toMatchObject({
    currentReplicas: 0,
    desiredReplicas: 7,
    reason: "queue reports has 50 messages, at 10 per Job",
  });
});

test.each([
  [ORDERS, "backlg=1", "did you mean backlog?"],
  [ORDERS, "2=1", 'no trigger "2" among 0 (backlog), 1 (cron)'],
  [ORDERS, "0=lots", "takes a number"],
  [ORDERS, "0=", "takes a number"],
  [ORDERS, "0=1e999", "takes a number"],
  [ORDERS, "40", "takes TRIGGER=VALUE"],
  [`${ORDERS}---\n${JOB}`, "0=1", "holds 2 objects: name one"],
  [DEPLOYMENT, "0=1", "no ScaledObject or ScaledJob in"],
  [ORDERS.replace("Count: 20", "Count: many"), "0=1", "app.yaml:6: spec.maxReplicaCount"],
  [ORDERS.replace("spec:", "spec: ["), "0=1", "not valid YAML"],
])("bad input %# is refused", async (text, setting, message) => {
  await expect(explainText(text, [setting])).rejects.toThrow(message);
});

test("--at sets the time of a formula", async () => {
  const formula = `  advanced: {scalingModifiers: {formula: "now().Hour() < 18 ? backlog : 0", target: "10"}}\n`;
  const getReplicas = async (at) => (await explainText(ORDERS + formula, ["backlog=40"], { at })).desiredReplicas;
  expect([await getReplicas(DAY), await getReplicas(NIGHT)]).toEqual([4, 0]);
});
