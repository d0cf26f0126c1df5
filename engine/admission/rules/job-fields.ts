// Unknown fields in a ScaledJob's jobTargetRef, which the CRD preserves and the API server drops from each Job.
import { distance } from "fastest-levenshtein";
import type { ScaledJob } from "../../api/scaled-job.ts";
import { formatSuggestion } from "../../util/closest-match.ts";
import { type FieldPath, type FindingReporter, isRecord, sanitizeForMessage } from "../finding.ts";
import generatedFields from "./job-fields.json" with { type: "json" };

/** For each type, the type of each field or of its items; "" for a scalar or a map. Written by `make generate`. */
const FIELDS_BY_TYPE: Record<string, Record<string, string>> = generatedFields;
/** Shorter names are one edit apart by chance, as `nfs` and `fs` are. */
const MIN_FUZZY_LENGTH = 5;

function isTransposition(left: string, right: string): boolean {
  const index = [...left].findIndex((character, position) => character !== right[position]);
  return left.slice(0, index) + left.charAt(index + 1) + left.charAt(index) + left.slice(index + 2) === right;
}

/**
 * Returns the known field that differs from `name` only by case or by one edit. This is stricter than
 * `findClosestMatch`, because a match denies the object, and a newer Kubernetes may add a similar field.
 */
export function findMisspeltField(name: string, knownNames: string[]): string | undefined {
  const lower = name.toLowerCase();
  return knownNames.find((knownName) => {
    const known = knownName.toLowerCase();
    if (known === lower) return true;
    if (known.length < MIN_FUZZY_LENGTH || Math.abs(known.length - lower.length) > 1) return false;
    return distance(lower, known) === 1 || isTransposition(lower, known);
  });
}

function reportUnknownField(name: string, knownNames: string[], path: FieldPath, report: FindingReporter): void {
  const prefix = `unknown field ${sanitizeForMessage(name)}`;
  const intendedName = findMisspeltField(name, knownNames);
  const message = `${prefix}, which Jobs omit unless the cluster's Kubernetes version has it`;
  if (intendedName) report("error", "job-field", path, `${prefix}; did you mean ${intendedName}?`);
  else report("warning", "job-field", path, message + formatSuggestion(name, knownNames));
}

function checkFields(value: unknown, type: string, path: FieldPath, report: FindingReporter): void {
  const fields = FIELDS_BY_TYPE[type];
  if (!fields || !isRecord(value)) return;
  for (const [name, child] of Object.entries(value)) {
    const childType = Object.hasOwn(fields, name) ? fields[name] : undefined;
    if (childType === undefined) reportUnknownField(name, Object.keys(fields), [...path, name], report);
    else if (!Array.isArray(child)) checkFields(child, childType, [...path, name], report);
    else for (const [index, item] of child.entries()) checkFields(item, childType, [...path, name, index], report);
  }
}

export function checkJobFields({ spec }: ScaledJob, report: FindingReporter): void {
  checkFields(spec.jobTargetRef, "V1JobSpec", ["spec", "jobTargetRef"], report);
}
