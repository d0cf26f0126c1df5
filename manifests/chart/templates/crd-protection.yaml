{{- /* Rendered whatever webhook.enabled and webhook.failurePolicy say, because it prevents data loss. */}}
{{- $name := include "keda-ts.name" . }}
{{- $webhook := .Files.Get "files/crd-protection.yaml" | fromYaml }}
{{- $service := dict "name" $name "namespace" .Release.Namespace "port" .Values.ports.https "path" $webhook.path }}
{{- $metadata := include "keda-ts.registration" . | fromYaml }}
{{- $namespaces := list .Release.Namespace .Values.kedaNamespace | compact | uniq | join "," }}
{{- $_ := set $metadata "annotations" (merge (dict "keda-ts.dev/lease-namespaces" $namespaces) ($metadata.annotations | default dict)) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}-crds
  {{- toYaml $metadata | nindent 2 }}
webhooks:
  {{- list (merge (dict "clientConfig" (dict "service" $service)) $webhook.entry) | toYaml | nindent 2 }}
