// The objects that keda-ts does not scale, or could not if it took over.
import { isError } from "../../engine/admission/finding.ts";
import { validateSpec } from "../../engine/admission/validate.ts";
import { ANNOTATIONS } from "../../engine/api/annotations.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { formatWithUnit } from "../../engine/explain/format.ts";
import { isManagedByKeda, summarizeStatus } from "../../engine/explain/status.ts";
import { describeSecondWriter, isWatchedByKeda } from "../../engine/kube/keda-operator.ts";
import { formatSince } from "../cli/clock-time.ts";
import { formatObjectName } from "../cluster/objects.ts";
import { type Controllers, getScalingOwner, type ScalingOwner } from "../cluster/scaled-by.ts";
import { findProblems, groupProblems, type Problem } from "../get/problems.ts";
import type { LintFinding } from "../lint/result.ts";
import { type Check, createCheckFactory } from "./check.ts";

export const createCheck = createCheckFactory("objects");

export function formatQualifiedName({
  kind,
  namespace,
  name,
}: Pick<LintFinding, "kind" | "namespace" | "name">): string {
  return `${kind.toLowerCase()}/${name}${namespace ? ` in ${namespace}` : ""}`;
}

/** The errors of the spec once keda-ts scales it, including what only KEDA supports, and lint's errors, such as conflicts. */
function getMigrationBlockers(object: ScalableObject, lintErrors: LintFinding[]): string {
  // Lint reports every error of the spec, unless the annotation suppresses it.
  if (lintErrors.length === 0 && !object.metadata.annotations?.[ANNOTATIONS.lintIgnore]) return "";
  const specErrors = validateSpec(object, { mode: "direct" }).filter(isError);
  const others = lintErrors.filter(
    ({ rule, path }) => !specErrors.some((item) => item.rule === rule && item.path === path),
  );
  return [...specErrors, ...others].map(({ path, message }) => `${path}: ${message}`).join("; ");
}

function checkObject(object: ScalableObject, lintErrors: LintFinding[], now: number): Check[] {
  const name = `${formatObjectName(object)} in ${object.metadata.namespace}`;
  const blockers = getMigrationBlockers(object, lintErrors);
  // Only a warning while KEDA scales the object.
  if (blockers && isManagedByKeda(object))
    return [createCheck("warning", `${name} could not move to keda-ts: ${blockers}`)];
  if (blockers) return [createCheck("error", `${name}: ${blockers}`)];
  const { state, reason } = summarizeStatus(object, now);
  return state === "Unknown" ? [createCheck("warning", `${name}: ${reason}`)] : [];
}

/** One check for each cause. */
function checkProblems(
  objects: ScalableObject[],
  getProblems: (object: ScalableObject) => Problem[],
  now: number,
): Check[] {
  return groupProblems(objects, getProblems).map(({ type, cause, since, members }) => {
    const first = members[0]?.item as ScalableObject;
    const others = members.length > 1 ? ` and ${members.length - 1} more` : "";
    const start = since ? `, ${formatSince(Date.parse(since), now)}` : "";
    const message = `${formatObjectName(first)} in ${first.metadata.namespace}${others}${start}: ${cause}`;
    const remedy = members.length > 1 ? '"kubectl keda get -A --problems" lists them' : undefined;
    return createCheck(type === "failing" || type === "fallback" ? "error" : "warning", message, remedy);
  });
}

/** One object is not evidence that KEDA runs, because any tenant can add KEDA's finalizer to its own. */
export function areAllManagedByKeda(objects: ScalableObject[]): boolean {
  return objects.length > 0 && objects.every(isManagedByKeda);
}

/** Why no controller or both have `object` in scope. */
function getScopeProblem(
  object: ScalableObject,
  controllers: Controllers | undefined,
  now: number,
): ScalingOwner["problem"] {
  const { scaledBy, problem } = getScalingOwner(object, controllers, now);
  const isOverlap = scaledBy === "keda-ts" && isWatchedByKeda(controllers?.operators ?? [], object.metadata.namespace);
  return isOverlap ? describeSecondWriter("its WATCH_NAMESPACE includes this namespace") : problem;
}

/** One check for each namespace and cause. */
function checkScopes(
  objects: ScalableObject[],
  getProblem: (object: ScalableObject) => ScalingOwner["problem"],
): Check[] {
  const groups = Map.groupBy(objects, (object) => `${object.metadata.namespace} ${getProblem(object)?.cause}`);
  return [...groups.values()].map((group) => {
    const first = group[0] as ScalableObject;
    const { cause, remedy } = getProblem(first) ?? {};
    const others = group.length > 1 ? ` and ${group.length - 1} more` : "";
    return createCheck("error", `${formatObjectName(first)}${others} in ${first.metadata.namespace}: ${cause}`, remedy);
  });
}

export function checkObjects(
  objects: ScalableObject[],
  findings: LintFinding[],
  location: string,
  now: number,
  controllers?: Controllers,
  liveProblems?: Map<ScalableObject, Problem[]>,
): Check[] {
  const getProblem = (object: ScalableObject): ScalingOwner["problem"] => getScopeProblem(object, controllers, now);
  const misscoped = new Set(objects.filter(getProblem));
  const errors = findings.filter(isError);
  const byObject = Map.groupBy(errors, ({ kind, namespace, name }) => `${kind}/${namespace}/${name}`);
  // The check of the Leases reports a controller that is down.
  const getProblems = (object: ScalableObject): Problem[] =>
    liveProblems?.get(object)?.filter(({ type }) => type !== "unscaled") ?? findProblems({ object, now });
  const invalid: Check[] = [];
  const affected: ScalableObject[] = [];
  for (const object of objects.filter((item) => !misscoped.has(item))) {
    const { namespace, name } = object.metadata;
    const checks = checkObject(object, byObject.get(`${object.kind}/${namespace}/${name}`) ?? [], now);
    invalid.push(...checks);
    if (checks.length === 0 && getProblems(object).length > 0) affected.push(object);
  }
  const isKedaInUse = areAllManagedByKeda(objects);
  const kedaNamespaces = new Set(objects.filter(isManagedByKeda).map(({ metadata }) => metadata.namespace));
  const authentications = errors
    .filter(({ kind }) => kind.endsWith("TriggerAuthentication"))
    .map(({ kind, namespace, name, path, message }) => {
      const result = isKedaInUse || kedaNamespaces.has(namespace) ? "warning" : "error";
      return createCheck(
        result,
        `keda-ts cannot use ${formatQualifiedName({ kind, namespace, name })}: ${path}: ${message}`,
      );
    });
  const validCount = objects.length - invalid.length - affected.length - misscoped.size;
  if (objects.length === 0) return [createCheck("ok", `there are none ${location}`), ...authentications];
  const summary = `no problems in ${validCount} of ${formatWithUnit(objects.length, "objects")} ${location}`;
  return [
    ...(validCount > 0 ? [createCheck("ok", summary)] : []),
    ...checkScopes([...misscoped], getProblem),
    ...invalid,
    ...checkProblems(affected, getProblems, now),
    ...authentications,
  ];
}
