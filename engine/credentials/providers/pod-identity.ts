import type { PodIdentity } from "../../api/trigger-authentication.ts";
import { getEndpoint } from "../../net/url.ts";
import { TriggerError } from "../../util/errors.ts";
import { assertIdentityAllowed } from "../policy.ts";
import { type AuthProvider, CLUSTER_KIND_HINT, type ValidationRule } from "../provider.ts";
import type { Resolution } from "../resolution.ts";
import { readServiceAccount } from "./service-account.ts";

const ROLE_ANNOTATION = "eks.amazonaws.com/role-arn";
const ENTRA_AUTHORITY = /^https:\/\/login\.(microsoftonline\.(com|us)|(chinacloudapi|partner\.microsoftonline)\.cn)$/;

function validateAzure(identity: PodIdentity, isNamespaced: boolean): ValidationRule[] {
  const { identityId, identityTenantId: tenant, identityAuthorityHost: host } = identity;
  const url = URL.parse(host ?? "");
  const isUntrusted = host && !(url && ENTRA_AUTHORITY.test(getEndpoint(url)));
  const untrusted = `this host would receive the controller's own token: set a Microsoft host, ${CLUSTER_KIND_HINT}`;
  return [
    [identityId === "", "identityId", "identityId is empty: set a client ID, or remove it"],
    [tenant === "" && !host, "identityTenantId", "identityTenantId is empty: set a tenant ID, or remove it"],
    [host && !tenant, "identityTenantId", "identityAuthorityHost requires identityTenantId"],
    [isNamespaced && isUntrusted, "identityAuthorityHost", untrusted, "unsupported"],
  ];
}

function validateAws({ provider, roleArn, identityOwner, externalID }: PodIdentity): ValidationRule[] {
  const deprecation = "aws-eks is deprecated: use provider: aws with identityOwner: workload";
  if (provider !== "aws") return [[provider === "aws-eks", "provider", deprecation, "warning"]];
  return [
    [roleArn && identityOwner === "workload", "roleArn", "roleArn and identityOwner: workload are mutually exclusive"],
    [externalID && !roleArn, "externalID", "externalID requires roleArn"],
  ];
}

const getWorkloadAccountName = ({ request }: Resolution): string => request.podSpec?.serviceAccountName || "default";

async function findWorkloadRole(resolution: Resolution): Promise<string | undefined> {
  const reference = { namespace: resolution.request.namespace, name: getWorkloadAccountName(resolution) };
  const { value: account, refreshAt } = await resolution.callService("the API server", (signal) =>
    readServiceAccount(resolution.sources.kube, reference, signal),
  );
  resolution.scheduleRefresh(refreshAt);
  return account.annotations?.[ROLE_ANNOTATION] || undefined;
}

/** The role annotated on the workload's ServiceAccount, or else `fallbackRole`. */
export async function getWorkloadRole(resolution: Resolution, fallbackRole?: string): Promise<string> {
  const role = (await findWorkloadRole(resolution)) ?? fallbackRole;
  if (role) return role;
  const account = `${resolution.request.namespace}/${getWorkloadAccountName(resolution)}`;
  throw new TriggerError("invalid-config", `ServiceAccount ${account} has no annotation ${ROLE_ANNOTATION}`);
}

function getAuthValue({ trace }: Resolution, parameter: string): string | undefined {
  const result = trace.auth.get(parameter)?.result;
  return result && "value" in result ? result.value : undefined;
}

function hasAccessKey(resolution: Resolution): boolean {
  const { awsSecretAccessKeyFromEnv } = resolution.request.trigger.metadata;
  return Boolean(getAuthValue(resolution, "awsSecretAccessKey") || awsSecretAccessKeyFromEnv);
}

function meetsIdentityCondition({ request: { identityCondition, trigger }, trace }: Resolution): boolean {
  if (!identityCondition) return true;
  const { parameter, value } = identityCondition;
  const result = trace.auth.get(parameter)?.result;
  return (trigger.metadata[parameter]?.trim() || (result && "value" in result && result.value.trim())) === value;
}

export const podIdentityProvider: AuthProvider<"podIdentity"> = {
  field: "podIdentity",
  doc: "The controller's cloud identity: `azure-workload`, `aws`, `gcp`, or the deprecated `aws-eks`.",
  validate: (identity, isNamespaced) =>
    identity.provider === "azure-workload" ? validateAzure(identity, isNamespaced) : validateAws(identity),
  listParameters: () => [],
  async resolve(configured, resolution) {
    const { request, sources, trace } = resolution;
    const isOperatorOwned = request.trigger.metadata.identityOwner?.trim() === "operator";
    const role = getAuthValue(resolution, "awsRoleArn");
    // KEDA's legacy forms also select the controller's AWS identity, so the allow-list must cover them.
    const isLegacyAws = configured.provider === "none" && (isOperatorOwned || role !== undefined);
    const identity: PodIdentity = isLegacyAws ? { provider: "aws-eks" } : configured;
    const unsupported = request.describeUnsupportedIdentity?.(request.trigger.type, configured.provider);
    if (unsupported) throw new TriggerError("invalid-config", unsupported);
    // One TriggerAuthentication often serves several triggers, of which only some use its identity.
    if (!request.identities?.includes(identity.provider) || !meetsIdentityCondition(resolution)) return;
    const usesAnnotation = configured.provider === "aws-eks" && !isOperatorOwned;
    // As in KEDA, aws-eks uses the access key if there is no role.
    if (usesAnnotation && !role && hasAccessKey(resolution) && !(await findWorkloadRole(resolution))) return;
    assertIdentityAllowed(identity, request.namespace, sources.policy);
    resolution.identity = identity;
    if (identity.provider === "aws" && identity.roleArn) resolution.setValue("awsRoleArn", identity.roleArn);
    else if (identity.provider === "aws" && identity.identityOwner === "workload")
      resolution.setValue("awsRoleArn", await getWorkloadRole(resolution));
    else if (usesAnnotation) resolution.setValue("awsRoleArn", await getWorkloadRole(resolution, role));
    else if (identity.provider === "aws-eks" && isOperatorOwned) trace.auth.delete("awsRoleArn");
  },
};
