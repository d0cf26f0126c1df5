// Admission without a cluster: lookups resolve against the other objects in the files.

import { isCloudEventSource, isScalable, type ValidationOptions } from "../../engine/admission/cluster-view.ts";
import { collectFindings, type Finding, getValueAtPath } from "../../engine/admission/finding.ts";
import { applyEdits, coerceScalarsToStrings } from "../../engine/admission/normalize.ts";
import { getDataReferences } from "../../engine/admission/rules/authentication.ts";
import { checkUnknownFields } from "../../engine/admission/rules/schema.ts";
import { validateObject } from "../../engine/admission/validate.ts";
import type { KubeObject } from "../../engine/api/common.ts";
import type { Manifest, Manifests } from "../manifests/read.ts";
import { checkIdentity, checkSecretData, downgradeIfTemplated, isKedaManifest } from "./file-rules.ts";
import { removeIgnoredFindings } from "./ignore.ts";
import { getIdentity, hasValidSchema, isKedaResource, type NotFoundLookup, StaticClusterView } from "./listed-view.ts";
import { type LintFinding, type LintResult, toLintFinding } from "./result.ts";

/** `namespace` is the default for objects without metadata.namespace. */
export type FileOptions = Pick<ValidationOptions, "mode"> & { namespace: string };

interface LintEntry {
  manifest: Manifest;
  /** With a namespace, and with quotes where they are missing, so that the other rules can read it. */
  object: KubeObject;
  unquoted: Finding[];
}

function prepareEntry(manifest: Manifest, namespace: string): LintEntry {
  const { object: raw, getRawScalar } = manifest;
  const isClusterScoped = String(raw.kind).startsWith("Cluster");
  const namespaced = isClusterScoped ? raw : { ...raw, metadata: { namespace, ...raw.metadata } };
  if (!isKedaResource(namespaced)) return { manifest, object: namespaced, unquoted: [] };
  const { object, rewrites, unfixable } = coerceScalarsToStrings(namespaced, getRawScalar);
  const rawScalars = unfixable.map(({ pathSegments }) => ({
    pathSegments,
    value: getRawScalar(pathSegments) ?? String(getValueAtPath(object, pathSegments)),
  }));
  const unquoted = [...unfixable, ...rewrites.map(({ finding }) => finding)];
  return { manifest, object: applyEdits(object, rawScalars), unquoted };
}

function hasIdentity({ apiVersion, kind, metadata }: KubeObject): boolean {
  return [apiVersion, kind, metadata.name, metadata.namespace ?? ""].every((field) => typeof field === "string");
}

/** Files are often incomplete, so an object counts as missing only if they contain others of its kind. */
function createNotFoundLookup(objects: KubeObject[]): NotFoundLookup {
  const kinds = new Set(objects.map(({ kind }) => kind?.toLowerCase()));
  return ({ kind }) => {
    const notFoundReason = "is not in these files";
    const hasKind = kinds.has(kind.toLowerCase());
    if (kind.endsWith("TriggerAuthentication")) return { notFoundReason, mayExistElsewhere: !hasKind };
    return hasKind ? { notFoundReason, mayExistElsewhere: kind === "Secret" || kind === "ConfigMap" } : {};
  };
}

function getReferencedSecrets(objects: KubeObject[]): Set<string> {
  const references = objects.flatMap((item) =>
    isKedaResource(item) && !isScalable(item) && !isCloudEventSource(item) && hasValidSchema(item)
      ? getDataReferences(item.spec)
      : [],
  );
  return new Set(references.map(({ kind, name }) => `${kind}/${name}`));
}

export function lintFiles({ sources, manifests, problems }: Manifests, { namespace, mode }: FileOptions): LintResult {
  const entries = manifests.map((manifest) => prepareEntry(manifest, namespace));
  const known = entries.map(({ object }) => object).filter(hasIdentity);
  const view = new StaticClusterView(known, mode, true, createNotFoundLookup(known));
  const secrets = getReferencedSecrets(known);
  const firstManifestByKey = new Map<string, Manifest>();
  const findings: LintFinding[] = problems.map((problem) => toLintFinding(problem, undefined, problem));
  let objects = 0;

  for (const { manifest, object, unquoted } of entries) {
    const isKedaObject = isKedaManifest(object);
    objects += Number(isKedaObject);
    const found = collectFindings((report) => {
      if (object.kind === "Secret" && secrets.has(`Secret/${object.metadata.name}`)) checkSecretData(object, report);
      if (!isKedaObject) return;
      checkIdentity(object, report);
      if (isKedaResource(object)) checkUnknownFields(object, report);
      if (!hasIdentity(object)) return;
      const first = firstManifestByKey.get(getIdentity(object))?.locate([]);
      if (!first) firstManifestByKey.set(getIdentity(object), manifest);
      else report("warning", "duplicate", ["metadata", "name"], `this object is also at ${first.file}:${first.line}`);
    });
    if (isKedaObject && isKedaResource(object)) found.push(...unquoted, ...validateObject(object, view, "file"));
    for (const finding of removeIgnoredFindings(object, found).map((item) => downgradeIfTemplated(item, object))) {
      findings.push(toLintFinding(finding, manifest.object, manifest.locate(finding.pathSegments)));
    }
  }

  const order = new Map(sources.map(({ path }, index) => [path, index]));
  const getRank = ({ file = "" }: LintFinding): number => order.get(file) ?? 0;
  findings.sort(
    (a, b) => getRank(a) - getRank(b) || Number(a.line) - Number(b.line) || Number(a.column) - Number(b.column),
  );
  return { findings, objects };
}
