// Every rule that a finding can name. docs/admission.md and docs/lint.md describe each one.

export interface Rule {
  summary: string;
  /** The `reason` label under which KEDA counts this denial, where it has one. */
  kedaReason?: string;
  /** Denied as KEDA denies it, though a stored object still scales (always, or only in direct mode). */
  runs?: "always" | "direct";
}

const rules = {
  schema: { summary: "A field is missing, or has the wrong type or value." },
  "unknown-field": { summary: "The kind has no such field at this path." },
  unquoted: { summary: "A number or boolean is used where a string is required." },
  "old-form": { summary: "A field is deprecated or removed." },
  annotation: { summary: "An annotation is misspelled, misplaced or has a value that it cannot take." },
  "name-length": { summary: "The name is too long for a label value.", kedaReason: "name-too-long", runs: "direct" },
  "hpa-name": { summary: "The HPA's name is too long or invalid.", kedaReason: "hpa-name-too-long", runs: "direct" },
  "replica-bounds": { summary: "The replica bounds contradict each other.", kedaReason: "incorrect-replicas" },
  "idle-replicas": {
    summary: "idleReplicaCount conflicts with minReplicaCount, or with KEDA.",
    kedaReason: "incorrect-replicas",
  },
  "unused-setting": { summary: "A setting has no effect on this object." },
  "cooldown-bypass": { summary: "The cooldown takes the workload to idle past its scale-down rules." },
  "large-scale-down": { summary: "An update would at least halve the replica count." },
  behavior: { summary: "A scaling behavior is outside what the HPA accepts." },
  "wait-target": { summary: "The wait target is invalid, or no trigger can serve it.", runs: "always" },
  fallback: { summary: "The fallback cannot apply as written.", kedaReason: "incorrect-fallback", runs: "always" },
  "fallback-formula": { summary: "The fallback needs a formula.", kedaReason: "scaling-modifiers-fallback" },
  formula: { summary: "scalingModifiers cannot be evaluated, or omits a trigger.", kedaReason: "scaling-modifiers" },
  "resource-only": {
    summary: "cpu and memory alone cannot scale to zero, nor start Jobs.",
    kedaReason: "scale-to-zero-requirements-not-met",
    runs: "always",
  },
  "job-name": { summary: "A ScaledJob's name cannot label its Jobs.", kedaReason: "name-too-long" },
  "job-template": { summary: "The API server would reject every Job made from this template." },
  "job-field": { summary: "The Job template has a field that Kubernetes does not define.", runs: "always" },
  "job-strategy": { summary: "The scaling strategy does not run as written." },
  "trigger-type": { summary: "No such trigger type exists." },
  "trigger-unsupported": { summary: "KEDA supports this trigger type or option, and keda-ts does not." },
  "trigger-count": { summary: "An object has more than 200 triggers." },
  "trigger-name": { summary: "Two triggers have one name.", kedaReason: "incorrect-triggers" },
  "trigger-parameter": { summary: "A parameter is missing, malformed, or conflicts with another." },
  "trigger-key": { summary: "A metadata key is unknown, or belongs elsewhere." },
  "metric-type": { summary: "The trigger cannot have this metricType." },
  "cached-metrics": {
    summary: "This trigger has no reads to cache.",
    kedaReason: "incorrect-triggers",
    runs: "always",
  },
  "inline-secret": { summary: "A credential is written in the manifest." },
  authentication: { summary: "An authentication provider is unsupported or misconfigured." },
  "event-destination": { summary: "A CloudEventSource's destination is missing or cannot work." },
  "event-subscription": { summary: "A CloudEventSource both includes and excludes event types." },
  "target-kind": { summary: "The target's kind cannot be scaled." },
  "target-missing": { summary: "The target does not exist." },
  "not-scaled": { summary: "keda-ts leaves the namespace to KEDA, which does not watch it." },
  "other-scaled-object": { summary: "Another ScaledObject has this workload.", kedaReason: "other-scaled-object" },
  "shared-hpa-name": { summary: "Another ScaledObject has this HPA name.", kedaReason: "other-scaled-object-hpa" },
  "other-hpa": { summary: "An HPA already scales this workload.", kedaReason: "other-hpa" },
  "hpa-transfer": { summary: "A transfer does not name the HPA.", kedaReason: "transfer-ownership-missing-hpa-name" },
  "missing-requests": { summary: "Utilization has no request to compare with.", kedaReason: "missing-requests" },
  "container-missing": { summary: "The pod has no container of this name." },
  "variable-missing": { summary: "The container has no variable of this name." },
  "authentication-missing": { summary: "The TriggerAuthentication does not exist." },
  "authentication-parameter": {
    summary: "The TriggerAuthentication lacks a parameter, or gives a credential that is never sent.",
  },
  "certificate-verification": { summary: "The server's certificate is verified, and KEDA would accept any." },
  "secret-missing": { summary: "A Secret, a ConfigMap or one of their keys does not exist." },
  "secret-data": { summary: "A Secret's data is not base64." },
  unreadable: { summary: "The file cannot be read as manifests." },
  template: { summary: "The file holds a template or variable that has not been rendered." },
  "object-type": { summary: "apiVersion or kind is not one of KEDA's." },
  duplicate: { summary: "A key or an object is written twice, and the last one wins." },
} as const satisfies Record<string, Rule>;

export type RuleId = keyof typeof rules;
export const RULES: Readonly<Record<RuleId, Rule>> = rules;
