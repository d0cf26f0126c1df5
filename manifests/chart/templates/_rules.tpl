{{/* In every watched namespace. */}}
{{- define "keda-ts.rules.watched" }}
- apiGroups: [keda.sh]
  resources: [scaledobjects, scaledjobs, triggerauthentications]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [{{ if not .Values.rbac.restrictSecretAccess }}secrets, {{ end }}configmaps, limitranges]
  verbs: [get, list, watch]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [get, list, watch]
{{- $scaleVerbs := ternary "[get]" "[get, patch, update]" (empty (include "keda-ts.scales" .)) }}
{{- $builtIn := list (dict "apiGroup" "apps" "kind" "deployments") (dict "apiGroup" "apps" "kind" "statefulsets") }}
{{- range concat $builtIn .Values.rbac.scaledRefKinds }}
{{- $resource := include "keda-ts.plural" .kind }}
- apiGroups: [{{ quote .apiGroup }}]
  resources: [{{ quote $resource }}]
  verbs: [get, list, watch]
- apiGroups: [{{ quote .apiGroup }}]
  resources: [{{ printf "%s/scale" $resource | quote }}]
  verbs: {{ $scaleVerbs }}
{{- end }}
{{- if .Values.controller.enabled }}
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [get]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [metrics.k8s.io]
  resources: [pods]
  verbs: [list]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [keda-ts.dev]
  resources: [explanations]
  verbs: [get, list, watch, delete]
- apiGroups: [keda-ts.dev]
  resources: [explanations/status]
  verbs: [patch]
{{- end }}
{{- if include "keda-ts.scales" . }}
- apiGroups: [keda.sh]
  resources:
    - scaledobjects
    - scaledobjects/status
    - scaledjobs
    - scaledjobs/status
    - triggerauthentications
    - triggerauthentications/status
  verbs: [patch]
- apiGroups: [eventing.keda.sh]
  resources: [cloudeventsources]
  verbs: [list, watch, patch]
- apiGroups: [eventing.keda.sh]
  resources: [cloudeventsources/status]
  verbs: [patch]
- apiGroups: [keda.sh]
  resources: [scaledobjects/finalizers, scaledjobs/finalizers]
  verbs: [update]
- apiGroups: [keda-ts.dev]
  resources: [scalinghistories]
  verbs: [get, list, create, update]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [create, patch, delete]
{{- if include "keda-ts.isNotFalse" .Values.rbac.patchPods }}
- apiGroups: [""]
  resources: [pods]
  verbs: [patch]
{{- end }}
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: {{ ternary "[create, update, patch, delete]" "[delete]" (eq .Values.mode "hpa") }}
{{- end }}
{{- end }}

{{- define "keda-ts.rules.cluster" }}
- apiGroups: [keda.sh]
  resources: [clustertriggerauthentications]
  verbs: [get, list, watch]
{{- include "keda-ts.rules.kedaLease" . }}
{{- if .Values.controller.enabled }}
- apiGroups: [keda-ts.dev]
  resources: [clusterexplanations]
  verbs: [get, list, watch, delete]
- apiGroups: [keda-ts.dev]
  resources: [clusterexplanations/status]
  verbs: [patch]
{{- end }}
{{- if include "keda-ts.scales" . }}
- apiGroups: [keda.sh]
  resources: [clustertriggerauthentications, clustertriggerauthentications/status]
  verbs: [patch]
- apiGroups: [eventing.keda.sh]
  resources: [clustercloudeventsources]
  verbs: [list, watch, patch]
- apiGroups: [eventing.keda.sh]
  resources: [clustercloudeventsources/status]
  verbs: [patch]
{{- end }}
{{- if not .Values.watchNamespaces }}
- apiGroups: [eventing.keda.sh]
  resources: [cloudeventsources, clustercloudeventsources]
  verbs: [list]
{{- end }}
{{- if include "keda-ts.selfIssues" . }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ include "keda-ts.name" . }}, {{ include "keda-ts.name" . }}-crds]
  verbs: [get, patch]
{{- end }}
{{- if include "keda-ts.servesMetrics" . }}
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- if include "keda-ts.selfIssues" . }}
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1beta1.external.metrics.k8s.io]
  verbs: [get, patch]
{{- end }}
{{- end }}
{{- end }}

{{/* In the release's namespace. */}}
{{- define "keda-ts.rules.own" }}
{{- if and .Values.watchNamespaces .Values.webhook.enabled }}
{{- /* To find which namespaces KEDA's operator watches. */}}
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list]
{{- end }}
{{- if .Values.controller.enabled }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
{{- end }}
{{- if include "keda-ts.selfIssues" . }}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ include "keda-ts.name" . }}-certs]
  verbs: [get, update]
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
{{- end }}
{{- end }}

{{- define "keda-ts.rules.clusterObjects" }}
- apiGroups: [""]
  resources: [secrets, configmaps]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [serviceaccounts]
  verbs: [get]
{{- end }}

{{- define "keda-ts.rules.frontProxy" }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [extension-apiserver-authentication]
  verbs: [get]
{{- end }}

{{- define "keda-ts.rules.token" }}
- apiGroups: [""]
  resources: [serviceaccounts/token]
  resourceNames: [{{ quote .name }}]
  verbs: [create]
{{- end }}

{{- define "keda-ts.rules.kedaLease" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [operator.keda.sh]
  verbs: [get, list, watch]
- apiGroups: [apiregistration.k8s.io]
  resources: [apiservices]
  resourceNames: [v1beta1.external.metrics.k8s.io]
  verbs: [get, list, watch]
{{- end }}

{{- define "keda-ts.rules.cleanup" }}
- apiGroups: [keda.sh]
  resources: [scaledobjects]
  verbs: [get, list, patch]
{{- end }}
