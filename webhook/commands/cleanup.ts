import pLimit from "p-limit";
import type { KubeObject } from "../../engine/api/common.ts";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import { defineCommand } from "../../engine/cli/command.ts";
import { watchKedaLease } from "../../engine/controller/keda-lease-monitor.ts";
import { hasStatus, ignoreNotFound, type KubeClient } from "../../engine/kube/client.ts";
import { hasFinalizer, setFinalizer } from "../../engine/kube/finalizer.ts";
import { isInScope } from "../../engine/kube/keda-operator.ts";
import { listAll } from "../../engine/kube/watch.ts";
import { deleteStaleRegistrations } from "../admission/stale-registrations.ts";
import { createKubeClient } from "../server/connect.ts";
import { CLUSTER_FLAGS, readNamespaces, SERVE_FLAGS } from "../server/options.ts";

async function releaseFinalizer(kube: KubeClient, object: KubeObject): Promise<void> {
  await setFinalizer(kube, object, false).catch(async (error) => {
    if (!hasStatus(error, 409)) throw error;
    const path = buildApiPath(API.ScaledObject, object.metadata.namespace, object.metadata.name);
    const latest = await kube.get<KubeObject>(path).catch(ignoreNotFound);
    if (latest) await releaseFinalizer(kube, latest);
  });
}

async function isKedaRunning(kube: KubeClient, configuredNamespaces: (string | undefined)[]): Promise<boolean> {
  const timeout = AbortSignal.timeout(10_000);
  const keda = watchKedaLease(kube, configuredNamespaces, timeout);
  await Promise.race([keda.synced, new Promise((resolve) => timeout.addEventListener("abort", resolve))]);
  if (timeout.aborted) throw new Error("cannot tell whether KEDA is running: its Lease could not be listed");
  return keda.isLive;
}

export default defineCommand({
  meta: {
    description:
      "Release the finalizers that would block deleting ScaledObjects once keda-ts is gone, " +
      "and delete the webhook configurations of a serve --local that was killed.",
  },
  args: {
    ...CLUSTER_FLAGS,
    namespace: { ...SERVE_FLAGS.namespace, description: "The namespace that keda-ts ran in" },
    "keda-namespace": SERVE_FLAGS["keda-namespace"],
    "keda-namespaces": SERVE_FLAGS["keda-namespaces"],
    selector: { ...SERVE_FLAGS.selector, description: "Only the objects with these labels" },
  },
  async run({ args }): Promise<void> {
    const namespaces = readNamespaces(args["watch-namespaces"]);
    const kedaNamespaces = readNamespaces(args["keda-namespaces"], "keda-namespaces");
    const kube = createKubeClient(args);
    const staleCount = await deleteStaleRegistrations(kube);
    if (staleCount > 0) console.log(`Stale webhook configurations of serve --local deleted: ${staleCount}`);
    const query = { labelSelector: args.selector };
    const lists = (namespaces.length > 0 ? namespaces : [undefined]).map((namespace) =>
      listAll<KubeObject>(kube, buildApiPath(API.ScaledObject, namespace), { query }).catch(ignoreNotFound),
    );
    const finalized = (await Promise.all(lists)).flatMap((objects) => objects?.filter(hasFinalizer) ?? []);
    const isKedaLive = await isKedaRunning(kube, [args.namespace, args["keda-namespace"]]);
    if (isKedaLive && kedaNamespaces.length === 0) return console.log("KEDA is running, and keeps the finalizers.");
    const releasable = finalized.filter(
      ({ metadata }) => !isKedaLive || !isInScope(kedaNamespaces, metadata.namespace),
    );
    await pLimit(8).map(releasable, (object) => releaseFinalizer(kube, object));
    console.log(`ScaledObjects released: ${releasable.length}`);
  },
});
