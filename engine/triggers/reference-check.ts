// Decides whether a reference that does not resolve is a failed read, or only leaves its parameter unset.
import defer * as crypto from "node:crypto";
import { ANNOTATIONS } from "../api/annotations.ts";
import type { KubeObject, Trigger } from "../api/common.ts";
import type { ReferenceLookup, ReferenceTrace, TracedValue } from "../credentials/lookup.ts";
import type { Parameter } from "./definition.ts";
import { splitList } from "./parameters/types.ts";
import { getSources, migrateDeprecatedFields } from "./parse.ts";
import { findTrigger } from "./registry.ts";
import { isAddressAlternative, selectsSource } from "./source-selection.ts";

export interface ReferenceCheck {
  /** The IDs of the references that resolved. Unset if there are none. */
  resolvedReferences?: string[];
  /** If set, the trigger must not be read. Contains no secret. */
  error?: string;
}

/** The IDs that the controller has stored on a ScaledObject or ScaledJob. */
export function getStoredReferences({ metadata }: KubeObject): string[] {
  return splitList(metadata.annotations?.[ANNOTATIONS.resolvedReferences] ?? "");
}

/** A hash of names only. It bounds the annotation's size, and omits the names behind a ClusterTriggerAuthentication. */
function getReferenceId(trigger: Trigger, parameter: string, target: string): string {
  return crypto.createHash("sha256").update(`${trigger.type}\n${parameter}\n${target}`).digest("hex").slice(0, 12);
}

/** The references for one parameter in order of precedence, up to the first source that has a value. */
function getEffectiveValues(
  name: string,
  parameter: Parameter,
  trigger: Trigger,
  trace: ReferenceTrace,
): TracedValue[] {
  const { metadata } = trigger;
  const values: TracedValue[] = [];
  // A TriggerAuthentication that does not exist might have supplied any parameter.
  const missing = trace.authentication?.missing;
  const dangling = isAddressAlternative(name, parameter) ? undefined : missing;
  for (const source of getSources(parameter)) {
    if (source === "auth" && missing) values.push({ result: { missing, dangling }, lookups: [] });
    for (const alias of [name, ...(parameter.aliases ?? [])]) {
      if (source === "metadata") {
        if (metadata[alias]?.trim()) return values;
        continue;
      }
      const traced =
        source === "auth" ? trace.auth.get(alias) : trace.env.get(metadata[`${alias}FromEnv`]?.trim() ?? "");
      if (!traced) continue;
      values.push(traced);
      if ("value" in traced.result && traced.result.value.trim()) return values;
    }
  }
  return values;
}

/** A reference that does not resolve is an error if it resolved before, or if its parameter selects the source. */
export function checkReferences(
  configured: Trigger,
  trace: ReferenceTrace,
  previouslyResolved?: ReadonlySet<string>,
): ReferenceCheck {
  const definition = findTrigger(configured.type);
  if (!definition?.createScaler) return {};
  const trigger = migrateDeprecatedFields(definition, configured);
  const resolved = new Set<string>();
  const errors: string[] = [];

  function checkLookup(name: string, { target, missing }: ReferenceLookup): void {
    const id = getReferenceId(trigger, name, target);
    if (missing === undefined) resolved.add(id);
    else if (previouslyResolved?.has(id)) errors.push(`${name} is missing: ${missing}`);
  }

  function checkValue(name: string, parameter: Parameter | undefined, { result, lookups }: TracedValue): void {
    for (const lookup of lookups) checkLookup(name, lookup);
    if (result.dangling && selectsSource(name, parameter)) errors.push(`${name} is missing: ${result.dangling}`);
  }

  const parameters = Object.entries(definition.parameters);
  const usesAuthentication = parameters.some(([, parameter]) => getSources(parameter).includes("auth"));
  if (trace.authentication && usesAuthentication) checkLookup("authenticationRef", trace.authentication);
  for (const [name, parameter] of parameters) {
    for (const traced of getEffectiveValues(name, parameter, trigger, trace)) checkValue(name, parameter, traced);
  }
  for (const [key, variable] of definition.openMetadata ? Object.entries(trigger.metadata) : []) {
    const traced = key.endsWith("FromEnv") && trace.env.get(variable.trim());
    if (traced) checkValue(key.slice(0, -"FromEnv".length), undefined, traced);
  }
  return { resolvedReferences: resolved.size > 0 ? [...resolved] : undefined, error: errors[0] };
}
