// Errors that the API server rejects before it calls a webhook, so only lint can report them.

import { isCloudEventSource, KEDA_RESOURCE_KINDS } from "../../engine/admission/cluster-view.ts";
import {
  type Finding,
  type FindingReporter,
  getValueAtPath,
  isError,
  isRecord,
  sanitizeForMessage,
} from "../../engine/admission/finding.ts";
import { OBJECT_NAME } from "../../engine/admission/rules/schema.ts";
import { KEDA_API_VERSION, type KubeObject } from "../../engine/api/common.ts";
import { API } from "../../engine/api/paths.ts";
import { findClosestMatch } from "../../engine/util/closest-match.ts";

const MAX_NAME_LENGTH = 253;
const VARIABLE = /\$\{\w[^}]*\}/;

/** Whether the object is one of KEDA's six kinds, or is meant to be. */
export function isKedaManifest({ apiVersion, kind }: KubeObject): boolean {
  if (typeof apiVersion === "string" && /^(eventing\.)?keda\.(sh|k8s\.io)(\/|$)/i.test(apiVersion)) return true;
  if (!KEDA_RESOURCE_KINDS.includes(kind ?? "")) return false;
  return typeof apiVersion !== "string" || /keda|^(apps\/)?v1/i.test(apiVersion);
}

export function checkIdentity(object: KubeObject, report: FindingReporter): void {
  const { apiVersion, kind = "", metadata } = object;
  const expected = isCloudEventSource({ kind }) ? API.CloudEventSource.apiVersion : KEDA_API_VERSION;
  if (apiVersion !== expected) report("error", "object-type", ["apiVersion"], `apiVersion must be ${expected}`);
  if (!KEDA_RESOURCE_KINDS.includes(kind)) {
    const closestMatch = findClosestMatch(String(kind), KEDA_RESOURCE_KINDS);
    const advice = closestMatch ? `did you mean ${closestMatch}?` : `it has ${KEDA_RESOURCE_KINDS.join(", ")}`;
    report("error", "object-type", ["kind"], `keda.sh has no kind "${sanitizeForMessage(String(kind))}"; ${advice}`);
  }
  const { name } = metadata;
  if (!name && !getValueAtPath(metadata, ["generateName"]))
    report("error", "schema", ["metadata", "name"], "name is required");
  if (name && typeof name === "string" && (name.length > MAX_NAME_LENGTH || !OBJECT_NAME.test(name))) {
    report("error", "schema", ["metadata", "name"], "a name has only lower-case letters, digits, dashes and dots");
  }
}

export function checkSecretData(secret: KubeObject, report: FindingReporter): void {
  const data = getValueAtPath(secret, ["data"]);
  // SOPS decrypts its files before they are applied.
  if (!isRecord(data) || "sops" in secret) return;
  for (const [key, value] of Object.entries(data)) {
    const text = typeof value === "string" ? value.replace(/[\r\n]/g, "") : "?";
    if (text.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(text)) continue;
    const message = "values under data must be base64: encode this, or move it to stringData";
    report("error", "secret-data", ["data", key], message);
  }
}

/** Flux and envsubst substitute `${NAME}` later, so an error in such a value is only a warning. */
export function downgradeIfTemplated(found: Finding, object: KubeObject): Finding {
  const value = isError(found) ? getValueAtPath(object, found.pathSegments) : undefined;
  if (typeof value !== "string" || !VARIABLE.test(value)) return found;
  const message = "this holds a variable, so it cannot be checked: substitute it before lint, and before applying";
  return { ...found, severity: "warning", rule: "template", message };
}
