// A trigger's credentials with this user's permissions: from the given files first, then from the cluster.
import type { KubeObject, Trigger } from "../../engine/api/common.ts";
import { API, buildApiPath } from "../../engine/api/paths.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import type { PodSpec } from "../../engine/api/workloads.ts";
import type { CredentialSources } from "../../engine/credentials/resolution.ts";
import { ignoreNotFound, type KubeClient } from "../../engine/kube/client.ts";
import { type DataKind, decodeData, type SecretData } from "../../engine/kube/secret-reader.ts";
import { getStoredReferences } from "../../engine/triggers/reference-check.ts";

export interface CredentialAccess {
  kube?: KubeClient;
  files: KubeObject[];
  /** From --namespace or the kubeconfig context. Also the namespace of an object that names none. */
  namespace: string;
  podSpec?: PodSpec;
  /** Consent to send this user's cloud identity, VAULT_TOKEN, files and requested tokens to addresses in the files. */
  allowIdentity?: boolean;
}

const PROBE_TIMEOUT_MS = 5000;
const DEFAULT_NAMESPACE = "keda";

/** The references that the controller has resolved for the deployed object of the same name. */
export async function fetchStoredReferences(object: ScalableObject, kube?: KubeClient): Promise<string[]> {
  const path = buildApiPath(API[object.kind], object.metadata.namespace, object.metadata.name);
  // An unreachable cluster must not fail a probe whose files have everything that it needs.
  const deployed = await kube
    ?.get<KubeObject>(path, { signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) })
    .catch(() => undefined);
  return getStoredReferences(deployed ?? object);
}

export function createCredentialSources(
  ownNamespace: string,
  trigger: Trigger,
  access: CredentialAccess,
): CredentialSources {
  const { kube, files } = access;
  const isClusterAuthenticationInFiles = files.some(
    ({ kind, metadata }) =>
      kind === "ClusterTriggerAuthentication" && metadata.name === trigger.authenticationRef?.name,
  );
  async function findObject<T>(
    kind: keyof typeof API,
    namespace: string | undefined,
    name: string,
  ): Promise<T | undefined> {
    const inFile = files.find(
      (item) =>
        item.kind === kind &&
        item.metadata.name === name &&
        (!namespace || (item.metadata.namespace ?? ownNamespace) === namespace),
    );
    // The file chooses where a Secret is sent, so it may not also choose which namespace the Secret is from.
    if (!inFile && kube && kind === "Secret" && !access.allowIdentity && namespace !== access.namespace) {
      if (namespace === ownNamespace)
        throw new Error(`to use the Secrets of namespace ${ownNamespace}, pass --namespace ${ownNamespace}`);
      if (isClusterAuthenticationInFiles)
        throw new Error("a ClusterTriggerAuthentication in a file needs --allow-identity to read cluster Secrets");
    }
    return (inFile as T | undefined) ?? kube?.get<T>(buildApiPath(API[kind], namespace, name)).catch(ignoreNotFound);
  }
  async function getData(kind: DataKind, namespace: string, name: string): Promise<SecretData | undefined> {
    const found = await findObject<{ data?: SecretData; stringData?: SecretData }>(kind, namespace, name);
    return found && { ...decodeData(kind, found), ...found.stringData };
  }
  return {
    secrets: {
      getSecret: (namespace, name) => getData("Secret", namespace, name),
      getConfigMap: (namespace, name) => getData("ConfigMap", namespace, name),
    },
    getAuthentication: (kind, namespace, name) =>
      findObject(kind, kind === "TriggerAuthentication" ? namespace : undefined, name),
    kube,
    policy: {
      clusterObjectNamespace: DEFAULT_NAMESPACE,
      allowLinkLocal: false,
      timeoutMs: PROBE_TIMEOUT_MS,
      denyLocalCredentials: !access.allowIdentity,
      identityAllowList: access.allowIdentity ? ["*"] : [],
    },
  };
}
