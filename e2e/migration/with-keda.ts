// The split beside KEDA's real programs, there and back. It needs KEDA_BIN and KEDA_CRDS, so no suite includes it:
// bun test --timeout 300000 ./e2e/migration/with-keda.ts
import { afterAll, expect, test } from "bun:test";
import { assertStableFor, waitUntil } from "../harness/assertions/wait.ts";
import { startCluster } from "../harness/cluster/cluster.ts";
import type { Namespace } from "../harness/cluster/namespace.ts";
import { startKedaTs } from "../harness/keda-ts.ts";
import { type Keda, startKeda } from "../servers/keda.ts";
import { buildScaledJob, buildScaledWorkload, getYieldEvidence, waitForScaledBy } from "./fixture.ts";

const HPA = "HorizontalPodAutoscaler";
const cluster = await startCluster({ controllerManager: false });
const [shop, fleet] = await Promise.all([cluster.createNamespace("shop"), cluster.createNamespace("fleet")]);
let keda: Keda | undefined;

async function restartKeda(...namespaces: string[]): Promise<void> {
  await keda?.stop();
  keda = await startKeda(cluster, { leaderElection: true, env: { WATCH_NAMESPACE: namespaces.join() } });
}

await restartKeda(shop.name, fleet.name);
for (const namespace of [shop, fleet]) await namespace.apply(buildScaledWorkload("app"), buildScaledJob("job"));
for (const namespace of [shop, fleet])
  await waitUntil(async () => (await namespace.list("Job")).length === 2 && (await namespace.getReplicas("app")) > 0);
let server = await startKedaTs({
  kubeconfig: cluster.kubeconfig,
  args: ["--keda-namespaces", `${shop.name},${fleet.name}`],
});
afterAll(() => server.kill().then(keda?.stop).then(cluster.stop));

const listJobUids = async (namespace: Namespace) =>
  (await namespace.list("Job")).map(({ metadata }) => metadata.uid).sort();
const getHpaUid = async (namespace: Namespace) => (await namespace.get(HPA, "keda-hpa-app")).metadata.uid;
const getState = async () => [await listJobUids(shop), await listJobUids(fleet), await getHpaUid(shop)];
const initialState = await getState();
const listEvidence = async () => [
  await getYieldEvidence(fleet, "ScaledObject", "app"),
  await getYieldEvidence(fleet, "ScaledJob", "job"),
];

test("keda-ts yields a namespace that KEDA still watches, for longer than a probe's timeout", async () => {
  server = await server.restart({ args: ["--keda-namespaces", shop.name] });
  await waitUntil(async () => !(await listEvidence()).includes(undefined));
  await assertStableFor(() => !server.getLogs().some(({ msg }) => msg === "resuming from KEDA"), { duration: 40_000 });
  expect(await getState()).toEqual(initialState);
});

test("it takes the namespace once KEDA stops watching it", async () => {
  await restartKeda(shop.name);
  await waitUntil(async () => expect(await listEvidence()).toEqual([undefined, undefined]), { timeout: 120_000 });
  await fleet.waitForReplicas("app", 2);
  await waitUntil(async () => !(await fleet.exists(HPA, "keda-hpa-app")));
  await waitForScaledBy(fleet, "app", "keda-ts");
  await waitForScaledBy(shop, "app", "keda");
  expect(await getState()).toEqual(initialState);
});

test("KEDA takes the namespace back", async () => {
  server = await server.restart({ args: ["--keda-namespaces", `${shop.name},${fleet.name}`] });
  await restartKeda(shop.name, fleet.name);
  const uid = await waitUntil(() => getHpaUid(fleet));
  await waitForScaledBy(fleet, "app", "keda");
  await assertStableFor(async () =>
    expect([await getHpaUid(fleet), await fleet.getReplicas("app"), await getState()]).toEqual([uid, 2, initialState]),
  );
});
