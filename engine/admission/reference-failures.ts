// Predicts, from names and keys alone, whether the controller fails a trigger's reads over a dangling reference.
import type { Trigger } from "../api/common.ts";
import type { ScalableObject } from "../api/scalable.ts";
import {
  createDangling,
  formatKeyTarget,
  type ReferenceTrace,
  type TracedValue,
  traceLookup,
} from "../credentials/lookup.ts";
import type { DataKind } from "../kube/secret-reader.ts";
import { checkReferences, getStoredReferences } from "../triggers/reference-check.ts";
import type { ClusterView } from "./cluster-view.ts";
import { sanitizeForMessage } from "./finding.ts";

type KeyRef = Record<"name" | "key", string>;

/** Validation has no access to values, so a reference counts as set unless it is known to be missing. */
const ASSUMED_SET: TracedValue = { result: { value: "set" }, lookups: [] };

function traceKey(view: ClusterView, kind: DataKind, namespace: string, { name, key }: KeyRef): TracedValue {
  const { found: keys, notFoundReason, mayExistElsewhere } = view.getDataKeys(kind, namespace, name);
  if (keys ? keys.includes(key) : !notFoundReason || mayExistElsewhere) return ASSUMED_SET;
  const reason = keys ? `has no key ${sanitizeForMessage(key)}` : notFoundReason;
  const result = createDangling(`${kind} ${namespace}/${sanitizeForMessage(name)} ${reason}`);
  return traceLookup(formatKeyTarget(kind, namespace, name, key), result);
}

export function predictsFailedReads(object: ScalableObject, trigger: Trigger, view: ClusterView): boolean {
  if (!trigger.authenticationRef) return false;
  const { namespace = "" } = object.metadata;
  const { name, kind = "TriggerAuthentication" } = trigger.authenticationRef;
  const { found, notFoundReason, mayExistElsewhere } = view.getAuthentication(kind, namespace, name);
  const variables = Object.entries(trigger.metadata).filter(([key]) => key.endsWith("FromEnv"));
  const env = new Map(variables.map(([, variable]) => [variable.trim(), ASSUMED_SET]));
  const trace: ReferenceTrace = { auth: new Map(), env };
  if (notFoundReason && !mayExistElsewhere) {
    const missing = `${kind} ${sanitizeForMessage(name)} ${notFoundReason}`;
    trace.authentication = { target: `${kind}/${namespace}/${name}`, missing };
  } else if (found && kind === "TriggerAuthentication") {
    const { configMapTargetRef = [], secretTargetRef = [], hashiCorpVault, boundServiceAccountToken = [] } = found.spec;
    for (const ref of configMapTargetRef) trace.auth.set(ref.parameter, traceKey(view, "ConfigMap", namespace, ref));
    for (const ref of secretTargetRef) trace.auth.set(ref.parameter, traceKey(view, "Secret", namespace, ref));
    for (const { parameter } of [...(hashiCorpVault?.secrets ?? []), ...boundServiceAccountToken])
      trace.auth.set(parameter, ASSUMED_SET);
  }
  return checkReferences(trigger, trace, new Set(getStoredReferences(object))).error !== undefined;
}
