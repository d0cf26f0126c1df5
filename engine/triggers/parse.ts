// Parses a trigger, with its credentials if they are available, into typed values and problems.
import type { Trigger } from "../api/common.ts";
import type { PodIdentity } from "../api/trigger-authentication.ts";
import { hasAmbiguousUserInfo } from "../net/url.ts";
import { formatList } from "../util/messages.ts";
import type { CheckOutcome } from "../util/severity.ts";
import type {
  Deprecation,
  MetricSpec,
  OwnerSettings,
  Parameter,
  ParameterSource,
  TriggerDefinition,
  TriggerProblem,
} from "./definition.ts";
import { string as textType } from "./parameters/types.ts";

/** The values from a trigger's TriggerAuthentication and container. */
export interface Credentials {
  auth: Record<string, string>;
  /** Container variables by name; only those that a `…FromEnv` key names are needed. */
  env: Record<string, string>;
  identity?: PodIdentity;
  /** Why a parameter (by its name) or a variable (as `env:NAME`) is absent: "Secret shop/mq has no key host". */
  missing?: Record<string, string>;
}

export interface ParsedTrigger {
  values: Record<string, unknown>;
  problems: TriggerProblem[];
  /** Absent where an error leaves it unknown. */
  metric?: MetricSpec;
  /** Values to redact from messages. */
  secrets: string[];
}

export interface UnusedCredential {
  name: string;
  reason: string;
}

/** The credentials, or at admission the names that the TriggerAuthentication supplies, if those are known. */
interface ParameterInputs {
  credentials?: Credentials;
  authNames?: readonly string[];
}

export function applyRewrite(trigger: Trigger, rewrite: NonNullable<Deprecation["rewrite"]>): Trigger {
  const retained = Object.entries(trigger.metadata).filter(([key]) => !rewrite.remove.includes(key));
  const metadata = { ...Object.fromEntries(retained), ...rewrite.set };
  return { ...trigger, metadata, ...(rewrite.metricType && { metricType: rewrite.metricType }) };
}

/** The trigger with every rewrite applied that keeps its meaning. */
export function migrateDeprecatedFields(definition: TriggerDefinition, trigger: Trigger): Trigger {
  const deprecations = definition.getDeprecations?.(trigger) ?? [];
  return deprecations.reduce((result, { rewrite }) => (rewrite ? applyRewrite(result, rewrite) : result), trigger);
}

export function getSources(parameter: Parameter): readonly ParameterSource[] {
  return parameter.from ?? ["metadata"];
}

interface RawParameter {
  text: string;
  source: ParameterSource;
  key: string;
}

function getValue(record: Record<string, string> | undefined, key: string | undefined): string | undefined {
  return record && key !== undefined && Object.hasOwn(record, key) ? record[key]?.trim() : undefined;
}

/** Returns "unresolved" if a source that needs `credentials` may supply it, and takes precedence over the rest. */
function lookUpParameter(
  names: string[],
  parameter: Parameter,
  trigger: Trigger,
  { credentials, authNames }: ParameterInputs,
): RawParameter | "unresolved" | undefined {
  for (const source of getSources(parameter)) {
    for (const name of names) {
      const key = source === "env" ? `${name}FromEnv` : name;
      const raw = getValue(trigger.metadata, key);
      const isInAuth = source === "auth" && trigger.authenticationRef && (authNames?.includes(name) ?? true);
      const needsCredentials = source === "env" ? raw : isInAuth;
      if (needsCredentials && !credentials) return "unresolved";
      const text = source === "metadata" ? raw : getValue(credentials?.[source], source === "env" ? raw : name);
      if (text) return { text, source, key };
    }
  }
  return undefined;
}

function findMissingReason(names: string[], trigger: Trigger, credentials?: Credentials): string | undefined {
  for (const name of names) {
    const variable = getValue(trigger.metadata, `${name}FromEnv`);
    const reason =
      getValue(credentials?.missing, name) ?? getValue(credentials?.missing, variable && `env:${variable}`);
    if (reason) return reason;
  }
  return undefined;
}

export function listSourceLocations(name: string, parameter: Parameter): string[] {
  const locations = { metadata: `metadata.${name}`, env: `metadata.${name}FromEnv`, auth: "a TriggerAuthentication" };
  return getSources(parameter).map((source) => locations[source]);
}

function describeInvalidValue(name: string, parameter: Parameter, found: RawParameter, expectation: string): string {
  if (found.source !== "metadata") {
    return `${name}, from ${found.source === "env" ? found.key : "the TriggerAuthentication"}, ${expectation}`;
  }
  const mayContainPassword = parameter.secret || /[@=]/.test(found.text);
  return `${name} ${expectation}${mayContainPassword ? "" : `, not ${JSON.stringify(found.text.slice(0, 60))}`}`;
}

/** A URL of only a scheme, host and port holds no secret, and errors name it as the endpoint. */
function isBareAddress(text: string): boolean {
  return /^[a-z]+:\/\/([\w.-]+|\[[\da-f:]+\])(:\d+)?\/?$/i.test(text);
}

/** A connection string in URL form gets the check of a URL parameter, whichever parser its type has. */
function parseValue(parameter: Parameter, raw: string): { value: unknown } | { expectation: string } {
  const result = parameter.type.safeParse(raw);
  if (!result.success) return { expectation: result.error.issues[0]?.message ?? "is invalid" };
  const isConnectionUrl = parameter.secret && parameter.type !== textType && /^[a-z][a-z\d+.-]*:\/\//i.test(raw);
  const expectation = "must have special characters in its user and password percent-encoded, and any later @ as %40";
  return isConnectionUrl && hasAmbiguousUserInfo(raw) ? { expectation } : { value: result.data };
}

/** The metadata that a source receives: each `…FromEnv` key has its variable's value, or is omitted as in KEDA. */
export function resolveMetadata({ metadata }: Trigger, { env }: Credentials): Record<string, string> {
  const entries = Object.entries(metadata).flatMap(([key, value]) => {
    if (!key.endsWith("FromEnv")) return [[key, value]];
    return Object.hasOwn(env, value.trim()) ? [[key, env[value.trim()]]] : [];
  });
  return Object.fromEntries(entries);
}

/** Without `credentials`, as at admission, parameters that they may supply are neither validated nor reported missing. */
export function parseTrigger(
  definition: TriggerDefinition,
  raw: Trigger,
  owner: OwnerSettings,
  credentials?: Credentials,
): ParsedTrigger {
  return parseParameters(definition, raw, owner, { credentials }).parsed;
}

/** The credentials among `authNames`, the parameters of the trigger's TriggerAuthentication, that it would never send. */
export function listUnusedCredentials(
  definition: TriggerDefinition,
  raw: Trigger,
  owner: OwnerSettings,
  authNames: readonly string[],
): UnusedCredential[] {
  return [...parseParameters(definition, raw, owner, { authNames }).unused].flatMap(([primaryName, reason]) => {
    const parameter = definition.parameters[primaryName];
    const name = [primaryName, ...(parameter?.aliases ?? [])].find((item) => authNames.includes(item));
    return name && parameter?.secret ? [{ name, reason }] : [];
  });
}

/** Downgrades the errors of an unused parameter, and warns of a credential that the trigger's metadata supplies. */
function reportUnused(
  { problems }: ParsedTrigger,
  trigger: Trigger,
  name: string,
  parameter: Parameter,
  reason: string,
): void {
  if (!parameter.secret && problems.length === 0) return;
  const keys = [name, ...(parameter.aliases ?? [])].flatMap((item) => [item, `${item}FromEnv`]);
  for (const problem of problems.filter(({ path }) => path[0] === "metadata" && keys.includes(path[1] ?? ""))) {
    Object.assign(problem, { severity: "warning", message: `${problem.message} (it is not used: ${reason})` });
  }
  const isRead = (key: string): boolean => getSources(parameter).includes(key.endsWith("FromEnv") ? "env" : "metadata");
  const key = keys.find((item) => isRead(item) && getValue(trigger.metadata, item));
  if (key && parameter.secret) {
    problems.push({ severity: "warning", path: ["metadata", key], message: `${key} is not sent: ${reason}` });
  }
}

type ParameterEntry = { name: string; names: string[]; parameter: Parameter };

const entriesByDefinition = new WeakMap<TriggerDefinition, ParameterEntry[]>();

function listParameterEntries({ parameters }: TriggerDefinition): ParameterEntry[] {
  return Object.entries(parameters).map(([name, parameter]) => ({
    name,
    names: [name, ...(parameter.aliases ?? [])],
    parameter,
  }));
}

function parseParameters(
  definition: TriggerDefinition,
  raw: Trigger,
  owner: OwnerSettings,
  inputs: ParameterInputs,
): { parsed: ParsedTrigger; unused: Map<string, string> } {
  const { credentials } = inputs;
  const unused = new Map<string, string>();
  const trigger = migrateDeprecatedFields(definition, raw);
  const parsed: ParsedTrigger = { values: {}, problems: [], secrets: [] };
  const reportProblem = (severity: CheckOutcome, location: string | string[], message: string): void => {
    const path = typeof location === "string" ? ["metadata", location] : location;
    parsed.problems.push({ severity, path, message });
  };
  const provided = new Set<string>();
  const unresolved = new Set<string>();
  /** The parameters without which the metric is unknown. */
  const invalid: string[] = [];

  const entries = entriesByDefinition.getOrInsertComputed(definition, listParameterEntries);
  for (const { name, names, parameter } of entries) {
    const found = lookUpParameter(names, parameter, trigger, inputs);
    if (typeof found === "object") {
      provided.add(name);
      if (parameter.secret && !isBareAddress(found.text)) parsed.secrets.push(found.text);
      const result = parseValue(parameter, found.text);
      if ("value" in result) parsed.values[name] = result.value;
      else {
        reportProblem("error", found.key, describeInvalidValue(name, parameter, found, result.expectation));
        invalid.push(name);
      }
      continue;
    }
    if (found === "unresolved") unresolved.add(name);
    if (found === "unresolved" && inputs.authNames) provided.add(name);
    if (parameter.default !== undefined) parsed.values[name] = parameter.type.parse(parameter.default);
    if (!parameter.required || found) continue;
    const cause = findMissingReason(names, trigger, credentials);
    const locations = formatList(listSourceLocations(name, parameter), "or");
    reportProblem(
      "error",
      name,
      cause ? `${name} is missing: ${cause}` : `${name} is required: set it in ${locations}`,
    );
    if (!parameter.from) invalid.push(name);
  }

  // A default that credentials may override is not validated.
  const resolvedValues = { ...parsed.values };
  for (const name of unresolved) delete resolvedValues[name];
  for (const { name, names, parameter } of entries) {
    if (parameter.role !== "target" || owner.hasFormula || Number(resolvedValues[name] ?? 1) > 0) continue;
    const key = names.find((candidate) => candidate in trigger.metadata) ?? name;
    reportProblem("error", key, `${key} must be set, and above 0`);
  }
  definition.validate?.(resolvedValues, {
    trigger,
    owner,
    identity: credentials?.identity,
    isSet: (name) => provided.has(name),
    isSetOrUnresolved: (name) => provided.has(name) || unresolved.has(name),
    markUnused(names, reason) {
      for (const name of names) unused.getOrInsert(name, reason);
    },
    report: reportProblem,
  });
  for (const [name, reason] of unused) {
    const parameter = definition.parameters[name];
    if (!parameter) continue;
    reportUnused(parsed, trigger, name, parameter, reason);
    if (parameter.default !== undefined) parsed.values[name] ??= parameter.type.parse(parameter.default);
  }
  if (invalid.every((name) => unused.has(name)))
    parsed.metric = definition.getMetricSpec(parsed.values, trigger, owner);
  return { parsed, unused };
}

/** KEDA's name for the metric of the trigger at `index`. */
export function getExternalMetricName(index: number, metric: MetricSpec): string {
  return `s${index}-${metric.name.replace(/[/.:%()]/g, "-")}`;
}
