// Configs and samples for tests of the arithmetic, which need no real trigger type.
import type { ScaledObject, ScaledObjectSpec, ScalingRules } from "../../api/scaled-object.ts";
import type { MetricSample, MetricSpec } from "../../triggers/definition.ts";
import { resolveScalingConfig, type ScalingConfig } from "../config.ts";
import type { PollResult } from "../decision.ts";
import type { PodUsage } from "../pod-usage.ts";
import type { MetricType, TriggerConfig } from "../trigger-config.ts";

/** When every test object was created, and every simulation starts. */
export const START: number = Date.parse("2027-01-04T09:00:00Z");

export interface TestTrigger extends Partial<MetricSpec> {
  type?: string;
  metricType?: MetricType;
  cached?: boolean;
  validationError?: string;
}

/** A backlog that is read every second, at 10 items a replica. */
export const queue: TestTrigger = { isBacklog: true, defaultPollIntervalMs: 1000 };
/** A backlog that is read too seldom for its rises to need confirming. */
export const slowQueue: TestTrigger = { isBacklog: true };
export const cron: TestTrigger = { isBacklog: true, isReplicaCount: true, target: 1 };
export const rate: TestTrigger = {};
export const latency: TestTrigger = { metricType: "Value" };
export const cpu: TestTrigger = { type: "cpu", metricType: "Utilization", target: 50, resource: { name: "cpu" } };

/** They are named a, b, c and so on. */
export function buildTriggerConfigs(triggers: TestTrigger[]): TriggerConfig[] {
  return triggers.map(
    ({ type = "test", metricType = "AverageValue", cached = false, validationError, ...metric }, index) => {
      const name = String.fromCharCode("a".charCodeAt(0) + index);
      return {
        ...{ index, name, variable: name, type, metricType, metricName: `s${index}-${name}`, cached, validationError },
        metric: {
          name,
          target: 10,
          activation: 0,
          description: `source ${name}`,
          unit: "items",
          isBacklog: false,
          ...metric,
        },
      };
    },
  );
}

export interface TestSpec extends Partial<Omit<ScaledObjectSpec, "triggers" | "advanced">> {
  triggers?: TestTrigger[];
  scaleUp?: ScalingRules;
  scaleDown?: ScalingRules;
  modifiers?: NonNullable<ScaledObjectSpec["advanced"]>["scalingModifiers"];
  targetWaitMs?: number;
  /** Without the `autoscaling.keda.sh/` of each key. */
  annotations?: Record<string, string>;
}

export function buildTestConfig(configured: TestSpec = {}): ScalingConfig {
  const { triggers = [slowQueue], scaleUp, scaleDown, modifiers, annotations = {}, targetWaitMs, ...spec } = configured;
  const behavior = scaleUp || scaleDown ? { scaleUp, scaleDown } : undefined;
  const prefixed = Object.entries(annotations).map(([key, value]) => [`autoscaling.keda.sh/${key}`, value]);
  const object: ScaledObject = {
    kind: "ScaledObject",
    metadata: { name: "app", annotations: Object.fromEntries(prefixed) },
    spec: {
      scaleTargetRef: { name: "app" },
      triggers: [],
      advanced: { horizontalPodAutoscalerConfig: { behavior }, scalingModifiers: modifiers },
      ...spec,
    },
  };
  return { ...resolveScalingConfig(object, { now: START }), triggers: buildTriggerConfigs(triggers), targetWaitMs };
}

export type TestSample = number | "fails" | "unread" | (Omit<MetricSample, "details"> & { pods?: PodUsage });

export function toPollResults(inputs: TestSample[], at: number): PollResult[] {
  return inputs.map((input) => {
    if (input === "unread") return undefined;
    if (input === "fails") return { ok: false, at, error: "connection refused" };
    return { ok: true, at, details: [], ...(typeof input === "number" ? { value: input } : input) };
  });
}
