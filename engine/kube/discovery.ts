// Finds the API resource of a scale target's kind.
import { type ApiResource, getGroupPath } from "../api/paths.ts";
import { getBuiltInKind, type TargetRef, withTargetDefaults } from "../api/scaled-object.ts";
import { ignoreNotFound, type KubeClient } from "./client.ts";

export type KindLookup = { api: ApiResource } | { api?: undefined; reason: string };

export async function discoverKind(kube: KubeClient, ref: TargetRef): Promise<KindLookup> {
  const builtIn = getBuiltInKind(ref);
  if (builtIn) return { api: builtIn };
  const { apiVersion, kind } = withTargetDefaults(ref);
  const group = await kube
    .get<{ resources: { name: string; kind: string }[] }>(getGroupPath(apiVersion))
    .catch(ignoreNotFound);
  const resources = group?.resources ?? [];
  const found = resources.find((item) => item.kind.toLowerCase() === kind.toLowerCase() && !item.name.includes("/"));
  if (!found) return { reason: `this cluster has no kind ${kind} in ${apiVersion}` };
  if (!resources.some(({ name }) => name === `${found.name}/scale`))
    return { reason: `${kind} has no scale subresource` };
  return { api: { apiVersion, kind: found.kind, plural: found.name } };
}
