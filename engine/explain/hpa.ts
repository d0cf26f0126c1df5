// Reads targets, usage and limits from an HPA.
import type { V2MetricValueStatus } from "@kubernetes/client-node";
import { parseQuantity } from "../api/quantity.ts";
import type { Hpa } from "../api/workloads.ts";
import { getDisabledStep } from "../scaling/behavior.ts";
import type { ScalingConfig } from "../scaling/config.ts";
import type { TriggerConfig } from "../scaling/trigger-config.ts";
import type { AnyStep } from "./input.ts";
import { getHpaLimits } from "./status.ts";

interface HpaMetric {
  name?: string;
  container?: string;
  metric?: { name: string };
  target?: V2MetricValueStatus;
  current?: V2MetricValueStatus;
}

type HpaMetricEntry = Partial<Record<"external" | "resource" | "containerResource", HpaMetric>>;

function findMetric(entries: unknown, name: string, container?: string): HpaMetric | undefined {
  return ((entries ?? []) as HpaMetricEntry[])
    .map(({ external, resource, containerResource }) => external ?? resource ?? containerResource)
    .find((metric) => (metric?.metric?.name ?? metric?.name) === name && metric?.container === container);
}

export function getHpaTarget(hpa: Hpa | undefined, metricName: string): number | undefined {
  const target = findMetric(hpa?.spec.metrics, metricName)?.target;
  return parseQuantity(target?.averageValue ?? target?.value ?? "");
}

/** The cpu or memory that the HPA last measured, per pod. */
export function getHpaUsage(hpa: Hpa | undefined, { metric, metricType }: TriggerConfig): number | undefined {
  const { name = "", container } = metric?.resource ?? {};
  const { currentMetrics } = (hpa?.status ?? {}) as { currentMetrics?: unknown };
  const current = findMetric(currentMetrics, name, container)?.current;
  return metricType === "Utilization" ? current?.averageUtilization : parseQuantity(current?.averageValue ?? "");
}

/** The step that explains why the HPA has `to` replicas while the metrics request `from`. */
export function getHpaStep(hpa: Hpa | undefined, config: ScalingConfig, from: number, to: number): AnyStep {
  const direction = from > to ? "up" : "down";
  const disabled = getDisabledStep(config, direction);
  if (disabled) return { ...disabled, from, to };
  const limits = getHpaLimits(hpa);
  const prefix = direction === "up" ? "ScaleUp" : "ScaleDown";
  if (limits.includes(`${prefix}Stabilized`) && config[direction].windowMs > 0) {
    return { kind: "hpaWindow", direction, windowMs: config[direction].windowMs, from, to };
  }
  return limits.includes(`${prefix}Limit`) ? { kind: "hpaPolicy", direction, from, to } : { kind: "hpa", from, to };
}
