{{- $policy := .Values.networkPolicy | default dict }}
{{- if $policy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "keda-ts.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "keda-ts.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    {{- range $portName, $port := .Values.ports }}
    - ports:
        - port: {{ $port }}
      {{- with get $policy (print $portName "From") }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
  {{- with $policy.egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
