// Sources of the serving certificate. A source is polled every few seconds, and returns the key pair to serve.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { KubeObject } from "../../engine/api/common.ts";
import { ignoreNotFound, type KubeClient } from "../../engine/kube/client.ts";
import { isManagedByKedaTs } from "../admission/registration.ts";
import { buildTrustBundle, type CertificateSpec, type KeyPair } from "./rotation.ts";
import { ensureCertificates, isKeyPair, type SecretName } from "./secret.ts";

export type CertificateSource = () => Promise<KeyPair>;

/** A webhook configuration or an APIService. */
interface Registration extends KubeObject {
  webhooks?: { clientConfig: { caBundle?: string } }[];
  spec?: { caBundle?: string; service?: { namespace: string } };
}

/** For cert-manager and similar tools, which also set caBundle. */
export function createFileSource(directory: string): CertificateSource {
  return async () => {
    const readPemFile = (file: string): Promise<string> => readFile(join(directory, file), "utf8");
    const pair = { cert: await readPemFile("tls.crt"), key: await readPemFile("tls.key") };
    if (!isKeyPair(pair)) throw new Error(`tls.crt and tls.key in ${directory} are not a certificate and its key`);
    return pair;
  };
}

async function publishCaBundle(kube: KubeClient, path: string, namespace: string, caBundle: string): Promise<void> {
  const registration = await kube.get<Registration>(path).catch(ignoreNotFound);
  if (!registration) return;
  const { webhooks = [], spec } = registration;
  const stale = webhooks.flatMap(({ clientConfig }, index) =>
    clientConfig.caBundle === caBundle ? [] : `/webhooks/${index}/clientConfig/caBundle`,
  );
  // A cluster has one APIService for external metrics, and it may be another adapter's.
  if (isManagedByKedaTs(registration) && spec?.service?.namespace === namespace && spec.caBundle !== caBundle)
    stale.push("/spec/caBundle");
  const patch = stale.map((field) => ({ op: "add", path: field, value: caBundle }));
  if (patch.length > 0) await kube.patch(path, patch);
}

/** `registrations` are the API paths of the objects whose caBundle must trust us. */
export function createSelfSignedSource(
  kube: KubeClient,
  secret: SecretName,
  spec: CertificateSpec,
  registrations: string[],
): CertificateSource {
  let served: KeyPair | undefined;
  let published = "";
  return async () => {
    const certificates = await ensureCertificates(kube, secret, spec, served?.cert);
    const bundle = buildTrustBundle(certificates);
    await Promise.all(registrations.map((path) => publishCaBundle(kube, path, secret.namespace, btoa(bundle))));
    // A newly published certificate is served from the next poll, once every API server has the caBundle.
    if (!served || published.includes(certificates.current.cert) || !bundle.includes(served.cert))
      served = certificates.current;
    published = bundle;
    return served;
  };
}
