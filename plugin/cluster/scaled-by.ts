// Which controller scales an object, from the Leases and KEDA's Deployment.
import { ANNOTATIONS } from "../../engine/api/annotations.ts";
import { parseSelector } from "../../engine/api/label-selector.ts";
import type { ScalableObject } from "../../engine/api/scalable.ts";
import { isManagedByKeda } from "../../engine/explain/status.ts";
import type { KubeClient } from "../../engine/kube/client.ts";
import {
  describeSecondWriter,
  describeUnwatchedNamespace,
  isIgnoredByKeda,
  isInScope,
  type KedaOperator,
  listKedaOperators,
} from "../../engine/kube/keda-operator.ts";
import { findLeaders, isObserver, type Leader, type Leaders } from "./installation.ts";
import { ignoreForbiddenOrNotFound } from "./optional.ts";

export interface Controllers extends Leaders {
  /** Those beside a live KEDA Lease. Empty if they cannot be listed. */
  operators: KedaOperator[];
}

export interface ScalingOwner {
  scaledBy: "keda-ts" | "keda" | "none" | "unknown";
  /** A misconfigured scope: no controller has the object, or both do. Unset for a controller that is down. */
  problem?: { cause: string; remedy: string };
}

const OUT_OF_SCOPE = {
  cause: "no controller scales it: keda-ts only observes it or does not select it, and no running KEDA watches it",
  remedy: "check the chart's controller.observe, watchNamespaces and controller.selector, or KEDA's watchNamespace",
};

/** Resolves to undefined if the user may not list or verify the Leases. */
export async function findControllers(kube: KubeClient): Promise<Controllers | undefined> {
  const leaders = await findLeaders(kube).catch(ignoreForbiddenOrNotFound);
  const namespaces = leaders?.keda.filter(({ isLive }) => isLive).map(({ namespace }) => namespace) ?? [];
  const operators = await listKedaOperators(kube, namespaces).catch(() => []);
  return leaders && { ...leaders, operators };
}

function isSelectedBy({ settings }: Leader, { metadata }: ScalableObject): boolean {
  return (
    isInScope(settings?.watchNamespaces ?? [], metadata.namespace) && parseSelector(settings?.selector)(metadata.labels)
  );
}

export function getScalingOwner(
  object: ScalableObject,
  controllers: Controllers | undefined,
  now: number,
): ScalingOwner {
  const { namespace, annotations } = object.metadata;
  const evidence = annotations?.[ANNOTATIONS.yieldedToKeda];
  const yielded =
    evidence === undefined ? undefined : { scaledBy: "keda" as const, problem: describeSecondWriter(evidence) };
  if (!controllers) return yielded ?? { scaledBy: isManagedByKeda(object) ? "keda" : "unknown" };

  const { keda, kedaTs, operators } = controllers;
  const isKedaLive = keda.some(({ isLive }) => isLive);
  const selecting = kedaTs.filter((leader) => !isObserver(leader) && isSelectedBy(leader, object));
  const responsible = selecting.filter(
    ({ settings }) => !isKedaLive || !isInScope(settings?.kedaNamespaces ?? [], namespace),
  );
  if (responsible.some(({ isLive }) => isLive)) return yielded ?? { scaledBy: "keda-ts" };
  if (isKedaLive && !isIgnoredByKeda(operators, object, now)) return { scaledBy: "keda" };
  // KEDA may run without leader election.
  if (keda.length === 0 && isManagedByKeda(object)) return { scaledBy: "keda" };
  if (responsible.length > 0) return { scaledBy: "none" };
  if (selecting.length > 0) return { scaledBy: "none", problem: describeUnwatchedNamespace(namespace) };
  const isAnyLive = isKedaLive || kedaTs.some(({ isLive }) => isLive);
  return { scaledBy: "none", problem: isAnyLive ? OUT_OF_SCOPE : undefined };
}
