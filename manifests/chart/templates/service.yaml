apiVersion: v1
kind: Service
metadata:
  {{- include "keda-ts.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "keda-ts.selector" . | nindent 4 }}
  ports:
    - name: https
      port: {{ .Values.ports.https }}
      targetPort: https
    - name: http
      port: {{ .Values.ports.http }}
      targetPort: http
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "keda-ts.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "keda-ts.mergeLabels" (dict "root" . "extra" .Values.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "keda-ts.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      {{- range $key, $rules := pick .Values.serviceMonitor "relabelings" "metricRelabelings" }}
      {{- if $rules }}
      {{- dict $key $rules | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
