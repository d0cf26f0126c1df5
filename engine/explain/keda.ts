// Rebuilds KEDA's decision from what it publishes. The arithmetic is the engine's; the timers are KEDA's and its HPA's.
import { findCondition } from "../api/common.ts";
import { isResourceTrigger } from "../api/scalable.ts";
import type { ScaledObject } from "../api/scaled-object.ts";
import type { Hpa } from "../api/workloads.ts";
import { COMPOSITE_METRIC, resolveScalingConfig, type ScalingConfig } from "../scaling/config.ts";
import { computeSteadyState } from "../scaling/decide.ts";
import type { PollResult, ScalingInput } from "../scaling/decision.ts";
import type { TriggerConfig } from "../scaling/trigger-config.ts";
import { getHpaStep, getHpaTarget, getHpaUsage } from "./hpa.ts";
import type { AnyStep, ReplicaExplainInput } from "./input.ts";
import type { Report } from "./report.ts";
import type { ObjectProblem } from "./response.ts";
import { getKedaCooldownEnd } from "./status.ts";

export interface KedaSnapshot {
  object: ScaledObject;
  at: number;
  replicas: number;
  readyReplicas: number;
  hpa?: Hpa;
  /** By metric name. Absent if it was not requested, or the request failed. */
  values: Record<string, number>;
  /** By trigger index. */
  failures: (string | undefined)[];
  problems: ObjectProblem[];
  history: Report["history"];
  sourceNotes: string[];
}

export function getKedaMetricName({ status }: ScaledObject, index: number): string | undefined {
  return status?.externalMetricNames?.find((name) => name.startsWith(`s${index}-`));
}

/** Each request for a failing metric counts toward KEDA's fallback, which then returns a substitute value. */
export function getHealthyMetricNames(object: ScaledObject): string[] {
  const { externalMetricNames = [], health = {}, compositeScalerName } = object.status ?? {};
  const isFailing = (name: string): boolean => health[name]?.status === "Failing";
  if (findCondition(object, "Ready")?.status === "False" && object.spec.fallback) return [];
  if (compositeScalerName) return Object.keys(health).some(isFailing) ? [] : [COMPOSITE_METRIC];
  return externalMetricNames.filter((name) => !isFailing(name));
}

/** Uses KEDA's metric name and target, which also cover trigger types that keda-ts lacks. */
function toKedaTriggerConfig(trigger: TriggerConfig, { object, hpa }: KedaSnapshot): TriggerConfig {
  if (isResourceTrigger(trigger)) return { ...trigger, validationError: undefined };
  const metricName = getKedaMetricName(object, trigger.index) ?? trigger.metricName;
  const defaults = { name: metricName, activation: 0, description: trigger.name, unit: "", isBacklog: false };
  const target = getHpaTarget(hpa, metricName) ?? trigger.metric?.target;
  const metric = { ...defaults, ...trigger.metric, target: target ?? Number.NaN, isReplicaCount: false };
  return { ...trigger, metricName, metric, validationError: undefined };
}

function toPollResult(trigger: TriggerConfig, isKnownType: boolean, snapshot: KedaSnapshot): PollResult {
  const { object, hpa, at } = snapshot;
  const error = snapshot.failures[trigger.index];
  if (error) return { ok: false, at, error };
  const resource = trigger.metric?.resource;
  const value = resource ? getHpaUsage(hpa, trigger) : snapshot.values[trigger.metricName];
  if (value === undefined || Number.isNaN(trigger.metric?.target)) return undefined;
  if (resource) return { ok: true, at, value, details: [], warning: "as of the HPA's last sync" };
  // Only for a backlog is the metric sure to be the number that the activation threshold is compared with.
  const active = object.status?.triggersActivity?.[trigger.metricName]?.isActive ?? false;
  const activity = { active, reason: `KEDA has ${trigger.name} as ${active ? "active" : "inactive"}` };
  return { ok: true, at, value, details: [], ...(!(isKnownType && trigger.metric?.isBacklog) && { activity }) };
}

type KedaDecision = ReplicaExplainInput["decision"];

function computeKedaDecision(config: ScalingConfig, input: ScalingInput, snapshot: KedaSnapshot): KedaDecision {
  const { object, hpa, at } = snapshot;
  const current = input.replicas;
  const steadyState = computeSteadyState(config, input, at);
  const last = steadyState.steps.at(-1);
  if (last?.kind === "paused" || last?.kind === "fault" || steadyState.desiredReplicas === current) return steadyState;
  const initialEnd = config.initialCooldownUntil ?? 0;
  const until = Math.max(getKedaCooldownEnd(object) ?? 0, initialEnd);
  const isStillActive = findCondition(object, "Active")?.status === "True";
  const isCooling = last?.kind === "idle" && current >= config.minActiveReplicas && (until > at || isStillActive);
  if (current < config.minActiveReplicas || (last?.kind === "idle" && !isCooling)) {
    // KEDA only activates and deactivates a workload; the HPA sets every other count.
    const { desiredReplicas: from, steps } = steadyState;
    if (from <= config.minActiveReplicas) return steadyState;
    const to = config.minActiveReplicas;
    return { ...steadyState, desiredReplicas: to, steps: [...steps, { kind: "wake", from, to }] };
  }
  const running = isCooling ? computeSteadyState({ ...config, idleReplicas: undefined }, input, at) : steadyState;
  const steps: AnyStep[] = [...running.steps];
  if (running.desiredReplicas !== current) steps.push(getHpaStep(hpa, config, running.desiredReplicas, current));
  const cooldown = { until, idle: config.idleReplicas ?? 0, initial: until === initialEnd };
  if (isCooling) steps.push({ kind: "cooldown", from: current, to: current, ...cooldown });
  return { ...running, desiredReplicas: current, steps };
}

export function buildKedaExplainInput(snapshot: KedaSnapshot): ReplicaExplainInput {
  const { object, at, replicas, readyReplicas, problems, history, sourceNotes } = snapshot;
  const configured = resolveScalingConfig(object);
  const config = { ...configured, triggers: configured.triggers.map((item) => toKedaTriggerConfig(item, snapshot)) };
  const pollResults = config.triggers.map((trigger) =>
    toPollResult(trigger, configured.triggers[trigger.index]?.metric !== undefined, snapshot),
  );
  const input = { pollResults, replicas, readyReplicas };
  // KEDA serves a formula's result and not its inputs, so the result replaces the formula.
  const composite = snapshot.values[COMPOSITE_METRIC];
  const formula = config.formula && { ...config.formula, source: composite?.toFixed(3) ?? config.formula.source };
  const fallback = findCondition(object, "Fallback")?.status === "True" ? config.fallback : undefined;
  const decision = computeKedaDecision({ ...config, formula, fallback }, input, snapshot);
  const triggers = decision.triggers.map((evaluation) =>
    Number.isNaN(evaluation.target) ? { ...evaluation, target: undefined } : evaluation,
  );
  const common = { at, problems, history, sourceNotes, config, observed: input, chart: [], nextReadAt: [] };
  return { ...common, kind: "ScaledObject", source: "keda", decision: { ...decision, triggers } };
}
