// Lints stored objects. A forbidden object is skipped, and never reported as missing.

import pLimit from "p-limit";
import type { ClusterView, KedaResource, ValidationOptions } from "../../engine/admission/cluster-view.ts";
import { getDataReferences } from "../../engine/admission/rules/authentication.ts";
import { validateObject } from "../../engine/admission/validate.ts";
import type { CloudEventSource } from "../../engine/api/cloud-event-source.ts";
import type { KubeObject } from "../../engine/api/common.ts";
import { API, type ApiResource, buildApiPath } from "../../engine/api/paths.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { getWorkloadKey, type TargetRef, withTargetDefaults } from "../../engine/api/scaled-object.ts";
import type { TriggerAuthentication } from "../../engine/api/trigger-authentication.ts";
import { hasStatus, type KubeClient } from "../../engine/kube/client.ts";
import { discoverKind } from "../../engine/kube/discovery.ts";
import { listAll } from "../../engine/kube/watch.ts";
import { listObjects, type Selection } from "../cluster/objects.ts";
import { ignoreForbiddenOrNotFound } from "../cluster/optional.ts";
import { removeIgnoredFindings } from "./ignore.ts";
import { type NotFoundLookup, StaticClusterView } from "./listed-view.ts";
import { type LintResult, toLintFinding } from "./result.ts";

export interface ClusterOptions extends Omit<Selection, "kind">, Partial<ValidationOptions> {
  /** The ScaledObjects and ScaledJobs of the selection, if the caller has listed them. */
  objects?: ScalableObject[];
}

const MAX_CONCURRENT_REQUESTS = 16;

class Inventory {
  readonly objects: KubeObject[] = [];
  /** The kinds that were listed in full, in lower case. */
  readonly #listed = new Set<string>();
  /** Why a kind, or by its `getWorkloadKey` one object, is known not to be there. */
  readonly #absent = new Map<string, string>();

  constructor(private readonly kube: KubeClient) {}

  readonly getNotFoundReason: NotFoundLookup = (ref, namespace) => {
    const isListed = this.#listed.has(ref.kind.toLowerCase());
    const known = this.#absent.get(`${ref.apiVersion}/${ref.kind}`) ?? this.#absent.get(getWorkloadKey(namespace, ref));
    return { notFoundReason: known ?? (isListed ? "does not exist" : undefined) };
  };

  /** Undefined where the user may not list the kind. */
  async list<T extends KubeObject>(api: ApiResource, namespace?: string): Promise<T[] | undefined> {
    const path = buildApiPath(api, namespace);
    const items = await listAll<T>(this.kube, path, { query: { limit: 1000 } }).catch(ignoreForbiddenOrNotFound);
    for (const item of items ?? [])
      this.objects.push(Object.assign(item, { apiVersion: api.apiVersion, kind: api.kind }));
    if (items) this.#listed.add(api.kind.toLowerCase());
    return items;
  }

  async listTargets(ref: TargetRef, namespace?: string): Promise<void> {
    // A malformed apiVersion has its own finding.
    const lookup = await discoverKind(this.kube, ref).catch(() => undefined);
    if (lookup?.api) await this.list(lookup.api, namespace);
    else if (lookup) this.#absent.set(`${ref.apiVersion}/${ref.kind}`, `cannot be scaled: ${lookup.reason}`);
  }

  async get(api: ApiResource, namespace: string, name: string): Promise<void> {
    try {
      this.objects.push(await this.kube.get(buildApiPath(api, namespace, name)));
    } catch (error) {
      if (hasStatus(error, 404)) this.#absent.set(getWorkloadKey(namespace, { ...api, name }), "does not exist");
      else if (!hasStatus(error, 403)) throw error;
    }
  }
}

function deduplicateByKey<T>(items: T[], getKey: (item: T) => string): T[] {
  return [...new Map(items.map((item) => [getKey(item), item])).values()];
}

export async function loadClusterView(
  kube: KubeClient,
  options: ClusterOptions,
): Promise<{ view: ClusterView; checked: KedaResource[] }> {
  const { namespace, labelSelector, mode = "direct", activeController } = options;
  const inventory = new Inventory(kube);
  const [scalables, authentications = [], shared = [], , limitRanges] = await Promise.all([
    options.objects ?? listObjects(kube, { namespace, labelSelector }),
    inventory.list<TriggerAuthentication>(API.TriggerAuthentication, namespace),
    inventory.list<TriggerAuthentication>(API.ClusterTriggerAuthentication),
    inventory.list(API.Hpa, namespace),
    inventory.list(API.LimitRange, namespace),
    labelSelector && inventory.list(API.ScaledObject, namespace),
  ]);
  const targets = scalables.filter((item) => item.kind === "ScaledObject").map(({ spec }) => spec.scaleTargetRef);
  const data = authentications.flatMap(({ metadata, spec }) =>
    getDataReferences(spec ?? {}).map((reference) => ({ ...reference, namespace: metadata.namespace ?? "" })),
  );
  const targetKinds = deduplicateByKey(targets.map(withTargetDefaults), (ref) => `${ref.apiVersion}/${ref.kind}`);
  const namedData = data.filter(({ name }) => /\w/.test(name));
  const dataObjects = deduplicateByKey(namedData, (ref) => `${ref.kind}/${ref.namespace}/${ref.name}`);
  const limit = pLimit(MAX_CONCURRENT_REQUESTS);
  await Promise.all([
    limit.map(targetKinds, (ref) => inventory.listTargets(ref, namespace)),
    limit.map(dataObjects, (ref) => inventory.get(API[ref.kind], ref.namespace, ref.name)),
  ]);

  const objects = [...inventory.objects, ...scalables];
  const view = new StaticClusterView(objects, mode, !limitRanges, inventory.getNotFoundReason, activeController);
  const checked = labelSelector ? scalables : [...scalables, ...authentications, ...(namespace ? [] : shared)];
  return { view, checked };
}

/** With `namespace`, it omits ClusterCloudEventSources. A kind that is not installed or is forbidden has no objects. */
export async function listEventSources(kube: KubeClient, namespace: string | undefined): Promise<CloudEventSource[]> {
  const kinds = [API.CloudEventSource, ...(namespace ? [] : [API.ClusterCloudEventSource])];
  const lists = await Promise.all(kinds.map((api) => new Inventory(kube).list<CloudEventSource>(api, namespace)));
  return lists.flatMap((items) => items ?? []);
}

/** A label selector omits the kinds other than ScaledObject and ScaledJob. */
export async function lintCluster(
  kube: KubeClient,
  options: ClusterOptions,
): Promise<LintResult & { eventSources: CloudEventSource[] }> {
  const [{ view, checked }, eventSources] = await Promise.all([
    loadClusterView(kube, options),
    options.labelSelector ? [] : listEventSources(kube, options.namespace),
  ]);
  checked.push(...eventSources);
  const findings = checked.flatMap((object) =>
    removeIgnoredFindings(object, validateObject(object, view)).map((found) => toLintFinding(found, object)),
  );
  return { findings, objects: checked.length, eventSources };
}
