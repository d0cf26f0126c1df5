// The chart values that a cluster needs. Pure.
import { DEFAULT_KEDA_NAMESPACE } from "../../../engine/kube/keda-lease.ts";
import { isBlocker, type MigrationFinding } from "./finding.ts";
import { DEFAULT_KIND } from "./installed-chart.ts";
import type { KedaInstallation } from "./keda-installation.ts";
import type { Requirement } from "./requirements.ts";

export type NamespacedRequirement = Requirement & { objectNamespace: string };

const IDENTITY_KEY = /^(eks\.amazonaws\.com|iam\.gke\.io|azure\.workload\.identity)\//;
const PROXY_VARIABLE = /^(https?|no)_proxy$/i;

function getUnique<T>(items: T[]): T[] | undefined {
  const sorted = [...new Map(items.map((item) => [JSON.stringify(item), item]))].sort(([a], [b]) => a.localeCompare(b));
  return items.length > 0 ? sorted.map(([, item]) => item) : undefined;
}

function omitEmpty(values: object): Record<string, unknown> | undefined {
  const entries = Object.entries(values).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function pickIdentityKeys(metadata: Record<string, string> = {}): object | undefined {
  return omitEmpty(Object.fromEntries(Object.entries(metadata).filter(([key]) => IDENTITY_KEY.test(key))));
}

/** A proxy's credentials are replaced with a placeholder, because a report holds no secret. */
function getProxyValues(keda: KedaInstallation | undefined): object {
  const variables = keda?.container.env?.filter(({ name }) => PROXY_VARIABLE.test(name)) ?? [];
  const getValue = (expected: string): string | undefined =>
    variables
      .find(({ name, value }) => value && name.toUpperCase() === expected)
      ?.value?.replace(/^(\w+:\/\/)?.*@/s, "$1USER:PASSWORD@");
  const noProxy = getValue("NO_PROXY")
    ?.split(/[\s,]+/)
    .filter(Boolean);
  const proxy = omitEmpty({ httpProxy: getValue("HTTP_PROXY"), httpsProxy: getValue("HTTPS_PROXY"), noProxy });
  return { proxy, env: getUnique(variables.filter(({ valueFrom }) => valueFrom)) };
}

/** HPA mode needs KEDA's metrics adapter gone, so Knative's namespaces stay on KEDA while any other must. */
function getKedaNamespaces(findings: MigrationFinding[]): string[] | undefined {
  const blockers = findings.filter((finding) => isBlocker(finding) && finding.namespace);
  if (blockers.every(({ chartValue }) => chartValue)) return undefined;
  return getUnique(
    blockers.filter(({ chartValue = "mode" }) => chartValue === "mode").flatMap(({ namespace }) => namespace ?? []),
  );
}

export function buildChartValues(
  requirements: NamespacedRequirement[],
  findings: MigrationFinding[],
  keda: KedaInstallation | undefined,
  isWholeCluster: boolean,
): Record<string, unknown> {
  const kedaNamespaces = getKedaNamespaces(findings);
  const isRequired = (...types: Requirement["type"][]): boolean =>
    requirements.some(({ type }) => types.includes(type));
  const omitDefault = (namespace: string | undefined): string | undefined =>
    namespace === DEFAULT_KEDA_NAMESPACE ? undefined : namespace;
  const kinds = getUnique(
    requirements.flatMap((item) =>
      item.type === "targetKind" && (item.apiGroup !== DEFAULT_KIND.apiGroup || item.kind !== DEFAULT_KIND.kind)
        ? [{ apiGroup: item.apiGroup, kind: item.plural }]
        : [],
    ),
  );
  const tokens = requirements.flatMap((item) =>
    item.type === "token" ? [{ namespace: item.namespace, name: item.name }] : [],
  );
  const identityNamespaces = requirements.flatMap((item) => (item.type === "identity" ? [item.objectNamespace] : []));
  const account = isRequired("identity") ? keda?.serviceAccount?.metadata : undefined;
  const values = {
    mode: isRequired("hpaMode") && !kedaNamespaces ? "hpa" : undefined,
    kedaNamespaces: isWholeCluster ? kedaNamespaces : undefined,
    kedaNamespace: omitDefault(keda?.namespace),
    clusterObjectNamespace: omitDefault(keda?.clusterObjectNamespace),
    controller: omitEmpty({ allowIdentity: getUnique(identityNamespaces) }),
    rbac: omitEmpty({
      scaledRefKinds: kinds && [DEFAULT_KIND, ...kinds],
      serviceAccountTokens: getUnique(tokens),
      restrictSecretAccess: findings.some(({ rule }) => rule === "secret-rbac") ? false : undefined,
    }),
    serviceAccount: account && omitEmpty({ annotations: pickIdentityKeys(account.annotations) }),
    podLabels: account && pickIdentityKeys(keda?.deployment.spec?.template.metadata?.labels),
    ...getProxyValues(keda),
  };
  return omitEmpty(values) ?? {};
}
