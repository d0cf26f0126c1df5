// What an object requires of the chart's values.
import type { ClusterView } from "../../../engine/admission/cluster-view.ts";
import type { Trigger } from "../../../engine/api/common.ts";
import type { ApiResource } from "../../../engine/api/paths.ts";
import type { ScalableObject } from "../../../engine/api/scalable.ts";
import { getApiGroup, getBuiltInKind, type TargetRef } from "../../../engine/api/scaled-object.ts";
import { listParameters } from "../../../engine/credentials/providers/registry.ts";
import { usesPodIdentity } from "../../../engine/credentials/providers/secret-manager.ts";
import { findTrigger } from "../../../engine/triggers/registry.ts";
import { findAuthentication } from "./objects.ts";

export type Requirement =
  | { type: "targetKind"; apiGroup: string; kind: string; plural: string }
  | { type: "token"; namespace: string; name: string }
  /** `vaultLogin`: Vault authenticates the controller's own ServiceAccount. */
  | { type: "identity" | "hpaMode" | "vaultLogin" | "secretAccess" };

function getTriggerRequirements(
  object: ScalableObject,
  trigger: Trigger,
  view: ClusterView,
  clusterObjectNamespace: string,
): Requirement[] {
  const { namespace = "" } = object.metadata;
  const { kind, spec = {} } = findAuthentication(object, trigger, view) ?? {};
  const { identities: supported = [], identityCondition: condition } = findTrigger(trigger.type) ?? {};
  // The value of a parameter in a Secret is unknown here, so it may meet the condition.
  const mayUseIdentity =
    !condition ||
    trigger.metadata?.[condition.parameter]?.trim() === condition.value ||
    (listParameters(spec)?.includes(condition.parameter) ?? true);
  const identities: readonly string[] = mayUseIdentity ? supported : [];
  const isLegacyAws =
    trigger.metadata?.identityOwner?.trim() === "operator" || listParameters(spec)?.includes("awsRoleArn");
  const provider = spec.podIdentity?.provider ?? "none";
  const tokenNamespace = kind === "ClusterTriggerAuthentication" ? clusterObjectNamespace : namespace;
  const requirements = (spec.boundServiceAccountToken ?? []).map(
    ({ serviceAccountName: name }): Requirement => ({ type: "token", namespace: tokenNamespace, name }),
  );
  const managers = [spec.awsSecretManager, spec.azureKeyVault, spec.gcpSecretManager];
  const hasManagerIdentity = managers.some((manager) => manager && usesPodIdentity(manager));
  if (hasManagerIdentity || identities.includes(provider === "none" && isLegacyAws ? "aws-eks" : provider))
    requirements.push({ type: "identity" });
  if (spec.hashiCorpVault?.authentication === "kubernetes") {
    const name = spec.hashiCorpVault.credential?.serviceAccountName;
    requirements.push(name ? { type: "token", namespace, name } : { type: "vaultLogin" });
  }
  if (trigger.type === "kubernetes-resource" && trigger.metadata?.resourceKind?.trim() === "Secret")
    requirements.push({ type: "secretAccess" });
  return requirements;
}

export async function getRequirements(
  object: ScalableObject,
  view: ClusterView,
  clusterObjectNamespace: string,
  resolveKind: (ref: TargetRef) => Promise<ApiResource | undefined>,
): Promise<Requirement[]> {
  const requirements = object.spec.triggers.flatMap((trigger) =>
    getTriggerRequirements(object, trigger, view, clusterObjectNamespace),
  );
  if (object.kind === "ScaledJob") return requirements;
  const { scaleTargetRef } = object.spec;
  const api = getBuiltInKind(scaleTargetRef) ? undefined : await resolveKind(scaleTargetRef);
  if (api)
    requirements.push({
      type: "targetKind",
      apiGroup: getApiGroup(api.apiVersion),
      kind: api.kind,
      plural: api.plural,
    });
  if (object.metadata.ownerReferences?.some(({ apiVersion }) => getApiGroup(apiVersion).endsWith("knative.dev")))
    requirements.push({ type: "hpaMode" });
  return requirements;
}
