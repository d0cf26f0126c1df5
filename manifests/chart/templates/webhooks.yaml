{{- if .Values.webhook.enabled }}
{{- range .Files.Get "files/webhooks.yaml" | fromYamlArray }}
{{- $service := dict "name" (include "keda-ts.name" $) "namespace" $.Release.Namespace "port" $.Values.ports.https "path" .path }}
{{- $entry := merge (pick $.Values.webhook "failurePolicy" "timeoutSeconds") (dict "clientConfig" (dict "service" $service)) .entry }}
{{- $selector := $.Values.webhook.namespaceSelector | default dict | deepCopy }}
{{- with $.Values.watchNamespaces }}
{{- $watched := dict "key" "kubernetes.io/metadata.name" "operator" "In" "values" . }}
{{- $_ := set $selector "matchExpressions" (append ($selector.matchExpressions | default list) $watched) }}
{{- end }}
{{- with $selector }}{{ $_ := set $entry "namespaceSelector" . }}{{ end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ .kind }}
metadata:
  name: {{ include "keda-ts.name" $ }}
  {{- include "keda-ts.registration" $ | nindent 2 }}
webhooks:
  {{- list $entry | toYaml | nindent 2 }}
{{- end }}
{{- end }}
