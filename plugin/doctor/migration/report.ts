// `doctor --migration`: whether each namespace can move from KEDA to keda-ts.
import pLimit from "p-limit";
import { isScalable } from "../../../engine/admission/cluster-view.ts";
import type { ApiResource } from "../../../engine/api/paths.ts";
import type { TargetRef } from "../../../engine/api/scaled-object.ts";
import type { KubeClient } from "../../../engine/kube/client.ts";
import { discoverKind } from "../../../engine/kube/discovery.ts";
import { DEFAULT_KEDA_NAMESPACE } from "../../../engine/kube/keda-lease.ts";
import { listKedaTsLeaders } from "../../cluster/installation.ts";
import { formatObjectName } from "../../cluster/objects.ts";
import { ignoreForbiddenOrNotFound } from "../../cluster/optional.ts";
import { loadClusterView } from "../../lint/cluster.ts";
import { checkCrdDeletion, listKedaCrds } from "./crds.ts";
import { isBlocker, type MigrationFinding } from "./finding.ts";
import { InstalledChart } from "./installed-chart.ts";
import { checkKedaLease, checkTrustPolicies, findKedaInstallation } from "./keda-installation.ts";
import { checkCloudEventSources, checkObject } from "./objects.ts";
import { getRequirements } from "./requirements.ts";
import { buildChartValues } from "./values.ts";

export interface MigrationReport {
  /** Whether there is no blocker. */
  ready: boolean;
  namespaces: { name: string; ready: boolean; objectCount: number; findings: MigrationFinding[] }[];
  cluster: MigrationFinding[];
  values: Record<string, unknown>;
}

const MAX_CONCURRENT_OBJECTS = 16;

function createKindResolver(kube: KubeClient): (ref: TargetRef) => Promise<ApiResource | undefined> {
  const lookups = new Map<string, Promise<ApiResource | undefined>>();
  return (ref) => {
    const key = `${ref.apiVersion} ${ref.kind}`;
    const lookup = lookups.get(key) ?? Promise.try(discoverKind, kube, ref).then(({ api }) => api);
    lookups.set(key, lookup);
    return lookup;
  };
}

/** With `namespace`, it omits the checks that concern only uninstalling KEDA. */
export async function buildMigrationReport(kube: KubeClient, namespace: string | undefined): Promise<MigrationReport> {
  const [{ view, checked }, crds, leaders = []] = await Promise.all([
    loadClusterView(kube, { namespace, activeController: "keda-ts" }),
    listKedaCrds(kube).catch(ignoreForbiddenOrNotFound),
    listKedaTsLeaders(kube).catch(ignoreForbiddenOrNotFound),
  ]);
  const [keda, chart, crdFindings, eventSourceFindings] = await Promise.all([
    findKedaInstallation(kube, crds ?? []),
    InstalledChart.load(
      kube,
      leaders.filter(({ isLive }) => isLive),
    ),
    namespace ? [] : checkCrdDeletion(kube, crds),
    checkCloudEventSources(kube, namespace),
  ]);
  const objects = checked.filter(isScalable);
  const resolveKind = createKindResolver(kube);
  const results = await pLimit(MAX_CONCURRENT_OBJECTS).map(objects, async (object) => {
    const { namespace: objectNamespace = "" } = object.metadata;
    const findings = await checkObject(kube, object, view);
    // The target of an object that fails its schema cannot be resolved.
    const isMalformed = findings.some(({ rule }) => rule === "schema" || rule === "target-kind");
    const requirements = isMalformed
      ? []
      : await getRequirements(object, view, keda?.clusterObjectNamespace ?? DEFAULT_KEDA_NAMESPACE, resolveKind);
    for (const requirement of new Map(requirements.map((item) => [JSON.stringify(item), item])).values()) {
      const finding = await chart.check(requirement, objectNamespace);
      if (finding) findings.push({ ...finding, namespace: objectNamespace, object: formatObjectName(object) });
    }
    return { findings, requirements: requirements.map((item) => ({ ...item, objectNamespace })) };
  });

  const requirements = results.flatMap((result) => result.requirements);
  const usesOwnIdentity = requirements.some(({ type }) => type === "identity" || type === "vaultLogin");
  const findings = [
    ...results.flatMap((result) => result.findings),
    ...eventSourceFindings,
    ...crdFindings,
    ...checkKedaLease(keda),
    ...(usesOwnIdentity ? checkTrustPolicies(keda) : []),
  ];
  const findingsByNamespace = Map.groupBy(findings, (finding) => finding.namespace);
  const objectsByNamespace = Map.groupBy(objects, ({ metadata }) => metadata.namespace);
  const names = new Set(
    [namespace, ...objectsByNamespace.keys(), ...findingsByNamespace.keys()].flatMap((name) => name ?? []),
  );
  return {
    ready: !findings.some(isBlocker),
    namespaces: [...names].sort().map((name) => {
      const own = findingsByNamespace.get(name) ?? [];
      return {
        name,
        ready: !own.some(isBlocker),
        objectCount: objectsByNamespace.get(name)?.length ?? 0,
        findings: own,
      };
    }),
    cluster: findingsByNamespace.get(undefined) ?? [],
    values: buildChartValues(requirements, findings, keda, !namespace),
  };
}
