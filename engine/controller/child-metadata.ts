// The metadata that KEDA gives the HPAs and Jobs that it generates.
import { ANNOTATIONS } from "../api/annotations.ts";
import { KEDA_API_VERSION, type KubeObject, type OwnerReference } from "../api/common.ts";
import { FIELD_MANAGER } from "../kube/client.ts";
import { splitList } from "../triggers/parameters/types.ts";
import { VERSION } from "../util/version.ts";

export function buildOwnerReferences({ kind = "", metadata }: KubeObject, blockOwnerDeletion = true): OwnerReference[] {
  const { name, uid = "" } = metadata;
  return [{ apiVersion: KEDA_API_VERSION, kind, name, uid, controller: true, blockOwnerDeletion }];
}

/** The owner's annotations, except the controller's own record of it. */
export function getInheritedAnnotations({ metadata }: KubeObject): Record<string, string> | undefined {
  const {
    [ANNOTATIONS.resolvedReferences]: _references,
    [ANNOTATIONS.learnedRates]: _rates,
    ...annotations
  } = metadata.annotations ?? {};
  return Object.keys(annotations).length > 0 ? annotations : undefined;
}

/** The owner's labels over the standard ones, less those that the annotation `excludedBy` lists. */
export function buildChildLabels({ metadata }: KubeObject, name: string, excludedBy: string): Record<string, string> {
  const excluded = splitList(metadata.annotations?.[excludedBy] ?? "");
  return {
    "app.kubernetes.io/name": name,
    "app.kubernetes.io/version": VERSION,
    "app.kubernetes.io/part-of": metadata.name,
    "app.kubernetes.io/managed-by": FIELD_MANAGER,
    ...Object.fromEntries(Object.entries(metadata.labels ?? {}).filter(([key]) => !excluded.includes(key))),
  };
}
