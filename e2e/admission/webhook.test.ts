import { expect, test } from "bun:test";
import {
  buildCpuTrigger,
  buildLegacyRabbitmq,
  buildScaledJob,
  buildScaledObject,
  INVALID_CASES,
  rabbitmq,
  temporal,
} from "../../engine/admission/testdata/invalid-objects.ts";
import { waitUntil } from "../harness/assertions/wait.ts";
import { getApiPath } from "../harness/cluster/kube-api.ts";
import { buildKedaObject, buildSecret, buildWorkload } from "../harness/cluster/objects.ts";
import { cluster, createObject, patchObject, server } from "./setup.ts";

const requests = { container: { resources: { requests: { cpu: "100m" } } } };
const buildConflicting = (name, target = "app", annotations?) =>
  buildScaledObject(name, { scaleTargetRef: { name: target } }, annotations);
const buildDeprecatedObject = (name, annotations?) =>
  buildScaledObject(name, { triggers: [buildLegacyRabbitmq()] }, annotations);
const getMetadata = (object) => object.spec.triggers[0].metadata;

test.concurrent("every ordinary mistake gets its severity and field", async () => {
  const ns = await cluster.createNamespace("mistakes");
  for (const { object, severity, path } of INVALID_CASES) {
    const { name } = object.metadata;
    await ns.apply(buildWorkload(name, requests));
    const { status, body, warnings } = await createObject(ns, object);
    const errors = status === 201 ? [] : body.details.causes.map(({ field }) => field);
    const warned = warnings.map((warning) => warning.split(": ")[0]);
    const expected = severity === "error" ? { errors: [path], warned: [] } : { errors: [], warned: [path] };
    expect({ name, errors, warned }).toEqual({ name, ...expected });
  }
  const labels = { namespace: ns.name, action: "create", reason: "incorrect-triggers" };
  expect(await server.getMetric("keda_webhook_scaled_object_validation_errors_total", labels)).toBe(1);
});

test.concurrent("a misspelt field in a Job template is denied, and an unknown one is stored with a warning", async () => {
  const ns = await cluster.createNamespace("job-fields");
  const createWithField = (field) => {
    const object = buildScaledJob("job");
    object.spec.jobTargetRef[field] = 1;
    return createObject(ns, object);
  };
  expect((await createWithField("backofLimit")).body.message).toContain("did you mean backoffLimit?");
  const { body, warnings } = await createWithField("futurePolicy");
  expect(body.spec.jobTargetRef.futurePolicy).toBe(1);
  expect(warnings).toEqual([expect.stringContaining("spec.jobTargetRef.futurePolicy")]);
});

test.concurrent("kubectl shows every error, and does not print a password back", async () => {
  const ns = await cluster.createNamespace("refusal");
  await ns.apply(buildWorkload("app"), buildScaledObject("app"));
  const triggers = [rabbitmq({ host: "amqp://app:CANARY@127.0.0.1:1/", value: "1k", mode: "Length" })];
  const { code, stderr } = await ns.kubectl(["apply", "-f", "-"], { input: buildScaledObject("app", { triggers }) });
  expect(code).toBe(1);
  expect(stderr).toContain("spec.triggers[0].metadata.value");
  expect(stderr).toContain("spec.triggers[0].metadata.mode");
  expect(stderr).not.toContain("CANARY");
});

test.concurrent.each([[[]], [["--server-side"]]])("an old form is applied twice in a row, with %j", async (flags) => {
  const ns = await cluster.createNamespace("twice");
  await ns.apply(buildWorkload("app"));
  for (const _ of [1, 2]) {
    const { code, stderr } = await ns.kubectl(["apply", ...flags, "-f", "-"], { input: buildDeprecatedObject("app") });
    expect([code, stderr.match(/^Warning: .*/gm)]).toEqual([0, [expect.stringContaining("queueLength is deprecated")]]);
    const stored = await ns.get("ScaledObject", "app");
    expect([stored.metadata.generation, stored.spec.triggers]).toEqual([1, [rabbitmq({ value: "5" })]]);
  }
});

test.concurrent("numbers are quoted, but not a version", async () => {
  const ns = await cluster.createNamespace("quotes");
  const triggers = [rabbitmq({ host: "http://127.0.0.1:1", unsafeSsl: true, timeout: 1000 }, { name: "a" })];
  const { body } = await createObject(
    ns,
    buildScaledObject("app", { triggers, advanced: { scalingModifiers: { formula: "a", target: 1.2 } } }),
  );
  expect(getMetadata(body)).toMatchObject({ unsafeSsl: "true", timeout: "1000" });
  expect(body.spec.advanced.scalingModifiers.target).toBe("1.2");
  const rejected = await createObject(ns, buildScaledObject("b", { triggers: [temporal({ buildId: 1.1 })] }));
  expect([rejected.status, rejected.body.message]).toEqual([422, expect.stringContaining("quote it")]);
});

test.concurrent("some objects are warned about and not rewritten", async () => {
  const ns = await cluster.createNamespace("kept");
  const responses = [
    await createObject(ns, buildDeprecatedObject("opted-out", { "keda-ts.dev/normalize": "false" })),
    await createObject(ns, buildDeprecatedObject("tracked", { "argocd.argoproj.io/tracking-id": "shop" })),
    await createObject(ns, buildDeprecatedObject("managed"), "?fieldManager=argocd-controller"),
    await createObject(ns, buildDeprecatedObject("terraform"), "?fieldManager=Terraform"),
    await createObject(ns, buildScaledJob("scaled-by-another", { triggers: [buildLegacyRabbitmq()] })),
  ];
  for (const { body, warnings } of responses) {
    expect(getMetadata(body).queueLength).toBe("5");
    expect(warnings).toContainEqual(expect.stringContaining("queueLength is deprecated"));
  }
  const { body } = await patchObject(ns, "ScaledObject", "opted-out", {
    metadata: { annotations: null, labels: { a: "b" } },
  });
  expect([body.metadata.generation, getMetadata(body).queueLength]).toEqual([1, "5"]);
});

test.concurrent("an object that has become faulty can still be paused, labelled and deleted", async () => {
  const ns = await cluster.createNamespace("faulty");
  const patchApp = (body) => patchObject(ns, "ScaledObject", "app", body);
  const buildPausePatch = (replicas) => ({
    metadata: { annotations: { "autoscaling.keda.sh/paused-replicas": replicas } },
  });
  await ns.apply(buildScaledObject("app", { minReplicaCount: 1, triggers: [buildCpuTrigger()] }), buildWorkload("app"));
  expect((await patchApp({ spec: { maxReplicaCount: 9 } })).body.message).toContain("resources.requests.cpu");
  expect((await patchApp(buildPausePatch("2"))).status).toBe(200);
  expect((await patchApp(buildPausePatch("two"))).status).toBe(422);
  const goSerialized = { advanced: { scalingModifiers: {} } };
  expect((await patchApp({ metadata: { finalizers: ["finalizer.keda.sh"] }, spec: goSerialized })).status).toBe(200);
  await ns.delete("ScaledObject", "app");
  await patchApp({ metadata: { finalizers: null } });
  expect(await ns.exists("ScaledObject", "app")).toBe(false);
});

test.concurrent("a request may come just before the object, or after a dry run", async () => {
  const ns = await cluster.createNamespace("requests");
  const buildObject = (name) => buildScaledObject(name, { minReplicaCount: 1, triggers: [buildCpuTrigger()] });
  await ns.apply(buildWorkload("app"), buildWorkload("other"));
  expect((await createObject(ns, buildObject("app"), "?dryRun=All")).status).toBe(201);
  expect((await createObject(ns, buildObject("app"))).status).toBe(422);
  await ns.apply(buildWorkload("app", requests));
  expect(await createObject(ns, buildObject("app"))).toMatchObject({ status: 201, warnings: [] });
  const limits = [{ type: "Container", default: { cpu: "1" } }];
  await ns.apply({ apiVersion: "v1", kind: "LimitRange", metadata: { name: "defaults" }, spec: { limits } });
  expect(await createObject(ns, buildObject("other"))).toMatchObject({ status: 201, warnings: [] });
});

test.concurrent("what does not exist yet is a warning", async () => {
  const ns = await cluster.createNamespace("missing");
  const object = buildScaledObject("app", {
    triggers: [rabbitmq({ host: undefined }, { authenticationRef: { name: "mq" } })],
  });
  const getWarnings = async (item = object) => (await createObject(ns, item, "?dryRun=All")).warnings.join("\n");
  expect(await getWarnings()).toMatch(
    /Deployment app does not exist yet\n.*TriggerAuthentication mq does not exist yet/,
  );
  const secretTargetRef = [{ parameter: "host", name: "broker", key: "host" }];
  const authentication = await createObject(ns, buildKedaObject("TriggerAuthentication", "mq", { secretTargetRef }));
  expect(authentication.warnings).toEqual([expect.stringContaining("broker does not exist yet")]);
  await ns.apply(buildWorkload("app"), buildSecret("broker", { url: "CANARY" }));
  await waitUntil(async () => expect(await getWarnings()).toEndWith("has no key host"));
  await ns.apply(buildSecret("broker", { host: "CANARY" }));
  await waitUntil(async () => expect(await getWarnings()).toBe(""));
  const scaleTargetRef = { apiVersion: "example.com/v1", kind: "Widget", name: "app" };
  expect(await getWarnings(buildScaledObject("app", { scaleTargetRef }))).toContain("no kind Widget");
});

test.concurrent("a dry run, a failed create and a deleted object do not keep the workload", async () => {
  const ns = await cluster.createNamespace("free");
  expect((await createObject(ns, buildConflicting("dry"), "?dryRun=All")).status).toBe(201);
  await ns.apply(buildConflicting("taken", "elsewhere"));
  expect((await createObject(ns, buildConflicting("taken"))).status).toBe(409);
  for (let round = 0; round < 20; round++) {
    expect((await createObject(ns, buildConflicting(`next-${round}`))).status).toBe(201);
    await cluster.api.delete(getApiPath("ScaledObject", ns.name, `next-${round}`));
  }
});

test.concurrent("a workload is handed over only on request", async () => {
  const ns = await cluster.createNamespace("handover");
  await ns.apply(buildConflicting("mail-a"), buildConflicting("other", "elsewhere"));
  const explicit = { scaleTargetRef: { name: "app", kind: "Deployment", apiVersion: "apps/v1beta2" } };
  expect((await createObject(ns, buildScaledObject("mail-b", explicit))).body.message).toContain(
    "keda-ts.dev/replaces: mail-a",
  );
  expect((await patchObject(ns, "ScaledObject", "other", { spec: explicit })).status).toBe(422);
  expect((await createObject(ns, buildConflicting("mail-b", "app", { "keda-ts.dev/replaces": "mail-a" }))).status).toBe(
    201,
  );

  const spec = { maxReplicas: 3, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" } };
  await ns.apply({ apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", metadata: { name: "plain" }, spec });
  await waitUntil(async () =>
    expect((await createObject(ns, buildScaledObject("web"), "?dryRun=All")).status).toBe(422),
  );
  const advanced = { horizontalPodAutoscalerConfig: { name: "plain" } };
  const transfer = { "scaledobject.keda.sh/transfer-hpa-ownership": "true" };
  expect((await createObject(ns, buildScaledObject("web", { advanced }, transfer))).status).toBe(201);
});

// Alone, as a review that waits too long on a busy API server goes without its warnings.
test("of two simultaneous conflicting objects exactly one is admitted, in each of 200 pairs", async () => {
  const ns = await cluster.createNamespace("race");
  const createConcurrently = async (pair) => {
    const responses = await Promise.all(
      ["a", "b"].map((side) => createObject(ns, buildConflicting(`${side}-${pair}`, `app-${pair}`))),
    );
    expect(responses.map(({ status }) => status).sort()).toEqual([201, 422]);
  };
  for (let pair = 0; pair < 200; pair += 2) await Promise.all([createConcurrently(pair), createConcurrently(pair + 1)]);
  expect(await ns.list("ScaledObject")).toHaveLength(200);
});
