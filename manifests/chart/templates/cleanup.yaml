{{- if and .Values.cleanupOnUninstall (include "keda-ts.scales" .) }}
{{- $name := print (include "keda-ts.name" .) "-cleanup" }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $grant := dict "root" . "account" $name "annotations" $hook -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "keda-ts.labels" . | nindent 4 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
{{- include "keda-ts.grant" (merge (dict "name" $name "namespaces" .Values.watchNamespaces "rules" (include "keda-ts.rules.cleanup" .)) $grant) }}
{{- include "keda-ts.grant" (merge (dict "name" (print $name "-lease") "rules" (include "keda-ts.rules.kedaLease" .)) $grant) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "keda-ts.labels" . | nindent 4 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
    helm.sh/hook-weight: "1"
spec:
  backoffLimit: 3
  template:
    {{- /* Without the selector's labels, so that the Service and NetworkPolicy do not select this pod. */}}
    {{- with omit (include "keda-ts.labels" . | fromYaml) "app.kubernetes.io/name" "app.kubernetes.io/instance" }}
    metadata:
      labels:
        {{- toYaml . | nindent 8 }}
    {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "keda-ts.pod" . | nindent 6 }}
      containers:
        - name: cleanup
          {{- include "keda-ts.container" . | nindent 10 }}
          args:
            - cleanup
            - --namespace={{ .Release.Namespace }}
            {{- with .Values.kedaNamespace }}
            - --keda-namespace={{ . }}
            {{- end }}
            {{- with .Values.kedaNamespaces }}
            - --keda-namespaces={{ join "," . }}
            {{- end }}
            {{- range .Values.watchNamespaces }}
            - --watch-namespaces={{ . }}
            {{- end }}
            {{- with .Values.controller.selector }}
            - {{ print "--selector=" . | quote }}
            {{- end }}
{{- end }}
