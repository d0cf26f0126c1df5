// The routes in this process, for what an API server never sends and for a cache that has fallen behind.
import { afterAll, expect, test } from "bun:test";
import {
  buildLegacyRabbitmq,
  buildScaledJob,
  buildScaledObject,
} from "../../engine/admission/testdata/invalid-objects.ts";
import { SharedInformers } from "../../engine/controller/informers.ts";
import { KubeClient } from "../../engine/kube/client.ts";
import { loadKubeConfig } from "../../engine/kube/kubeconfig.ts";
import { SecretCache } from "../../engine/kube/secret-cache.ts";
import { createAdmissionRoutes } from "../../webhook/admission/routes.ts";
import { waitUntil } from "../harness/assertions/wait.ts";
import { buildWorkload } from "../harness/cluster/objects.ts";
import { cluster as real } from "./setup.ts";

const lifetimes: AbortController[] = [];
afterAll(() => {
  for (const lifetime of lifetimes) lifetime.abort();
});

async function createRoutes(ns) {
  const lifetime = new AbortController();
  lifetimes.push(lifetime);
  const kube = new KubeClient(loadKubeConfig({ kubeconfig: real.kubeconfig }));
  const scope = { namespaces: [ns.name], signal: lifetime.signal };
  const informers = new SharedInformers(kube, scope);
  const deployments = informers.workloads.getInformer({
    apiVersion: "apps/v1",
    kind: "Deployment",
    plural: "deployments",
  });
  await Promise.all([informers.synced, deployments.synced]);
  // The first list comes from the API server's watch cache, which may be behind.
  for (const [kind, informer] of Object.entries({ Deployment: deployments, ScaledObject: informers.scaledObjects })) {
    for (const { metadata } of await ns.list(kind))
      await waitUntil(() => informer.get(ns.name, metadata.name) !== undefined);
  }
  const secrets = new SecretCache(kube, scope);
  const app = createAdmissionRoutes({
    informers,
    secrets,
    mode: "direct",
    scalingScope: { isScaledByKedaTs: () => true, checkScaled: async () => [] },
    clusterObjectNamespace: "keda",
  });
  const postJson = (path, body, headers = {}) => app.request(path, { method: "POST", body, headers });
  const sendReview = async (path, object) => {
    const request = { uid: "1", operation: "CREATE", namespace: ns.name, object };
    return (await (await postJson(path, JSON.stringify({ request }))).json()).response;
  };
  return { kube, post: postJson, review: sendReview, freezeCaches: () => lifetime.abort() };
}

test.concurrent("a malformed review gets a 400, and a huge one a 413", async () => {
  const { post, review } = await createRoutes(await real.createNamespace("malformed"));
  const buildRequest = (overrides) => JSON.stringify({ request: { uid: "1", operation: "CREATE", ...overrides } });
  const oversized = " ".repeat(7 * 2 ** 20 + 1);
  for (const path of ["/mutate", "/validate"]) {
    for (const body of [
      "",
      "{",
      "null",
      "[]",
      "{}",
      buildRequest({}),
      buildRequest({ object: 5 }),
      buildRequest({ uid: 5 }),
      "[".repeat(1e6),
    ]) {
      expect((await post(path, body)).status).toBe(400);
    }
    expect((await post(path, oversized)).status).toBe(413);
    expect((await post(path, oversized, { "content-length": String(oversized.length) })).status).toBe(413);
    expect(await review(path, { kind: "Pod", metadata: {} })).toEqual({ uid: "1", allowed: true });
  }
  expect((await review("/validate", { kind: "ScaledObject", metadata: { name: "a" }, spec: 5 })).allowed).toBe(false);
});

test.concurrent("where keda-ts scales, ScaledJobs are rewritten and KEDA's other types refused", async () => {
  const { review } = await createRoutes(await real.createNamespace("ours"));
  const { patch } = await review(
    "/mutate",
    buildScaledJob("app", { rolloutStrategy: "gradual", triggers: [buildLegacyRabbitmq()] }),
  );
  expect(JSON.parse(atob(patch))).toEqual([
    { op: "remove", path: "/spec/triggers/0/metadata/queueLength" },
    { op: "add", path: "/spec/triggers/0/metadata/mode", value: "QueueLength" },
    { op: "add", path: "/spec/triggers/0/metadata/value", value: "5" },
    { op: "remove", path: "/spec/rolloutStrategy" },
    { op: "add", path: "/spec/rollout", value: { strategy: "gradual" } },
  ]);
  const { status } = await review(
    "/validate",
    buildScaledJob("app", { triggers: [{ type: "gcp-spanner", metadata: {} }] }),
  );
  expect(status.message).toContain("trigger type gcp-spanner is not supported");
});

// Not concurrent: parsing the huge reviews blocks the event loop, and look-ups have a deadline.
test("a sound object is judged from the caches alone, and a stale cache misleads no one", async () => {
  const ns = await real.createNamespace("stale");
  await ns.apply(buildWorkload("app"), buildWorkload("first"), buildScaledObject("gone"));
  const { kube, review, freezeCaches } = await createRoutes(ns);
  freezeCaches();
  const request: string[] = [];
  const get = kube.get.bind(kube);
  kube.get = (path, options) => {
    request.push(path);
    return get(path, options);
  };
  expect(await review("/validate", buildScaledObject("app"))).toEqual({ uid: "1", allowed: true });
  expect(request).toEqual([]);

  await ns.delete("ScaledObject", "gone");
  await ns.apply(buildWorkload("gone"));
  expect(await review("/validate", buildScaledObject("heir", { scaleTargetRef: { name: "gone" } }))).toEqual({
    uid: "1",
    allowed: true,
  });

  expect((await review("/validate", buildScaledObject("first"))).allowed).toBe(true);
  await ns.apply(buildScaledObject("first"));
  const { status } = await review("/validate", buildScaledObject("second", { scaleTargetRef: { name: "first" } }));
  expect(status.message).toContain("ScaledObject first already scales");
});
