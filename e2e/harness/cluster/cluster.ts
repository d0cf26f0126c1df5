import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { type CertificateAuthority, createCa, type KeyPair } from "../pki.ts";
import { createScratchDir } from "../process/cleanup.ts";
import { isListening, LOOPBACK, reservePort } from "../process/ports.ts";
import { type ManagedProcess, startProcess } from "../process/process.ts";
import type { Runtime } from "../process/programs.ts";
import { ensureTool } from "../process/tools.ts";
import { type Cluster, createClusterClient } from "./cluster-client.ts";
import { getApiPath } from "./kube-api.ts";

/** Command-line flags without their dashes, such as `{ "horizontal-pod-autoscaler-sync-period": "1s" }`. */
export type ComponentFlags = Record<string, string | number | boolean>;

export interface ClusterOptions {
  /** The API server's port; a free one by default. */
  port?: number;
  /** The names in the API server's certificate; loopback by default. */
  serverNames?: string[];
  apiServerFlags?: ComponentFlags;
  controllerManagerFlags?: ComponentFlags;
  /** `false` leaves it out, until `startControllerManager` is called. */
  controllerManager?: boolean;
  /** The default runtime of `kubectl keda`. */
  runtime?: Runtime;
}

export interface KubeconfigOptions {
  /** The administrator, unless one of these three is given. */
  token?: string;
  tokenFile?: string;
  certificate?: KeyPair;
  /** Another address for the API server, such as a proxy's. */
  server?: string;
  namespace?: string;
}

export interface LocalCluster extends Cluster {
  server: string;
  port: number;
  /** Signs the API server's certificate and its clients'. */
  ca: CertificateAuthority;
  /** The certificate that the API server shows to aggregated APIs, and the CA that signs only that. */
  frontProxy: { ca: CertificateAuthority; certificate: KeyPair };
  /** Writes a kubeconfig and returns its path. */
  writeKubeconfig(options?: KubeconfigOptions): string;
  processes: Partial<Record<"etcd" | "apiServer" | "controllerManager", ManagedProcess>>;
  startControllerManager(): Promise<void>;
  stopApiServer(): Promise<void>;
  /** Starts it again on the same port and data, killing it first if it runs. */
  restartApiServer(): Promise<void>;
  stop(): Promise<void>;
}

const controllers = [
  ...["deployment", "replicaset", "statefulset", "job", "horizontalpodautoscaling", "garbagecollector"],
  ...["namespace", "serviceaccount", "serviceaccount-token", "clusterrole-aggregation", "ttl-after-finished"],
];

function writeKubeconfigFile(ca: KeyPair, options: KubeconfigOptions): string {
  const { server, token, tokenFile, certificate, namespace } = options;
  const user =
    token || tokenFile || !certificate
      ? { token, tokenFile }
      : { "client-certificate-data": btoa(certificate.cert), "client-key-data": btoa(certificate.key) };
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "local", cluster: { server, "certificate-authority-data": btoa(ca.cert) } }],
    users: [{ name: "local", user }],
    contexts: [{ name: "local", context: { cluster: "local", user: "local", namespace } }],
    "current-context": "local",
  };
  const file = join(createScratchDir("kubeconfig"), "config");
  writeFileSync(file, stringify(config), { mode: 0o600 });
  return file;
}

/** A real control plane on loopback. It has no kubelet: see `startNode`. */
export async function startCluster(options: ClusterOptions = {}): Promise<LocalCluster> {
  const conda = await ensureTool("kubernetes");
  const [ca, proxyCa] = await Promise.all([createCa("kubernetes"), createCa("front-proxy")]);
  const [serving, admin, signer, proxy] = await Promise.all([
    ca.issueServer(options.serverNames),
    ca.issueClient("admin", ["system:masters"]),
    ca.issueClient("service-accounts"),
    proxyCa.issueClient("front-proxy"),
  ]);
  const [port, etcdPort, peerPort] = await Promise.all([options.port ?? reservePort(), reservePort(), reservePort()]);
  const server = `https://${LOOPBACK}:${port}`;
  const [etcdUrl, peerUrl] = [`http://${LOOPBACK}:${etcdPort}`, `http://${LOOPBACK}:${peerPort}`];
  const writeKubeconfig = (user?: KubeconfigOptions): string =>
    writeKubeconfigFile(ca, { server, certificate: admin, ...user });
  const client = createClusterClient(writeKubeconfig(), options.runtime);
  const processes: LocalCluster["processes"] = {};

  function startComponent(program: string, flags: ComponentFlags): ManagedProcess {
    return startProcess(program, [conda.bin(program), ...Object.entries(flags).map(([k, v]) => `--${k}=${v}`)]);
  }

  async function startEtcd(): Promise<void> {
    processes.etcd = startComponent("etcd", {
      "data-dir": createScratchDir("etcd"),
      "listen-client-urls": etcdUrl,
      "advertise-client-urls": etcdUrl,
      "listen-peer-urls": peerUrl,
      "initial-advertise-peer-urls": peerUrl,
      "initial-cluster": `default=${peerUrl}`,
      "unsafe-no-fsync": true,
      // etcd 3.4 cannot report progress on request, and without this a watch from no resourceVersion fails.
      "experimental-watch-progress-notify-interval": "1s",
    });
    await processes.etcd.waitForReady(() => isListening(etcdPort));
  }

  async function restartApiServer(): Promise<void> {
    await processes.apiServer?.kill();
    processes.apiServer = startComponent("kube-apiserver", {
      "etcd-servers": etcdUrl,
      "bind-address": LOOPBACK,
      "advertise-address": LOOPBACK,
      "secure-port": port,
      "endpoint-reconciler-type": "none",
      "service-cluster-ip-range": "10.96.0.0/16",
      "tls-cert-file": serving.certFile,
      "tls-private-key-file": serving.keyFile,
      "client-ca-file": ca.certFile,
      "authorization-mode": "RBAC",
      // Pods in a new namespace need not wait for its default service account.
      "disable-admission-plugins": "ServiceAccount",
      "service-account-key-file": signer.certFile,
      "service-account-signing-key-file": signer.keyFile,
      "service-account-issuer": "https://localhost",
      "requestheader-client-ca-file": proxyCa.certFile,
      "requestheader-allowed-names": "front-proxy",
      "requestheader-username-headers": "X-Remote-User",
      "requestheader-group-headers": "X-Remote-Group",
      "requestheader-extra-headers-prefix": "X-Remote-Extra-",
      "proxy-client-cert-file": proxy.certFile,
      "proxy-client-key-file": proxy.keyFile,
      ...options.apiServerFlags,
    });
    await processes.apiServer.waitForReady(() => client.api.get("/readyz"));
  }

  async function startControllerManager(): Promise<void> {
    processes.controllerManager = startComponent("kube-controller-manager", {
      kubeconfig: client.kubeconfig,
      controllers: controllers.join(","),
      "leader-elect": false,
      "secure-port": 0,
      "service-account-private-key-file": signer.keyFile,
      "root-ca-file": ca.certFile,
      ...options.controllerManagerFlags,
    });
    await processes.controllerManager.waitForReady(() =>
      client.api.get(getApiPath("ServiceAccount", "default", "default")),
    );
  }

  await startEtcd();
  await restartApiServer();
  if (options.controllerManager !== false) await startControllerManager();

  return {
    ...client,
    server,
    port,
    ca,
    frontProxy: { ca: proxyCa, certificate: proxy },
    writeKubeconfig,
    processes,
    startControllerManager,
    restartApiServer,
    stopApiServer: async () => void (await processes.apiServer?.kill()),
    stop: async () => void (await Promise.all(Object.values(processes).map((process) => process.kill()))),
  };
}
