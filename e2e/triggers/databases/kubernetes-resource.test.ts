import { afterAll, expect, test } from "bun:test";
import { waitUntil } from "../../harness/assertions/wait.ts";
import { buildQuickScaleDown, buildScaledObject, buildWorkload } from "../../harness/cluster/objects.ts";
import { startTestEnvironment } from "../../harness/environment.ts";

const environment = await startTestEnvironment();
afterAll(() => environment.stop());

const buildData = (resourceKind, value) => ({
  apiVersion: "v1",
  kind: resourceKind,
  metadata: { name: "load" },
  data: { jobs: resourceKind === "Secret" ? btoa(value) : value },
});

function deployWorkload(ns, resourceKind) {
  const metadata = { resourceKind, resourceName: "load", key: "jobs", targetValue: "2" };
  const triggers = [{ type: "kubernetes-resource", metadata }];
  return ns.apply(buildWorkload("app"), buildScaledObject("app", { ...buildQuickScaleDown(), triggers }));
}

async function waitForExplanation(ns, text) {
  const readExplanation = async () => (await ns.kubectl(["keda", "explain", "app", "-o", "json"])).stdout;
  await waitUntil(async () => expect(await readExplanation()).toContain(text), { interval: 1000 });
  return readExplanation();
}

test.concurrent.each(["ConfigMap", "Secret"])("a %s scales a workload from zero and back", async (kind) => {
  const ns = await environment.createNamespace("resource");
  await ns.apply(buildData(kind, "5\n"));
  await deployWorkload(ns, kind);
  await ns.waitForReplicas("app", 3);
  await ns.apply(buildData(kind, "0"));
  await ns.waitForReplicas("app", 0);
});

test.concurrent("another namespace's Secret is not read, and a value that is not a number is not shown", async () => {
  const [ns, other] = await Promise.all([environment.createNamespace("own"), environment.createNamespace("other")]);
  await other.apply(buildData("Secret", "5"));
  await deployWorkload(ns, "Secret");
  await waitForExplanation(ns, `Secret ${ns.name}/load does not exist`);
  await ns.apply(buildData("Secret", "123CANARY"));
  const explanation = await waitForExplanation(ns, "is not a number");
  const stored = JSON.stringify([await ns.get("ScaledObject", "app"), await ns.listEvents("app")]);
  expect(`${explanation}${stored}${environment.kedaTs.readOutput()}`).not.toContain("CANARY");
});
