// Stores the certificates in a Secret that all replicas share. A concurrent write fails with 409 and is retried.
import { createPrivateKey, X509Certificate } from "node:crypto";
import type { V1Secret } from "@kubernetes/client-node";
import type { KubeObject } from "../../engine/api/common.ts";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import { hasStatus, ignoreNotFound, type KubeClient } from "../../engine/kube/client.ts";
import { log } from "../../engine/util/log.ts";
import { KEDA_TS_LABELS } from "../admission/registration.ts";
import { type CertificateSet, type CertificateSpec, getRotationAction, type KeyPair } from "./rotation.ts";

type Secret = KubeObject & Pick<V1Secret, "data">;

export interface SecretName {
  namespace: string;
  name: string;
}

export function isKeyPair({ cert, key }: KeyPair): boolean {
  try {
    return new X509Certificate(cert).checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

function decodeSecret({ data = {} }: Secret): CertificateSet | undefined {
  const getField = (name: string): string => atob(data[name] ?? "");
  const current = { cert: getField("tls.crt"), key: getField("tls.key") };
  const next = { cert: getField("next.crt"), key: getField("next.key") };
  const previous = getField("previous.crt") || undefined;
  return [current, next].every(isKeyPair) ? { current, next, previous } : undefined;
}

function encodeSecretData({ current, next, previous }: CertificateSet): Record<string, string> {
  return {
    "tls.crt": btoa(current.cert),
    "tls.key": btoa(current.key),
    "next.crt": btoa(next.cert),
    "next.key": btoa(next.key),
    ...(previous && { "previous.crt": btoa(previous) }),
  };
}

/** `served` is this replica's certificate, which stays trusted for a while if the Secret has lost it. */
export async function ensureCertificates(
  kube: KubeClient,
  { namespace, name }: SecretName,
  spec: CertificateSpec,
  served?: string,
): Promise<CertificateSet> {
  const path = buildApiPath(API.Secret, namespace, name);
  for (let attempt = 1; ; attempt++) {
    const secret = await kube.get<Secret>(path).catch(ignoreNotFound);
    const stored = secret && decodeSecret(secret);
    const action = getRotationAction(stored, spec, Date.now());
    if (stored && action === "keep") return stored;
    let certificates: CertificateSet;
    if (stored && action === "remove-previous") certificates = { ...stored, previous: undefined };
    else {
      const { issueCertificate } = await import("./issue.ts");
      const current = stored && action === "rotate" ? stored.next : await issueCertificate(spec, Date.now());
      const next = await issueCertificate(spec, Date.now());
      certificates = { previous: stored?.current.cert ?? served, current, next };
    }
    const data = encodeSecretData(certificates);
    try {
      if (secret) await kube.replace(path, { ...secret, data });
      else await kube.create(buildApiPath(API.Secret, namespace), { metadata: { name, labels: KEDA_TS_LABELS }, data });
      log.info({ secret: name, step: action }, "updated the certificates");
      return certificates;
    } catch (error) {
      if (!hasStatus(error, 409) || attempt === 3) throw error;
    }
  }
}
