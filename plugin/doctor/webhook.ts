// Checks that the webhook is reachable and that its caBundle has not expired.
import { X509Certificate } from "node:crypto";
import type { KubeObject } from "../../engine/api/common.ts";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import { formatDuration } from "../../engine/explain/format.ts";
import { ApiError, type KubeClient } from "../../engine/kube/client.ts";
import { listAll } from "../../engine/kube/watch.ts";
import type { ClusterConnection } from "../cli/connect.ts";
import { KEDA_TS_LABEL } from "../cluster/installation.ts";
import { ignoreForbiddenOrNotFound } from "../cluster/optional.ts";
import { type Check, createCheckFactory } from "./check.ts";

export interface Registration extends KubeObject {
  webhooks?: { name?: string; clientConfig: { caBundle?: string } }[];
}

const EXPIRY_WARNING_MS = 7 * 86_400_000;
const RENEWAL_REMEDY = "keda-ts or cert-manager renews it: check their logs";
const createCertificateCheck = createCheckFactory("certificate");
const createCheck = createCheckFactory("webhook");

export function checkCertificate(registrations: Registration[], now: number): Check {
  const expiryTimes = registrations.flatMap(({ webhooks = [] }) =>
    webhooks.map(({ clientConfig }) => {
      const pems = atob(clientConfig.caBundle ?? "").match(
        /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g,
      );
      return Math.max(...(pems ?? []).map((pem) => Date.parse(new X509Certificate(pem).validTo)));
    }),
  );
  const remainingMs = Math.min(...expiryTimes) - now;
  const buildCheck = (result: Check["result"], state: string): Check =>
    createCertificateCheck(result, `the webhook's caBundle ${state}`, result === "ok" ? undefined : RENEWAL_REMEDY);
  if (!Number.isFinite(remainingMs)) return buildCheck("error", "holds no certificate");
  if (remainingMs <= 0) return buildCheck("error", `expired ${formatDuration(-remainingMs)} ago`);
  return buildCheck(
    remainingMs < EXPIRY_WARNING_MS ? "warning" : "ok",
    `is valid for ${formatDuration(remainingMs)} more`,
  );
}

/** The webhook fails open, so only a denial proves that it is reachable. A dry run stores nothing. */
async function probeWithInvalidObject({ kube, namespace }: ClusterConnection): Promise<Check> {
  const { apiVersion, kind } = API.ScaledObject;
  const name = "keda-ts-doctor";
  const spec = { scaleTargetRef: { name }, triggers: [{ type: "cron", metadata: {} }] };
  const body = { apiVersion, kind, metadata: { name }, spec };
  const remediation = "check that its pods are ready, and that the API server can reach their port";
  try {
    await kube.create(buildApiPath(API.ScaledObject, namespace), body, { query: { dryRun: "All" }, timeoutMs: 30_000 });
    const message = `unreachable or not called: an invalid ScaledObject passed a dry run in namespace ${namespace}`;
    return createCheck("error", message, `${remediation}; or give a namespace that it watches, with -n`);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (/keda-ts\.dev" denied/.test(error.message))
      return createCheck("ok", "it denied an invalid object in a dry run");
    if (error.message.includes("failed calling webhook")) return createCheck("error", error.message, remediation);
    return createCheck("unknown", `the dry run failed: ${error.message}`);
  }
}

function listRegistrations(kube: KubeClient): Promise<Registration[][] | undefined> {
  const query = { labelSelector: KEDA_TS_LABEL };
  const lists = [API.ValidatingWebhooks, API.MutatingWebhooks].map((api) =>
    listAll<Registration>(kube, buildApiPath(api), { query }),
  );
  return Promise.all(lists).catch(ignoreForbiddenOrNotFound);
}

export async function checkWebhook(connection: ClusterConnection, now: number): Promise<Check[]> {
  const registrations = (await listRegistrations(connection.kube))?.flat();
  if (!registrations) {
    const probe = await probeWithInvalidObject(connection);
    return [probe.result === "ok" ? probe : createCheck("unknown", "you may not list webhook configurations")];
  }
  // The CRD deletion webhook is registered even when admission is turned off.
  if (!registrations.some(({ webhooks = [] }) => webhooks.some(({ name }) => name === "validate.keda-ts.dev")))
    return [createCheck("warning", "not registered: keda-ts does not check what is applied")];
  return [await probeWithInvalidObject(connection), checkCertificate(registrations, now)];
}
