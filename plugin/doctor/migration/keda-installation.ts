// The settings of the installed KEDA that keda-ts must take over, or cannot run beside.
import type { KubeObject } from "../../../engine/api/common.ts";
import { API, buildApiPath } from "../../../engine/api/paths.ts";
import type { KubeClient } from "../../../engine/kube/client.ts";
import { DEFAULT_KEDA_NAMESPACE, KEDA_LEASE } from "../../../engine/kube/keda-lease.ts";
import { type KedaOperator, listKedaOperators } from "../../../engine/kube/keda-operator.ts";
import { fetchTrustedNamespaces } from "../../cluster/installation.ts";
import { ignoreForbiddenOrNotFound } from "../../cluster/optional.ts";
import { getHelmRelease } from "./crds.ts";
import type { MigrationFinding } from "./finding.ts";

export interface KedaInstallation extends KedaOperator {
  namespace: string;
  clusterObjectNamespace: string;
  serviceAccount: KubeObject | undefined;
}

export async function findKedaInstallation(
  kube: KubeClient,
  crds: KubeObject[],
): Promise<KedaInstallation | undefined> {
  const trusted = (await fetchTrustedNamespaces(kube).catch(ignoreForbiddenOrNotFound)) ?? [DEFAULT_KEDA_NAMESPACE];
  const namespaces = [...trusted, ...crds.flatMap((crd) => getHelmRelease(crd)?.namespace ?? [])];
  const [operator] = (await listKedaOperators(kube, namespaces).catch(ignoreForbiddenOrNotFound)) ?? [];
  if (!operator) return undefined;
  const {
    metadata: { namespace = "" },
    spec,
  } = operator.deployment;
  const path = buildApiPath(API.ServiceAccount, namespace, spec?.template.spec.serviceAccountName || "default");
  const configured = operator.container.env?.find(({ name }) => name === "KEDA_CLUSTER_OBJECT_NAMESPACE")?.value;
  const serviceAccount = await kube.get<KubeObject>(path).catch(ignoreForbiddenOrNotFound);
  return { ...operator, namespace, clusterObjectNamespace: configured || namespace, serviceAccount };
}

/** The values omit `serviceAccount.name`, because uninstalling KEDA deletes its ServiceAccount. */
export function checkTrustPolicies(keda: KedaInstallation | undefined): MigrationFinding[] {
  const { namespace, name } = keda?.serviceAccount?.metadata ?? {};
  if (!name) return [];
  const message = `cloud trust policies and Vault roles name KEDA's ServiceAccount, ${namespace}/${name}`;
  const remedy = `add that of keda-ts to each; or set serviceAccount.create=false and serviceAccount.name=${name}, and keep it when uninstalling KEDA`;
  return [{ severity: "warning", rule: "trust-policy", message, remedy }];
}

export function checkKedaLease(keda: KedaInstallation | undefined): MigrationFinding[] {
  if (!keda) {
    const message = "KEDA's operator Deployment was not found, so the values lack its identity and proxy settings";
    return [{ severity: "warning", rule: "keda-not-found", message }];
  }
  const commandLine = [...(keda.container.command ?? []), ...(keda.container.args ?? [])].join(" ");
  const lease = /-leader-election-id[= ](\S+)/.exec(commandLine)?.[1] ?? KEDA_LEASE;
  if (/-leader-elect(=true)?( |$)/.test(commandLine) && lease === KEDA_LEASE) return [];
  const message = `KEDA does not hold the Lease ${KEDA_LEASE}, so keda-ts would not wait for it to stop`;
  return [
    {
      severity: "blocker",
      rule: "keda-lease",
      message,
      remedy: "run its operator with --leader-elect, and without --leader-election-id",
    },
  ];
}
