{{- $name := include "keda-ts.name" . -}}
{{- if include "keda-ts.selfIssues" . -}}
# The server writes the data. The chart owns the Secret so that uninstalling deletes it.
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-certs
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "keda-ts.labels" . | nindent 4 }}
{{- else -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "keda-ts.metadata" . | nindent 2 }}
spec:
  secretName: {{ $name }}-tls
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  issuerRef:
    {{- .Values.certManager.issuerRef | default (dict "name" $name) | toYaml | nindent 4 }}
{{- if not .Values.certManager.issuerRef }}
---
# A long-lived CA, so that the API server trusts a renewed certificate before any pod serves it.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "keda-ts.metadata" . | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "keda-ts.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: {{ $name }}-root
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-root
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "keda-ts.labels" . | nindent 4 }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
