// Validates TriggerAuthentications, and that each trigger receives its required parameters.

import type { Trigger } from "../../api/common.ts";
import type { ScalableObject } from "../../api/scalable.ts";
import type { AuthenticationSpec, TriggerAuthentication } from "../../api/trigger-authentication.ts";
import defer * as providers from "../../credentials/providers/registry.ts";
import type { SecretReference } from "../../credentials/providers/secret-manager.ts";
import type { DataKind } from "../../kube/secret-reader.ts";
import { getSources, migrateDeprecatedFields } from "../../triggers/parse.ts";
import { describeUnsupportedIdentity, findTrigger } from "../../triggers/registry.ts";
import { findClosestMatch, formatSuggestion } from "../../util/closest-match.ts";
import { type ClusterView, reportNotFound } from "../cluster-view.ts";
import { type FieldPath, type FindingReporter, sanitizeForMessage } from "../finding.ts";
import defer * as referenceFailures from "../reference-failures.ts";
import { checkCertificateVerification } from "./certificate-verification.ts";
import { getNames } from "./trigger-keys.ts";
import { createTriggerReporter } from "./triggers.ts";
import { describeUnusedCredentials } from "./unused-credentials.ts";

export interface DataReference {
  kind: DataKind;
  name: string;
  key: string;
  path: FieldPath;
}

export function getDataReferences(spec: AuthenticationSpec): DataReference[] {
  const getReferences = (kind: DataKind, field: "secretTargetRef" | "configMapTargetRef"): DataReference[] =>
    (spec[field] ?? []).map(({ name, key }, index) => ({ kind, name, key, path: ["spec", field, index] }));
  const logins: [reference: SecretReference | undefined, ...path: string[]][] = [
    [spec.oauth2?.clientSecret, "oauth2", "clientSecret"],
    [spec.azureKeyVault?.credentials?.clientSecret, "azureKeyVault", "credentials", "clientSecret"],
    [spec.gcpSecretManager?.credentials?.clientSecret, "gcpSecretManager", "credentials", "clientSecret"],
    [spec.awsSecretManager?.credentials?.accessKey, "awsSecretManager", "credentials", "accessKey"],
    [spec.awsSecretManager?.credentials?.accessSecretKey, "awsSecretManager", "credentials", "accessSecretKey"],
  ];
  return [
    ...getReferences("Secret", "secretTargetRef"),
    ...getReferences("ConfigMap", "configMapTargetRef"),
    ...logins.flatMap(([reference, ...fields]): DataReference[] => {
      const path = ["spec", ...fields, "valueFrom", "secretKeyRef"];
      return reference ? [{ kind: "Secret", ...reference.valueFrom.secretKeyRef, path }] : [];
    }),
  ];
}

function checkData(owner: TriggerAuthentication, view: ClusterView, report: FindingReporter): void {
  const namespace =
    owner.kind === "TriggerAuthentication" ? (owner.metadata.namespace ?? "") : view.clusterObjectNamespace;
  const seen = new Set<string>();
  for (const { kind, name, key, path } of getDataReferences(owner.spec)) {
    const label = `${kind} ${namespace}/${sanitizeForMessage(name)}`;
    const keys = view.getDataKeys(kind, namespace, name);
    if (!seen.has(label)) reportNotFound(keys, label, "secret-missing", [...path, "name"], report);
    seen.add(label);
    if (!keys.found || keys.found.includes(key)) continue;
    const message = `${label} has no key ${sanitizeForMessage(key)}${formatSuggestion(key, keys.found)}`;
    report("warning", "secret-missing", [...path, "key"], message);
  }
}

export function checkAuthentication(object: TriggerAuthentication, view: ClusterView, report: FindingReporter): void {
  for (const { severity, path, message } of providers.validateAuthentication(object.spec, object.kind)) {
    report(severity, "authentication", ["spec", ...path], message);
  }
  checkData(object, view, report);
}

function checkParameters(trigger: Trigger, owner: TriggerAuthentication, label: string, report: FindingReporter): void {
  const definition = findTrigger(trigger.type);
  const provided = providers.listParameters(owner.spec);
  if (!definition || !provided) return;
  const reportWarning = (message: string): void =>
    report("warning", "authentication-parameter", ["authenticationRef", "name"], message, owner);
  const { metadata } = migrateDeprecatedFields(definition, trigger);
  const authParameters = Object.entries(definition.parameters).filter(([, item]) => getSources(item).includes("auth"));
  const known = new Set(authParameters.flatMap(([name, parameter]) => getNames(name, parameter)));
  const unused = provided.filter((name) => !known.has(name));
  for (const [name, parameter] of authParameters) {
    const isSet = (item: string): unknown => provided.includes(item) || metadata[item] || metadata[`${item}FromEnv`];
    if (getNames(name, parameter).some(isSet)) continue;
    // A TriggerAuthentication may serve several types, so only a required name or a case difference is a typo.
    const typo = parameter.required
      ? findClosestMatch(name, unused)
      : unused.find((item) => item.toLowerCase() === name.toLowerCase());
    const ignored = typo && `${sanitizeForMessage(typo)}, which a ${trigger.type} trigger ignores`;
    if (ignored) reportWarning(`${label} gives ${ignored}; did you mean ${name}?`);
    else if (parameter.required) reportWarning(`${name} is required, and neither this trigger nor ${label} gives it`);
  }
}

export function checkAuthenticationRefs(object: ScalableObject, view: ClusterView, report: FindingReporter): void {
  const { namespace = "" } = object.metadata;
  for (const [index, trigger] of object.spec.triggers.entries()) {
    if (!trigger.authenticationRef?.name) continue;
    const { name, kind = "TriggerAuthentication" } = trigger.authenticationRef;
    const reportTrigger = createTriggerReporter(index, report);
    const path = ["authenticationRef", "name"];
    const label = `${kind} ${sanitizeForMessage(name)}`;
    const lookup = view.getAuthentication(kind, namespace, name);
    const failurePrefix = referenceFailures.predictsFailedReads(object, trigger, view)
      ? "every read of this trigger fails: "
      : "";
    reportNotFound(lookup, `${failurePrefix}${label}`, "authentication-missing", path, reportTrigger);
    if (!lookup.found) continue;
    const unsupported =
      findTrigger(trigger.type) && describeUnsupportedIdentity(trigger.type, lookup.found.spec.podIdentity?.provider);
    if (unsupported) reportTrigger("unsupported", "trigger-unsupported", path, unsupported, lookup.found);
    checkParameters(trigger, lookup.found, label, reportTrigger);
    checkCertificateVerification(trigger, lookup.found.spec, reportTrigger);
    for (const message of describeUnusedCredentials(object, trigger, lookup.found.spec)) {
      reportTrigger("warning", "authentication-parameter", path, `${label} ${message}`, lookup.found);
    }
    // The keys of a ClusterTriggerAuthentication's Secrets must not be disclosed to tenants.
    if (kind !== "TriggerAuthentication") continue;
    checkData(lookup.found, view, (severity, rule, _, message) => {
      const prefix = failurePrefix || `${label} cannot be read: `;
      if (severity !== "note") reportTrigger(severity, rule, path, `${prefix}${message}`, lookup.found);
    });
  }
}
