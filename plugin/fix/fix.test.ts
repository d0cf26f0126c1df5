import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { dump } from "js-yaml";
import { normalizeObject } from "../../engine/admission/normalize.ts";
import {
  buildLegacyRabbitmq,
  buildScaledJob,
  kafka,
  prometheus,
  temporal,
} from "../../engine/admission/testdata/invalid-objects.ts";
import { readText } from "../lint/testdata/read-text.ts";
import { fixFiles } from "./fix.ts";

function fixContents(contents) {
  const { changed, failed } = fixFiles(readText(contents));
  const [bytes = Buffer.from(contents)] = changed.values();
  return { bytes, text: bytes.toString(), failed: failed.map(({ message }) => message) };
}

const HEAD = "apiVersion: keda.sh/v1alpha1\nkind: ScaledJob\nmetadata: {name: app}\nspec:\n";
/** Lines that start with - are only in the old text, and those with + only in the new. */
const splitDiff = (diff) =>
  ["+", "-"].map(
    (other) =>
      HEAD +
      diff
        .split("\n")
        .slice(1)
        .filter((line) => line[0] !== other)
        .map((line) => line.replace(/^[-+]/, " "))
        .join("\n"),
  );

const BLOCK = `
-  rolloutStrategy: gradual # keep Jobs
+  rollout:
+    strategy: gradual # keep Jobs
   triggers:

   # größer 🐇
   - type: rabbitmq
     metadata:
-      queueLength:   '5'   # per pod
-      metricName: orders
-      unsafeSsl: true
+      mode: QueueLength
+      value:   '5'   # per pod
+      unsafeSsl: "true"
-  - metadata:
-      type: Utilization # of requests
-      value: 70
+  - metricType: Utilization
+    metadata:
+      # of requests
+      value: "70"
     type: cpu
`;

test.each([
  ["block style", BLOCK],
  [
    "flow style",
    `
   triggers:
-  - {type: rabbitmq, metadata: {queueLength: 5, metricName: a}}
-  - {type: cpu, metadata: {type: Utilization, value: "70"}}
-  - {type: temporal, metadata: {taskQueue: q, selectAllActive: false, selectUnversioned: "false"}}
+  - {type: rabbitmq, metadata: {mode: QueueLength, value: "5"}}
+  - {type: cpu, metricType: Utilization, metadata: {value: "70"}}
+  - {type: temporal, metadata: {taskQueue: q}}`,
  ],
  [
    "anchors",
    `
   maxReplicaCount: &most 5
   triggers:
   - type: rabbitmq
     metadata: &base
-      queueLength: "5"
+      mode: QueueLength
+      value: "5"
   - type: rabbitmq
     metadata: *base
   - type: rabbitmq
     metadata:
       <<: *base
-      activationValue: *most
+      activationValue: "5"
`,
  ],
  [
    "a last line with no line break",
    `
   rollout:
+    strategy: gradual
     propagationPolicy: foreground
-  rolloutStrategy: gradual`,
  ],
])("%s", (_, diff) => {
  const [old, migrated] = splitDiff(diff);
  expect(fixContents(old)).toMatchObject({ text: migrated, failed: [] });
  expect(fixContents(migrated).text).toBe(migrated);
});

test("line ends, a byte order mark, the encoding and other documents stay", () => {
  const addPreamble = (text) => `\uFEFF# top\n---\n---\nkind:   Service\n---\n${text}---\n`.replaceAll("\n", "\r\n");
  const [old, migrated] = splitDiff(BLOCK).map(addPreamble);
  expect(fixContents(old).text).toBe(migrated);
  expect(fixContents(Buffer.from(old, "utf-16le")).bytes).toEqual(Buffer.from(migrated, "utf-16le"));
});

test("what cannot be edited safely is left, and named", () => {
  const shared = `${HEAD}  triggers:\n  - {type: rabbitmq, metadata: {value: &n 5}}\n  maxReplicaCount: *n\n`;
  const version = `${HEAD}  triggers:\n  - {type: temporal, metadata: {workerDeploymentName: w, buildId: 1.10}}\n`;
  const latin = Buffer.from(`# café\n${HEAD}  rolloutStrategy: gradual\n`, "latin1");
  for (const [contents, reason] of [
    [shared, "by hand"],
    [version, "quote it"],
    [latin, "not valid UTF-8"],
  ]) {
    expect(fixContents(contents)).toMatchObject({
      bytes: Buffer.from(contents),
      failed: [expect.stringContaining(reason as string)],
    });
  }
});

test("in any layout, the file comes to hold what the webhook would store", () => {
  const triggers = [
    buildLegacyRabbitmq({ metricName: "a", unsafeSsl: false }),
    kafka({ bootstrapServers: undefined, brokerList: "127.0.0.1:1", lagThreshold: 5 }),
    prometheus({ metricName: "two\nlines\n", threshold: 1.5 }),
    temporal({ selectAllActive: false, selectUnversioned: "false", workerDeploymentName: "w", buildId: "1.10" }),
    { type: "cpu", metricType: "AverageValue", metadata: { type: "Utilization", value: "5" } },
  ];
  const generateKeyOrder = (record) =>
    fc.shuffledSubarray(Object.entries(record), { minLength: Object.keys(record).length }).map(Object.fromEntries);
  const trigger = fc
    .constantFrom(...triggers)
    .chain((item) => generateKeyOrder(item.metadata).chain((metadata) => generateKeyOrder({ ...item, metadata })));
  const rollout = fc.constantFrom({}, { rollout: {} }, { rollout: { strategy: "immediate" } });
  const yamlStyle = fc.record({
    indent: fc.constantFrom(2, 4),
    flowLevel: fc.constantFrom(-1, 0, 3, 4),
    seqNoIndent: fc.boolean(),
  });
  const style = fc.oneof(yamlStyle, fc.constantFrom(0, 2, "\t"));
  const property = fc.property(
    fc.array(trigger, { minLength: 1, maxLength: 3 }),
    rollout,
    style,
    (triggers, rollout, style) => {
      const toList = (object) => ({ kind: "List", items: [object] });
      const object = buildScaledJob("app", { rolloutStrategy: "gradual", ...rollout, triggers });
      const isYaml = typeof style === "object";
      const { text, failed } = fixContents(
        isYaml ? dump(toList(object), { ...style, noRefs: true }) : JSON.stringify(toList(object), null, style),
      );
      expect(failed).toEqual([]);
      expect(isYaml ? toList(readText(text).manifests[0]?.object) : JSON.parse(text)).toEqual(
        toList(normalizeObject(object).object),
      );
    },
  );
  fc.assert(property, { seed: 1, numRuns: 400 });
}, 60_000);
