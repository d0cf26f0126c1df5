// `explain -f`: an object that is only a file.
import { collectFindings, isError } from "../../engine/admission/finding.ts";
import { normalizeObject } from "../../engine/admission/normalize.ts";
import { checkSchema } from "../../engine/admission/rules/schema.ts";
import { validateSpec } from "../../engine/admission/validate.ts";
import type { KubeObject } from "../../engine/api/common.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { withTargetDefaults } from "../../engine/api/scaled-object.ts";
import type { Workload } from "../../engine/api/workloads.ts";
import type { Report } from "../../engine/explain/report.ts";
import type { ClusterConnection } from "../cli/connect.ts";
import type { ClusterFlags } from "../cli/flags.ts";
import type { CredentialAccess } from "../cluster/credentials.ts";
import { formatNotFoundMessage, formatObjectName, isTargetOf } from "../cluster/objects.ts";
import { KINDS, type ObjectReference, type ScalableKind } from "../cluster/reference.ts";
import { type Manifest, readManifests } from "../manifests/read.ts";
import { withFindings } from "./findings.ts";
import { buildWhatIfReport, type WhatIf } from "./simulate.ts";

export interface FileFlags extends ClusterFlags {
  filename: string[];
  probe?: boolean;
  "allow-identity"?: boolean;
}

const LIVE_LOOKUP_TIMEOUT = "2s";

export function isScalableManifest({ object }: Manifest): boolean {
  return KINDS.includes(object.kind as ScalableKind);
}

/** Throws at the first document that cannot be parsed. */
export async function readValidManifests(paths: string[]): Promise<Manifest[]> {
  const { manifests, problems } = await readManifests(paths);
  const unreadable = problems.find(isError);
  if (unreadable) throw new Error(`${unreadable.file}:${unreadable.line}: ${unreadable.message}`);
  return manifests;
}

/** Undefined without a kubeconfig, a reachable cluster or the workload, none of which a file requires. */
export async function fetchLiveReplicas(object: ScalableObject, flags: ClusterFlags): Promise<number | undefined> {
  try {
    const { connectToCluster } = await import("../cli/connect.ts");
    const { kube, namespace } = connectToCluster({
      ...flags,
      "request-timeout": flags["request-timeout"] ?? LIVE_LOOKUP_TIMEOUT,
    });
    const { getReplicaCount } = await import("../cluster/replica-counts.ts");
    const metadata = { ...object.metadata, namespace: object.metadata.namespace ?? namespace };
    return (await getReplicaCount(kube, { ...object, metadata })).replicas;
  } catch {
    return undefined;
  }
}

export function selectManifest(
  manifests: Manifest[],
  reference: ObjectReference | undefined,
  flags: FileFlags,
): Manifest {
  const location = flags.filename.map((path) => (path === "-" ? "standard input" : path)).join(", ");
  const all = manifests.filter(isScalableManifest);
  const matching = all.filter(({ object }) => {
    const { kind, metadata } = object;
    const isNamed = reference?.workloadKind
      ? isTargetOf(object as ScalableObject, reference)
      : !reference || (metadata.name === reference.name && kind === (reference.kind ?? kind));
    return isNamed && (!flags.namespace || (metadata.namespace ?? flags.namespace) === flags.namespace);
  });
  if (matching.length === 1) return matching[0] as Manifest;
  if (matching.length > 1) {
    const names = matching.slice(0, 5).map(({ object }) => formatObjectName(object as ScalableObject));
    throw new Error(`${location} holds ${matching.length} objects: name one, such as ${names.join(", ")}`);
  }
  const scopeText = flags.namespace ? `namespace ${flags.namespace} of ${location}` : location;
  if (!reference) throw new Error(`no ScaledObject or ScaledJob in ${scopeText}`);
  const others = all.flatMap(({ object }) => (typeof object.metadata.name === "string" ? object : []));
  throw new Error(formatNotFoundMessage(reference, scopeText, others as ScalableObject[]));
}

/** Normalizes as the webhook would. Throws on a schema error. */
export function admitManifest(manifest: Manifest): ScalableObject {
  const { object, unfixable } = normalizeObject(manifest.object as ScalableObject, manifest.getRawScalar);
  const schemaFindings = collectFindings((report) => checkSchema(object, "file", report));
  const validationError = [...unfixable, ...schemaFindings].find(isError);
  if (!validationError) return object;
  const { file, line } = manifest.locate(validationError.pathSegments);
  throw new Error(`${file}:${line}: ${validationError.path}: ${validationError.message}`);
}

function findWorkload(files: KubeObject[], object: ScalableObject): Workload | undefined {
  if (object.kind === "ScaledJob") return undefined;
  const { kind, name } = withTargetDefaults(object.spec.scaleTargetRef);
  const ownNamespace = object.metadata.namespace;
  return files.find(({ kind: itemKind, metadata }) => {
    const isSameNamespace = !metadata.namespace || !ownNamespace || metadata.namespace === ownNamespace;
    return itemKind === kind && metadata.name === name && isSameNamespace;
  });
}

/** Objects that the files lack are read from the cluster, if there is a kubeconfig. */
export async function getAccess(
  object: ScalableObject,
  files: KubeObject[],
  flags: FileFlags,
): Promise<CredentialAccess> {
  const { connectToCluster } = await import("../cli/connect.ts");
  let connection: ClusterConnection | undefined;
  try {
    connection = connectToCluster(flags);
  } catch (error) {
    if (flags.kubeconfig || flags.context) throw error;
  }
  const selectedNamespace = connection?.namespace ?? flags.namespace ?? "default";
  const namespace = object.metadata.namespace ?? selectedNamespace;
  let workload = findWorkload(files, object);
  const readsVariables = object.spec.triggers.some(
    ({ metadata, authenticationRef }) =>
      authenticationRef || Object.keys(metadata).some((key) => key.endsWith("FromEnv")),
  );
  if (!workload && connection && readsVariables && object.kind === "ScaledObject") {
    const { getReplicaCount } = await import("../cluster/replica-counts.ts");
    const namespaced = { ...object, metadata: { ...object.metadata, namespace } };
    workload = (await getReplicaCount(connection.kube, namespaced).catch(() => undefined))?.workload;
  }
  const podSpec = workload?.spec?.template?.spec;
  const allowIdentity = flags["allow-identity"];
  return { kube: connection?.kube, files, namespace: selectedNamespace, podSpec, allowIdentity };
}

export async function explainFile(
  reference: ObjectReference | undefined,
  whatIf: WhatIf,
  flags: FileFlags,
  getLiveReplicas?: typeof fetchLiveReplicas,
): Promise<Report> {
  const manifests = await readValidManifests(flags.filename);
  const object = admitManifest(selectManifest(manifests, reference, flags));
  const files = manifests.map((manifest) => manifest.object);
  const findings = validateSpec(object, { mode: "direct" });
  const replicas =
    whatIf.replicas ?? (await getLiveReplicas?.(object, flags)) ?? findWorkload(files, object)?.spec?.replicas;
  const report = await buildWhatIfReport(object, {
    ...whatIf,
    replicas: Number.isInteger(replicas) ? replicas : undefined,
    validationErrors: findings.filter(isError),
    probe: flags.probe ? await getAccess(object, files, flags) : undefined,
  });
  return withFindings(report, findings);
}
