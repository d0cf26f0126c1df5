import { describe, expect, test } from "bun:test";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { resolveCredentials } from "./resolve-credentials.ts";

const objects = {
  "Secret/shop/mq": { host: "from-secret", password: "CANARY", blank: " " },
  "Secret/keda/mq": { host: "from-cluster-namespace" },
  "ConfigMap/shop/settings": { host: "from-config-map", port: "5672" },
};
const secrets = {
  getSecret: async (namespace, name) => objects[`Secret/${namespace}/${name}`],
  getConfigMap: async (namespace, name) => objects[`ConfigMap/${namespace}/${name}`],
};
const CLUSTER = "ClusterTriggerAuthentication";

function resolveTestCredentials({
  spec,
  kind,
  type = "azure-queue",
  metadata = {},
  containers,
  containerName,
  policy,
  ...overrides
}) {
  return resolveCredentials(
    {
      namespace: "shop",
      trigger: { type, metadata, authenticationRef: spec === undefined ? undefined : { name: "auth", kind } },
      podSpec: containers && { containers },
      containerName,
    },
    {
      secrets,
      getAuthentication: () => (spec ? { spec } : undefined),
      policy: {
        clusterObjectNamespace: "keda",
        allowLinkLocal: false,
        timeoutMs: 1000,
        identityAllowList: [],
        ...policy,
      },
      ...overrides,
    },
  );
}

const buildRef = (name, key = "host") => [{ parameter: "host", name, key }];

test("a trigger that has no references reads no object", async () => {
  const containers = [{ name: "main", envFrom: [{ secretRef: { name: "absent" } }] }];
  expect(await resolveTestCredentials({ containers })).toEqual({ credentials: { auth: {}, env: {} }, dependsOn: [] });
});

describe("a TriggerAuthentication", () => {
  test("prefers a Secret over a ConfigMap over a variable", async () => {
    const containers = [{ name: "main", env: [{ name: "HOST", value: "from-env" }] }];
    const resolveHost = async (spec) => (await resolveTestCredentials({ spec, containers })).credentials.auth.host;
    const env = [{ parameter: "host", name: "HOST" }];
    expect(await resolveHost({ env })).toBe("from-env");
    expect(await resolveHost({ configMapTargetRef: buildRef("settings"), env })).toBe("from-config-map");
    expect(await resolveHost({ secretTargetRef: buildRef("mq"), configMapTargetRef: buildRef("settings"), env })).toBe(
      "from-secret",
    );
    expect(await resolveHost({ secretTargetRef: buildRef("absent"), env })).toBeUndefined();
  });

  test("of the cluster reads the controller's namespace", async () => {
    expect(await resolveTestCredentials({ kind: CLUSTER, spec: { secretTargetRef: buildRef("mq") } })).toMatchObject({
      credentials: { auth: { host: "from-cluster-namespace" } },
      dependsOn: ["Secret/keda/mq"],
    });
  });

  test.each([
    [buildRef("absent"), "Secret shop/absent does not exist"],
    [buildRef("mq", "url"), "Secret shop/mq has no key url"],
    [buildRef("mq", "constructor"), "Secret shop/mq has no key constructor"],
    [buildRef("mq", "blank"), "key blank of Secret shop/mq is empty"],
  ])("names what is missing of %j, and depends on it", async (secretTargetRef, host) => {
    expect(await resolveTestCredentials({ spec: { secretTargetRef } })).toEqual({
      credentials: { auth: {}, env: {}, missing: { host } },
      resolvedReferences: [expect.any(String)],
      dependsOn: [`Secret/shop/${secretTargetRef[0].name}`],
    });
  });

  test("that does not exist is named as the cause", async () => {
    const { credentials } = await resolveTestCredentials({ spec: null });
    expect(credentials.missing).toEqual({ connection: "TriggerAuthentication shop/auth does not exist" });
  });

  test("whose Secret cannot be read is an error to retry, not an absent value", async () => {
    const rejectSecret = () => Promise.reject(new Error("forbidden"));
    expect(
      await resolveTestCredentials({ spec: { secretTargetRef: buildRef("mq") }, secrets: { getSecret: rejectSecret } }),
    ).toMatchObject({
      error: "Secret shop/mq cannot be read: forbidden",
      refreshAt: expect.any(Number),
    });
  });

  test("supplies oauth2 as parameters", async () => {
    const clientSecret = { valueFrom: { secretKeyRef: { name: "mq", key: "password" } } };
    const client = { clientId: "id", clientSecret, tokenUrl: "http://127.0.0.1/token" };
    const oauth2 = { ...client, scopes: ["a", "b"], tokenUrlParams: { audience: "x&y" } };
    expect((await resolveTestCredentials({ spec: { oauth2 } })).credentials.auth).toEqual({
      oauthTokenURI: "http://127.0.0.1/token",
      clientID: "id",
      clientSecret: "CANARY",
      scopes: "a,b",
      endpointParams: "audience=x%26y",
    });
  });
});

describe("a container's variable", () => {
  const buildSecretKeyRef = (name, key, optional) => ({ secretKeyRef: { name, key, optional } });
  const resolveVariable = (container, name = "X") =>
    resolveTestCredentials({ metadata: { hostFromEnv: name }, containers: [{ name: "main", ...container }] });
  const envFrom = [{ secretRef: { name: "mq" } }, { configMapRef: { name: "settings" } }];

  test.each([
    ["host", { envFrom }, "from-config-map"],
    ["password", { envFrom }, "CANARY"],
    ["host", { envFrom, env: [{ name: "host", value: "literal" }] }, "literal"],
    ["MQ_host", { envFrom: [{ prefix: "MQ_", ...envFrom[0] }, envFrom[1]] }, "from-secret"],
    ["host", { envFrom: [envFrom[0], { secretRef: { name: "absent", optional: true } }] }, "from-secret"],
    [
      "host",
      { envFrom, env: [{ name: "host", valueFrom: buildSecretKeyRef("absent", "k", true) }] },
      "from-config-map",
    ],
    ["host", { envFrom, env: [{ name: "host", value: "$(host):$(port)" }] }, "from-config-map:5672"],
    [
      "X",
      {
        env: [
          { name: "X", value: "$$(A) $(LATER) $& $(" },
          { name: "LATER", value: "no" },
        ],
      },
      "$(A) $(LATER) $& $(",
    ],
  ])("%s of %j is %s", async (name, container, value) => {
    expect((await resolveVariable(container, name)).credentials.env).toEqual({ [name]: value });
  });

  test("depends only on the objects that decide it", async () => {
    const env = [
      { name: "OTHER", valueFrom: buildSecretKeyRef("absent", "k") },
      { name: "X", valueFrom: buildSecretKeyRef("mq", "host") },
    ];
    expect(await resolveVariable({ env, envFrom })).toEqual({
      credentials: { auth: {}, env: { X: "from-secret" } },
      dependsOn: ["Secret/shop/mq"],
    });
  });

  test.each([
    [{}, "container main has no variable X"],
    [{ env: [{ name: "X", valueFrom: buildSecretKeyRef("mq", "url") }] }, "Secret shop/mq has no key url"],
    [{ env: [{ name: "X", valueFrom: { fieldRef: {} } }] }, expect.stringContaining("a field of the pod")],
  ])("that %j lacks has a reason", async (container, reason) => {
    expect((await resolveVariable(container)).credentials.missing).toEqual({ "env:X": reason });
  });

  test("from a required Secret that is missing is an error", async () => {
    const { error } = await resolveVariable({ envFrom: [{ secretRef: { name: "absent" } }] });
    expect(error).toBe("hostFromEnv cannot be read: Secret shop/absent does not exist");
  });

  test("comes from the container that is named", async () => {
    const containers = ["one", "two"].map((name) => ({ name, env: [{ name: "X", value: name }] }));
    const resolveFrom = (containerName) =>
      resolveTestCredentials({ metadata: { hostFromEnv: "X" }, containers, containerName });
    expect((await resolveFrom(undefined)).credentials.env.X).toBe("one");
    expect((await resolveFrom("two")).credentials.env.X).toBe("two");
    expect((await resolveFrom("three")).error).toContain("no container three");
  });

  test("that expands exponentially is rejected", async () => {
    const env = [{ name: "X", value: "x" }, ...Array.from({ length: 60 }, () => ({ name: "X", value: "$(X)$(X)" }))];
    expect((await resolveVariable({ env })).error).toContain("exceeds 1 MiB");
  });
});

describe("the controller's cloud identity", () => {
  const azure = { podIdentity: { provider: "azure-workload" } };
  const roleFromSecret = { secretTargetRef: [{ parameter: "awsRoleArn", name: "mq", key: "host" }] };
  const variants = [
    { spec: azure },
    { spec: azure, kind: CLUSTER },
    { type: "gcp-pubsub", spec: { podIdentity: { provider: "gcp" } } },
    { type: "aws-sqs-queue", spec: { podIdentity: { provider: "aws" } } },
    { type: "aws-sqs-queue", spec: roleFromSecret },
    { type: "aws-sqs-queue", metadata: { identityOwner: "operator" } },
    { type: "aws-sqs-queue", metadata: { identityOwner: " operator " } },
  ];

  test.each(variants)("requested by %j needs the allow-list", async (variant) => {
    for (const identityAllowList of [[], ["sho", "shop-*", "shopping"]]) {
      const { error, credentials } = await resolveTestCredentials({ ...variant, policy: { identityAllowList } });
      expect(error).toContain("--allow-identity");
      expect(credentials.identity).toBeUndefined();
    }
    for (const entry of ["shop", "sh*", "*"]) {
      const { error, credentials } = await resolveTestCredentials({
        ...variant,
        policy: { identityAllowList: [entry] },
      });
      expect(error).toBeUndefined();
      expect(credentials.identity).toBeDefined();
    }
  });

  test("is needed by a Kafka trigger only for MSK IAM", async () => {
    const resolveKafka = async (metadata, env) => {
      const spec = { podIdentity: { provider: "aws" }, env };
      const containers = [{ name: "main", env: [{ name: "SASL", value: "aws_msk_iam" }] }];
      return (await resolveTestCredentials({ type: "apache-kafka", spec, metadata, containers })).error;
    };
    expect(await resolveKafka({ sasl: "scram_sha512" })).toBeUndefined();
    expect(await resolveKafka({ sasl: "aws_msk_iam" })).toContain("--allow-identity");
    expect(await resolveKafka({}, [{ parameter: "sasl", name: "SASL" }])).toContain("--allow-identity");
  });

  test("is not given to a trigger that does not support it", async () => {
    expect(await resolveTestCredentials({ type: "datadog", spec: azure })).toEqual({
      credentials: { auth: {}, env: {} },
      resolvedReferences: [expect.any(String)],
      dependsOn: [],
    });
  });

  test("assumes the role that podIdentity names", async () => {
    const spec = { ...roleFromSecret, podIdentity: { provider: "aws", roleArn: "named" } };
    const { credentials } = await resolveTestCredentials({
      type: "aws-sqs-queue",
      spec,
      policy: { identityAllowList: ["*"] },
    });
    expect(credentials.auth.awsRoleArn).toBe("named");
  });
});

test("filePath is read under --auth-file-root, for a ClusterTriggerAuthentication alone", async () => {
  const fileRoot = mkdtempSync(join(tmpdir(), "keda-ts-"));
  writeFileSync(join(fileRoot, "good.json"), '\uFEFF{"host": "from-file"}\r\n');
  writeFileSync(join(fileRoot, "bad.json"), "CANARY");
  const resolveFrom = (filePath, overrides) =>
    resolveTestCredentials({ spec: { filePath }, kind: CLUSTER, policy: { fileRoot }, ...overrides });
  expect((await resolveFrom("good.json")).credentials.auth).toEqual({ host: "from-file" });
  expect((await resolveFrom("bad.json")).error).toBe("filePath bad.json is not a JSON object with string values");
  expect((await resolveFrom("../good.json")).error).toContain("must be relative");
  expect((await resolveFrom("good.json", { kind: undefined })).error).toContain("only a ClusterTriggerAuthentication");
  expect((await resolveFrom("good.json", { policy: {} })).error).toContain("--auth-file-root");
  rmSync(fileRoot, { recursive: true });
});
