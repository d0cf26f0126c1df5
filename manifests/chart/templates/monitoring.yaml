{{- $rule := .Values.prometheusRule | default dict }}
{{- if $rule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "keda-ts.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "keda-ts.mergeLabels" (dict "root" . "extra" ($rule.labels | default dict)) | nindent 4 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- $dashboard := .Values.grafanaDashboard | default dict }}
{{- if $dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "keda-ts.name" . }}-dashboard
  namespace: {{ $dashboard.namespace | default .Release.Namespace | quote }}
  labels:
    {{- include "keda-ts.mergeLabels" (dict "root" . "extra" ($dashboard.labels | default (dict "grafana_dashboard" "1"))) | nindent 4 }}
data:
  keda-ts.json: {{ .Files.Get "files/dashboard.json" | fromJson | toJson | quote }}
{{- end }}
