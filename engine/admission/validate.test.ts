import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { RULES } from "./rules/registry.ts";
import {
  buildCpuTrigger,
  buildScaledJob,
  buildScaledObject,
  cron,
  INVALID_CASES,
  kafka,
  prometheus,
  rabbitmq,
  temporal,
} from "./testdata/invalid-objects.ts";
import { validateObject, validateSpec } from "./validate.ts";

const emptyView = {
  mode: "direct",
  activeController: "keda-ts",
  provisional: false,
  clusterObjectNamespace: "keda",
  getScaledObjects: () => [],
  getHpas: () => [],
  getLimitRanges: () => [],
  getWorkload: () => ({}),
  getAuthentication: () => ({}),
  getDataKeys: () => ({}),
};
const getFindings = (object, view = {}) =>
  validateObject({ ...object, metadata: { namespace: "shop", ...object.metadata } }, {
    ...emptyView,
    ...view,
  } as any).filter(({ severity }) => severity !== "note");
const getRuleIds = (object, view?) => getFindings(object, view).map(({ severity, rule }) => `${severity} ${rule}`);
const getMessages = (object, view?) =>
  getFindings(object, view)
    .map(({ message }) => message)
    .join("\n");
const withTrigger = (trigger, spec = {}) => buildScaledObject("app", { triggers: [trigger], ...spec });
const buildHpaConfig = (config) => ({ advanced: { horizontalPodAutoscalerConfig: config } });
const buildAuthentication = (spec, kind = "TriggerAuthentication") => ({
  kind,
  metadata: { name: "mq", namespace: "shop" },
  spec,
});

test.each(INVALID_CASES.map((item) => [item.object.metadata.name, item]))("%s", (_, { object, severity, path }) => {
  expect(getFindings(object).map((item) => [item.severity, item.path])).toEqual([[severity, path]]);
});

test("sound objects get no warning", () => {
  const fallback = { failureThreshold: 2, replicas: 3 };
  for (const trigger of [rabbitmq(), temporal(), kafka(), prometheus(), cron()])
    expect(getRuleIds(withTrigger(trigger))).toEqual([]);
  expect(getRuleIds(buildScaledObject("app", { fallback }))).toEqual([]);
  expect(getRuleIds(buildScaledJob("app"))).toEqual([]);
});

describe("the shapes that KEDA's documentation teaches", () => {
  const fromSecret = { authenticationRef: { name: "mq" } };
  const buildHttpTrigger = (metadata, overrides = {}) =>
    rabbitmq({ host: undefined, protocol: "http", ...metadata }, { ...fromSecret, ...overrides });
  const versioned = { workerDeploymentName: "render", workerDeploymentBuildId: "b7" };

  test.each([
    ["variables", rabbitmq({ host: undefined, hostFromEnv: "MQ", usernameFromEnv: "USER", passwordFromEnv: "PASS" })],
    [
      "fractions",
      buildHttpTrigger({ value: "12.5", activationValue: "0.5", timeout: "800", unsafeSsl: "true", vhostName: "/" }),
    ],
    [
      "a pattern",
      buildHttpTrigger({ queueName: "^.*-inbox$", useRegex: "true", operation: "max", mode: "MessageRate" }),
    ],
    ["a delivery rate", buildHttpTrigger({ mode: "DeliverGetRate" })],
    ["a time to drain", buildHttpTrigger({ mode: "ExpectedQueueConsumptionTime" }, { metricType: "Value" })],
    ["a version", temporal({ ...versioned, queueTypes: "workflow,activity", minConnectTimeout: "5" }, fromSecret)],
    ["running workflows", temporal({ includeRunningWorkflowCount: "true", workflowTaskQueueForCount: "flows" })],
  ])("%s: admitted", (_, trigger) => expect(getRuleIds(withTrigger(trigger))).toEqual([]));

  test("a ratio and a length in one formula: admitted", () => {
    const ratio = buildHttpTrigger(
      { mode: "PublishedToDeliveredRatio", value: "1" },
      { name: "ratio", metricType: "Value" },
    );
    const scalingModifiers = { metricType: "Value", formula: "max(ratio, length / 500)", target: "1.5" };
    const triggers = [ratio, buildHttpTrigger({}, { name: "length" })];
    expect(getRuleIds(buildScaledObject("app", { triggers, advanced: { scalingModifiers } }))).toEqual([]);
  });

  test("every Temporal selector at once: refused", () => {
    expect(getMessages(withTrigger(temporal({ ...versioned, buildId: "1.0" })))).toContain(
      "buildId cannot be combined",
    );
  });
});

test("every fault is reported at once, errors first", () => {
  const triggers = [rabbitmq({ exludeUnacknowledged: "true" }), cron({ timezone: "Europe/Lisbom" })];
  expect(
    getFindings(buildScaledObject("app", { minReplicaCount: 12, maxReplicaCount: 4, triggers })).map(
      ({ path }) => path,
    ),
  ).toEqual([
    "spec.minReplicaCount",
    "spec.triggers[1].metadata.timezone",
    "spec.triggers[0].metadata.exludeUnacknowledged",
  ]);
});

test.each([
  ["error name-length", buildScaledObject("a".repeat(64))],
  ["error hpa-name", buildScaledObject("a".repeat(55))],
  ["error job-name", buildScaledJob("a".repeat(64))],
  ["error idle-replicas", buildScaledObject("app", { idleReplicaCount: 2, minReplicaCount: 2 })],
  ["error resource-only", withTrigger(buildCpuTrigger())],
  [
    "error fallback",
    withTrigger(buildCpuTrigger(), { minReplicaCount: 1, fallback: { failureThreshold: 1, replicas: 1 } }),
  ],
  [
    "error fallback-formula",
    buildScaledObject("app", { fallback: { failureThreshold: 1, replicas: 1, behavior: "scalingModifiers" } }),
  ],
  ["error cached-metrics", withTrigger(cron({}, { useCachedMetrics: true }))],
  ["error target-kind", buildScaledObject("app", { scaleTargetRef: { name: "app", kind: "DaemonSet" } })],
  ["error behavior", buildScaledObject("app", buildHpaConfig({ behavior: { scaleUp: { selectPolicy: "max" } } }))],
  ["error schema", buildScaledObject("app", { triggers: "rabbitmq" })],
  [
    "warning cooldown-bypass",
    buildScaledObject(
      "app",
      buildHpaConfig({ behavior: { scaleDown: { policies: [{ type: "Pods", value: 1, periodSeconds: 60 }] } } }),
    ),
  ],
  ["warning annotation", buildScaledObject("app", {}, { "autoscaling.keda.sh/pause": "true" })],
  ["error authentication", buildAuthentication({ podIdentity: { provider: "aws", externalID: "x" } })],
])("%s", (expected, object) => {
  expect(getRuleIds(object)).toEqual([expected]);
});

test("a stray key names the key or the place that was meant", () => {
  expect(getMessages(withTrigger(kafka({ maxReplicaCount: "8" })))).toContain("belongs at spec.maxReplicaCount");
  expect(getMessages(withTrigger(rabbitmq({ exludeUnacknowledged: "true" })))).toContain(
    "did you mean excludeUnacknowledged?",
  );
  expect(getMessages(withTrigger(rabbitmq({ activationThreshold: "5" })))).toContain("did you mean activationValue?");
  expect(getMessages(withTrigger(temporal({ apiKey: "x" })))).toContain("TriggerAuthentication");
});

test("no finding shows a password, wherever it was typed", () => {
  const url = "amqp://app:CANARY@mq/";
  const pod = { containers: [{ name: "main" }] };
  const view = { getWorkload: () => ({ found: { metadata: {}, spec: { template: { spec: pod } } } }) };
  const objects = [
    withTrigger(rabbitmq({ host: "amqp://app:CANARY%zz@mq/" })),
    withTrigger(temporal({ apiKey: "CANARY" })),
    withTrigger(rabbitmq({ password: "CANARY" })),
    withTrigger(rabbitmq({ [url]: "" })),
    withTrigger(rabbitmq({}, { type: url })),
    withTrigger({ type: "cpu", metadata: { value: "5", type: url } }),
    ...["hostFromEnv", "value", "mode", "protocol", "timeout", "apiHost", "vHostName"].map((key) =>
      withTrigger(rabbitmq({ [key]: url })),
    ),
    withTrigger(prometheus({ serverAddress: "ftp://app:CANARY@mq/" })),
  ];
  for (const object of objects) {
    const found = getFindings(object, view).map(({ path, message }) => `${path} ${message}`);
    expect(found).not.toEqual([]);
    expect(found.join()).not.toContain("CANARY");
  }
});

test("what only KEDA can do is judged by who scales", () => {
  const vault = {
    address: "https://127.0.0.1",
    authentication: "token",
    secrets: [{ parameter: "host", path: "mq", key: "host" }],
  };
  for (const [object, rule] of [
    [withTrigger({ type: "gcp-spanner", metadata: {} }), "trigger-unsupported"],
    [buildAuthentication({ hashiCorpVault: vault }), "authentication"],
  ]) {
    const evaluations = ["keda-ts", "unknown", "keda"].map((activeController) =>
      getRuleIds(object, { activeController }),
    );
    expect(evaluations).toEqual([[`error ${rule}`], [`warning ${rule}`], []]);
  }
});

test("a formula past the limit is refused", () => {
  const scalingModifiers = { formula: `${"(".repeat(50_000)}1`, target: "1" };
  expect(getMessages(buildScaledObject("app", { advanced: { scalingModifiers } }))).toContain("the limit is 8192");
});

describe("cpu requests", () => {
  const withPod = (pod, overrides = {}) => ({
    getWorkload: () => ({
      found: { metadata: {}, spec: { template: { spec: { containers: [{ name: "main" }], ...pod } } } },
    }),
    ...overrides,
  });
  const buildObject = (metadata?) => withTrigger(buildCpuTrigger(metadata), { minReplicaCount: 1 });
  const podLevel = { resources: { requests: { cpu: "1" } } };

  test("may come from a limit, a LimitRange or the pod", () => {
    const buildLimitRanges = () => [{ spec: { limits: [{ type: "Container", defaultRequest: { cpu: "100m" } }] } }];
    expect(
      getRuleIds(buildObject(), withPod({ containers: [{ name: "main", resources: { limits: { cpu: "400m" } } }] })),
    ).toEqual([]);
    expect(getRuleIds(buildObject(), withPod({}, { getLimitRanges: buildLimitRanges }))).toEqual([]);
    expect(getRuleIds(buildObject(), withPod(podLevel))).toEqual([]);
  });

  test("are needed in a native sidecar, and in only one container if the pod has a pod-level request", () => {
    const containers = [{ name: "main", ...podLevel }];
    const getPodRuleIds = (pod) => getRuleIds(buildObject(), withPod({ containers, ...pod }));
    const initContainers = [{ name: "proxy", restartPolicy: "Always" }];
    const resources = { requests: { memory: "1Gi" } };
    expect(getPodRuleIds({ initContainers })).toEqual(["error missing-requests"]);
    expect(getPodRuleIds({ initContainers: [{ name: "setup" }] })).toEqual([]);
    expect(getPodRuleIds({ initContainers, resources })).toEqual([]);
    expect(getPodRuleIds({ containers: [{ name: "main" }], resources })).toEqual(["error missing-requests"]);
  });

  test("are needed, though a dry run only warns", () => {
    expect(getRuleIds(buildObject(), withPod({}))).toEqual(["error missing-requests"]);
    expect(getRuleIds(buildObject({ containerName: "main" }), withPod(podLevel))).toEqual(["error missing-requests"]);
    expect(getRuleIds(buildObject(), withPod({}, { provisional: true }))).toEqual(["warning missing-requests"]);
    expect(getRuleIds(buildObject({ containerName: "mian" }), withPod({}))).toEqual(["warning container-missing"]);
  });
});

describe("references", () => {
  const object = withTrigger(rabbitmq({ host: undefined }, { authenticationRef: { name: "mq" } }));
  const buildViewWithParameter = (parameter, keys) => ({
    getAuthentication: () => ({
      found: buildAuthentication({ secretTargetRef: [{ parameter, name: "broker", key: "host" }] }),
    }),
    getDataKeys: () => (keys ? { found: keys } : { notFoundReason: "does not exist yet" }),
  });

  test("that lead nowhere are warnings", () => {
    expect(getRuleIds(object, buildViewWithParameter("host", ["host"]))).toEqual([]);
    expect(getRuleIds(object, { getAuthentication: () => ({ notFoundReason: "is gone" }) })).toEqual([
      "warning authentication-missing",
    ]);
    expect(getMessages(object, buildViewWithParameter("host", undefined))).toContain(
      "Secret shop/broker does not exist yet",
    );
    expect(getMessages(object, buildViewWithParameter("host", ["hosts"]))).toContain(
      "has no key host; did you mean hosts?",
    );
    expect(getMessages(object, buildViewWithParameter("Host", ["host"]))).toContain("did you mean host?");
    expect(getMessages(object, buildViewWithParameter("ca", ["host"]))).toContain("host is required");
  });

  test("do not tell a tenant what a ClusterTriggerAuthentication's Secrets hold", () => {
    const authenticationRef = { name: "mq", kind: "ClusterTriggerAuthentication" };
    expect(
      getRuleIds(withTrigger(rabbitmq({}, { authenticationRef })), buildViewWithParameter("host", ["hosts"])),
    ).toEqual([]);
  });
});

test("alone, only what cannot run is an error", () => {
  const getErrors = (object, mode) =>
    validateSpec(object, { mode }).flatMap(({ severity, pathSegments }) =>
      severity === "error" ? [pathSegments] : [],
    );
  expect(getErrors(buildScaledObject("a".repeat(60)), "direct")).toEqual([]);
  expect(getErrors(buildScaledObject("a".repeat(60)), "hpa")).toEqual([["metadata", "name"]]);
  expect(getErrors(withTrigger(buildCpuTrigger()), "direct")).toEqual([]);
  expect(getErrors(buildScaledObject("app", { triggers: [cron(), rabbitmq({ value: "1k" })] }), "direct")).toEqual([
    ["spec", "triggers", 1, "metadata", "value"],
  ]);
});

test("the manual lists every rule, and no other", () => {
  const manual = readFileSync(new URL("../../docs/admission.md", import.meta.url), "utf8");
  const listed = [...manual.slice(manual.indexOf("## Rules")).matchAll(/^\| `([a-z-]+)` \|/gm)].map(([, id]) => id);
  expect(listed.sort()).toEqual(Object.keys(RULES).sort());
});

test("200 triggers are accepted, and more are denied with one finding", () => {
  const buildObject = (length) => buildScaledObject("many", { triggers: Array.from({ length }, () => prometheus()) });
  expect(getFindings(buildObject(200)).filter(({ severity }) => severity === "error")).toEqual([]);
  const expected = [{ severity: "error", rule: "trigger-count", path: "spec.triggers" }];
  expect(getFindings(buildObject(201))).toMatchObject(expected);
  expect(validateSpec(buildObject(201), { mode: "direct" })).toMatchObject(expected);
});
