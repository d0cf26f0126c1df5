// Lookups of keys, with the trace that triggers/reference-check.ts needs to detect dangling references.
import {
  type DataKind,
  describeRestriction,
  getReferenceKey,
  type SecretData,
  type SecretReader,
} from "../kube/secret-reader.ts";
import { TriggerError } from "../util/errors.ts";
import { getErrorMessage } from "../util/messages.ts";

/** A value, or the reason that it is missing. `isFatal`: the pod could not start either. */
export type LookupResult = ({ value: string } | { missing: string; isFatal?: boolean }) & {
  /** Names an object or key that the value depends on, and that does not exist. */
  dangling?: string;
};

/** `target` names the requested object and key, and never contains a value. `missing` is unset if it has a value. */
export type ReferenceLookup = { target: string; missing?: string };

/** A value with every lookup that determined it. `isImplicit`: no manifest names it, so its absence is not reported. */
export type TracedValue = { result: LookupResult; lookups: ReferenceLookup[]; isImplicit?: boolean };

export interface ReferenceTrace {
  /** The lookup of `authenticationRef`. */
  authentication?: ReferenceLookup;
  /** By parameter name. */
  auth: Map<string, TracedValue>;
  /** By variable name. */
  env: Map<string, TracedValue>;
}

export function traceLookup(target: string, result: LookupResult): TracedValue {
  return { result, lookups: ["value" in result ? { target } : { target, missing: result.missing }] };
}

export function createDangling(reason: string): LookupResult {
  return { missing: reason, dangling: reason };
}

export function formatKeyTarget(kind: DataKind, namespace: string, name: string, key: string): string {
  return `${getReferenceKey(kind, namespace, name)}/${key}`;
}

/** Reads Secrets and ConfigMaps for one trigger, and records their cache keys in `dependsOn`. */
export class TrackingSecretReader {
  readonly dependsOn = new Set<string>();

  constructor(private readonly secrets: SecretReader) {}

  describeRestriction(kind: DataKind, namespace: string): string | undefined {
    return describeRestriction(this.secrets, kind, namespace);
  }

  async getData(kind: DataKind, namespace: string, name: string): Promise<SecretData | undefined> {
    this.dependsOn.add(getReferenceKey(kind, namespace, name));
    try {
      return await this.secrets[kind === "Secret" ? "getSecret" : "getConfigMap"](namespace, name);
    } catch (error) {
      throw new TriggerError("unavailable", `${kind} ${namespace}/${name} cannot be read: ${getErrorMessage(error)}`);
    }
  }

  async getKey(kind: DataKind, namespace: string, { name, key }: { name: string; key: string }): Promise<LookupResult> {
    if (!name) return { missing: `the reference to a ${kind} has no name` };
    const data = await this.getData(kind, namespace, name);
    if (!data) return { ...createDangling(formatNotFound(kind, namespace, name)), isFatal: true };
    return getDataKey(data, key, `${kind} ${namespace}/${name}`);
  }
}

export function formatNotFound(kind: string, namespace: string | undefined, name: string): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name} does not exist`;
}

export function getDataKey(data: Readonly<Record<string, unknown>>, key: string, objectLabel: string): LookupResult {
  if (!Object.hasOwn(data, key)) return createDangling(`${objectLabel} has no key ${key}`);
  const value = data[key];
  if (typeof value !== "string") return createDangling(`key ${key} of ${objectLabel} is not a string`);
  return value.trim() ? { value } : { missing: `key ${key} of ${objectLabel} is empty` };
}
