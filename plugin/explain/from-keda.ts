// Gathers what KEDA publishes of a ScaledObject: its external metrics, its HPA, status and events.
import { SCALED_OBJECT_LABEL } from "../../engine/api/annotations.ts";
import { findCondition } from "../../engine/api/common.ts";
import { buildApiPath } from "../../engine/api/paths.ts";
import { isPaused } from "../../engine/api/pause.ts";
import { parseQuantity } from "../../engine/api/quantity.ts";
import { isResourceTrigger } from "../../engine/api/scalable.ts";
import type { ScaledObject } from "../../engine/api/scaled-object.ts";
import { formatAge } from "../../engine/explain/format.ts";
import type { ReplicaExplainInput } from "../../engine/explain/input.ts";
import { buildKedaExplainInput, getHealthyMetricNames, getKedaMetricName } from "../../engine/explain/keda.ts";
import type { ObjectProblem } from "../../engine/explain/response.ts";
import { sanitizeKedaMessage } from "../../engine/explain/status.ts";
import { hasStatus, type KubeClient } from "../../engine/kube/client.ts";
import { COMPOSITE_METRIC } from "../../engine/scaling/config.ts";
import { type EventSummary, getReplicaChanges, listEvents } from "../cluster/events.ts";
import { readHpa } from "../cluster/hpas.ts";
import { listKedaLeaders } from "../cluster/installation.ts";
import { ignoreForbiddenOrNotFound } from "../cluster/optional.ts";
import { getReadyReplicas, getReplicaCount } from "../cluster/replica-counts.ts";
import { findMissingCredentials } from "./missing-credentials.ts";

const METRIC_TIMEOUT_MS = 5000;

interface KedaMetrics {
  values: Record<string, number>;
  failed: string[];
  /** Why KEDA's metrics API could not be queried. */
  unavailableNote?: string;
}

async function readMetrics(kube: KubeClient, object: ScaledObject): Promise<KedaMetrics> {
  const metrics: KedaMetrics = { values: {}, failed: [] };
  const query = { labelSelector: `${SCALED_OBJECT_LABEL}=${object.metadata.name}` };
  const readMetric = async (name: string): Promise<void> => {
    const api = { apiVersion: "external.metrics.k8s.io/v1beta1", kind: "", plural: encodeURIComponent(name) };
    try {
      const path = buildApiPath(api, object.metadata.namespace);
      const { items } = await kube.get<{ items: { value: string }[] }>(path, { query, timeoutMs: METRIC_TIMEOUT_MS });
      metrics.values[name] = items.reduce((sum, { value }) => sum + (parseQuantity(value) ?? 0), 0);
    } catch (error) {
      if (hasStatus(error, 500) && !/gRPC connection/.test(String(error))) metrics.failed.push(name);
      else if (hasStatus(error, 403)) metrics.unavailableNote = "you may not read external.metrics.k8s.io here";
      else metrics.unavailableNote = "KEDA's metrics API does not respond";
    }
  };
  await Promise.all(isPaused(object) ? [] : getHealthyMetricNames(object).map(readMetric));
  return metrics;
}

function getFailures(object: ScaledObject, { failed }: KedaMetrics, events: EventSummary[]): (string | undefined)[] {
  const { spec, status } = object;
  const isFailing = spec.triggers.map(({ type }, index) => {
    const name = getKedaMetricName(object, index) ?? "";
    const isUnqueried = spec.fallback && findCondition(object, "Ready")?.reason === "TriggerError" && name !== "";
    const isInFormula = failed.includes(COMPOSITE_METRIC) && !isResourceTrigger({ type }) && spec.triggers.length === 1;
    return failed.includes(name) || status?.health?.[name]?.status === "Failing" || Boolean(isUnqueried) || isInFormula;
  });
  // An event does not name its trigger.
  const event = events.findLast(({ reason }) => reason === "KEDAScalerFailed");
  const cause = event && sanitizeKedaMessage(event.message);
  const isOnly = isFailing.filter(Boolean).length === 1;
  const message =
    cause && isOnly ? cause : `KEDA cannot read it${cause ? `; its last error on this object was: ${cause}` : ""}`;
  return isFailing.map((failing) => (failing ? message : undefined));
}

function createProblem(kind: ObjectProblem["kind"], cause: string, remedy: string): ObjectProblem {
  return { kind, cause, remedy, isBlocking: true };
}

async function findOperatorProblem(kube: KubeClient, now: number): Promise<ObjectProblem | undefined> {
  const leaders = (await listKedaLeaders(kube).catch(ignoreForbiddenOrNotFound)) ?? [];
  const [last] = leaders;
  if (!last || leaders.some(({ isLive }) => isLive)) return undefined;
  const cause = `KEDA's operator is down${last.renewedAt ? `: it last renewed its Lease ${formatAge(last.renewedAt, now)}` : ""}`;
  return createProblem("apiServer", cause, `check its pod in namespace ${last.namespace}`);
}

/** Undefined if the replica count is forbidden, or if no metric value is available. */
export async function readKedaExplainInput(
  kube: KubeClient,
  object: ScaledObject,
  notes: string[],
): Promise<ReplicaExplainInput | undefined> {
  const at = Date.now();
  const hpaRead = readHpa(kube, object);
  const [count, hpa, metrics, events, hpaEvents, outage] = await Promise.all([
    getReplicaCount(kube, object),
    hpaRead,
    readMetrics(kube, object),
    listEvents(kube, object),
    hpaRead.then((found) => (found ? listEvents(kube, found) : [])),
    findOperatorProblem(kube, at),
  ]);
  if (count.replicas === undefined && !count.missing) return undefined;
  const problems = outage ? [outage] : [];
  if (count.missing) problems.push(createProblem("target", count.missing, "create it, or correct scaleTargetRef"));

  let failures = getFailures(object, metrics, events);
  const ready = findCondition(object, "Ready");
  if (ready?.reason === "ScaledObjectCheckFailed" && !count.missing) {
    if (/missing|no \w+ (given|provided)/i.test(ready.message ?? ""))
      failures = await findMissingCredentials(kube, object);
    const cause = failures.find(Boolean) ?? sanitizeKedaMessage(ready.message);
    problems.push(createProblem("write", cause, "fix that first: until then KEDA reads none of these triggers"));
  }
  const sourceNotes = [
    "From KEDA's external metrics, HPA and status. KEDA does not show what is behind a metric, when a window ends, or past readings.",
    ...(object.status?.compositeScalerName ? ["Of a formula it serves the result, and not the inputs."] : []),
    ...(metrics.unavailableNote ? [`Metrics are missing: ${metrics.unavailableNote}.`] : []),
    ...notes,
  ];
  const replicas = count.replicas ?? 0;
  const readyReplicas = getReadyReplicas(count) ?? replicas;
  const history = getReplicaChanges([...events, ...hpaEvents]);
  const { values, unavailableNote } = metrics;
  // With no metric values, the report from status is more informative.
  if (unavailableNote && problems.length === 0 && Object.keys(values).length === 0) return undefined;
  const state = { replicas, readyReplicas, hpa, values, failures, problems };
  return buildKedaExplainInput({ object, at, ...state, history, sourceNotes });
}
