import { describe, expect, test } from "bun:test";
import { dump } from "js-yaml";
import {
  buildCpuTrigger,
  buildScaledJob,
  buildScaledObject,
  INVALID_CASES,
  rabbitmq,
} from "../../engine/admission/testdata/invalid-objects.ts";
import { lintFiles } from "./files.ts";
import { readText } from "./testdata/read-text.ts";

const toYaml = (...objects) => objects.map((item) => dump(item)).join("---\n");
const getResult = (text) => lintFiles(readText(text), { namespace: "default", mode: "direct" });
const lintText = (text) => getResult(text).findings.filter(({ severity }) => severity !== "note");
const getRules = (text) => lintText(text).map(({ severity, rule, name }) => `${severity} ${rule} ${name}`.trim());
const getPositions = (text) => lintText(text).map(({ line, column, path }) => `${line}:${column} ${path}`);

const INVALID = `apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: app
spec:
  scaleTargetRef: {name: app}
  triggers:
    - type: rabbitmq
      metadata:
        host: amqp://127.0.0.1:1
        queueName: orders
        mode: QueueLength
        value: 1k
`;
const VALUE = "spec.triggers[0].metadata.value";
const VALID = INVALID.replace("1k", '"10"');
const buildDeployment = (name, container = {}) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name },
  spec: { template: { spec: { containers: [{ name: "main", ...container }] } } },
});

test("every ordinary mistake gets its severity and field", () => {
  const found = lintText(toYaml(...INVALID_CASES.map(({ object }) => object)));
  expect(found.map(({ name, severity, path }) => [name, severity, path])).toEqual(
    INVALID_CASES.map(({ object, severity, path }) => [object.metadata.name, severity, path]),
  );
});

describe("files as people have them", () => {
  const indented = INVALID.replaceAll("\n", "\n  ");
  test.each([
    ["plain", INVALID, "13:9"],
    ["CRLF", INVALID.replaceAll("\n", "\r\n"), "13:9"],
    ["CR", INVALID.replaceAll("\n", "\r"), "13:9"],
    ["a BOM", `\uFEFF---\n${INVALID}`, "14:9"],
    ["files with BOMs, joined", `\uFEFFkind: Namespace\n---\n\uFEFF${INVALID}`, "15:9"],
    ["UTF-16", Buffer.from(`\uFEFF${INVALID}`, "utf-16le"), "13:9"],
    ["a directive", `%YAML 1.1\n---\n${INVALID}...\n`, "15:9"],
    [
      "helm template",
      `---\n# Source: a/{{ .Values.x }}\n---\n\n--- # empty\nkind: Service\n---\n${INVALID}---\n`,
      "20:9",
    ],
    ["a List", `apiVersion: v1\nkind: List\nitems:\n- kind: Service\n- ${indented}`, "17:11"],
    [
      "kubectl get",
      `${INVALID.replace("\nspec", "\n  creationTimestamp: 2026-01-01T00:00:00Z\n  labels: null\nspec")}status: {x: 1}\n`,
      "15:9",
    ],
    ["an anchor", INVALID.replace("  name: app", "  name: &n app").replace("{name: app}", "{name: *n}"), "13:9"],
    ["a merge", INVALID.replace("value: 1k", "<<: {value: 1k}"), "13:14"],
  ])("%s", (_, text, location) => {
    expect(getPositions(text)).toEqual([`${location} ${VALUE}`]);
  });

  test("JSON, with tabs, and one object after another", () => {
    const object = buildScaledObject("app", { triggers: [rabbitmq({ value: "1k" })] });
    expect(getPositions(JSON.stringify(object, null, "\t"))).toEqual([`18:6 ${VALUE}`]);
    expect(
      getRules(
        `${JSON.stringify(buildScaledJob("a"))}\n${JSON.stringify(buildScaledJob("b"), null, 2)}\n${JSON.stringify(object)}`,
      ),
    ).toEqual(["error trigger-parameter app"]);
  });

  test("scalars mean what they mean to kubectl", () => {
    expect(getRules(VALID.replace("orders", "no"))).toEqual(["error unquoted app"]);
    expect(getRules(VALID.replace('"10"', "010"))).toEqual(["error unquoted app", "error trigger-parameter app"]);
    expect(getRules(VALID.replace('"10"', "10"))).toEqual(["warning unquoted app"]);
    expect(getRules(VALID.replace("orders", "8:00"))).toEqual([]);
    expect(getRules(VALID.replace("orders", "2026-01-01"))).toEqual([]);
  });

  test("an unrendered template is reported", () => {
    for (const text of [
      `{{- if .Values.on }}\n${VALID}{{- end }}\n`,
      VALID.replace('"10"', "{{ .n }}"),
      VALID.replace("10", "{{ .Values.n }}"),
    ]) {
      expect(lintText(text).map(({ message }) => message)).toEqual([expect.stringContaining("Helm template")]);
    }
    // biome-ignore lint/suspicious/noTemplateCurlyInString: a shell variable
    expect(getRules(VALID.replace("10", "${TARGET}"))).toEqual(["warning template app"]);
  });

  test("a broken document hides no other, and its text is not shown", () => {
    const found = lintText(`password: *CANARY\n---\npassword: !CANARY x\n---\na: [CANARY\n---\n${INVALID}`);
    expect(found.map(({ rule }) => rule)).toEqual(["unreadable", "unreadable", "unreadable", "trigger-parameter"]);
    expect(JSON.stringify(found)).not.toContain("CANARY");
  });

  test("depth and aliases have limits", () => {
    const nestedAliases = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join("\n");
    expect(lintText(`a0: &a0 [x]\n${nestedAliases}`)[0]?.message).toContain("aliases add more than");
    expect(getRules("[".repeat(100_000))).toEqual(["error unreadable"]);
    expect(getRules("a: &a [*a]")).toEqual(["error unreadable"]);
  });
});

test.each([
  [VALID.replace("keda.sh", "keda.k8s.io"), "apiVersion must be keda.sh/v1alpha1"],
  [VALID.replace("ScaledObject", "Scaledobject"), "did you mean ScaledObject?"],
  [`${VALID}  horizontalPodAutoscalerConfig: {}\n`, "belongs at spec.advanced.horizontalPodAutoscalerConfig"],
  [`${VALID}  maxReplicaCount: "5"\n`, "remove the quotes"],
  [VALID.replace("  name: app", "  name: App"), "lower-case"],
  [VALID + VALID, "is a `---` missing?"],
  [`${VALID}---\n${VALID}`, "also at a.yaml:1"],
  [toYaml(buildScaledJob("app", { rollout: { strategy: "default" } })), "one of gradual, immediate"],
])("what the API server would trip over: %#", (text, message) => {
  expect(lintText(text).map((item) => item.message)).toEqual([expect.stringContaining(message)]);
});

describe("across documents", () => {
  const buildConflicting = (scaleTargetRef, annotations?) =>
    buildScaledObject("second", { scaleTargetRef }, annotations);
  const buildHpa = (metadata = {}) => ({
    apiVersion: "autoscaling/v2",
    kind: "HorizontalPodAutoscaler",
    metadata: { name: "old", ...metadata },
    spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "app" } },
  });
  const named = { advanced: { horizontalPodAutoscalerConfig: { name: "old" } } };
  const transfer = { "scaledobject.keda.sh/transfer-hpa-ownership": "true" };

  test("a workload is the same however it is spelled", () => {
    const explicit = { name: "app", kind: "Deployment", apiVersion: "apps/v1beta2" };
    expect(getRules(toYaml(buildScaledObject("app"), buildConflicting(explicit)))).toEqual([
      "error other-scaled-object second",
    ]);
    expect(getRules(toYaml(buildScaledObject("app"), buildConflicting({ name: "app", kind: "StatefulSet" })))).toEqual(
      [],
    );
    expect(
      getRules(
        toYaml(buildScaledObject("app"), {
          ...buildConflicting(explicit),
          metadata: { name: "second", namespace: "other" },
        }),
      ),
    ).toEqual([]);
    expect(
      getRules(toYaml(buildScaledObject("app"), buildConflicting(explicit, { "keda-ts.dev/replaces": "app" }))),
    ).toEqual(["warning other-scaled-object app"]);
  });

  test("an HPA stands in the way until it is handed over", () => {
    expect(getRules(toYaml(buildScaledObject("app"), buildHpa()))).toEqual(["error other-hpa app"]);
    expect(getRules(toYaml(buildScaledObject("app", {}, transfer), buildHpa()))).toEqual(["error hpa-transfer app"]);
    expect(getRules(toYaml(buildScaledObject("app", named, transfer), buildHpa()))).toEqual([]);
    expect(
      getRules(
        toYaml(buildScaledObject("app"), buildHpa({ annotations: { "validations.keda.sh/hpa-ownership": "false" } })),
      ),
    ).toEqual(["warning other-hpa app"]);
    expect(getRules(toYaml(buildScaledObject("a", named), buildScaledObject("b", named)))).toEqual([
      "error shared-hpa-name b",
    ]);
  });

  test("a reference is missing only where the files hold others of its kind", () => {
    const app = buildScaledObject("app", {
      triggers: [rabbitmq({ host: undefined }, { authenticationRef: { name: "mq" } })],
    });
    const secretTargetRef = [{ parameter: "host", name: "mq", key: "host" }];
    const buildAuth = (name) => ({
      apiVersion: "keda.sh/v1alpha1",
      kind: "TriggerAuthentication",
      metadata: { name },
      spec: { secretTargetRef },
    });
    const buildSecret = (data) => ({ apiVersion: "v1", kind: "Secret", metadata: { name: "mq" }, data });
    expect(getRules(toYaml(app))).toEqual([]);
    expect(getRules(toYaml(app, buildDeployment("ap"), buildAuth("other")))).toEqual([
      "warning target-missing app",
      "warning authentication-missing app",
    ]);
    expect(getRules(toYaml(app, buildDeployment("app"), buildAuth("mq"), buildSecret({ host: "eA==" })))).toEqual([]);
    expect(getRules(toYaml(buildAuth("mq"), buildSecret({ url: "eA==" })))).toEqual(["warning secret-missing mq"]);
    expect(getRules(toYaml(buildAuth("mq"), buildSecret({ host: "vhost" })))).toEqual(["error secret-data mq"]);
    expect(
      getRules(
        toYaml(buildScaledObject("app", { minReplicaCount: 1, triggers: [buildCpuTrigger()] }), buildDeployment("app")),
      ),
    ).toEqual(["warning missing-requests app"]);
  });

  test("no value in any field makes lint throw", () => {
    const withEnv = { env: [{ name: "A" }], resources: { requests: { cpu: "1" } } };
    const triggers = [buildCpuTrigger(), rabbitmq({ hostFromEnv: "A" }, { authenticationRef: { name: "mq" } })];
    const limits = {
      apiVersion: "v1",
      kind: "LimitRange",
      metadata: { name: "l" },
      spec: { limits: [{ type: "Container", default: { cpu: "1" } }] },
    };
    const auth = {
      apiVersion: "keda.sh/v1alpha1",
      kind: "TriggerAuthentication",
      metadata: { name: "mq" },
      spec: { secretTargetRef: [{ parameter: "host", name: "mq", key: "k" }] },
    };
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "mq" }, data: { k: "" } };
    const owned = buildHpa({
      ownerReferences: [{ kind: "X" }],
      annotations: { "validations.keda.sh/hpa-ownership": "false" },
    });
    const objects = [
      buildScaledObject("app", { triggers, ...named }, transfer),
      buildConflicting({ name: "app" }),
      buildScaledJob("j", {}, { containers: [{ name: "c", ...withEnv }] }),
      buildDeployment("app", withEnv),
      owned,
      limits,
      auth,
      secret,
    ];
    const getPaths = (value, at: string[]) =>
      Object.entries(typeof value === "object" ? value : {}).flatMap(([key, child]) => [
        [...at, key],
        ...getPaths(child, [...at, key]),
      ]);
    for (const path of getPaths(objects, [])) {
      for (const arbitraryJson of [null, 5, "x", [null], { a: 1 }]) {
        const copy = JSON.parse(JSON.stringify(objects));
        path.slice(0, -1).reduce((node, key) => node[key], copy)[path.at(-1)] = arbitraryJson;
        expect(() => getResult(JSON.stringify(copy)), `${path} = ${JSON.stringify(arbitraryJson)}`).not.toThrow();
      }
    }
  }, 120_000);
});

test.each([
  ["no-break spaces", VALID.replace("kind: ", "kind:\u00a0")],
  ["Markdown fence", `\`\`\`yaml\n${VALID}\`\`\`\n`],
])("pasted text with %s is reported", (cause, text) => {
  expect(lintText(text)).toMatchObject([{ rule: "unreadable", message: expect.stringContaining(cause) }]);
});

test("a CloudEventSource is checked for its event types, fields and apiVersion", () => {
  const source = `apiVersion: eventing.keda.sh/v1alpha1
kind: CloudEventSource
metadata: {name: events}
spec:
  destination: {http: {uri: "http://sink"}}
  eventSubscription: {includedEventTypes: [keda.scaledobject.ready.v1]}
`;
  const getRules = (text) => lintText(text).map(({ rule }) => rule);
  expect(getRules(source)).toEqual([]);
  expect(getRules(source.replace("ready.v1", "redy.v1"))).toEqual(["schema"]);
  expect(getRules(source.replace("{http:", "{https:")).sort()).toEqual(["event-destination", "unknown-field"]);
  expect(getRules(source.replace("eventing.", ""))).toEqual(["object-type"]);
});
