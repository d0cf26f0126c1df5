// Starts the parts in order, and stops them cleanly.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { register } from "prom-client";
import { type Controller, startController } from "../../engine/controller/controller.ts";
import { SharedInformers } from "../../engine/controller/informers.ts";
import { watchKedaLease } from "../../engine/controller/keda-lease-monitor.ts";
import type { KubeClient } from "../../engine/kube/client.ts";
import { SecretCache } from "../../engine/kube/secret-cache.ts";
import { getMinTlsVersion, setCaDirectories } from "../../engine/net/trust-store.ts";
import { log } from "../../engine/util/log.ts";
import { getErrorMessage } from "../../engine/util/messages.ts";
import { VERSION } from "../../engine/util/version.ts";
import { createAdmissionRoutes } from "../admission/routes.ts";
import { ScalingScope } from "../admission/scaling-scope.ts";
import { createKubeClient } from "./connect.ts";
import { runPeriodicGc } from "./gc.ts";
import { createHealthRoutes } from "./health.ts";
import { LOOPBACK, listenPlain, type TlsListener } from "./listener.ts";
import type { LocalInstall } from "./local.ts";
import type { ServerOptions } from "./options.ts";
import { startTlsServer } from "./tls-server.ts";

/** How long a terminating pod keeps serving, while it is removed from the Service's endpoints. */
const DRAIN_MS = 5000;

class Server {
  notReadyReason: string | undefined = "starting";
  readonly #lifetime = new AbortController();
  readonly #kube: KubeClient;
  readonly #options: ServerOptions & { namespace: string };
  readonly #isInPod: boolean;
  #local: LocalInstall | undefined;
  #controller: Controller | undefined;
  #tlsServer: TlsListener | undefined;

  constructor(options: ServerOptions) {
    this.#kube = createKubeClient(options);
    this.#isInPod = this.#kube.config.isInCluster;
    const podNamespace = this.#isInPod ? this.#kube.config.namespace : undefined;
    this.#options = { ...options, namespace: options.namespace ?? podNamespace ?? "keda" };
  }

  async start(): Promise<void> {
    const [kube, options, { signal }] = [this.#kube, this.#options, this.#lifetime];
    const { mode, observe, namespace, selector, shard, syncPeriodMs, clusterObjectNamespace = namespace } = options;
    const { kedaNamespaces } = options;
    const host = options.local ? LOOPBACK : undefined;
    if (options.local) this.#local = new (await import("./local.ts")).LocalInstall(kube, options);
    await listenPlain(createHealthRoutes(() => this.notReadyReason).fetch, { host, port: options.httpPort });
    if (options.exportsOpenTelemetry) {
      const { readOtlpSettings, startOtlpExporter } = await import(
        "../../engine/controller/telemetry/otlp-exporter.ts"
      );
      startOtlpExporter(register, readOtlpSettings(process.env), signal);
    }
    await this.#local?.prepare();

    this.notReadyReason = "listing objects: the log says so if the CRDs or a permission are missing";
    const scope = { namespaces: options.watchNamespaces, signal };
    const informers = new SharedInformers(kube, scope);
    const secrets = new SecretCache(kube, scope, options.restrictSecretAccess ? clusterObjectNamespace : undefined);
    const keda = watchKedaLease(kube, [namespace, options.kedaNamespace], signal);
    await Promise.all([informers.synced, keda.synced]);

    if (options.controller) {
      const { allowLinkLocal, timeoutMs, identityAllowList, fileRoot } = options;
      const policy = { clusterObjectNamespace, allowLinkLocal, timeoutMs, identityAllowList, fileRoot };
      const dependencies = {
        informers,
        secrets,
        keda,
        kedaNamespaces,
        policy,
        registry: register,
        clusterName: options.clusterName,
      };
      this.#controller = startController({ ...dependencies, mode, observe, namespace, selector, shard, syncPeriodMs });
    }

    this.notReadyReason = "setting up TLS";
    await this.#local?.register();
    if (options.protectCrds || options.externalMetrics) {
      const scalingScope = new ScalingScope({ kube, keda, kedaNamespaces, canScale: options.controller && !observe });
      const getCachedSamples = this.#controller?.getCachedSamples;
      const routeOptions = { informers, secrets, mode, scalingScope, clusterObjectNamespace, getCachedSamples };
      const admission = options.webhook ? createAdmissionRoutes(routeOptions) : undefined;
      const controller = options.externalMetrics ? this.#controller : undefined;
      const readMetric = controller?.getExternalMetric.bind(controller);
      this.#tlsServer = await startTlsServer({ kube, settings: options, host, signal, admission, readMetric });
    }
    await this.#local?.verify();
    this.notReadyReason = undefined;
    log.info({ version: VERSION, mode, webhook: options.webhook, controller: options.controller, observe }, "ready");
  }

  async stop(): Promise<void> {
    this.notReadyReason = "stopping";
    this.#tlsServer?.drain();
    const drained = this.#isInPod && this.#tlsServer && sleep(DRAIN_MS);
    for (const result of await Promise.allSettled([this.#controller?.stop(), this.#local?.unregister(), drained])) {
      if (result.status === "rejected") log.warn({ error: getErrorMessage(result.reason) }, "could not stop cleanly");
    }
    await this.#tlsServer?.close();
    this.#lifetime.abort();
  }
}

/** Runs until `stop` aborts. Rejects if it cannot start. */
export async function runServer(options: ServerOptions, stop: AbortSignal): Promise<void> {
  if (stop.aborted) return;
  log.level = options.logLevel;
  setCaDirectories(options.caDirectories);
  // Throws for an invalid KEDA_HTTP_MIN_TLS_VERSION, which would otherwise fail each TLS trigger.
  getMinTlsVersion();
  // An unhandled rejection in a client library must not stop the scaling of other workloads.
  process.on("unhandledRejection", (error) => log.error({ error: getErrorMessage(error) }, "unhandled rejection"));
  const stopped = once(stop, "abort");
  const server = new Server(options);
  void runPeriodicGc(stop);
  try {
    await Promise.race([server.start().then(() => stopped), stopped]);
  } finally {
    await server.stop();
  }
  log.info("stopped");
}
