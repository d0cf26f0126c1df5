// Checks the CRDs and the controllers' Leases.
import { API, getGroupPath } from "../../engine/api/paths.ts";
import { formatAge } from "../../engine/explain/format.ts";
import { ignoreNotFound, type KubeClient } from "../../engine/kube/client.ts";
import { VERSION } from "../../engine/util/version.ts";
import { isObserver, type Leader, type Leaders } from "../cluster/installation.ts";
import { type Check, createCheckFactory } from "./check.ts";

const KEDA_KINDS = [API.ScaledObject, API.ScaledJob, API.TriggerAuthentication, API.ClusterTriggerAuthentication];
const OWN_KINDS = [API.Explanation, API.ClusterExplanation, API.ScalingHistory];
const NO_KEDA_LEASE = "objects carry its finalizer, but it holds no Lease: it is gone, or runs without leader election";
const LEASES_FORBIDDEN =
  "you may not list Leases across the cluster, or read the webhook configurations and APIService that verify them";
const createCrdCheck = createCheckFactory("CRDs");
const createLeaderCheck = createCheckFactory("controller");
const createKedaCheck = createCheckFactory("KEDA");

/** Uses discovery, which every user can read, unlike the CRDs. */
export async function listServedKinds(kube: KubeClient): Promise<string[]> {
  const groups = await Promise.all(
    [API.ScaledObject, API.Explanation].map(({ apiVersion }) =>
      kube.get<{ resources: { kind: string }[] }>(getGroupPath(apiVersion)).catch(ignoreNotFound),
    ),
  );
  return groups.flatMap((group) => group?.resources.map(({ kind }) => kind) ?? []);
}

export function checkCrds(served: string[], leaders: Leaders | undefined): Check {
  const missing = KEDA_KINDS.map(({ kind }) => kind).filter((kind) => !served.includes(kind));
  if (missing.length > 0) return createCrdCheck("error", `not installed: ${missing.join(", ")}`, "install keda-ts");
  const missingOwn = OWN_KINDS.map(({ kind }) => kind).filter((kind) => !served.includes(kind));
  if (!leaders?.kedaTs.length || missingOwn.length === 0)
    return createCrdCheck("ok", "all four keda.sh kinds are served");
  const message = `not installed, so the plugin lacks live values or history: ${missingOwn.join(", ")}`;
  return createCrdCheck("warning", message, "apply keda-ts's CRDs");
}

function formatLeaseName({ namespace, lease }: Leader): string {
  return `Lease ${namespace}/${lease}`;
}

function describeExpiredLease(leader: Leader, now: number): string {
  return `nothing holds ${formatLeaseName(leader)}${leader.renewedAt ? `, last renewed ${formatAge(leader.renewedAt, now)}` : ""}`;
}

function getShard(lease: string): string {
  return lease.replace(/^keda-ts(-observer(?=-|$))?/, "");
}

function checkController(leader: Leader, isKedaRunning: boolean, now: number): Check {
  const { holder, version = "", namespace } = leader;
  if (!leader.isLive) {
    const remedy = `check its pod in namespace ${namespace}; if it was uninstalled, delete the Lease`;
    const result =
      (isKedaRunning && !leader.settings?.kedaNamespaces.length) || isObserver(leader) ? "warning" : "error";
    return createLeaderCheck(result, describeExpiredLease(leader, now), remedy);
  }
  const message = `${`keda-ts ${version}`.trim()} holds ${formatLeaseName(leader)} (${holder})`;
  if (version === "" || version === VERSION) return createLeaderCheck("ok", message);
  return createLeaderCheck("warning", message, `this plugin is ${VERSION}: use the same version`);
}

function checkKeda({ keda, kedaTs }: Leaders, hasKedaFinalizers: boolean, now: number): Check | undefined {
  const live = keda.find(({ isLive }) => isLive);
  const isScaling = kedaTs.some((leader) => leader.isLive && !isObserver(leader));
  if (live && !isScaling) return createKedaCheck("ok", `KEDA does the scaling: it holds ${formatLeaseName(live)}`);
  if (live) {
    const scaling = kedaTs.filter((leader) => leader.isLive && !isObserver(leader));
    const kedaNamespaces = [...new Set(scaling.flatMap(({ settings }) => settings?.kedaNamespaces ?? []))];
    if (kedaNamespaces.length > 0)
      return createKedaCheck(
        "ok",
        `KEDA holds ${formatLeaseName(live)} and keeps ${kedaNamespaces.join(", ")}; keda-ts scales its other namespaces`,
      );
    const message = `KEDA holds ${formatLeaseName(live)} too, so keda-ts writes no replicas`;
    return createKedaCheck("warning", message, "to hand over, stop KEDA's operator, or set the chart's kedaNamespaces");
  }
  if (isScaling) return createKedaCheck("ok", "not running");
  if (keda[0]) return createKedaCheck("error", `its operator is down: ${describeExpiredLease(keda[0], now)}`);
  if (hasKedaFinalizers) return createKedaCheck("warning", NO_KEDA_LEASE);
  if (!kedaTs.every(isObserver)) return undefined;
  return createLeaderCheck("error", "neither keda-ts nor KEDA is scaling", "install keda-ts");
}

export function checkLeaders(leaders: Leaders | undefined, hasKedaFinalizers: boolean, now: number): Check[] {
  if (!leaders) return [createLeaderCheck("unknown", LEASES_FORBIDDEN)];
  const isKedaRunning = leaders.keda.some(({ isLive }) => isLive);
  // Leaving observe mode changes the Lease's name, so the observer's Lease remains.
  const isSuperseded = (leader: Leader): boolean =>
    !leader.isLive &&
    leaders.kedaTs.some(
      ({ namespace, lease, isLive }) =>
        isLive && namespace === leader.namespace && getShard(lease) === getShard(leader.lease),
    );
  const checks = leaders.kedaTs
    .filter((leader) => !isSuperseded(leader))
    .map((leader) => checkController(leader, isKedaRunning, now));
  return checks.concat(checkKeda(leaders, hasKedaFinalizers, now) ?? []);
}
