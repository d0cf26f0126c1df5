// Restricts tenants' use of the controller's own identity.
import type { PodIdentity } from "../api/trigger-authentication.ts";
import { TriggerError } from "../util/errors.ts";

export interface CredentialPolicy {
  /** The namespace of a ClusterTriggerAuthentication's Secrets, ConfigMaps and ServiceAccounts. */
  clusterObjectNamespace: string;
  allowLinkLocal: boolean;
  timeoutMs: number;
  /** The namespaces whose objects may use the controller's cloud identity. A trailing `*` matches any suffix. */
  identityAllowList: readonly string[];
  /** The directory under which `filePath` is read. */
  fileRoot?: string;
  /** No manifest may use the variables or files of this process, or have it request a token. Set by `--probe`. */
  denyLocalCredentials?: boolean;
}

export function isIdentityAllowed(namespace: string, policy: Pick<CredentialPolicy, "identityAllowList">): boolean {
  return policy.identityAllowList.some((entry) =>
    entry.endsWith("*") ? namespace.startsWith(entry.slice(0, -1)) : entry === namespace,
  );
}

/** Also applies to a ClusterTriggerAuthentication, because the trigger chooses where the identity is sent. */
export function assertIdentityAllowed(
  { provider }: PodIdentity,
  namespace: string,
  { identityAllowList }: Pick<CredentialPolicy, "identityAllowList">,
): void {
  if (isIdentityAllowed(namespace, { identityAllowList })) return;
  const remedy = "add the namespace to --allow-identity (chart: controller.allowIdentity)";
  throw new TriggerError("policy", `podIdentity ${provider} is not allowed in namespace ${namespace}: ${remedy}`);
}
