// A controller on an in-memory API server and a manual clock, with a Deployment `app` in namespace `shop`.
import { Registry } from "prom-client";
import { API, buildApiPath } from "../../api/paths.ts";
import { SecretCache } from "../../kube/secret-cache.ts";
import { FakeClock, FakeKubeClient } from "../../kube/testing/fakes.ts";
import { startController } from "../controller.ts";
import { SharedInformers } from "../informers.ts";

export const IDLE_TRIGGERS = [{ type: "kubernetes-workload", metadata: { podSelector: "app=none", value: "1" } }];

export async function createControllerFixture(overrides = {}) {
  const [kube, clock, registry] = [new FakeKubeClient(), new FakeClock(), new Registry()];
  const scope = { clock, signal: new AbortController().signal };
  const informers = new SharedInformers(kube, scope);
  const keda = { synced: Promise.resolve(), isLive: false, liveNamespaces: [] };
  const policy = { timeoutMs: 1000, clusterObjectNamespace: "keda", allowLinkLocal: false, identityAllowList: [] };
  const options = { informers, keda, registry, secrets: new SecretCache(kube, scope), policy };
  const controller = startController({ ...options, mode: "direct", observe: false, namespace: "keda", ...overrides });
  informers.workloads.getInformer(API.Deployment);
  await clock.advance();
  const getObject = (kind: keyof typeof API, name: string) => kube.objects.get(buildApiPath(API[kind], "shop", name));
  async function applyObject(
    kind: keyof typeof API,
    name: string,
    fields: object & { spec?: object },
    advanceMs = 3000,
  ): Promise<void> {
    const existing = getObject(kind, name);
    const generation = (existing?.metadata.generation ?? 0) + (fields.spec ? 1 : 0);
    const metadata = { namespace: "shop", name, generation, creationTimestamp: new Date(clock.now()).toISOString() };
    kube.put(buildApiPath(API[kind], "shop", name), {
      ...existing,
      ...fields,
      metadata: { ...metadata, ...existing?.metadata, generation },
    });
    await clock.advance(advanceMs);
  }
  const applyScaledObject = (
    name: string,
    target: string,
    minReplicaCount: number,
    advanceMs?: number,
  ): Promise<void> =>
    applyObject(
      "ScaledObject",
      name,
      { spec: { scaleTargetRef: { name: target }, minReplicaCount, triggers: IDLE_TRIGGERS } },
      advanceMs,
    );
  await applyObject("Deployment", "app", { spec: { replicas: 0 } });
  return { kube, clock, controller, informers, registry, get: getObject, apply: applyObject, applyScaledObject };
}
