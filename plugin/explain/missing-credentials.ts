// KEDA reports only that a parameter is missing. This finds the missing Secret or key with the user's credentials.
import type { Trigger } from "../../engine/api/common.ts";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import type { ScaledObject } from "../../engine/api/scaled-object.ts";
import type { TriggerAuthentication } from "../../engine/api/trigger-authentication.ts";
import { formatNotFound, TrackingSecretReader } from "../../engine/credentials/lookup.ts";
import { ignoreNotFound, type KubeClient } from "../../engine/kube/client.ts";
import { type DataKind, decodeData, type SecretData } from "../../engine/kube/secret-reader.ts";

async function describeMissingRef(kube: KubeClient, namespace: string, trigger: Trigger): Promise<string | undefined> {
  const ref = trigger.authenticationRef;
  // Only KEDA knows the namespace of a ClusterTriggerAuthentication's Secrets.
  if (!ref || ref.kind === "ClusterTriggerAuthentication") return undefined;
  const path = buildApiPath(API.TriggerAuthentication, namespace, ref.name);
  const authentication = await kube.get<TriggerAuthentication>(path).catch(ignoreNotFound);
  if (!authentication) return formatNotFound("TriggerAuthentication", namespace, ref.name);
  const createReader = (kind: DataKind) => async (_: string, name: string) => {
    const found = await kube.get<{ data?: SecretData }>(buildApiPath(API[kind], namespace, name)).catch(ignoreNotFound);
    return found && decodeData(kind, found);
  };
  const reader = new TrackingSecretReader({
    getSecret: createReader("Secret"),
    getConfigMap: createReader("ConfigMap"),
  });
  for (const kind of ["Secret", "ConfigMap"] as const) {
    for (const key of authentication.spec?.[kind === "Secret" ? "secretTargetRef" : "configMapTargetRef"] ?? []) {
      const found = await reader.getKey(kind, namespace, key);
      if ("missing" in found) return `${key.parameter} is missing: ${found.missing}`;
    }
  }
  return undefined;
}

/** By trigger index. Undefined where a lookup fails. */
export function findMissingCredentials(kube: KubeClient, object: ScaledObject): Promise<(string | undefined)[]> {
  const { namespace = "" } = object.metadata;
  const lookups = object.spec.triggers.map((trigger) => describeMissingRef(kube, namespace, trigger));
  return Promise.all(lookups.map((lookup) => lookup.catch(() => undefined)));
}
