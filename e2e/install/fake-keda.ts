// A fake of KEDA's operator. It leaves what keda-ts must take over: a Lease, finalizers, HPAs, replicas and Jobs.
import { sleep } from "../harness/assertions/wait.ts";
import type { Program } from "../harness/cluster/container.ts";
import { getApiPath, type KubeApi, type KubeObject } from "../harness/cluster/kube-api.ts";
import { buildLease } from "../harness/cluster/objects.ts";

const RECONCILE_INTERVAL_MS = 1000;

function buildOwnedMetadata({ apiVersion, kind, metadata: { name, namespace, uid } }: KubeObject): KubeObject {
  const labels = { [`${kind.toLowerCase()}.keda.sh/name`]: name, "app.kubernetes.io/managed-by": "keda-operator" };
  return { namespace, labels, ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] };
}

async function reconcileScaledObject(api: KubeApi, object: KubeObject): Promise<void> {
  const { metadata, spec } = object;
  const { url, targetValue } = spec.triggers[0].metadata;
  const { value } = (await (await fetch(url)).json()) as { value: number };
  const scalePath = `${getApiPath("Deployment", metadata.namespace, spec.scaleTargetRef.name)}/scale`;
  await api.patch(scalePath, { spec: { replicas: Math.ceil(value / Number(targetValue)) } });
  // No adapter serves this metric, so the HPA controller writes no replicas.
  const external = { metric: { name: "s0-metric-api-value" }, target: { type: "AverageValue", averageValue: "1" } };
  await api.apply({
    apiVersion: "autoscaling/v2",
    kind: "HorizontalPodAutoscaler",
    metadata: { ...buildOwnedMetadata(object), name: `keda-hpa-${metadata.name}` },
    spec: {
      scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", ...spec.scaleTargetRef },
      maxReplicas: 100,
      metrics: [{ type: "External", external }],
    },
  });
}

async function reconcileScaledJob(api: KubeApi, object: KubeObject): Promise<void> {
  const { metadata, spec } = object;
  const path = getApiPath("Job", metadata.namespace);
  const { items } = await api.get(`${path}?labelSelector=scaledjob.keda.sh/name%3D${metadata.name}`);
  if (items.length >= spec.maxReplicaCount) return;
  const annotations = { "scaledjob.keda.sh/generation": String(metadata.generation) };
  const jobMetadata = { ...buildOwnedMetadata(object), generateName: `${metadata.name}-`, annotations };
  await api.post(path, { apiVersion: "batch/v1", kind: "Job", metadata: jobMetadata, spec: spec.jobTargetRef });
}

export function createFakeOperator(api: KubeApi): Program {
  const reconcilers = { ScaledObject: reconcileScaledObject, ScaledJob: reconcileScaledJob };
  return async ({ WATCH_NAMESPACE }, stop, pod) => {
    while (!stop.aborted) {
      await api.apply(buildLease({ name: "operator.keda.sh", namespace: "keda" }, pod.metadata.name, 15));
      for (const [kind, reconcile] of Object.entries(reconcilers)) {
        for (const object of (await api.get(getApiPath(kind))).items) {
          const { namespace, name, deletionTimestamp } = object.metadata;
          if (WATCH_NAMESPACE && !WATCH_NAMESPACE.split(",").includes(namespace)) continue;
          const finalizers = deletionTimestamp ? [] : ["finalizer.keda.sh"];
          await api.patch(getApiPath(kind, namespace, name), { metadata: { finalizers } });
          if (!deletionTimestamp) await reconcile(api, object);
        }
      }
      await sleep(RECONCILE_INTERVAL_MS);
    }
  };
}
