{{- $name := include "keda-ts.name" . -}}
{{- $controller := .Values.controller -}}
{{- $mountsCertificate := .Values.certManager.enabled -}}
{{- if not (or $controller.enabled .Values.webhook.enabled) }}
{{- fail "controller.enabled and webhook.enabled are both false, which leaves nothing to run" }}
{{- end }}
{{- if and $controller.observe (not $controller.enabled) }}
{{- fail "controller.observe needs controller.enabled" }}
{{- end }}
{{- if and .Values.kedaNamespaces (include "keda-ts.servesMetrics" .) }}
{{- fail "kedaNamespaces requires mode=direct, because KEDA serves external.metrics.k8s.io" }}
{{- end }}
{{- $selector := dict "matchLabels" (include "keda-ts.selector" . | fromYaml) }}
{{- /* With hostNetwork, a surge pod cannot share a node's ports with an old pod. */}}
{{- $noSurge := dict "type" "RollingUpdate" "rollingUpdate" (dict "maxSurge" 0 "maxUnavailable" 1) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "keda-ts.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- with .Values.strategy | default (ternary $noSurge dict .Values.hostNetwork) }}
  strategy:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "keda-ts.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "keda-ts.mergeLabels" (dict "root" . "extra" .Values.podLabels) | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- range $key, $value := . }}
        {{ $key }}: {{ quote $value }}
        {{- end }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "keda-ts.serviceAccountName" . }}
      {{- include "keda-ts.pod" . | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- $byNode := dict "topologyKey" "kubernetes.io/hostname" "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" "matchLabelKeys" (list "pod-template-hash") }}
        {{- range .Values.topologySpreadConstraints | default (list $byNode) }}
        {{- list (set (deepCopy .) "labelSelector" (.labelSelector | default $selector)) | toYaml | nindent 8 }}
        {{- end }}
      containers:
        - name: keda-ts
          {{- include "keda-ts.container" . | nindent 10 }}
          args:
            - serve
            - --name={{ $name }}
            - --mode={{ .Values.mode }}
            - --webhook-port={{ .Values.ports.https }}
            - --http-port={{ .Values.ports.http }}
            {{- range $flag, $value := dict
              "log-level" .Values.logLevel
              "watch-namespaces" (join "," .Values.watchNamespaces)
              "cluster-object-namespace" .Values.clusterObjectNamespace
              "keda-namespace" .Values.kedaNamespace
              "keda-namespaces" (join "," .Values.kedaNamespaces)
              "shard" $controller.shard
              "selector" $controller.selector
              "allow-identity" (join "," $controller.allowIdentity)
              "auth-file-root" $controller.authFileRoot
              "http-timeout" $controller.httpTimeout
              "sync-period" $controller.syncPeriod
              "certificate-dir" (ternary "" "/certs" (empty $mountsCertificate))
            }}
            {{- if $value }}
            - {{ printf "--%s=%s" $flag $value | quote }}
            {{- end }}
            {{- end }}
            {{- range $flag, $isOn := dict
              "no-webhook" (not .Values.webhook.enabled)
              "protect-crds" (not .Values.webhook.enabled)
              "no-controller" (not $controller.enabled)
              "observe" $controller.observe
              "restrict-secret-access" .Values.rbac.restrictSecretAccess
              "allow-link-local" $controller.allowLinkLocal
            }}
            {{- if $isOn }}
            - --{{ $flag }}
            {{- end }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with include "keda-ts.env" . }}
          env:
            {{- . | nindent 12 }}
          {{- end }}
          ports:
            - name: https
              containerPort: {{ .Values.ports.https }}
            - name: http
              containerPort: {{ .Values.ports.http }}
          readinessProbe:
            httpGet:
              path: /readyz
              port: {{ .Values.ports.http }}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: {{ .Values.ports.http }}
            timeoutSeconds: 5
            failureThreshold: 6
          {{- $mounts := .Values.volumeMounts }}
          {{- $volumes := .Values.volumes }}
          {{- if $mountsCertificate }}
          {{- $mounts = append $mounts (dict "name" "certs" "mountPath" "/certs" "readOnly" true) }}
          {{- $volumes = append $volumes (dict "name" "certs" "secret" (dict "secretName" (print $name "-tls"))) }}
          {{- end }}
          {{- $caSources := list }}
          {{- range $kind, $sourceName := .Values.customCa }}
          {{- if $sourceName }}{{ $caSources = append $caSources (dict $kind (dict "name" $sourceName)) }}{{ end }}
          {{- end }}
          {{- if $caSources }}
          {{- $mounts = append $mounts (dict "name" "custom-ca" "mountPath" "/custom/ca" "readOnly" true) }}
          {{- $volumes = append $volumes (dict "name" "custom-ca" "projected" (dict "sources" $caSources)) }}
          {{- end }}
          {{- with $mounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with $volumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
