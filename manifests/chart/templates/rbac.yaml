{{- $name := include "keda-ts.name" . -}}
{{- if include "keda-ts.isNotFalse" .Values.serviceAccount.create -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "keda-ts.serviceAccountName" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "keda-ts.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- else if not .Values.serviceAccount.name }}
{{- fail "serviceAccount.create=false requires serviceAccount.name" }}
{{- end }}

{{- include "keda-ts.grant" (dict "root" . "name" $name "namespaces" .Values.watchNamespaces "rules" (include "keda-ts.rules.watched" .)) }}
{{- include "keda-ts.grant" (dict "root" . "name" (print $name "-cluster") "rules" (include "keda-ts.rules.cluster" .)) }}
{{- with include "keda-ts.rules.own" . }}
{{- include "keda-ts.grant" (dict "root" $ "name" (print $name "-own") "namespaces" (list $.Release.Namespace) "rules" .) }}
{{- end }}
{{- if or .Values.watchNamespaces .Values.rbac.restrictSecretAccess }}
{{- $namespaces := list (.Values.clusterObjectNamespace | default .Release.Namespace) }}
{{- include "keda-ts.grant" (dict "root" . "name" (print $name "-cluster-objects") "namespaces" $namespaces "rules" (include "keda-ts.rules.clusterObjects" .)) }}
{{- end }}
{{- range .Values.rbac.serviceAccountTokens }}
{{- include "keda-ts.grant" (dict "root" $ "name" (print $name "-token-" .name) "namespaces" (list .namespace) "rules" (include "keda-ts.rules.token" .)) }}
{{- end }}
