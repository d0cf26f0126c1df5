import { API, buildApiPath } from "../../engine/api/paths.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { getHpaName, type ScaledObject } from "../../engine/api/scaled-object.ts";
import type { Hpa } from "../../engine/api/workloads.ts";
import { isManagedByKeda } from "../../engine/explain/status.ts";
import type { KubeClient } from "../../engine/kube/client.ts";
import { listAll } from "../../engine/kube/watch.ts";
import { ignoreForbiddenOrNotFound } from "./optional.ts";

export function readHpa(kube: KubeClient, object: ScaledObject): Promise<Hpa | undefined> {
  const path = buildApiPath(API.Hpa, object.metadata.namespace, object.status?.hpaName || getHpaName(object));
  return kube.get<Hpa>(path).catch(ignoreForbiddenOrNotFound);
}

/** The HPAs of those `objects` that KEDA manages, with at most one list request. */
export async function listKedaHpas(
  kube: KubeClient,
  objects: ScalableObject[],
  namespace: string | undefined,
): Promise<Map<ScalableObject, Hpa | undefined>> {
  const managed = objects.filter((object) => object.kind === "ScaledObject").filter(isManagedByKeda);
  if (managed.length === 0) return new Map();
  const options = { query: { limit: 1000 } };
  const hpas = await listAll<Hpa>(kube, buildApiPath(API.Hpa, namespace), options).catch(ignoreForbiddenOrNotFound);
  const byName = new Map(hpas?.map((hpa) => [`${hpa.metadata.namespace}/${hpa.metadata.name}`, hpa]));
  return new Map(
    managed.map((object) => [object, byName.get(`${object.metadata.namespace}/${object.status?.hpaName}`)]),
  );
}
