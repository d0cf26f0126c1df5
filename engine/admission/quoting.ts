// Finds numbers and booleans in fields that the CRD declares as strings.
import { findTrigger } from "../triggers/registry.ts";
import { type FieldPath, getValueAtPath, isRecord } from "./finding.ts";
import { getKeys } from "./rules/trigger-keys.ts";

export interface UnquotedScalar {
  pathSegments: FieldPath;
  /** Absent where YAML may have changed what was typed, as it turns 1.10 into 1.1, 007 into 7 and no into false. */
  text?: string;
}

/** Returns the source text of a value, if the object is from a file. */
export type RawScalarLookup = (pathSegments: FieldPath) => string | undefined;

export const NUMERIC_FIELDS: readonly FieldPath[] = [
  ["spec", "advanced", "scalingModifiers", "target"],
  ["spec", "advanced", "scalingModifiers", "activationTarget"],
  ["spec", "scalingStrategy", "customScalingRunningJobPercentage"],
];
const PLAIN_NUMBER = /^-?(0|[1-9]\d{0,14})(\.\d+)?$/;

/** Whether the trigger parses this key as a number or boolean, so that its spelling does not matter. */
function isFormatInsensitive(type: unknown, key: string, text: string): boolean {
  const definition = typeof type === "string" ? findTrigger(type) : undefined;
  if (!definition) return false;
  const parameter = getKeys(definition).get(key);
  if (!parameter) return !definition.openMetadata;
  if (parameter.secret || key.endsWith("FromEnv")) return false;
  // These are numeric, though some types declare them as strings.
  if (/^(value|port)$/.test(key)) return true;
  const { success, data } = parameter.type.safeParse(text);
  return !success || typeof data === "number" || typeof data === "boolean";
}

/** The object may have any shape: a mutating webhook is called before the API server checks it. */
export function findUnquoted(object: unknown, getRawScalar?: RawScalarLookup): UnquotedScalar[] {
  const found: UnquotedScalar[] = [];
  const visitValue = (pathSegments: FieldPath, value: unknown, isSafe: (text: string) => boolean): void => {
    if (typeof value !== "number" && typeof value !== "boolean") return;
    const text = String(value);
    const isPlain =
      typeof value === "boolean" ||
      (PLAIN_NUMBER.test(text) && PLAIN_NUMBER.test(getRawScalar?.(pathSegments) ?? text));
    found.push({ pathSegments, text: isPlain && isSafe(text) ? text : undefined });
  };
  for (const pathSegments of NUMERIC_FIELDS) visitValue(pathSegments, getValueAtPath(object, pathSegments), () => true);
  const triggers = getValueAtPath(object, ["spec", "triggers"]);
  for (const [index, trigger] of (Array.isArray(triggers) ? triggers : []).entries()) {
    if (!isRecord(trigger) || !isRecord(trigger.metadata)) continue;
    for (const [key, value] of Object.entries(trigger.metadata)) {
      const pathSegments = ["spec", "triggers", index, "metadata", key];
      visitValue(pathSegments, value, (text) => isFormatInsensitive(trigger.type, key, text));
    }
  }
  return found;
}
