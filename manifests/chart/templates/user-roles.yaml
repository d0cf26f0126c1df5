{{- $name := include "keda-ts.name" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view
  labels:
    {{- include "keda-ts.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: {{ quote .Values.rbac.aggregate }}
rules:
  - apiGroups: [keda.sh]
    resources: [scaledobjects, scaledjobs]
    verbs: [get, list, watch]
  # Requests from kubectl keda to the controller. A response holds no secret.
  # Only a ClusterRoleBinding grants clusterexplanations, which cover every namespace.
  - apiGroups: [keda-ts.dev]
    resources: [explanations, clusterexplanations]
    verbs: [create, get, list, watch, delete]
  - apiGroups: [keda-ts.dev]
    resources: [scalinghistories]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-edit
  labels:
    {{- include "keda-ts.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: {{ quote .Values.rbac.aggregate }}
rules:
  # A TriggerAuthentication may hold a Vault token, so viewers do not see them.
  - apiGroups: [keda.sh]
    resources: [scaledobjects, scaledjobs, triggerauthentications]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # So may the URL of a CloudEventSource.
  - apiGroups: [eventing.keda.sh]
    resources: [cloudeventsources]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
