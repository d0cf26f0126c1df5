// Whether removing KEDA would delete its CRDs, and with them every object.
import { gunzipSync } from "node:zlib";
import { loadAll } from "js-yaml";
import type { KubeObject } from "../../../engine/api/common.ts";
import { API, buildApiPath } from "../../../engine/api/paths.ts";
import { getApiGroup } from "../../../engine/api/scaled-object.ts";
import { formatWithUnit } from "../../../engine/explain/format.ts";
import { hasStatus, ignoreNotFound, type KubeClient } from "../../../engine/kube/client.ts";
import { listAll } from "../../../engine/kube/watch.ts";
import { createForbiddenFinding, type MigrationFinding } from "./finding.ts";

const CRD_NAMES = Object.values(API)
  .filter(({ apiVersion }) => getApiGroup(apiVersion).endsWith("keda.sh"))
  .map(({ plural, apiVersion }) => `${plural}.${getApiGroup(apiVersion)}`);
const METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
const ARGO_SYNC_OPTIONS = "argocd.argoproj.io/sync-options";
const FLUX_PRUNE = "kustomize.toolkit.fluxcd.io/prune";

export async function listKedaCrds(kube: KubeClient): Promise<KubeObject[]> {
  const reads = CRD_NAMES.map((name) =>
    kube.get<KubeObject>(buildApiPath(API.Crd, undefined, name), { accept: METADATA_ONLY }).catch(ignoreNotFound),
  );
  return (await Promise.all(reads)).filter((crd) => crd !== undefined);
}

export function getHelmRelease({ metadata }: KubeObject): { name: string; namespace: string } | undefined {
  const { "meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace } = metadata.annotations ?? {};
  return name && namespace ? { name, namespace } : undefined;
}

/** The latest manifest, from either storage driver. Flux stores it in the namespace of its HelmRelease. */
async function fetchHelmManifest(kube: KubeClient, crd: KubeObject): Promise<string> {
  const release = getHelmRelease(crd);
  const query = { labelSelector: `owner=helm,name=${release?.name},status!=superseded` };
  const namespaces = new Set([
    release?.namespace,
    crd.metadata.labels?.["helm.toolkit.fluxcd.io/namespace"] ?? release?.namespace,
  ]);
  const lists = [...namespaces].flatMap((namespace) =>
    [API.Secret, API.ConfigMap].map(async (api) => {
      const records = await listAll<KubeObject & { data?: { release?: string } }>(kube, buildApiPath(api, namespace), {
        query,
      });
      return records.map(({ metadata, data: { release: encoded = "" } = {} }) => ({
        version: Number(metadata.labels?.version),
        encoded: api === API.Secret ? atob(encoded) : encoded,
      }));
    }),
  );
  const [latest] = (await Promise.all(lists)).flat().sort((a, b) => b.version - a.version);
  return latest ? JSON.parse(gunzipSync(Buffer.from(latest.encoded, "base64")).toString()).manifest : "";
}

/** Omits `spec`, whose schema takes seconds to parse. */
function parseDocumentHeader(document: string): KubeObject | undefined {
  let isInSpec = false;
  const lines = document.split("\n").filter((line) => {
    if (/^[^\s#]/.test(line)) isInSpec = line.startsWith("spec:");
    return !isInSpec;
  });
  return loadAll(lines.join("\n"), { json: true })[0] as KubeObject | undefined;
}

/** The names of the CRDs that `helm uninstall` deletes. Helm reads the policy from `manifest`, not from the live CRD. */
export function findUnkeptCrds(manifest: string): string[] {
  return manifest
    .split(/^---\s*$/m)
    .filter((document) => document.includes(API.Crd.kind))
    .map(parseDocumentHeader)
    .filter(
      (object) => object?.kind === API.Crd.kind && object.metadata.annotations?.["helm.sh/resource-policy"] !== "keep",
    )
    .map((object) => object?.metadata.name ?? "");
}

function reportDeletion(crds: KubeObject[], actor: string, remedy: string): MigrationFinding[] {
  if (crds.length === 0) return [];
  const message = `${actor} would delete ${formatWithUnit(crds.length, "CRDs")} with KEDA, and all their objects`;
  return [{ severity: "blocker", rule: "crd-deletion", message, remedy }];
}

async function checkHelmReleases(kube: KubeClient, crds: KubeObject[]): Promise<MigrationFinding[]> {
  const byRelease = Map.groupBy(
    crds.filter(getHelmRelease),
    (crd) => `${getHelmRelease(crd)?.namespace}/${getHelmRelease(crd)?.name}`,
  );
  const checks = [...byRelease].map(async ([release, owned]) => {
    try {
      const unkept = findUnkeptCrds(await fetchHelmManifest(kube, owned[0] as KubeObject));
      const remedy = 'upgrade the release with crds.additionalAnnotations set to {"helm.sh/resource-policy": "keep"}';
      return reportDeletion(
        owned.filter(({ metadata }) => unkept.includes(metadata.name)),
        `Helm release ${release}`,
        remedy,
      );
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      return [createForbiddenFinding(`read Helm release ${release}, which may delete the CRDs`)];
    }
  });
  return (await Promise.all(checks)).flat();
}

function isManagedByArgoCd({ metadata: { annotations, labels, managedFields = [] } }: KubeObject): boolean {
  const isTracked = Boolean(annotations?.["argocd.argoproj.io/tracking-id"] ?? labels?.["argocd.argoproj.io/instance"]);
  return isTracked || managedFields.some(({ manager }) => manager?.startsWith("argocd"));
}

export function checkGitOpsPruning(crds: KubeObject[]): MigrationFinding[] {
  const prunedByArgoCd = crds.filter(isManagedByArgoCd).filter(({ metadata }) => {
    const options = metadata.annotations?.[ARGO_SYNC_OPTIONS]?.split(/\s*,\s*/) ?? [];
    return !options.includes("Delete=false") || !options.includes("Prune=false");
  });
  const prunedByFlux = crds.filter(
    ({ metadata: { labels, annotations } }) =>
      labels?.["kustomize.toolkit.fluxcd.io/name"] &&
      ![labels[FLUX_PRUNE], annotations?.[FLUX_PRUNE]].includes("disabled"),
  );
  return [
    ...reportDeletion(
      prunedByArgoCd,
      "Argo CD",
      `sync the annotation ${ARGO_SYNC_OPTIONS}: Delete=false,Prune=false onto them`,
    ),
    ...reportDeletion(prunedByFlux, "Flux", `sync the annotation ${FLUX_PRUNE}: disabled onto them`),
  ];
}

/** `crds` is undefined if the user may not read them. */
export async function checkCrdDeletion(kube: KubeClient, crds: KubeObject[] | undefined): Promise<MigrationFinding[]> {
  if (!crds) return [createForbiddenFinding("read the CRDs, which KEDA's release may delete")];
  return [...(await checkHelmReleases(kube, crds)), ...checkGitOpsPruning(crds)];
}
