import { expect } from "bun:test";
import { waitUntil } from "../harness/assertions/wait.ts";
import type { LocalCluster } from "../harness/cluster/cluster.ts";
import type { KubeObject } from "../harness/cluster/kube-api.ts";
import type { Namespace } from "../harness/cluster/namespace.ts";
import {
  buildJobSpec,
  buildKedaObject,
  buildLease,
  buildScaledObject,
  buildWorkload,
} from "../harness/cluster/objects.ts";
import { ALWAYS } from "../install/probes.ts";

export const CRON_TRIGGERS = [{ type: "cron", metadata: ALWAYS }];

/** A Deployment `name` and its ScaledObject, which scales it to 2. */
export function buildScaledWorkload(name: string, spec?: KubeObject, metadata?: KubeObject): KubeObject[] {
  return [
    buildWorkload(name),
    buildScaledObject(name, { triggers: CRON_TRIGGERS, pollingInterval: 1, ...spec }, metadata),
  ];
}

/** A ScaledJob that keeps 2 Jobs running. */
export function buildScaledJob(name: string, spec?: KubeObject): KubeObject {
  const defaults = {
    jobTargetRef: buildJobSpec(name),
    triggers: CRON_TRIGGERS,
    pollingInterval: 1,
    maxReplicaCount: 2,
  };
  return buildKedaObject("ScaledJob", name, { ...defaults, ...spec });
}

/** The Deployment of KEDA's operator, without pods. */
export async function applyKedaOperator({ api }: LocalCluster, env: Record<string, string>): Promise<void> {
  const variables = Object.entries(env).map(([name, value]) => ({ name, value }));
  const container = { command: ["/keda"], args: ["--leader-elect"], env: variables };
  const deployment = buildWorkload("keda-operator", { container });
  deployment.spec.template.spec.serviceAccountName = "keda-operator";
  await api.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "keda" } });
  await api.apply({ ...deployment, metadata: { namespace: "keda", name: "keda-operator" } });
}

/** `leaseDurationSeconds` outlasts a test, so the Lease needs no renewal. */
export async function applyKedaLease({ api }: LocalCluster): Promise<void> {
  await api.apply(buildLease({ namespace: "keda", name: "operator.keda.sh" }, "keda-operator", 300));
}

export async function runPluginAsJson(target: Pick<Namespace, "kubectl">, ...args: string[]): Promise<KubeObject> {
  const { stdout, stderr, code } = await target.kubectl(["keda", ...args, "-o", "json"]);
  expect(stderr).toBe("");
  return { ...JSON.parse(stdout), code };
}

export function waitForScaledBy(namespace: Namespace, name: string, expected: string): Promise<void> {
  return waitUntil(
    async () => expect((await runPluginAsJson(namespace, "get", name)).items[0].scaledBy).toBe(expected),
    { interval: 1000 },
  );
}

export async function getYieldEvidence(namespace: Namespace, kind: string, name: string): Promise<string | undefined> {
  return (await namespace.get(kind, name)).metadata.annotations?.["keda-ts.dev/yielded-to-keda"];
}
