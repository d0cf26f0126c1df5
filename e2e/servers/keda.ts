// A real KEDA on a harness cluster, wired as its Helm chart wires it. KEDA is not part of this project: the caller
// brings its programs and its CRD files.
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { waitUntil } from "../harness/assertions/wait.ts";
import type { LocalCluster } from "../harness/cluster/cluster.ts";
import { getApiPath, type KubeObject } from "../harness/cluster/kube-api.ts";
import { createScratchDir } from "../harness/process/cleanup.ts";
import { isListening, LOOPBACK, reservePort } from "../harness/process/ports.ts";
import { type Env, type ManagedProcess, startProcess } from "../harness/process/process.ts";

export interface KedaOptions {
  /** The directory that holds `operator`, `adapter` and `webhooks`. Default: KEDA_BIN. */
  bin?: string;
  /** The directory of KEDA's CRD files. Default: KEDA_CRDS. */
  crds?: string;
  operatorArgs?: string[];
  env?: Env;
  /** Holds the Lease `operator.keda.sh`, as an installed KEDA does. */
  leaderElection?: boolean;
  /** Runs its admission webhooks too. That program has no flag for its address, so it listens on every interface. */
  webhooks?: boolean;
}

export interface Keda {
  processes: { operator: ManagedProcess; adapter: ManagedProcess; webhooks?: ManagedProcess };
  pids: number[];
  /** Where the operator serves /metrics. */
  metricsPort: number;
  /** Ends the programs and removes their registrations, as uninstalling would. CRDs, HPAs and finalizers stay. */
  stop(): Promise<void>;
}

const NAMESPACE = "keda";
const SERVICE = "keda-operator-metrics-apiserver";
const API_SERVICE = "v1beta1.external.metrics.k8s.io";

export function requireDirectory(provided: string | undefined, variable: string): string {
  const found = provided ?? process.env[variable];
  if (!found) throw new Error(`Set ${variable}: this run needs a copy of KEDA`);
  return found;
}

async function installCrds(cluster: LocalCluster, crds: string): Promise<void> {
  const steps = [
    ["apply", "--server-side", "--force-conflicts", "-f", crds],
    ["wait", "--for", "condition=Established", "--timeout", "90s", "-f", crds],
  ];
  for (const args of steps) {
    const { code, stderr } = await cluster.kubectl(args);
    if (code !== 0) throw new Error(`Could not install KEDA's CRDs: ${stderr}`);
  }
}

/** The operator and the adapter show this one certificate to each other. */
export async function createCertificateDirectory({ ca }: LocalCluster): Promise<string> {
  const dir = createScratchDir("keda");
  const pair = await ca.issueServer(["localhost", LOOPBACK, `${SERVICE}.${NAMESPACE}.svc`]);
  copyFileSync(ca.certFile, join(dir, "ca.crt"));
  copyFileSync(pair.certFile, join(dir, "tls.crt"));
  copyFileSync(pair.keyFile, join(dir, "tls.key"));
  return dir;
}

/** The flags that connect the adapter to the API server and the operator on loopback. */
export async function buildAdapterFlags(
  kubeconfig: string,
  { adapterPort, grpcPort }: { adapterPort: number; grpcPort: number },
): Promise<Record<string, string | number>> {
  return {
    "bind-address": LOOPBACK,
    "secure-port": adapterPort,
    // Its own Prometheus metrics. It has no flag for their address, so it serves them on every interface.
    port: await reservePort(),
    "metrics-service-address": `localhost:${grpcPort}`,
    "authentication-kubeconfig": kubeconfig,
    "authorization-kubeconfig": kubeconfig,
    "lister-kubeconfig": kubeconfig,
  };
}

function buildMetricsRegistration(port: number, caBundle: string): KubeObject[] {
  const service = { name: SERVICE, namespace: NAMESPACE };
  const api = { group: "external.metrics.k8s.io", version: "v1beta1", groupPriorityMinimum: 100, versionPriority: 100 };
  return [
    { apiVersion: "v1", kind: "Service", metadata: service, spec: { type: "ExternalName", externalName: "localhost" } },
    {
      apiVersion: "apiregistration.k8s.io/v1",
      kind: "APIService",
      metadata: { name: API_SERVICE },
      spec: { ...api, service: { ...service, port }, caBundle },
    },
  ];
}

function buildWebhookRegistration(port: number, caBundle: string): KubeObject {
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: "keda-admission" },
    webhooks: ["scaledobject", "scaledjob", "triggerauthentication"].map((kind) => ({
      name: `v${kind}.kb.io`,
      clientConfig: { url: `https://${LOOPBACK}:${port}/validate-keda-sh-v1alpha1-${kind}`, caBundle },
      rules: [
        {
          apiGroups: ["keda.sh"],
          apiVersions: ["v1alpha1"],
          operations: ["CREATE", "UPDATE"],
          resources: [`${kind}s`],
        },
      ],
      admissionReviewVersions: ["v1"],
      failurePolicy: "Ignore",
      sideEffects: "None",
    })),
  };
}

export async function startKeda(cluster: LocalCluster, options: KedaOptions = {}): Promise<Keda> {
  const bin = requireDirectory(options.bin, "KEDA_BIN");
  await installCrds(cluster, requireDirectory(options.crds, "KEDA_CRDS"));
  await cluster.api.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE } });
  const certificates = await createCertificateDirectory(cluster);
  const { kubeconfig } = cluster;
  const namespaces = { POD_NAMESPACE: NAMESPACE, KEDA_CLUSTER_OBJECT_NAMESPACE: NAMESPACE, WATCH_NAMESPACE: "" };
  const env = { KUBECONFIG: kubeconfig, ...namespaces, ...options.env };
  const startComponent = (
    program: string,
    flags: Record<string, string | number | boolean>,
    overrides: string[] = [],
  ): ManagedProcess => {
    const args = Object.entries({ "cert-dir": certificates, ...flags }).map(([name, value]) => `--${name}=${value}`);
    return startProcess(`keda-${program}`, [join(bin, program), ...args, ...overrides], { env });
  };

  const [metricsPort, grpcPort, adapterPort, webhookPort] = await Promise.all([
    reservePort(),
    reservePort(),
    reservePort(),
    reservePort(),
  ]);
  const operatorFlags = {
    "metrics-bind-address": `${LOOPBACK}:${metricsPort}`,
    "health-probe-bind-address": 0,
    "metrics-service-bind-address": `${LOOPBACK}:${grpcPort}`,
    "leader-elect": options.leaderElection ?? false,
  };
  const operator = startComponent("operator", operatorFlags, options.operatorArgs);
  // The adapter backs off from an operator that was not there on its first try.
  await operator.waitForReady(() => isListening(grpcPort));
  const adapter = startComponent("adapter", {
    "tls-cert-file": join(certificates, "tls.crt"),
    "tls-private-key-file": join(certificates, "tls.key"),
    "client-ca-file": cluster.ca.certFile,
    ...(await buildAdapterFlags(kubeconfig, { adapterPort, grpcPort })),
  });
  const webhookFlags = { "metrics-bind-address": 0, "health-probe-bind-address": 0, port: webhookPort };
  const webhooks = options.webhooks ? startComponent("webhooks", webhookFlags) : undefined;
  await Promise.all([
    adapter.waitForReady(() => isListening(adapterPort)),
    webhooks?.waitForReady(() => isListening(webhookPort)),
  ]);

  const caBundle = btoa(cluster.ca.cert);
  const registrations = buildMetricsRegistration(adapterPort, caBundle);
  if (webhooks) registrations.push(buildWebhookRegistration(webhookPort, caBundle));
  for (const object of registrations) await cluster.api.apply(object);
  await waitUntil(() => cluster.api.get("/apis/external.metrics.k8s.io/v1beta1"), {
    description: "KEDA's metrics API",
  });

  const running = webhooks ? [operator, adapter, webhooks] : [operator, adapter];
  return {
    processes: { operator, adapter, webhooks },
    pids: running.map(({ pid }) => pid),
    metricsPort,
    async stop() {
      for (const { kind, metadata } of registrations) {
        await cluster.api.request("DELETE", getApiPath(kind, metadata.namespace, metadata.name));
      }
      await Promise.all(running.map((item) => item.stop(5000)));
    },
  };
}
