// The steady-state count of one object under its new manifest, compared with that under its stored version.
import { isDeepStrictEqual } from "node:util";
import { isError } from "../../engine/admission/finding.ts";
import { validateSpec } from "../../engine/admission/validate.ts";
import { ANNOTATIONS } from "../../engine/api/annotations.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { getIdentity } from "../../engine/explain/identity.ts";
import type { Report } from "../../engine/explain/report.ts";
import { reuseSamples } from "../../engine/explain/sample-reuse.ts";
import { isManagedByKeda } from "../../engine/explain/status.ts";
import type { CredentialAccess } from "../cluster/credentials.ts";
import { formatObjectName } from "../cluster/objects.ts";
import { buildWhatIfReport } from "../explain/simulate.ts";
import { hasSameTarget, type LiveState } from "./live-state.ts";

export interface DiffItem extends ReturnType<typeof getIdentity> {
  currentReplicas: number | null;
  /** Null if a value that it depends on is unknown. */
  desiredReplicas: number | null;
  reason: string;
  /** The manifest changes the count, or may. False if the count would get there without it. */
  isChanged: boolean;
}

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const SCALING_ANNOTATION_PREFIX = "autoscaling.keda.sh/";

function getScalingAnnotations({ metadata }: ScalableObject): [string, string][] {
  return Object.entries(metadata.annotations ?? {}).filter(
    ([key]) => key.startsWith(SCALING_ANNOTATION_PREFIX) || key === ANNOTATIONS.targetWait,
  );
}

function hasWaitTarget({ kind, metadata }: ScalableObject): boolean {
  return kind === "ScaledObject" && metadata.annotations?.[ANNOTATIONS.targetWait] !== undefined;
}

/** An apply keeps the annotations that the previous apply did not set, such as a pause. */
function applyManifest(stored: ScalableObject, object: ScalableObject): ScalableObject {
  const lastApplied = stored.metadata.annotations?.[LAST_APPLIED] ?? "";
  const retained = getScalingAnnotations(stored).filter(([key]) => !lastApplied.includes(`"${key}"`));
  const annotations = { ...Object.fromEntries(retained), ...object.metadata.annotations };
  return { ...object, metadata: { ...stored.metadata, annotations } };
}

function isSameConfiguration(a: ScalableObject, b: ScalableObject): boolean {
  const [left, right] = [a, b].map((object) => [object.spec, Object.fromEntries(getScalingAnnotations(object))]);
  return isDeepStrictEqual(left, right);
}

/** The first trigger without a sample, unless a pause or a bound decides the count regardless. */
function findUnreadTrigger({ triggers, steps, currentReplicas, desiredReplicas }: Report): string | undefined {
  const isForced = steps.some(({ kind }) => kind === "paused") || (desiredReplicas ?? 0) < (currentReplicas ?? 0);
  return isForced ? undefined : triggers.find(({ metric, error }) => metric === null && !error)?.name;
}

/** Throws if the manifest is invalid. */
export async function compareObject(state: LiveState, probe?: CredentialAccess): Promise<DiffItem> {
  const { stored, replicas, missing, pollResults } = state;
  const object = stored ? applyManifest(stored, state.object) : state.object;
  const isEdited = !stored || !isSameConfiguration(stored, object);
  // KEDA accepts trigger types and parameters that keda-ts does not.
  const isValidated = isEdited && !(stored && isManagedByKeda(stored));
  const invalid = isValidated && validateSpec(object, { mode: "direct" }).find(isError);
  if (invalid) throw new Error(`${formatObjectName(object)}: ${invalid.path}: ${invalid.message}`);
  const unknown = {
    ...getIdentity(object),
    currentReplicas: replicas ?? null,
    desiredReplicas: null,
    isChanged: isEdited,
  };
  if (replicas === undefined) return { ...unknown, reason: missing ?? "you may not read its replica count" };

  const whatIf = { overrides: [], validationErrors: [], replicas };
  const reused = stored ? reuseSamples(stored, object, pollResults) : [];
  const report = await buildWhatIfReport(object, { ...whatIf, probe, live: { pollResults: reused } });
  if (hasWaitTarget(object) && !report.steps.some(({ kind }) => kind === "paused"))
    return { ...unknown, reason: "under a wait target the count depends on rates; see kubectl keda simulate" };
  const unread = findUnreadTrigger(report);
  if (unread) return { ...unknown, reason: `trigger ${unread} has no live value; --probe reads it from this machine` };
  const { desiredReplicas, reason } = report;
  const isMoved = isEdited && desiredReplicas !== replicas;
  const hasBaseline = isMoved && stored && hasSameTarget(stored, object) && !hasWaitTarget(stored);
  const baseline = hasBaseline ? await buildWhatIfReport(stored, { ...whatIf, live: { pollResults } }) : undefined;
  return { ...unknown, desiredReplicas, reason, isChanged: isMoved && desiredReplicas !== baseline?.desiredReplicas };
}
