{{- define "keda-ts.name" -}}
{{- ternary .Release.Name (printf "%s-keda-ts" .Release.Name) (contains "keda-ts" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{- define "keda-ts.selector" -}}
app.kubernetes.io/name: keda-ts
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* The chart's labels, "extra" and commonLabels, in that order of precedence. */}}
{{- define "keda-ts.mergeLabels" -}}
{{- $labels := include "keda-ts.selector" .root | fromYaml }}
{{- $_ := set $labels "app.kubernetes.io/version" .root.Chart.AppVersion }}
{{- range list .extra .root.Values.commonLabels }}
{{- range $key, $value := . }}
{{- if not (hasKey $labels $key) }}{{ $_ := set $labels $key (toString $value) }}{{ end }}
{{- end }}
{{- end }}
{{- toYaml $labels }}
{{- end -}}

{{- define "keda-ts.labels" -}}
{{- include "keda-ts.mergeLabels" (dict "root" .) }}
{{- end -}}

{{- define "keda-ts.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (include "keda-ts.name" .) -}}
{{- end -}}

{{/* The metadata of an object in the release's namespace with the release's name. */}}
{{- define "keda-ts.metadata" -}}
name: {{ include "keda-ts.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "keda-ts.labels" . | nindent 2 }}
{{- end -}}

{{/* The resource name of a Kind. A lower-case argument is already a resource name. */}}
{{- define "keda-ts.plural" -}}
{{- if eq . (lower .) }}{{ . }}
{{- else if regexMatch "[^aeiou]y$" . }}{{ lower . | trimSuffix "y" }}ies
{{- else if regexMatch "(s|x|ch|sh)$" . }}{{ lower . }}es
{{- else }}{{ lower . }}s
{{- end -}}
{{- end -}}

{{/* For a boolean value whose default is true: "true" unless it is false. */}}
{{- define "keda-ts.isNotFalse" -}}
{{- if ne (toString .) "false" }}true{{ end -}}
{{- end -}}

{{- define "keda-ts.scales" -}}
{{- if and .Values.controller.enabled (not .Values.controller.observe) }}true{{ end -}}
{{- end -}}

{{- define "keda-ts.servesMetrics" -}}
{{- if and (eq .Values.mode "hpa") (include "keda-ts.scales" .) }}true{{ end -}}
{{- end -}}

{{- define "keda-ts.selfIssues" -}}
{{- if not .Values.certManager.enabled }}true{{ end -}}
{{- end -}}

{{- define "keda-ts.registration" -}}
labels:
  {{- include "keda-ts.labels" . | nindent 2 }}
{{- if .Values.certManager.enabled }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ include "keda-ts.name" . }}
{{- end }}
{{- end -}}

{{/* The pod spec fields that the server and the cleanup Job share. */}}
{{- define "keda-ts.pod" -}}
{{- $values := dict "securityContext" .Values.podSecurityContext -}}
{{- $values = merge $values (pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName") -}}
enableServiceLinks: false
{{- range $key, $value := $values }}
{{- if $value }}
{{ dict $key $value | toYaml }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "keda-ts.container" -}}
{{- with .Values.image.digest -}}
image: {{ printf "%s@%s" $.Values.image.repository . | quote }}
{{- else -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
{{- end }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
{{ pick .Values "resources" "securityContext" | toYaml }}
{{- end -}}

{{/* The server's variables. An entry of .Values.env replaces a generated one of the same name. */}}
{{- define "keda-ts.env" -}}
{{- $proxy := .Values.proxy | default dict }}
{{- $generated := dict "HTTP_PROXY" $proxy.httpProxy "HTTPS_PROXY" $proxy.httpsProxy "KEDA_HTTP_MIN_TLS_VERSION" .Values.controller.minTlsVersion }}
{{- if or $proxy.httpProxy $proxy.httpsProxy $proxy.noProxy }}
{{- $inCluster := list "$(KUBERNETES_SERVICE_HOST)" ".svc" ".cluster.local" }}
{{- $_ := set $generated "NO_PROXY" (concat ($proxy.noProxy | default list) $inCluster | join ",") }}
{{- end }}
{{- range .Values.env }}{{ $_ := unset $generated .name }}{{ end }}
{{- $env := .Values.env | default list }}
{{- range $name, $value := $generated }}
{{- if $value }}{{ $env = append $env (dict "name" $name "value" $value) }}{{ end }}
{{- end }}
{{- with $env }}{{ toYaml . }}{{ end }}
{{- end -}}

{{/*
Grants "rules" to the ServiceAccount "account", under "name": in each of "namespaces", or with none across the cluster.
*/}}
{{- define "keda-ts.grant" -}}
{{- range $namespace := .namespaces | default (list "") | uniq }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- range $isBinding := list false true }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}{{ if $isBinding }}Binding{{ end }}
metadata:
  name: {{ $.name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "keda-ts.labels" $.root | nindent 4 }}
  {{- with $.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- if $isBinding }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $.name }}
subjects:
  - kind: ServiceAccount
    name: {{ $.account | default (include "keda-ts.serviceAccountName" $.root) }}
    namespace: {{ $.root.Release.Namespace | quote }}
{{- else }}
rules:
  {{- $.rules | trim | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
{{- end -}}
