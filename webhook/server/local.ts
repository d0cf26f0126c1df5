// `serve --local`: does from outside a cluster what the chart does inside one.
import { setTimeout as sleep } from "node:timers/promises";
import type { KubeObject } from "../../engine/api/common.ts";
import { CRDS } from "../../engine/api/crds.ts";
import { API, type ApiResource, buildApiPath } from "../../engine/api/paths.ts";
import { hasStatus, ignoreNotFound, type KubeClient } from "../../engine/kube/client.ts";
import { LEASE_NAMESPACES_ANNOTATION } from "../../engine/kube/keda-lease.ts";
import { log } from "../../engine/util/log.ts";
import { getErrorMessage } from "../../engine/util/messages.ts";
import {
  API_SERVICE_NAME,
  API_SERVICE_PATH,
  CRD_DELETION_WEBHOOK,
  EXTERNAL_METRICS,
  getCrdProtectionName,
  isManagedByKedaTs,
  KEDA_TS_LABELS,
  WEBHOOKS,
} from "../admission/registration.ts";
import { LOOPBACK } from "./listener.ts";
import type { ServerOptions } from "./options.ts";

export const PORT_ANNOTATION = "keda-ts.dev/local-port";
const READY_TIMEOUT_MS = 20_000;

async function waitUntil(check: () => Promise<unknown>): Promise<boolean> {
  for (const deadline = Date.now() + READY_TIMEOUT_MS; Date.now() < deadline; await sleep(50)) {
    if (await check()) return true;
  }
  return false;
}

export function isLocalServer(server: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(server).hostname);
}

function isEstablished(crd: { status?: { conditions?: { type: string; status: string }[] | null } }): boolean {
  return crd.status?.conditions?.some(({ type, status }) => type === "Established" && status === "True") ?? false;
}

export class LocalInstall {
  /** The paths of what this process has registered. */
  readonly #registered: string[] = [];

  constructor(
    private readonly kube: KubeClient,
    private readonly settings: ServerOptions & { namespace: string },
  ) {
    const { server } = kube.config.getCurrentCluster();
    if (!isLocalServer(server)) throw new Error(`--local needs an API server on this machine, not ${server}`);
  }

  /** The namespace and the CRDs. One that KEDA or anything else installed is left as it is. */
  async prepare(): Promise<void> {
    const { kube, settings } = this;
    const apiService = await kube.get<KubeObject>(API_SERVICE_PATH).catch(ignoreNotFound);
    if (settings.externalMetrics && apiService && !isManagedByKedaTs(apiService)) {
      throw new Error(`--mode hpa needs the APIService ${API_SERVICE_NAME}, and another adapter has it`);
    }
    // One left by a killed process in HPA mode would stall the deletion of namespaces.
    const isOrphaned = settings.controller && !settings.observe && apiService?.metadata.annotations?.[PORT_ANNOTATION];
    if (isOrphaned && !settings.externalMetrics) await kube.delete(API_SERVICE_PATH);

    const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: settings.namespace } };
    await kube.apply(buildApiPath(API.Namespace, undefined, settings.namespace), namespace);
    await Promise.all(
      CRDS.map(async (crd) => {
        const path = buildApiPath(API.Crd, undefined, crd.metadata.name);
        const existing = await kube.get<KubeObject>(path).catch(ignoreNotFound);
        if (existing && !isManagedByKedaTs(existing)) return;
        await kube.apply(path, { ...crd, metadata: { ...crd.metadata, labels: KEDA_TS_LABELS } });
        await waitUntil(async () => isEstablished(await kube.get(path)));
      }),
    );
  }

  /** Leaves caBundle to the certificate source, as the chart does. */
  async register(): Promise<void> {
    const { name, namespace, webhook, webhookPort: port, externalMetrics, watchNamespaces } = this.settings;
    const watched = { key: "kubernetes.io/metadata.name", operator: "In", values: watchNamespaces };
    const namespaceSelector = { matchExpressions: watchNamespaces.length > 0 ? [watched] : [] };
    for (const { api, path, entry } of webhook ? WEBHOOKS : []) {
      const clientConfig = { url: `https://${LOOPBACK}:${port}${path}` };
      await this.#apply(api, { name }, { webhooks: [{ ...entry, clientConfig, namespaceSelector }] });
    }
    const { api, path, entry } = CRD_DELETION_WEBHOOK;
    const webhooks = [{ ...entry, clientConfig: { url: `https://${LOOPBACK}:${port}${path}` } }];
    const annotations = {
      [LEASE_NAMESPACES_ANNOTATION]: [namespace, this.settings.kedaNamespace].filter(Boolean).join(","),
    };
    await this.#apply(api, { name: getCrdProtectionName(name), annotations }, { webhooks });
    if (!externalMetrics) return;
    await this.#apply(API.Service, { namespace, name }, { spec: { type: "ExternalName", externalName: "localhost" } });
    const spec = {
      ...EXTERNAL_METRICS,
      service: { namespace, name, port },
      groupPriorityMinimum: 100,
      versionPriority: 100,
    };
    await this.#apply(API.ApiService, { name: API_SERVICE_NAME }, { spec });
  }

  /** Waits until the API server calls the webhook; until then it admits every object. */
  async verify(): Promise<void> {
    const { webhook, externalMetrics } = this.settings;
    const discovery = `/apis/${EXTERNAL_METRICS.group}/${EXTERNAL_METRICS.version}`;
    const reached = await Promise.all([
      !webhook || waitUntil(() => this.#deniesInvalidObject()),
      !externalMetrics || waitUntil(() => this.kube.get(discovery).catch(() => false)),
    ]);
    if (reached.includes(false)) log.warn("the API server does not reach this process: is it in a container?");
  }

  /** Removes the registrations, unless another process has taken them since. */
  async unregister(): Promise<void> {
    await Promise.all(
      this.#registered.map(async (path) => {
        const options = { timeoutMs: 2000 };
        const object = await this.kube.get<KubeObject>(path, options).catch(ignoreNotFound);
        if (object?.metadata.annotations?.[PORT_ANNOTATION] !== String(this.settings.webhookPort)) return;
        await this.kube.delete(path, options);
      }),
    );
  }

  async #apply(api: ApiResource, { namespace, name, ...rest }: KubeObject["metadata"], fields: object): Promise<void> {
    const path = buildApiPath(api, namespace, name);
    const annotations = { ...rest.annotations, [PORT_ANNOTATION]: `${this.settings.webhookPort}` };
    const metadata = { name, labels: KEDA_TS_LABELS, annotations };
    await this.kube.apply(path, { apiVersion: api.apiVersion, kind: api.kind, metadata, ...fields });
    this.#registered.push(path);
  }

  #deniesInvalidObject(): Promise<boolean> {
    const { apiVersion, kind } = API.ScaledObject;
    const name = "keda-ts-probe";
    const spec = { scaleTargetRef: { name }, triggers: [{ type: "cpu", metadata: {} }] };
    const path = buildApiPath(API.ScaledObject, this.settings.watchNamespaces[0] ?? this.settings.namespace);
    return this.kube.create(path, { apiVersion, kind, metadata: { name }, spec }, { query: { dryRun: "All" } }).then(
      () => false,
      // A 404 means that the namespace does not exist yet, so there is nothing to wait for.
      (error) => hasStatus(error, 404) || getErrorMessage(error).includes("denied the request"),
    );
  }
}
