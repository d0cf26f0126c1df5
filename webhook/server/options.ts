// The flags of `keda-ts serve`, checked and turned into values.
import { parseSelector } from "../../engine/api/label-selector.ts";
import type { Flags, FlagValues } from "../../engine/cli/command.ts";
import { parseDuration } from "../../engine/util/duration.ts";

function defineStringFlag<const T extends object>(valueHint: string, description: string, overrides?: T) {
  return { type: "string", valueHint, description, ...(overrides as T) } as const;
}

export const CLUSTER_FLAGS = {
  kubeconfig: defineStringFlag("FILE", "The kubeconfig; else KUBECONFIG, ~/.kube/config or the pod's service account"),
  context: defineStringFlag("NAME", "The kubeconfig context to use"),
  "watch-namespaces": defineStringFlag("A,B", "Serve only these namespaces; else all", { multiple: true }),
} as const satisfies Flags;

export const SERVE_FLAGS = {
  local: { type: "boolean", description: "Install the CRDs and register at loopback, for a cluster on this machine" },
  mode: { type: "enum", options: ["direct", "hpa"], default: "direct", description: "Write replicas, or keep HPAs" },
  webhook: { type: "boolean", default: true, description: "Serve the admission webhook" },
  "protect-crds": { type: "boolean", description: "Serve the CRD deletion webhook even with --no-webhook" },
  controller: { type: "boolean", default: true, description: "Scale workloads" },
  observe: { type: "boolean", description: "Decide beside KEDA and report differences, but scale nothing" },
  ...CLUSTER_FLAGS,
  namespace: defineStringFlag("NAME", "Where the Lease and certificate are kept; else the pod's, or keda"),
  name: defineStringFlag("NAME", "The name of our Service and webhook configurations; else keda-ts, or keda-ts-local"),
  selector: defineStringFlag("LABELS", "Scale only the objects that match this label selector"),
  shard: defineStringFlag("NAME", "Hold the Lease keda-ts-NAME, beside other shards"),
  "keda-namespace": defineStringFlag("NAME", "Trust KEDA's Lease here, besides --namespace, keda and its APIService's"),
  "keda-namespaces": defineStringFlag("A,B", "While KEDA runs, leave it only these namespaces; else all", {
    multiple: true,
  }),
  "cluster-object-namespace": defineStringFlag("NAME", "Of ClusterTriggerAuthentication Secrets; else --namespace"),
  "allow-identity": defineStringFlag("A,B*", "Namespaces allowed the controller's cloud identity", { multiple: true }),
  "restrict-secret-access": { type: "boolean", description: "Read Secrets only in --cluster-object-namespace" },
  "allow-link-local": { type: "boolean", description: "Let triggers connect to link-local addresses" },
  "ca-dir": defineStringFlag("DIR", "Trust the CA certificates in this directory; else /custom/ca", { multiple: true }),
  "auth-file-root": defineStringFlag("DIR", "Where ClusterTriggerAuthentications may read files"),
  "http-timeout": defineStringFlag("TIME", "The timeout of a trigger's read", { default: "3s" }),
  "sync-period": defineStringFlag("TIME", "The HPA sync period, used for non-backlog metrics", { default: "15s" }),
  "k8s-cluster-name": defineStringFlag("NAME", "The cluster's name in CloudEvents", { default: "kubernetes-default" }),
  "enable-opentelemetry-metrics": { type: "boolean", description: "Push metrics to OTEL_EXPORTER_OTLP_ENDPOINT" },
  "certificate-dir": defineStringFlag("DIR", "Serve the tls.crt and tls.key in this directory, and issue none"),
  "certificate-lifetime": defineStringFlag("TIME", "How long a self-issued certificate is valid", { default: "8760h" }),
  "webhook-port": defineStringFlag("PORT", "TLS: admission and external metrics", { default: "9443" }),
  "http-port": defineStringFlag("PORT", "/healthz, /readyz and /metrics", { default: "8080" }),
  "log-level": { type: "enum", options: ["debug", "info", "warn", "error"], default: "info", description: "Log level" },
} as const satisfies Flags;

type ServeFlags = FlagValues<typeof SERVE_FLAGS>;

export type ServerOptions = ReturnType<typeof parseServerOptions>;

function parseList(values: string[]): string[] {
  return [...new Set(values.flatMap((value) => value.split(/[\s,]+/)).filter(Boolean))];
}

function parseObjectName<T extends string | undefined>(flag: string, value: T): T {
  if (value === undefined || /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(value)) return value;
  throw new Error(`--${flag} takes up to 63 lower-case letters, digits and dashes, not "${value}"`);
}

export function readNamespaces(values: string[], flag = "watch-namespaces"): string[] {
  // An unset variable in a script must not widen it to the whole cluster.
  if (values.length > 0 && parseList(values).length === 0) throw new Error(`--${flag} names no namespace`);
  return parseList(values).map((value) => parseObjectName(flag, value));
}

function parsePort(flag: string, value: string): number {
  if (/^\d+$/.test(value) && Number(value) >= 1 && Number(value) <= 65535) return Number(value);
  throw new Error(`--${flag} takes a port from 1 to 65535, not "${value}"`);
}

/** Rejects a number with no unit: KEDA's timeout is in milliseconds, and kubectl's in seconds. */
function parseDurationFlag(flag: string, value: string, min: string, max: string): number {
  const [ms = -1, minMs = 0, maxMs = 0] = [value, min, max].map((text) => parseDuration(text));
  if (!/^\d+$/.test(value) && ms >= minMs && ms <= maxMs) return ms;
  throw new Error(`--${flag} takes a time with its unit, from ${min} to ${max}, not "${value}"`);
}

function rejectConflictingFlags(flags: ServeFlags): void {
  if (!flags.webhook && !flags.controller) throw new Error("--no-webhook with --no-controller leaves nothing to run");
  if (flags.observe && !flags.controller) throw new Error("--observe needs the controller: drop --no-controller");
  if (flags.mode === "hpa" && flags["keda-namespaces"].length > 0 && flags.controller && !flags.observe)
    throw new Error(
      "--keda-namespaces needs --mode direct: a cluster has one external metrics adapter, which is KEDA's",
    );
  if (flags.local && flags["certificate-dir"]) throw new Error("--local issues its own: drop --certificate-dir");
  if (flags["webhook-port"] === flags["http-port"]) throw new Error("--webhook-port and --http-port must differ");
}

export function parseServerOptions(flags: ServeFlags) {
  rejectConflictingFlags(flags);
  parseSelector(flags.selector);
  return {
    local: flags.local ?? false,
    mode: flags.mode,
    webhook: flags.webhook,
    protectCrds: Boolean(flags.webhook || flags.local || flags["protect-crds"]),
    controller: flags.controller,
    observe: flags.observe ?? false,
    externalMetrics: flags.mode === "hpa" && flags.controller && !flags.observe,
    kubeconfig: flags.kubeconfig,
    context: flags.context,
    namespace: parseObjectName("namespace", flags.namespace),
    name: parseObjectName("name", flags.name ?? (flags.local ? "keda-ts-local" : "keda-ts")),
    /** Empty: all namespaces. */
    watchNamespaces: readNamespaces(flags["watch-namespaces"]),
    selector: flags.selector,
    shard: parseObjectName("shard", flags.shard),
    kedaNamespace: parseObjectName("keda-namespace", flags["keda-namespace"]),
    /** Empty: all namespaces. */
    kedaNamespaces: readNamespaces(flags["keda-namespaces"], "keda-namespaces"),
    clusterObjectNamespace: parseObjectName("cluster-object-namespace", flags["cluster-object-namespace"]),
    identityAllowList: parseList(flags["allow-identity"]),
    restrictSecretAccess: flags["restrict-secret-access"] ?? false,
    allowLinkLocal: flags["allow-link-local"] ?? false,
    caDirectories: flags["ca-dir"].length > 0 ? flags["ca-dir"] : ["/custom/ca"],
    fileRoot: flags["auth-file-root"],
    timeoutMs: parseDurationFlag("http-timeout", flags["http-timeout"], "10ms", "5m"),
    syncPeriodMs: parseDurationFlag("sync-period", flags["sync-period"], "100ms", "1h"),
    clusterName: flags["k8s-cluster-name"],
    exportsOpenTelemetry: flags["enable-opentelemetry-metrics"] ?? false,
    certificateDir: flags["certificate-dir"],
    certificateLifetimeMs: parseDurationFlag("certificate-lifetime", flags["certificate-lifetime"], "15s", "87600h"),
    webhookPort: parsePort("webhook-port", flags["webhook-port"]),
    httpPort: parsePort("http-port", flags["http-port"]),
    logLevel: flags["log-level"],
  };
}
