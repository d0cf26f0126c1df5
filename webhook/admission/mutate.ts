// When the webhook may rewrite an object.
import { isDeepStrictEqual } from "node:util";
import { isScalable } from "../../engine/admission/cluster-view.ts";
import { isRecord } from "../../engine/admission/finding.ts";
import { coerceScalarsToStrings, normalizeObject } from "../../engine/admission/normalize.ts";
import { ANNOTATIONS } from "../../engine/api/annotations.ts";
import type { AdmissionRequest, AdmissionResult } from "./review.ts";

/** A Go client, such as KEDA adding its finalizer, writes a spec back with empty values added or dropped. */
function omitZeroValues(value: unknown, inMetadata = false): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map((item) => omitZeroValues(item)) : undefined;
  if (!isRecord(value)) return value === null || value === "" || (value === false && !inMetadata) ? undefined : value;
  const entries = Object.entries(value)
    .map(([key, child]) => [key, omitZeroValues(child, inMetadata || key === "metadata")])
    .filter(([, child]) => child !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function isSpecUnchanged({ object, oldObject }: AdmissionRequest): boolean {
  return Boolean(oldObject) && isDeepStrictEqual(omitZeroValues(object.spec), omitZeroValues(oldObject?.spec));
}

/** Argo CD reports a rewrite as permanent drift, and Terraform's `kubernetes_manifest` fails with an inconsistent result. */
function requiresExactStorage({ object: { metadata }, options }: AdmissionRequest): boolean {
  const isTracked =
    metadata.annotations?.["argocd.argoproj.io/tracking-id"] || metadata.labels?.["argocd.argoproj.io/instance"];
  const managers = [options?.fieldManager, ...(metadata.managedFields ?? []).map(({ manager }) => manager)];
  return Boolean(isTracked) || managers.some((manager) => manager?.startsWith("argocd") || manager === "Terraform");
}

/** A deprecated form that is not rewritten gets its warning from validation. */
export function mutateReview(review: AdmissionRequest, isScalingEnabled: boolean): AdmissionResult {
  const { object } = review;
  if (!isScalable(object)) return { findings: [] };
  // Under KEDA, a new generation deletes a ScaledJob's running Jobs. Quotes cannot cause one: all stored values have them.
  const { rewrites, unfixable } =
    object.kind === "ScaledJob" && !isScalingEnabled ? coerceScalarsToStrings(object) : normalizeObject(object);
  const isOptedOut = (): boolean =>
    object.metadata.annotations?.[ANNOTATIONS.normalize] === "false" || requiresExactStorage(review);
  if (rewrites.length === 0 || unfixable.length > 0 || isSpecUnchanged(review) || isOptedOut())
    return { findings: unfixable };
  const note = "(applied to the stored object, so no action is required; kubectl keda fix updates the file)";
  const findings = rewrites.map(({ finding }) => ({ ...finding, message: `${finding.message} ${note}` }));
  return { findings, edits: rewrites.flatMap(({ edits }) => edits) };
}
