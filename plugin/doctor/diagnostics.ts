import type { ScalableObject } from "../../engine/api/scalable.ts";
import { hasStatus, type KubeClient } from "../../engine/kube/client.ts";
import type { ClusterConnection } from "../cli/connect.ts";
import { listObjects } from "../cluster/objects.ts";
import { type Controllers, findControllers } from "../cluster/scaled-by.ts";
import { summarizeObjects } from "../cluster/summaries.ts";
import { buildListing } from "../get/listing.ts";
import type { Problem } from "../get/problems.ts";
import { lintCluster } from "../lint/cluster.ts";
import type { Check } from "./check.ts";
import { checkEventSources } from "./event-sources.ts";
import { checkCrds, checkLeaders, listServedKinds } from "./installation.ts";
import { areAllManagedByKeda, checkObjects, createCheck } from "./objects.ts";
import { checkWebhook } from "./webhook.ts";

/** Falls back to the context's namespace if the cluster-wide list is forbidden. */
async function listVisibleObjects(
  connection: ClusterConnection,
  namespace?: string,
): Promise<{ objects?: ScalableObject[]; namespace?: string }> {
  try {
    return { objects: await listObjects(connection.kube, { namespace }), namespace };
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return namespace ? { namespace } : listVisibleObjects(connection, connection.namespace);
  }
}

async function readProblems(
  kube: KubeClient,
  objects: ScalableObject[],
  namespace: string | undefined,
): Promise<Map<ScalableObject, Problem[]>> {
  const { items } = await buildListing(kube, await summarizeObjects(kube, namespace, objects), namespace);
  return new Map(objects.map((object, index) => [object, items[index]?.problems ?? []]));
}

async function inspectObjects(
  connection: ClusterConnection,
  namespaceFilter: string | undefined,
  controllers: Controllers | undefined,
  now: number,
): Promise<{ checks: Check[]; isKedaInUse: boolean }> {
  const { kube } = connection;
  const { objects, namespace } = await listVisibleObjects(connection, namespaceFilter);
  const location = namespace ? `in namespace ${namespace}` : "in the cluster";
  if (!objects) return { checks: [createCheck("unknown", `you may not list them ${location}`)], isKedaInUse: false };
  const [{ findings, eventSources }, problems] = await Promise.all([
    lintCluster(kube, { namespace, objects, activeController: "keda-ts" }),
    readProblems(kube, objects, namespace),
  ]);
  const isKedaInUse = areAllManagedByKeda(objects);
  const checks = [
    ...checkObjects(objects, findings, location, now, controllers, problems),
    ...checkEventSources(eventSources, findings, isKedaInUse),
  ];
  return { checks, isKedaInUse };
}

export async function runDiagnostics(connection: ClusterConnection, namespaceFilter?: string): Promise<Check[]> {
  const { kube } = connection;
  const [served, controllers] = await Promise.all([listServedKinds(kube), findControllers(kube)]);
  const now = Date.now();
  const crds = checkCrds(served, controllers);
  if (!served.includes("ScaledObject")) return [crds];
  const [webhook, { checks, isKedaInUse }] = await Promise.all([
    checkWebhook(connection, now),
    inspectObjects(connection, namespaceFilter, controllers, now),
  ]);
  return [crds, ...checkLeaders(controllers, isKedaInUse, now), ...webhook, ...checks];
}
