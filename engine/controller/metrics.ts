// KEDA's Prometheus metrics, and the replica counts that HPA dashboards use. They are computed at scrape time, so
// polls cost nothing and a deleted object leaves no series.
import { Counter, Gauge, type Registry } from "prom-client";
import { type Condition, findCondition } from "../api/common.ts";
import { findTrigger } from "../triggers/registry.ts";
import { VERSION } from "../util/version.ts";
import type { Reconciler, ReconcilerManager } from "./manager.ts";
import type { Poller } from "./polling/poller.ts";
import { getMessageIfTrue } from "./status/transitions.ts";

type Labels = Record<string, string | number>;
/** Undefined omits the sample. */
type MetricValue = number | boolean | undefined;

function getOwnerLabels({ managed: { object } }: Reconciler, nameLabel: string): Labels {
  return { namespace: object.metadata.namespace ?? "", [nameLabel]: object.metadata.name };
}

/** An observer computes no status, and the stored one is not its own. */
function getReadyCondition({ managed }: Reconciler): Condition | undefined {
  return managed.isActive ? findCondition({ status: managed.status.latest }, "Ready") : undefined;
}

export function registerMetrics(registry: Registry, getManager: () => ReconcilerManager | undefined): void {
  /** Returns a function that defines a metric with one sample for each item of `listItems`. */
  function createFamily<T>(
    labelNames: string[],
    listItems: (manager: ReconcilerManager) => Iterable<T>,
    getLabels: (item: T) => Labels,
  ) {
    return (name: string, help: string, getValue: (item: T) => MetricValue): void => {
      function collectMetric(this: Counter | Gauge): void {
        const manager = getManager();
        this.reset();
        for (const item of manager ? listItems(manager) : []) {
          const value = getValue(item);
          if (value !== undefined) (this as Counter).inc(getLabels(item), Number(value));
        }
      }
      // KEDA's *_registered_total metrics are gauges.
      const Type = name.endsWith("_total") && !name.endsWith("_registered_total") ? Counter : Gauge;
      new Type({ name, help, labelNames, collect: collectMetric, registers: [registry] });
    };
  }

  const listPollers = (manager: ReconcilerManager): { poller: Poller; owner: Reconciler }[] =>
    manager
      .listReconcilers()
      .flatMap((owner) => owner.triggers.pollers.flatMap((poller) => (poller?.latest ? { poller, owner } : [])));

  const triggerLabels = ["namespace", "scaledObject", "metric", "scaler", "triggerIndex", "type"];
  const perTrigger = createFamily(triggerLabels, listPollers, ({ poller, owner }) => {
    const { metricName: metric, variable, type, index: triggerIndex } = poller.trigger;
    const scaler = variable ?? findTrigger(type)?.scalerName ?? type;
    const kind = owner.managed.object.kind.toLowerCase();
    return { ...getOwnerLabels(owner, "scaledObject"), metric, scaler, triggerIndex, type: kind };
  });
  perTrigger(
    "keda_scaler_active",
    "Whether the trigger is active",
    ({ poller, owner }) => owner.decision?.triggers[poller.trigger.index]?.isActive,
  );
  perTrigger("keda_scaler_metrics_value", "The trigger's latest value", ({ poller: { latest } }) =>
    latest?.ok ? latest.value : undefined,
  );
  perTrigger(
    "keda_scaler_metrics_target",
    "The trigger's target value",
    ({ poller: { trigger }, owner }) => owner.decision?.triggers[trigger.index]?.target ?? trigger.metric?.target,
  );
  perTrigger(
    "keda_scaler_metrics_latency_seconds",
    "Duration of the latest poll",
    ({ poller }) => poller.totals.latencyMs / 1000,
  );
  perTrigger("keda_scaler_detail_errors_total", "Failed polls of the trigger", ({ poller }) => poller.totals.errors);

  const emptyLabels = ["namespace", "scaledResource", "triggerName", "metricName", "resourceType", "ignoreNullValues"];
  createFamily(emptyLabels, listPollers, ({ poller, owner }) => {
    const { kind: resourceType, spec } = owner.managed.object;
    const { variable: triggerName = "", metricName, index } = poller.trigger;
    const ignoreNullValues = spec.triggers[index]?.metadata.ignoreNullValues ?? "true";
    return { ...getOwnerLabels(owner, "scaledResource"), resourceType, triggerName, metricName, ignoreNullValues };
  })(
    "keda_scaler_empty_upstream_responses_total",
    "Polls with no data",
    ({ poller }) => poller.totals.empty || undefined,
  );

  const perObject = createFamily(
    ["namespace", "scaledObject"],
    (manager) => manager.scaledObjects.values(),
    (owner) => getOwnerLabels(owner, "scaledObject"),
  );
  perObject("keda_scaled_object_paused", "Whether the ScaledObject is paused", (it) => it.managed.config.pause.all);
  perObject("keda_scaled_object_errors_total", "Failed polls and writes", (it) => it.managed.errorCount);
  perObject(
    "keda_scaled_object_current_replicas",
    "The workload's spec.replicas",
    (it) => it.decision?.currentReplicas,
  );
  perObject("keda_scaled_object_desired_replicas", "The desired replica count", (it) => it.decision?.desiredReplicas);
  perObject("keda_scaled_object_max_replicas", "The maxReplicaCount", (it) => it.managed.config.maxReplicas);
  perObject(
    "keda_scaled_object_min_replicas",
    "The minReplicaCount",
    (it) => it.managed.object.spec.minReplicaCount ?? 0,
  );
  perObject("keda_scaled_object_recommended_replicas", "What the metrics ask for, before any bound", ({ decision }) =>
    decision?.winner === undefined ? undefined : decision.recommendedReplicas,
  );
  perObject(
    "keda_scaled_object_ready_replicas",
    "The workload's ready pods",
    (it) => it.evaluator.target.targetState?.readyReplicas,
  );
  perObject("keda_scaled_object_fallback", "Whether the fallback sets the count", ({ managed }) =>
    managed.isActive ? getMessageIfTrue(managed.status.latest, "Fallback") !== undefined : undefined,
  );

  createFamily(
    ["namespace", "scaledObject", "direction"],
    (manager) =>
      manager.scaledObjects.values().flatMap((owner) => [
        { owner, direction: "up", count: owner.managed.history.scaleUpCount },
        { owner, direction: "down", count: owner.managed.history.scaleDownCount },
      ]),
    ({ owner, direction }) => ({ ...getOwnerLabels(owner, "scaledObject"), direction }),
  )("keda_scaled_object_scale_events_total", "Changes of the replica count", ({ count }) => count);

  for (const [name, label, collection] of [
    ["keda_scaled_object_ready", "scaledObject", "scaledObjects"],
    ["keda_scaled_job_ready", "scaledJob", "scaledJobs"],
  ] as const) {
    createFamily(
      ["namespace", label, "reason"],
      (manager): Iterable<Reconciler> => manager[collection].values(),
      (owner) => ({ ...getOwnerLabels(owner, label), reason: getReadyCondition(owner)?.reason ?? "" }),
    )(name, "Whether the Ready condition is True", (owner) => {
      const ready = getReadyCondition(owner);
      return ready && ready.status === "True";
    });
  }

  createFamily(
    ["namespace", "scaledObject", "reason"],
    (manager) =>
      manager.scaledObjects
        .values()
        .flatMap((owner) =>
          Object.entries(owner.protection.interruptionCounts).map(([reason, count]) => ({ owner, reason, count })),
        ),
    ({ owner, reason }) => ({ ...getOwnerLabels(owner, "scaledObject"), reason }),
  )("keda_ts_busy_pods_removed_total", "Pods removed while they held work", ({ count }) => count);

  const perJob = createFamily(
    ["namespace", "scaledJob"],
    (manager) => manager.scaledJobs.values(),
    (owner) => getOwnerLabels(owner, "scaledJob"),
  );
  perJob("keda_scaled_job_errors_total", "Failed polls and writes", ({ managed }) => managed.errorCount);
  perJob("keda_scaled_job_running_jobs", "Unfinished Jobs", ({ decision }) => decision?.running);

  const perReconciler = createFamily(
    ["namespace", "type", "resource"],
    (manager) => manager.listReconcilers(),
    (owner) => ({ ...getOwnerLabels(owner, "resource"), type: owner.managed.object.kind.toLowerCase() }),
  );
  perReconciler("keda_internal_scale_loop_latency_seconds", "Start delay of the latest poll", ({ triggers }) =>
    Math.max(0, ...triggers.pollers.map((poller) => (poller?.totals.lateMs ?? 0) / 1000)),
  );

  createFamily(
    ["type"],
    (manager) => manager.listReconcilers().flatMap(({ managed }) => managed.config.triggers),
    ({ type }) => ({ type }),
  )("keda_trigger_registered_total", "Triggers, by type", () => 1);
  createFamily(
    ["type", "namespace"],
    (manager) => [
      ...manager.listReconcilers().map(({ managed }) => managed.object),
      ...manager.context.informers.listAuthentications(),
    ],
    ({ kind, metadata }) => ({
      type: kind.replace(/\B[A-Z]/g, "_$&").toLowerCase(),
      namespace: metadata.namespace ?? "",
    }),
  )("keda_resource_registered_total", "Objects, by kind", () => 1);

  const registers = [registry];
  const buildInfo = new Gauge({
    name: "keda_build_info",
    help: "The running version",
    labelNames: ["version"],
    registers,
  });
  buildInfo.set({ version: VERSION }, 1);
  const collectMetric = (): void => leader.set(getManager() ? 1 : 0);
  const leader = new Gauge({
    name: "keda_ts_leader",
    help: "Whether this replica holds the Lease",
    collect: collectMetric,
    registers,
  });
}
