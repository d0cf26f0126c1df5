// The rewrites that keep an object's meaning, as edits that the webhook turns into a patch and `fix` into text.
import { type Trigger, triggerSchema } from "../api/common.ts";
import { getDeprecations, getRolloutDeprecation } from "./deprecations.ts";
import { createFinding, type FieldPath, type Finding, getValueAtPath, isRecord } from "./finding.ts";
import { findUnquoted, type RawScalarLookup } from "./quoting.ts";

/** Sets one key of a mapping that exists, or with no value removes it. */
export interface FieldEdit {
  pathSegments: FieldPath;
  value?: string | Record<string, string>;
}

export interface Rewrite {
  finding: Finding;
  edits: FieldEdit[];
}

export interface NormalizationResult<T> {
  object: T;
  rewrites: Rewrite[];
  /** Values whose original text is unknown, so they cannot be quoted automatically. */
  unfixable: Finding[];
}

function setAtPath(node: unknown, [segment, ...rest]: FieldPath, value: FieldEdit["value"]): unknown {
  if (segment === undefined) return value;
  const child = setAtPath(getValueAtPath(node, [segment]), rest, value);
  if (Array.isArray(node)) return node.with(segment as number, child);
  const copy = { ...(node as object), [segment]: child };
  if (child === undefined) delete copy[segment];
  return copy;
}

/** Copies only the nodes on the edits' paths. */
export function applyEdits<T>(object: T, edits: readonly FieldEdit[]): T {
  return edits.reduce((result, { pathSegments, value }) => setAtPath(result, pathSegments, value) as T, object);
}

function applyRewrites<T>(object: T, rewrites: Rewrite[]): T {
  return rewrites.reduce((result, { edits }) => applyEdits(result, edits), object);
}

export function coerceScalarsToStrings<T>(object: T, getRawScalar?: RawScalarLookup): NormalizationResult<T> {
  const rewrites: Rewrite[] = [];
  const unfixable: Finding[] = [];
  for (const { pathSegments, text } of findUnquoted(object, getRawScalar)) {
    if (text === undefined) {
      const message = "must be a string: quote it, since YAML reads an unquoted 1.10 as 1.1, 010 as 8 and no as false";
      unfixable.push(createFinding("error", "unquoted", pathSegments, message));
    } else {
      const message = "must be a string: quote it, or server-side apply will reject it";
      const finding = createFinding("warning", "unquoted", pathSegments, message);
      rewrites.push({ finding, edits: [{ pathSegments, value: text }] });
    }
  }
  return { object: applyRewrites(object, rewrites), rewrites, unfixable };
}

function getTriggerRewrites(trigger: Trigger, path: FieldPath): Rewrite[] {
  return getDeprecations(trigger).flatMap(({ key, message, rewrite }) => {
    if (!rewrite) return [];
    const { remove, set = {}, metricType } = rewrite;
    const getMetadataPath = (name: string): FieldPath => [...path, "metadata", name];
    const removed = remove.filter((name) => Object.hasOwn(trigger.metadata, name) && !Object.hasOwn(set, name));
    const edits: FieldEdit[] = [
      ...removed.map((name) => ({ pathSegments: getMetadataPath(name) })),
      ...Object.entries(set).map(([name, value]) => ({ pathSegments: getMetadataPath(name), value })),
      ...(metricType ? [{ pathSegments: [...path, "metricType"], value: metricType }] : []),
    ];
    return [{ finding: createFinding("warning", "old-form", getMetadataPath(key), message), edits }];
  });
}

function getRolloutRewrites(object: unknown): Rewrite[] {
  const pathSegments = ["spec", "rolloutStrategy"];
  const isScaledJob = getValueAtPath(object, ["kind"]) === "ScaledJob";
  const deprecation = isScaledJob && getRolloutDeprecation(getValueAtPath(object, pathSegments));
  const rollout = getValueAtPath(object, ["spec", "rollout"]);
  if (!deprecation || (rollout !== undefined && !isRecord(rollout))) return [];
  const { strategy, message } = deprecation;
  const set = rollout
    ? { pathSegments: ["spec", "rollout", "strategy"], value: strategy }
    : { pathSegments: ["spec", "rollout"], value: { strategy } };
  return [{ finding: createFinding("warning", "old-form", pathSegments, message), edits: [{ pathSegments }, set] }];
}

/** Accepts an object of any shape, and ignores parts that are malformed. Idempotent. */
export function normalizeObject<T>(raw: T, getRawScalar?: RawScalarLookup): NormalizationResult<T> {
  const { object, rewrites, unfixable } = coerceScalarsToStrings(raw, getRawScalar);
  const triggers = getValueAtPath(object, ["spec", "triggers"]);
  const migrated = (Array.isArray(triggers) ? triggers : [])
    .flatMap((trigger, index) =>
      triggerSchema.safeParse(trigger).success ? getTriggerRewrites(trigger, ["spec", "triggers", index]) : [],
    )
    .concat(getRolloutRewrites(object));
  return { object: applyRewrites(object, migrated), rewrites: [...rewrites, ...migrated], unfixable };
}
