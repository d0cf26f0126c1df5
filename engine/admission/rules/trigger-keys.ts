// The metadata keys that a trigger type reads, and suggestions for unknown keys.
import type { ScalableObject } from "../../api/scalable.ts";
import type { Parameter, TriggerDefinition } from "../../triggers/definition.ts";
import { getSources, listSourceLocations } from "../../triggers/parse.ts";
import { findClosestMatch } from "../../util/closest-match.ts";
import { findFieldPaths } from "./schema.ts";

export function getNames(name: string, parameter: Parameter): string[] {
  return [name, ...(parameter.aliases ?? [])];
}

const keysByType = new WeakMap<TriggerDefinition, Map<string, Parameter>>();

function* listKeys({ parameters }: TriggerDefinition): Generator<[string, Parameter]> {
  for (const [primaryName, parameter] of Object.entries(parameters)) {
    for (const name of getNames(primaryName, parameter)) {
      if (getSources(parameter).includes("metadata")) yield [name, parameter];
      if (getSources(parameter).includes("env")) yield [`${name}FromEnv`, parameter];
    }
  }
}

export function getKeys(definition: TriggerDefinition): ReadonlyMap<string, Parameter> {
  return keysByType.getOrInsertComputed(definition, () => new Map(listKeys(definition)));
}

/** Each type names its activation and target keys differently, so edit distance does not find them. */
const KEY_ROLES = [/^activation/i, /^(?!activation)(value|target.*|.*threshold|(queue|list)Length)$/i];

function findKeyWithSameRole(key: string, keys: ReadonlyMap<string, Parameter>): string | undefined {
  const role = KEY_ROLES.find((pattern) => pattern.test(key));
  return role && [...keys].find(([name, { deprecated }]) => role.test(name) && !deprecated)?.[0];
}

function describeOtherSources(name: string, parameter: Parameter): string {
  return `: ${name} is read only from ${listSourceLocations(name, parameter).join(" or ")}`;
}

/** `advice` completes a sentence, and `closestMatch` is the probably intended key. */
export function describeUnknownKey(
  definition: TriggerDefinition,
  key: string,
  kind: ScalableObject["kind"],
): { advice: string; closestMatch?: string } {
  const base = key.replace(/FromEnv$/, "");
  const declared = Object.entries(definition.parameters).find(([name, item]) => getNames(name, item).includes(base));
  if (declared) return { advice: describeOtherSources(...declared), closestMatch: declared[0] };

  const fieldPath = findFieldPaths(kind, key).find((path) => /^spec\.(triggers\[\]\.|advanced\.)?\w+$/.test(path));
  if (fieldPath) {
    const location = fieldPath.startsWith("spec.triggers[]") ? "on the trigger, beside metadata" : `at ${fieldPath}`;
    return { advice: ` here: it belongs ${location}` };
  }

  const keys = getKeys(definition);
  const closestMatch = findClosestMatch(key, keys.keys()) ?? findKeyWithSameRole(key, keys);
  if (closestMatch) return { advice: `; did you mean ${closestMatch}?`, closestMatch };
  const closestKey = findClosestMatch(base, Object.keys(definition.parameters));
  const parameter = closestKey && definition.parameters[closestKey];
  if (parameter) return { advice: describeOtherSources(closestKey, parameter), closestMatch: closestKey };
  return { advice: `: a ${definition.type} trigger has no such key` };
}
