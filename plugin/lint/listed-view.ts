// A view of a fixed set of objects, from files or from a cluster's lists.
import {
  type AuthenticationKind,
  type ClusterView,
  KEDA_RESOURCE_KINDS,
  type KedaResource,
  type Lookup,
  type ValidationOptions,
} from "../../engine/admission/cluster-view.ts";
import { getValueAtPath } from "../../engine/admission/finding.ts";
import { getExclusiveKeys } from "../../engine/admission/rules/conflicts.ts";
import { checkSchema } from "../../engine/admission/rules/schema.ts";
import type { KubeObject } from "../../engine/api/common.ts";
import { getAuthenticationKey } from "../../engine/api/scalable.ts";
import {
  getWorkloadKey,
  type ScaledObject,
  type TargetRef,
  withTargetDefaults,
} from "../../engine/api/scaled-object.ts";
import type { TriggerAuthentication } from "../../engine/api/trigger-authentication.ts";
import type { Hpa, LimitRange, Workload } from "../../engine/api/workloads.ts";
import type { DataKind } from "../../engine/kube/secret-reader.ts";

/** Returns the lookup result for an object that is not in the set. */
export type NotFoundLookup = (ref: Required<TargetRef>, namespace: string) => Lookup<never>;

/** Finding the owner is quadratic in the number of conflicting objects, so that number is capped. */
const MAX_CONFLICTS = 10;

export function isKedaResource(object: KubeObject): object is KedaResource {
  return KEDA_RESOURCE_KINDS.includes(object.kind ?? "");
}

export function getIdentity({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): string {
  if (kind?.endsWith("TriggerAuthentication")) return getAuthenticationKey(kind, namespace, name);
  return getWorkloadKey(namespace, { apiVersion, kind, name });
}

function isTargetRef(ref: unknown): boolean {
  const isOptionalString = (key: string): boolean => typeof (getValueAtPath(ref, [key]) ?? "") === "string";
  return Boolean(ref) && ["name", "kind", "apiVersion"].every(isOptionalString);
}

export class StaticClusterView implements ClusterView {
  /** Lint cannot tell where a controller keeps them, so these Secrets go unchecked. */
  readonly clusterObjectNamespace = "";
  readonly #objects: Map<string, KubeObject>;
  readonly #lists = new Map<string, KubeObject[]>();

  /** Each object has a name, and its kind and apiVersion are strings. Of two with one name the last counts. */
  constructor(
    objects: readonly KubeObject[],
    readonly mode: ValidationOptions["mode"],
    readonly provisional: boolean,
    private readonly getNotFound: NotFoundLookup,
    readonly activeController: ValidationOptions["activeController"] = "unknown",
  ) {
    this.#objects = new Map(objects.map((object) => [getIdentity(object), object]));
    for (const object of this.#objects.values()) {
      for (const key of this.#listKeys(object)) {
        const list = this.#lists.getOrInsert(key, []);
        if (list.length < MAX_CONFLICTS) list.push(object);
      }
    }
  }

  getScaledObjects(key: string): readonly ScaledObject[] {
    return this.#list(`ScaledObject ${key}`);
  }

  getHpas(key: string): readonly Hpa[] {
    return this.#list(`Hpa ${key}`);
  }

  getLimitRanges(namespace: string): readonly LimitRange[] {
    return this.#list(`LimitRange ${namespace}`);
  }

  getWorkload(namespace: string, ref: TargetRef): Lookup<Workload> {
    const found = this.#objects.get(getWorkloadKey(namespace, ref));
    return found ? { found } : this.getNotFound(withTargetDefaults(ref), namespace);
  }

  getAuthentication(kind: AuthenticationKind, namespace: string, name: string): Lookup<TriggerAuthentication> {
    const found = this.#objects.get(getAuthenticationKey(kind, namespace, name)) as TriggerAuthentication | undefined;
    if (!found) return this.getNotFound({ apiVersion: "keda.sh/v1alpha1", kind, name }, namespace);
    return hasValidSchema(found) ? { found } : {};
  }

  getDataKeys(kind: DataKind, namespace: string, name: string): Lookup<string[]> {
    if (namespace === this.clusterObjectNamespace) return {};
    const ref = { apiVersion: "v1", kind, name };
    const object = this.#objects.get(getWorkloadKey(namespace, ref));
    if (!object) return this.getNotFound(ref, namespace);
    return { found: ["data", "stringData"].flatMap((field) => Object.keys(getValueAtPath(object, [field]) ?? {})) };
  }

  #list<T>(key: string): T[] {
    return (this.#lists.get(key) ?? []) as T[];
  }

  #listKeys(object: KubeObject): string[] {
    const { namespace, ownerReferences = [] } = object.metadata;
    if (object.kind === "LimitRange") return [`LimitRange ${namespace}`];
    if (!isTargetRef(getValueAtPath(object, ["spec", "scaleTargetRef"]))) return [];
    if (object.kind === "ScaledObject")
      return getExclusiveKeys(object as ScaledObject).map((key) => `ScaledObject ${key}`);
    const isHpa =
      object.kind === "HorizontalPodAutoscaler" && Array.isArray(ownerReferences) && ownerReferences.every(Boolean);
    return isHpa ? [`Hpa ${getWorkloadKey(namespace, (object as Hpa).spec.scaleTargetRef)}`] : [];
  }
}

export function hasValidSchema(object: KedaResource): boolean {
  return checkSchema(object, "stored", () => {});
}
