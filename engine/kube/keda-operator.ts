// KEDA's operator Deployment, which states the namespaces that KEDA really watches.
import type { KubeObject } from "../api/common.ts";
import { API, buildApiPath } from "../api/paths.ts";
import type { KubeClient } from "./client.ts";
import { hasFinalizer } from "./finalizer.ts";
import { listAll } from "./watch.ts";

interface OperatorContainer {
  name: string;
  command?: string[];
  args?: string[];
  env?: { name: string; value?: string; valueFrom?: object }[];
}

interface OperatorDeployment extends KubeObject {
  spec?: {
    template: {
      metadata?: { labels?: Record<string, string> };
      spec: { serviceAccountName?: string; containers: OperatorContainer[] };
    };
  };
}

export interface KedaOperator {
  deployment: OperatorDeployment;
  container: OperatorContainer;
  /** Empty: all namespaces. Undefined if WATCH_NAMESPACE has no literal value. */
  watchNamespaces: string[] | undefined;
}

function toOperators(deployment: OperatorDeployment): KedaOperator[] {
  const container = deployment.spec?.template.spec.containers.find(
    ({ name, command }) => command?.[0] === "/keda" || name === "keda-operator",
  );
  const variable = container?.env?.find(({ name }) => name === "WATCH_NAMESPACE");
  if (!container) return [];
  // KEDA reads a pair of quotes as an empty value.
  const names = (variable?.value ?? "").split(",").filter((name) => name !== "" && name !== '""');
  return [{ deployment, container, watchNamespaces: variable && !variable.valueFrom ? names : undefined }];
}

/** `namespaces` must be trusted: a tenant can create such a Deployment in its own. */
export async function listKedaOperators(kube: KubeClient, namespaces: Iterable<string>): Promise<KedaOperator[]> {
  const lists = [...new Set(namespaces)].map((namespace) =>
    listAll<OperatorDeployment>(kube, buildApiPath(API.Deployment, namespace)),
  );
  return (await Promise.all(lists)).flat().flatMap(toOperators);
}

/** An empty `scope` includes every namespace. */
export function isInScope(scope: readonly string[], namespace: string | undefined): boolean {
  return scope.length === 0 || scope.includes(namespace ?? "");
}

/** Returns undefined if KEDA's scope is unknown. */
export function isWatchedByKeda(
  operators: readonly KedaOperator[],
  namespace: string | undefined,
): boolean | undefined {
  const scopes = operators.map(({ watchNamespaces }) => watchNamespaces);
  if (scopes.some((scope) => scope && isInScope(scope, namespace))) return true;
  return scopes.length === 0 || scopes.includes(undefined) ? undefined : false;
}

/** KEDA adds its finalizer on its first reconcile. Longer than a restart of its operator. */
const FIRST_RECONCILE_TIMEOUT_MS = 60_000;

/** Whether an object that keda-ts leaves to a live KEDA is outside KEDA's scope. */
export function isIgnoredByKeda(operators: readonly KedaOperator[], { metadata }: KubeObject, now: number): boolean {
  if (isWatchedByKeda(operators, metadata.namespace) === false) return true;
  const isNew = !(now - Date.parse(metadata.creationTimestamp ?? "") > FIRST_RECONCILE_TIMEOUT_MS);
  return !isNew && !hasFinalizer({ metadata });
}

export function describeUnwatchedNamespace(namespace: string | undefined): { cause: string; remedy: string } {
  return {
    cause: `no controller scales it: keda-ts leaves namespace ${namespace} to KEDA, which does not watch it`,
    remedy: "set the chart's kedaNamespaces (--keda-namespaces) to the namespaces of KEDA's watchNamespace",
  };
}

export function describeSecondWriter(evidence: string): { cause: string; remedy: string } {
  return {
    cause: `both controllers have it in scope, so keda-ts yields it to KEDA: ${evidence}`,
    remedy: "remove its namespace from KEDA's watchNamespace, or add it to the chart's kedaNamespaces",
  };
}
