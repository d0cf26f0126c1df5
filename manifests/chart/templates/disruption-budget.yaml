{{- $budget := .Values.podDisruptionBudget | default dict }}
{{- if include "keda-ts.isNotFalse" $budget.enabled }}
{{- $limits := dict }}
{{- range $key, $value := pick $budget "minAvailable" "maxUnavailable" }}
{{- if not (kindIs "invalid" $value) }}{{ $_ := set $limits $key $value }}{{ end }}
{{- end }}
{{- if gt (len $limits) 1 }}
{{- fail "podDisruptionBudget takes minAvailable or maxUnavailable, not both" }}
{{- end -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "keda-ts.metadata" . | nindent 2 }}
spec:
  {{- $limits | default (dict "maxUnavailable" 1) | toYaml | nindent 2 }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "keda-ts.selector" . | nindent 6 }}
{{- end }}
