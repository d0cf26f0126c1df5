// The TLS server for admission and external metrics, with certificate reloading.
import { setTimeout as sleep } from "node:timers/promises";
import { Hono } from "hono";
import { Gauge } from "prom-client";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import type { KubeClient } from "../../engine/kube/client.ts";
import { log } from "../../engine/util/log.ts";
import { getErrorMessage } from "../../engine/util/messages.ts";
import { API_SERVICE_PATH, getCrdProtectionName, WEBHOOKS } from "../admission/registration.ts";
import { getExpiry } from "../certificates/rotation.ts";
import { type CertificateSource, createFileSource, createSelfSignedSource } from "../certificates/sources.ts";
import { createCrdProtectionRoutes } from "../crd-protection/routes.ts";
import { type FrontProxy, readFrontProxy } from "../external-metrics/front-proxy.ts";
import { createExternalMetricsRoutes, type ExternalMetricsOptions } from "../external-metrics/routes.ts";
import { type TlsIdentity, TlsListener } from "./listener.ts";
import type { ServerOptions } from "./options.ts";

export interface TlsServerOptions {
  kube: KubeClient;
  settings: ServerOptions & { namespace: string };
  host?: string;
  admission?: Hono;
  readMetric?: ExternalMetricsOptions["read"];
  signal: AbortSignal;
}

const REFRESH_MS = 10_000;

function createCertificateSource({ kube, settings, host }: TlsServerOptions): CertificateSource {
  const { name, namespace, certificateDir, certificateLifetimeMs: lifetimeMs } = settings;
  if (certificateDir) return createFileSource(certificateDir);
  const names = [`${name}.${namespace}.svc`, ...(host ? [host] : [])];
  return createSelfSignedSource(kube, { namespace, name: `${name}-certs` }, { names, lifetimeMs }, [
    ...(settings.webhook ? WEBHOOKS.map(({ api }) => buildApiPath(api, undefined, name)) : []),
    ...(settings.protectCrds ? [buildApiPath(API.ValidatingWebhooks, undefined, getCrdProtectionName(name))] : []),
    ...(settings.externalMetrics ? [API_SERVICE_PATH] : []),
  ]);
}

export async function startTlsServer(options: TlsServerOptions): Promise<TlsListener> {
  const { kube, settings, host, admission, readMetric, signal } = options;
  const loadKeyPair = createCertificateSource(options);
  const expiry = new Gauge({
    name: "keda_ts_certificate_expiration_timestamp_seconds",
    help: "When the certificate being served expires.",
  });
  let frontProxy: FrontProxy | undefined;

  async function loadIdentity(): Promise<TlsIdentity> {
    if (readMetric) frontProxy = await readFrontProxy(kube);
    const pair = await loadKeyPair();
    expiry.set(getExpiry(pair.cert) / 1000);
    return { ...pair, ca: frontProxy?.ca };
  }

  async function refreshCertificate(listener: TlsListener): Promise<void> {
    const intervalMs = Math.min(REFRESH_MS, settings.certificateLifetimeMs / 30);
    while (await sleep(intervalMs, true, { signal }).catch(() => false)) {
      try {
        listener.setIdentity(await loadIdentity());
      } catch (error) {
        log.warn({ error: getErrorMessage(error) }, "could not refresh the certificate");
      }
    }
  }

  const app = new Hono();
  if (admission) app.route("/", admission);
  if (settings.protectCrds) app.route("/", createCrdProtectionRoutes(kube));
  if (readMetric)
    app.route("/", createExternalMetricsRoutes({ kube, getFrontProxy: () => frontProxy, read: readMetric }));
  const listener = new TlsListener(app.fetch, await loadIdentity(), readMetric !== undefined);
  await listener.listen({ host, port: settings.webhookPort });
  void refreshCertificate(listener);
  return listener;
}
