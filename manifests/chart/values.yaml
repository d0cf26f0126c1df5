# helm upgrade --reuse-values omits every key that the installed chart lacked, so templates treat a missing key as its default.
image:
  # No image is published: build and push your own, as docs/install.md shows.
  repository: keda-ts
  # Empty: the chart's appVersion.
  tag: ""
  # sha256:…, used instead of the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads; all serve the webhook.
replicas: 2
# The Deployment's strategy. Empty: Kubernetes' default, or with hostNetwork maxSurge 0 and maxUnavailable 1.
strategy: {}
podDisruptionBudget:
  enabled: true
  # Set one of these. With neither, maxUnavailable is 1.
  minAvailable: null
  maxUnavailable: null

# Added to every object and pod. They cannot replace the chart's own labels.
commonLabels: {}

# direct writes replicas itself. hpa keeps an HPA per ScaledObject and serves external.metrics.k8s.io.
mode: direct

# Empty: every namespace. Otherwise it gets permissions in these alone.
watchNamespaces: []

# Where ClusterTriggerAuthentications find their Secrets. Empty: the release's namespace.
clusterObjectNamespace: ""

# A namespace in which KEDA's Lease is trusted, besides the release's, keda, and that of the external metrics APIService.
kedaNamespace: ""

# While KEDA runs, it keeps these namespaces and keda-ts scales all others. Empty: KEDA keeps all.
# See docs/moving-from-keda.md for the order of changes.
kedaNamespaces: []

# debug, info, warn or error.
logLevel: info

crds:
  # They are kept on uninstall. The chart skips any that KEDA or another release installed.
  install: true

# Runs a Job after uninstalling, to release finalizers that would block deleting ScaledObjects.
cleanupOnUninstall: true

controller:
  # false: the webhook alone, beside KEDA.
  enabled: true
  # Compute replica counts beside KEDA and report differences, but scale nothing.
  observe: false
  # For one release per shard: a name for its Lease, and the labels of its objects.
  shard: ""
  selector: ""
  # The namespaces whose objects may use the controller's cloud identity. A trailing * matches any suffix.
  allowIdentity: []
  allowLinkLocal: false
  # Where a ClusterTriggerAuthentication's filePath is read. Mount it with volumes and volumeMounts.
  authFileRoot: ""
  # The timeout of a read, unless its trigger sets one.
  httpTimeout: 3s
  # The interval between steps for metrics that scale as under an HPA.
  syncPeriod: 15s
  # TLS10, TLS11, TLS12 or TLS13, for connections to sources. Empty: TLS12.
  minTlsVersion: ""

# Sets HTTP_PROXY, HTTPS_PROXY and NO_PROXY. The API server, .svc and .cluster.local are added to noProxy.
proxy:
  httpProxy: ""
  httpsProxy: ""
  noProxy: []

# A ConfigMap, a Secret or both in the release's namespace, with PEM files of additional CAs. Mounted at /custom/ca.
customCa:
  configMap: ""
  secret: ""

webhook:
  # false: objects are not checked. The webhook that denies deleting a KEDA CRD with objects stays, and fails closed.
  enabled: true
  # Ignore admits objects unchecked while no replica responds. Fail denies them.
  failurePolicy: Ignore
  timeoutSeconds: 5
  # Limits admission to the namespaces with these labels, within watchNamespaces.
  namespaceSelector: {}

certManager:
  # false: the server issues and rotates its own certificate.
  enabled: false
  # Empty: a CA of its own. Otherwise {kind, name} of an issuer that fills in ca.crt.
  issuerRef: {}

rbac:
  # The kinds that may be scaled besides Deployments and StatefulSets: a Kind, its plural name, or "*".
  scaledRefKinds:
    - apiGroup: argoproj.io
      kind: Rollout
  # The ServiceAccounts, as {namespace, name}, that a TriggerAuthentication may request a token for.
  serviceAccountTokens: []
  # Lets scale-down protection set pod-deletion-cost, wherever the controller may scale.
  patchPods: true
  # true: Secrets can be read only in clusterObjectNamespace.
  restrictSecretAccess: false
  # Lets the built-in view, edit and admin roles use the keda.sh kinds and kubectl keda explain.
  aggregate: true

serviceAccount:
  # false: use the existing ServiceAccount of this name.
  create: true
  # Empty: the name of the Deployment.
  name: ""
  annotations: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
  relabelings: []
  metricRelabelings: []

# The alerts of files/alerts.yaml.
prometheusRule:
  enabled: false
  labels: {}

# files/dashboard.json, in a ConfigMap for Grafana's sidecar.
grafanaDashboard:
  enabled: false
  # Empty: the release's namespace.
  namespace: ""
  # Empty: grafana_dashboard: "1".
  labels: {}

networkPolicy:
  enabled: false
  # The peers that may reach ports.https (the API server) and ports.http (metrics). Empty: any.
  httpsFrom: []
  httpFrom: []
  # Egress rules, which must allow DNS, the API server and every source. Empty: egress is not restricted.
  egress: []

ports:
  https: 9443
  http: 8080

resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 1Gi

podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# For a control plane that cannot reach the pod network.
hostNetwork: false
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# Empty: a preference for different nodes. A constraint without a labelSelector gets that of the server's pods.
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}
env: []
volumes: []
volumeMounts: []
extraArgs: []
